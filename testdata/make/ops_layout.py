"""Views, joining, splitting, repeating, reordering, diagonals and padding."""

import torch
import torch.nn.functional as F
from kit import bools, case, floats, ints
from torch import nn


def flat(*results):
    return tuple(torch.utils._pytree.tree_leaves(results))


@case(lambda: (floats(2, 4, 6), ints(-9, 9, 2, 4, 6), floats(3), floats()))
class Rearranged(nn.Module):
    def forward(self, x, n, v, s):
        joined = (
            torch.cat([x, torch.empty(0), n], -2),
            torch.stack([x, x * 2], -1),
            torch.hstack([v, s]),
            torch.vstack([v, v]),
            torch.dstack([x[0], x[1]]),
            torch.column_stack([v, x[0, :3]]),
            torch.atleast_3d(v, s, x[0]),
            torch.broadcast_tensors(v[:, None, None], n[0]),
            torch.meshgrid(v, x[0, 0], s, indexing="xy"),
            torch.cartesian_prod(v, x[0, 0]),
        )
        pieces = (
            x.split(4, -1),
            x.split([1, 0, 3], 1),
            x.chunk(4, 2),
            x.unbind(),
            x.tensor_split(4, 2),
            x.tensor_split([3, 1, 9], 1),
            x.hsplit(2),
            x.dsplit([-2]),
            x.unfold(1, 2, 1),
            s.unfold(0, 1, 1),
            x.as_strided((3, 2, 4), (1, 7, 2), 5),
            x.as_strided((8, 1, 6), (6, 9, 1)),
        )
        repeated = (
            v.repeat(2, 1, 2),
            n.tile(2),
            x.repeat_interleave(2, 1),
            v.repeat_interleave(3),
            (x > 0).flip(0, -1),
            x.fliplr().flipud(),
            x.roll((-1, 8), (1, 2)),
            x.roll(5),
            [x.rot90(k, (2, 1)) for k in (-1, 1, 2, 4)],
            F.pixel_shuffle(x.reshape(8, 2, 3), 2),
            F.pixel_unshuffle(x[None], 2),
            F.channel_shuffle(x, 2),
        )
        return flat(joined, pieces, repeated)


def diagonals_and_margins(x, n):
    written = x.clone()
    written.diagonal(1, 1, 2).mul_(3)
    return flat(
        x.tril(-1),
        (n > 0).triu(2),
        x.diagonal(-1, 2, 1),
        x[0].diag(1),
        x[0, 0].diag(-2),
        x[0].diag_embed(1, 2, 0),
        x.diagonal_scatter(n.diagonal(0, 1, 2).float(), 0, 1, 2),
        written,
        torch.block_diag(x[0], x[1, 0], n[0]),
        x[0].trace(),
        F.pad(x, (2, -1, 0, 1), value=float("-inf")),
        F.pad(n, (1, 2), value=7),
        F.pad(n > 0, (0, 0, 1, 0), value=1),
        [F.pad(y, (2, -1, 1, 2), mode) for y in (x, n) for mode in ("reflect", "replicate")],
        F.pad(x, (2, -1), "circular"),
        F.unfold(x[None], (2, 3), dilation=(2, 1), padding=(1, 0), stride=(1, 2)),
    )


@case(lambda: (floats(2, 4, 6), ints(-9, 9, 2, 4, 6)), forms=("trace", "core"))
class Margins(nn.Module):
    def forward(self, x, n):
        return (
            *diagonals_and_margins(x, n),
            F.fold(x, (4, 6), 2, dilation=(1, 2), padding=(0, 1), stride=2),
            x[0].diagflat(1),
            torch.triu_indices(3, 4, -1),
        )


@case(
    lambda h, w: (floats(2, h, w), ints(-9, 9, 2, h, w), bools(w)),
    forms=("script",),
    runs=((5, 7), (4, 4), (9, 6)),
    dims={"h": (4, 5, 9), "w": (4, 7, 9)},
    axes=({1: "h", 2: "w"}, {1: "h", 2: "w"}, {0: "w"}),
)
class Resized(nn.Module):
    def forward(self, x, n, flags):
        h, w = x.size(1), x.size(2)
        return (
            x.chunk(2, 1),
            x.tensor_split(3, 2),
            x.split([w - 3, 3], 2),
            x.unfold(2, 3, 2),
            flags.repeat(h, 2),
            x.repeat_interleave(w, 1),
            x.flip(1).roll([-2, h], [1, 2]),
            x.tril(h - w),
            x.diagonal(1, 1, 2),
            flags.diag(-1),
            torch.block_diag(x[0], x[1].t()),
            F.pad(x, (0, (4 - w % 4) % 4, 6 - h, 0), value=2.0),
            F.pad(x, (w % 3, 1), "reflect"),
            F.pad(n, (w % 3, 1), "replicate"),
            F.pad(x, (w % 3, 1), "circular"),
            F.fold(F.unfold(x, 3, padding=1, stride=2), (h, w), 3, padding=1, stride=2),
        )


@case(
    lambda: (floats(5),),
    forms=("script",),
    dims={"n": (1, 5, 9)},
    axes=({0: "n"},),
    refusal=["number of pieces"],
)
class UncountedPieces(nn.Module):
    def forward(self, x):
        return x.split(2)[-1]


@case(lambda: (floats(3, 2),), ("script",))
class PadSequence(nn.Module):
    def forward(self, x):
        right = nn.utils.rnn.pad_sequence([x, x[:1]], padding_value=7.0)
        return right, nn.utils.rnn.pad_sequence([x[0], x[:, 0]], batch_first=True, padding_side="left")
