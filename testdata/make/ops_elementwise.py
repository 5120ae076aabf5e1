"""Arithmetic, functions, comparisons, bits and activations."""

import math

import torch
import torch.nn.functional as F
from kit import bools, case, floats, ints
from torch import nn


def extremes():
    return torch.tensor([0.0, -0.0, 1.0, -1.0, 0.1, -2.5, 8.0, 100.0, -100.0, math.inf, -math.inf, math.nan])


def divisors(*shape):
    return ints(1, 6, *shape) * (ints(0, 2, *shape) * 2 - 1)


@case(lambda: (floats(3, 4), floats(4) + 5, ints(-9, 9, 3, 4), divisors(4)))
class Arithmetic(nn.Module):
    def forward(self, x, y, i, j):
        divisions = [
            result
            for a, b in ((x, y), (x, -0.75), (i, j), (i, 2.5), (torch.ones_like(x), 0.1))
            for result in (a / b, a // b, a % b, a.fmod(b), a.div(b, rounding_mode="trunc"))
        ]
        return (
            *divisions,
            x.add(i, alpha=0.5),
            i.sub(j, alpha=3),
            torch.rsub(x, 2, alpha=4),
            (i > 0) * (j > 0) + (i < -5),
            i.to(torch.uint8) * 37 - 5,
            *(y**n for n in (0, 1, 2, 3, 0.5, -0.5, -1, -2, 1.7)),
            i**5,
            i**j,
            2**x,
            -i.abs().square(),
            torch.minimum(x, i),
            torch.maximum(x, y - 5),
            x.clamp(-0.5, 1),
            x.clamp(1, -1),
            i.clamp(min=1.5),
            x.clamp_max(y - 5),
            x.lerp(y, x),
            x.lerp(y, 0.75),
            x.addcmul(x, y, value=2),
            x.addcdiv(x, y, value=-3),
        )


@case(lambda: ((floats(8) * 1000).half(),), tolerance=2e-3)
class HalfArithmetic(nn.Module):
    """The numbers and the steps between lie outside the range of float16, and the results within."""

    def forward(self, x):
        return x / 1e6, x * 1e-7, x.std(), x.norm(), torch.hypot(x, x), x.log_softmax(0)


@case(lambda: (extremes(), floats(6) * 1e-6, ints(1, 9, 6)))
class Functions(nn.Module):
    def forward(self, x, tiny, i):
        names = "sqrt rsqrt reciprocal log log2 log10 log1p erf erfc lgamma sigmoid"
        names += " tanh atan asinh asin acos acosh atanh"
        roundings = "floor ceil trunc round frac sign signbit deg2rad rad2deg isnan isinf isfinite isposinf isneginf"
        pairs = (torch.atan2, torch.hypot, torch.logaddexp, torch.xlogy, torch.copysign, torch.fmin, torch.fmax)
        return (
            *(getattr(torch, name)(x) for name in (names + " " + roundings).split()),
            *(getattr(torch, name)(i) for name in "exp exp2 expm1 sin cos tan sinh cosh erfc".split()),
            *(f(x[:, None], x[:-1]) for f in pairs),
            torch.cat([x / 8.001, x]).erfinv(),
            tiny.erfinv(),
            tiny.expm1(),
            tiny.log1p(),
            (i / 4 - 1).sinc(),
            (2.0 ** torch.arange(20) * (i[0] > 0)).log2().floor().long(),
            (i / 7).round(decimals=2),
            (i * 27.0).round(decimals=-1),
            x.logit(0.01),
            x.nan_to_num(),
            x.nan_to_num(1, 2, 3),
        )


@case(lambda: (ints(-2, 3, 3, 4) / 2, ints(-2, 3, 4), bools(3, 1)))
class Comparisons(nn.Module):
    def forward(self, x, i, flags):
        return (
            *(f(x, i) for f in (torch.eq, torch.ne, torch.lt, torch.le, torch.gt, torch.ge)),
            *(f(x, flags) for f in (torch.logical_and, torch.logical_or, torch.logical_xor)),
            i.logical_not(),
            i < 0.5,
            torch.isclose(x, i.float(), rtol=0.5, atol=0.1),
            torch.isin(x, i),
            torch.isin(i, 1, invert=True),
            torch.where(flags, x, i),
            torch.where(flags, 1.5, 0),
            torch.where(x > 0, torch.zeros(3, 4), torch.zeros(3, 4)),
            torch.where(flags, i > 0, x > 0),
            x.masked_fill(flags, -math.inf),
            i.masked_fill(flags, 2.7),
        )


@case(lambda: (ints(-(2**62), 2**62, 6), ints(-(2**62), 2**62, 2, 1), ints(0, 40, 6), bools(6)))
class Bits(nn.Module):
    def forward(self, i, j, distance, flags):
        narrow = [(i.to(dtype), j.to(dtype)) for dtype in (torch.int32, torch.int8, torch.uint8)]
        return (
            *(result for a, b in ((i, j), (flags, i > 0), *narrow) for result in (a & b, a | b, a ^ b, ~a)),
            i & 255,
            i >> distance,
            distance << 3,
            torch.bitwise_left_shift(distance - 20, distance),
        )


@case(lambda: (floats(2, 3, 4) * 4, floats(3)), ("trace", "core"))
class Activations(nn.Module):
    def forward(self, x, slopes):
        plain = (F.relu, F.relu6, F.selu, F.gelu, F.silu, F.mish, F.hardsigmoid, F.hardswish, F.logsigmoid, F.glu)
        return (
            *(f(x) for f in plain),
            F.hardtanh(x, -2, 0.5),
            F.leaky_relu(x, 1.5),
            F.rrelu(x),
            F.prelu(x, slopes),
            F.elu(x, 0.5),
            F.celu(x, 2.0),
            F.gelu(x, approximate="tanh"),
            F.softplus(x, 2, 3),
            F.softplus(x - 30),
            F.hardshrink(x, 2),
            F.softshrink(x, 2),
            F.threshold(x, 1, -7),
            F.dropout(x, 0.5, training=False),
            x.softmax(1),
            slopes.softmax(0),
            x.half().softmax(-1, dtype=torch.float32),
            x[0, 0, 0].softmax(0),
            (x * 100).log_softmax(0),
            torch.ops.aten._safe_softmax(x.masked_fill(x < 2, -math.inf), -1),
        )


@case(lambda: (floats(3),), ("export",), refusal=["random", "eval()"])
class TrainingDropout(nn.Module):
    def forward(self, x):
        return F.dropout(x, 0.5, training=True) + torch.randn_like(x)
