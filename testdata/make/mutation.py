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


@case(lambda: (floats(4),), ("script",), runs=[(), ()])
class HarmlessAttributes(nn.Module):
    history: list[torch.Tensor]
    latest: torch.Tensor | None
    cache: torch.Tensor | None

    def __init__(self):
        super().__init__()
        self.calls, self.history, self.latest, self.cache = 0, [], None, None
        self.ramp = torch.zeros(0)

    def forward(self, x):
        self.calls += 1
        self.history.append(x.mean())
        self.latest = x
        cache = self.cache
        if cache is None:
            cache = torch.arange(x.size(0))
            self.cache = cache
        if len(self.ramp) != len(x):
            self.ramp = torch.linspace(0, 1, len(x))
        return x * cache + self.ramp


@case(lambda: (floats(4),), ("script",), refusal=["seen", "keeps its type and shape"])
class GrowingAttribute(nn.Module):
    def __init__(self):
        super().__init__()
        self.seen = torch.zeros(0)

    def forward(self, x):
        self.seen = torch.cat([self.seen, torch.ones(1)])
        return x * self.seen.sum()


@case(lambda: (floats(3, 4),), ("script",))
class StridesAndOut(nn.Module):
    def forward(self, x):
        turned, joined = (x * 2).t(), torch.empty(0)
        torch.cat([x, x], out=joined)
        windows = turned.as_strided((2, 3), (turned.stride(1), x.stride()[1]), 1)
        windows[0] += 1
        return windows, turned, joined


@case(lambda: (floats(4),), ("script",), refusal=["calls", "keeps only tensors as state"])
class CountedCalls(nn.Module):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return x if self.calls < 100 else -x


@case(lambda: (floats(4),), ("script",), refusal=["hidden", "history", "keeps only tensors as state"])
class RememberedInputs(nn.Module):
    history: list[torch.Tensor]
    hidden: torch.Tensor | None

    def __init__(self):
        super().__init__()
        self.history, self.hidden = [], None

    def forward(self, x):
        hidden = self.hidden
        self.hidden = x if hidden is None else x + hidden
        self.history.append(x)
        return self.hidden, torch.stack(self.history).mean(0)


@case(lambda: (floats(9, 4),), ALL, runs=[(), ()])
class MaskedUpdates(nn.Module):
    def __init__(self):
        super().__init__()
        self.expert = nn.Linear(4, 4)

    def forward(self, x):
        y, chosen, columns = x.clone(), x[:, 0] > x[:, 1], x[0] > 0
        y[y > 0] *= 2
        y[x < 0] = x[x < 0].exp() + 1
        y[chosen] = self.expert(y[chosen]) * x[0]
        y[:, columns] += x[:, columns]
        columns[0] = True
        return y, x[chosen].sum(0), x[x > x.mean()].mean(), x[x < 0].max(), x.masked_select(columns).min()


@case(lambda: (floats(2, 2, 4),), ("script",), runs=[(), (), ()], state=["cache", "position"])
class SlicesAtRunTime(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("cache", floats(2, 6, 4))
        self.register_buffer("position", torch.tensor(1))

    def forward(self, x):
        start = int(self.position)
        self.cache[:, start : start + 2, :] = x
        self.cache[0, -start - 1 :] = 0
        self.position.add_(2).remainder_(5)
        return self.cache[:, : start + 1].mean(1), self.cache[1, start:].size(0)


@case(lambda: (floats(2, 3, 4),), ("script",), refusal=["may or may not share its memory"])
class UnknownLayout(nn.Module):
    def __init__(self):
        super().__init__()
        self.recurrent = nn.GRU(4, 4, batch_first=True)

    def forward(self, x):
        y = self.recurrent(x)[0]
        return y.contiguous().mul_(2), y
