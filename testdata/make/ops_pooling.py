"""Pools."""

import torch.nn.functional as F
from kit import case, floats, ints
from torch import nn


@case(lambda: (floats(2, 3, 7, 8), ints(-3, 3, 2, 5, 6)), ("export", "core", "trace"))
class Pools(nn.Module):
    def forward(self, x, ties):
        return (
            F.max_pool1d(x[0], 3, 2, 1, ceil_mode=True),
            F.max_pool2d(x, 2, 3, 1, ceil_mode=True),
            F.max_pool2d(x, (3, 2), 1, 1, dilation=(2, 3)),
            F.max_pool2d(ties, 2),
            *F.max_pool2d(ties.float(), 3, 2, 1, return_indices=True),
            *F.max_pool3d(x, 2, ceil_mode=True, return_indices=True),
            F.max_unpool2d(*F.max_pool2d(x, 2, return_indices=True), 2),
            F.avg_pool1d(x[0], 3, 2, 1),
            F.avg_pool2d(x, 3, 2, 1, count_include_pad=False),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, 4, 3, 1, ceil_mode=True, count_include_pad=False),
            F.avg_pool3d(x, 2, padding=1, ceil_mode=True, divisor_override=3),
            *(F.adaptive_avg_pool2d(x, size) for size in (1, (1, 4), (3, 5), (9, None))),
            F.adaptive_avg_pool3d(x, (2, 3, 4)),
            *F.adaptive_max_pool1d(x[0], 4, return_indices=True),
            *F.adaptive_max_pool2d(ties.float(), (3, 7), return_indices=True),
            *F.adaptive_max_pool3d(x, 1, return_indices=True),
        )


@case(
    lambda height, width: (floats(1, 2, height, width),),
    ("script",),
    runs=((7, 8), (3, 9), (12, 4), (5, 10)),
    dims={"height": (3, 7, 12), "width": (4, 8, 10)},
    axes=({2: "height", 3: "width"},),
)
class DynamicPools(nn.Module):
    def forward(self, x):
        return (
            F.max_pool2d(x, 3, 2, ceil_mode=True),
            F.max_pool2d(x, 2, 3, 1, ceil_mode=True),
            F.max_pool2d_with_indices(x, 2, 2, dilation=2),
            F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
            F.avg_pool2d(x, 3, 3, 1, ceil_mode=True, count_include_pad=False),
            F.adaptive_avg_pool2d(x, (4, 3)),
            F.adaptive_avg_pool2d(x, (1, x.size(3) // 2)),
            F.adaptive_max_pool2d_with_indices(x, (2, 5)),
        )


@case(
    lambda height, width: (floats(1, 2, height, width),),
    ("script", "trace"),
    runs=((7, 8), (3, 4)),
    dims={"height": (3, 7, 12), "width": (4, 8, 10)},
    axes=({2: "height", 3: "width"},),
)
class KernelOfTheWholeSize(nn.Module):
    def forward(self, x):
        return F.avg_pool2d(x, [x.size(2), x.size(3)]), F.max_pool2d(x, [x.size(2), 1])
