"""Rounding that a model brings with it."""

import torch
import torch.ao.quantization.fx._decomposed  # noqa: F401 (defines quantized_decomposed)
import torch.nn.functional as F
from kit import case, floats, ints
from torch import nn


@case(lambda: (floats(4, 16) * 4,), ("trace", "export", "core"))
class FakeQuantised(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(floats(8, 16))
        self.register_buffer("scales", 2.0 ** -ints(4, 8, 8))
        self.register_buffer("zeros", torch.zeros(8, dtype=torch.int32))

    def forward(self, x):
        grids = ((0, -128, 127), (128, 0, 255), (96, 0, 255), (0, -8, 7), (0, -1000, 1000))
        rounded = [torch.fake_quantize_per_tensor_affine(x, 0.0625, *grid) for grid in grids]
        weight = torch.fake_quantize_per_channel_affine(self.weight, self.scales, self.zeros, 0, -127, 127)
        return F.linear(rounded[0], weight), *rounded[1:]


@case(lambda: (floats(4, 16) * 4,), ("export",))
class DecomposedQuantised(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("levels", ints(-127, 128, 8, 16).to(torch.int8))
        self.register_buffer("scales", 2.0 ** -ints(4, 8, 8))

    def forward(self, x):
        ops, grid = torch.ops.quantized_decomposed, (0.0625, 0, -128, 127, torch.int8)
        levels = ops.quantize_per_tensor(x, *grid)
        weight = ops.dequantize_per_channel(self.levels, self.scales, None, 0, -127, 127, torch.int8)
        return (
            F.linear(ops.dequantize_per_tensor(levels, *grid), weight),
            ops.dequantize_per_tensor(levels, 0.5, 3, -128, 127, torch.int8),
            levels,
        )
