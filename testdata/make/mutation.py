"""Writes through views, and buffers that forward changes."""

import torch
from kit import case, floats
from torch import nn

ALL = ("script", "trace", "export")


@case(lambda: (floats(3, 4),), ALL)
class WritesThroughViews(nn.Module):
    def forward(self, x):
        y = x.clone()
        early, head = y[0] * 1, y[:2]
        y.t()[1:3, ::2].mul_(3)
        y.view(2, 6)[1, -2:] = 9.0
        y.diagonal().add_(1)
        left, right = y.split([1, 3], 1)
        right -= left
        y.t().reshape(12).zero_()
        y[:, :2].contiguous().zero_()
        y.reshape(12).detach().to(torch.float32)[0].neg_()
        y[1:][y[1:] < 0] = 0.25
        y.unfold(1, 2, 2)[:, :, 0] += 5
        (x.t() * 2).contiguous().zero_()
        y[2].expand(3, 4)[0].add_(1)
        y[1].unfold(0, 2, 1)[0].zero_()
        z = (x + 1).fill_diagonal_(-2.0)
        row = z[2]
        z.unsqueeze_(0).transpose_(1, 2)
        z[0, 0] = 0.0
        return y, early, head + 0, z, row + 0


@case(lambda n: (floats(n, 4),), ("script",), runs=[(5,), (2,), (8,)], dims={"n": (2, 5, 9)}, axes=[{0: "n"}])
class DynamicWrites(nn.Module):
    def forward(self, x):
        y = torch.zeros_like(x)
        y[: x.size(0) // 2, 1:] = x[:1, :3]
        y[-1] += x[0]
        y[::2].t()[0] = 3.0
        torch.add(y, x, out=y)
        return y


@case(lambda: (floats(4),), (*ALL, "core"), runs=[(), (), ()], state=["window", "meter.calls"])
class ChangedBuffers(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("window", floats(3, 4))
        self.register_buffer("fixed", floats(4))
        self.meter = nn.Module()
        self.meter.register_buffer("calls", torch.tensor([5]))

    def forward(self, x):
        self.window[:2] = self.window[1:].clone()
        self.window[2] = x
        self.meter.calls.add_(1)
        return self.window.sum(0) + self.fixed


@case(lambda centre: (floats(4) + centre,), ("script",), runs=[(3,), (-3,), (4,)], state=["average"])
class ReplacedBuffer(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("average", floats(4))

    def forward(self, x):
        old = self.average
        if x.sum() > 0:
            self.average = (self.average + x) / 2
        return old, x - self.average
