"""New tensors, ranges, and changes of type."""

import torch
from kit import case, floats
from torch import nn


@case(lambda: (floats(5, 3) * 4,), ("export",))
@case(lambda n: (floats(n, 3) * 4,), ("script",), runs=((5,), (2,), (9,)), dims={"n": (2, 5, 9)}, axes=({0: "n"},))
class NewTensors(nn.Module):
    def forward(self, x):
        n = x.size(0)
        return (
            torch.zeros(n, 2),
            torch.ones(n, dtype=torch.bool),
            torch.full((2, n), 7),
            torch.full((2,), n),
            torch.full_like(x, 2.5, dtype=torch.int32),
            torch.zeros_like(x.long()),
            torch.ones_like(x),
            x.new_zeros((n + 1,)),
            x.long().new_ones((2,)),
            x.new_full((n,), -3),
            torch.empty(n).fill_(x[0, 0]),
            torch.empty_like(x).copy_(x[0].int()),
            torch.scalar_tensor(3),
            torch.eye(n, 4),
            torch.arange(n),
            torch.arange(2, 2 * n, 3, dtype=torch.float32),
            torch.arange(n, -1, -2),
            torch.arange(0.5, 2.05, 0.25),
            torch.linspace(-1, 1, n),
            torch.linspace(0, 10, 4, dtype=torch.int64),
            torch.linspace(3, 4, 1),
            torch.logspace(0, 3, 5, base=2.0),
            torch.hann_window(8),
            torch.hamming_window(7, False),
            torch.blackman_window(1),
        )


@case(lambda: (floats(2, 3) * 50,), ("export", "trace", "script"))
class Conversions(nn.Module):
    """A write through the result of to() reaches the original only where nothing was converted or copied."""

    def forward(self, x):
        y = x.clone()
        y.to(torch.float32).add_(1)
        y.to(torch.float32, copy=True).add_(10)
        y.type_as(x).mul_(2)
        y.to(torch.int64).zero_()
        return y, x.to(torch.bool), x.to("cpu", torch.int32), x.to(x.long()), x.long().to(torch.uint8), x.half().float()


@case(lambda: (floats(2, 3),), ("script", "export"))
class UnusedNoise(nn.Module):
    def forward(self, x):
        chance, noise = torch.rand([]), torch.randn_like(x) * 0.1
        return x + noise if self.training and bool(chance < 0.5) else x * 2


@case(lambda: (floats(2, 3),), ("script", "export"), refusal=["aten.rand_like", "random numbers"])
class UsedNoise(nn.Module):
    def forward(self, x):
        y = x.clone()
        y[0] += torch.rand_like(x[0])
        return y
