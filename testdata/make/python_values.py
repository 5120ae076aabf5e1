"""Containers, numbers, strings and classes, which are computed during conversion."""

import enum
import math
from typing import Dict, List, NamedTuple, Optional, Tuple, Union

import torch
from kit import case, floats, ints
from torch import Tensor, nn

SCRIPT, ALL = ("script",), ("script", "trace", "export")


@case(lambda: (floats(3, 4),), ("script", "export"))
class Containers(nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.sizes = [floats(4), floats(3, 1)], {"low": 2, "high": 5_000_000_000}
        self.heads = nn.ModuleDict({"a-1": nn.Linear(4, 2), "0": nn.Linear(4, 2)})

    def forward(self, x):
        items = [x + t for t in self.table]
        alias = items
        alias.insert(-1, x * 2)
        alias += [x.abs()] * 2
        items.reverse()
        del items[0]
        order = sorted([3, 1, 2])
        found: Dict[str, Tensor] = {}
        for name, head in self.heads.items():
            found["head_" + name] = head(items.pop())
        found.update({"rest": torch.stack(items[::-1])})
        found.setdefault("rest", x)
        counts = (len(items), order.index(2), sum(order), max(order), 2 in order, self.sizes.get("high", 0))
        return found, counts, None, list(x.shape) == [3, 4]


class Mode(enum.Enum):
    SUM = 1
    MAX = 2


class Pair(NamedTuple):
    low: Tensor
    high: Tensor


class Counter:
    def __init__(self, total: Tensor):
        self.total, self.count = total, 1

    def add(self, value: Tensor):
        self.total = self.total + value
        self.count += 1


def width(value: Union[int, List[int], Tensor]) -> int:
    if isinstance(value, int):
        return value
    if isinstance(value, Tensor):
        return value.numel()
    return len(value)


@case(lambda centre: (floats(3, 4) + centre,), SCRIPT, runs=[(2,), (-2,)])
class Classes(nn.Module):
    def __init__(self):
        super().__init__()
        self.mode, self.recipe = Mode.MAX, " Neg,größe,ABS "

    def forward(self, x) -> Pair:
        counter = Counter(x)
        with torch.no_grad(), torch.autograd.profiler.record_function("steps"):
            for step in self.recipe.strip().lower().split(","):
                if step.startswith("ne") or step[-1] == "s":
                    counter.add(torch.jit.wait(torch.jit.fork(torch.abs, x)) * len(step))
        if x.sum() > 0:
            counter.add(x)
        mean = counter.total / counter.count + width(3) + width(x) + width([1, 2])
        return Pair(mean.amax(1) if self.mode == Mode.MAX else mean.sum(1), mean * self.mode.value)


@case(
    lambda n: (floats(n, 6),),
    SCRIPT,
    runs=[(5,), (2,), (10,)],
    dims={"n": (2, 5, 12)},
    axes=[{0: "n"}],
)
class SizeArithmetic(nn.Module):
    def forward(self, x):
        n, c = x.shape
        folded = x.reshape(n * 2, c // 2) / n
        return folded, (3 - 2 * n) // 4, (3 - 2 * n) % 4, n / 4, math.ceil(n / 3), math.floor(n * 0.3), n * c - 1


@case(
    lambda h, w: (floats(h, w),),
    SCRIPT,
    runs=[(7, 5), (25, 2), (45, 3), (49, 4), (32, 2)],
    dims={"h": (2, 7, 99), "w": (2, 5, 9)},
    axes=[{0: "h", 1: "w"}],
)
class RoundedSizes(nn.Module):
    """Each of these differs between float32 and float64 for one of the sizes."""

    def forward(self, x):
        h, w = x.shape
        longest = int(h * (16 / max(h, w)))
        return x[: math.ceil(h * 0.28)], round(h * 0.7), longest, int(2 ** math.ceil(math.log(h, 2))), w // 0.1


@case(lambda: (floats(3, 4),), SCRIPT, tolerance=1e-2)
class Autocast(nn.Module):
    def forward(self, x):
        with torch.autocast("cpu", dtype=torch.float16):
            y = x @ x.t()
            with torch.autocast("cpu", enabled=False):
                z = x.t() @ x
            return y, z, y.relu(), y.sum(0), torch.exp(-y.abs()), y.softmax(1), torch.layer_norm(y, [3])


def nested():
    return [floats(2, 4), floats(2, 4)], {"gain": floats(4), "ids": ints(0, 4, 3)}, (floats(2, 1), floats(4))


@case(nested, ALL)
class NestedArguments(nn.Module):
    def forward(self, levels: List[Tensor], extra: Dict[str, Tensor], pair: Tuple[Tensor, Tensor]):
        return (levels[0] - levels[-1] * extra["gain"])[:, extra["ids"]] + pair[0], levels[0]


@case(lambda: (2, floats(2, 4), None, "max"), ("script", "export"))
class PlainArguments(nn.Module):
    def forward(self, steps: int, x, mask: Optional[Tensor], mode: str, gain: float = -1.5):
        for _ in range(steps):
            x = x * gain if mask is None else x * mask
        return (x.amax(1) if mode == "max" else x.sum(1)), 7, 2.5, True


@case(lambda: (ints(-9, 9, 4).int(), floats(4).half()), ALL, tolerance=2e-3)
class NumbersInTraces(nn.Module):
    def forward(self, counts, halves):
        return counts * 0.5, counts + 2, halves * 0.25, halves.sum() * 0.5, halves + counts * 1.5 + counts.size(0)


def padded(*lengths):
    padding = torch.arange(5) >= torch.tensor(lengths)[:, None]
    return floats(2, 5, 8), padding if lengths[0] > 2 else padding.flip(1)


@case(padded, ("script", "trace"), runs=[(5, 3), (2, 4)])
class NestedEncoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.encoder = nn.TransformerEncoder(nn.TransformerEncoderLayer(8, 2, 12, batch_first=True), 2)
        self.requires_grad_(False)

    def forward(self, x, padding):
        return self.encoder(x, src_key_padding_mask=padding)


@case(lambda: (floats(2, 4),), SCRIPT)
class TextAndOrder(nn.Module):
    def forward(self, x):
        name, pairs = "layer %d of %s" % (12, "encoder"), [(3, 1), (1, 2), (1, 0)]  # noqa: UP031
        pairs.sort()
        places = [name.find("er"), name.find("er", 4), name.rfind("e", 0, -4), name.find("layer", 1), len(name)]
        return x * ("of" in name), places, pairs, torch.arange(0.5, 4.2, 1.5, dtype=torch.int64)


@case(lambda future: (floats(1, 3, 8), torch.full((3, 3), future).triu(1)), SCRIPT, runs=[(-math.inf,), (-1.0,)])
class DetectedCausalMask(nn.Module):
    def __init__(self):
        super().__init__()
        self.decoder = nn.TransformerDecoder(nn.TransformerDecoderLayer(8, 2, 12, batch_first=True), 2)

    def forward(self, x, mask):
        return self.decoder(x, x * 2, tgt_mask=mask)


for operator in ("first", "second"):
    torch.library.define(f"custom::{operator}", "(Tensor x) -> Tensor")
    torch.library.impl(f"custom::{operator}", "CompositeExplicitAutograd", torch.sin)


@case(lambda: (floats(2, 4),), ALL, refusal=["custom.first, 2 times", "custom.second", "python_values.py:"])
class UnknownOperators(nn.Module):
    def forward(self, x):
        y = torch.ops.custom.first(torch.ops.custom.first(x))
        return torch.ops.custom.second(y.view(y.size(0) * 2, -1).relu())
