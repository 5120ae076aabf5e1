"""Matrix products, contractions and distances."""

import torch
import torch.nn.functional as F
from kit import case, floats, ints
from torch import nn


@case(lambda: (floats(2, 3, 4), floats(4, 3), floats(4), ints(-9, 9, 3, 3)))
class Products(nn.Module):
    def forward(self, x, m, v, n):
        return (
            F.linear(x, m.t(), v[:3]),
            F.linear(x, v),
            v @ x.mT,
            x[:, None] @ x.mT,
            n @ n[0],
            n.expand(2, 3, 3).bmm(n.t().expand(2, 3, 3)),
            v.dot(v),
            v.outer(n[0]),
            torch.addmm(v[:3], x[0], m, beta=2, alpha=-0.5),
            torch.addmm(v[:3] / 0, x[0], m, beta=0),
            torch.addmv(v, m, v[:3]),
            torch.addr(m, v, v[:3], alpha=3),
            torch.baddbmm(v[:3], x, x.mT),
            torch.addbmm(v[:3], x, x.mT),
            torch.linalg.multi_dot([v, m, x[0], v]),
            n.matrix_power(5),
            n.matrix_power(0),
            torch.linalg.vecdot(x, v, dim=1),
            torch.cross(x, x.flip(0)),
            torch.linalg.cross(m, m[:1]),
            torch.kron(x, n),
        )


@case(
    lambda rows: (floats(2, rows, 4), floats(4, 4), floats(3, 4, 4)),
    runs=((3,), (2,), (7,)),
    dims={"rows": (2, 3, 8)},
    axes=({1: "rows"}, {}, {}),
)
class Contractions(nn.Module):
    def forward(self, x, m, w):
        return (
            torch.einsum("bqd,bkd->bkq", x, x),
            torch.einsum("...d,Kd", x, m),
            torch.einsum("bii->ib", w),
            torch.einsum("bnd,bnd->bn", x, x[:, :1]),
            torch.einsum("bni,oij,jk,k->", x, w, m, m[0]),
            torch.einsum("i...,j->...j", x.long(), m[0].long()),
            torch.tensordot(w, m, ([2, 1], [0, -1])),
            torch.inner(x, w),
            F.bilinear(x, x + 1, w, m[0, :3]),
            *(torch.cdist(x, m, p) for p in (0.0, 1.0, 1.5, 2.0, float("inf"))),
            torch.cdist(x, m, compute_mode="use_mm_for_euclid_dist"),
            F.pdist(m),
        )


@case(lambda *ends: (floats(6, 4), floats(3, 4, 8), torch.tensor(ends).int()), ("trace",), runs=((2, 2, 6), (0, 5, 6)))
class Experts(nn.Module):
    def forward(self, x, weights, ends):
        return (
            torch._grouped_mm(x, weights, ends),
            torch._grouped_mm(weights[..., :4].contiguous(), weights),
            ends.float().histc(6, 0, 5),
            x.histc(5),
            (x * 0).histc(3),
        )


def shuffled_matrices(count):
    """Well conditioned, but with the large entries off the diagonal, so that rows must be swapped."""
    return (floats(count, 4, 4) + 5 * torch.eye(4))[:, torch.randperm(4)]


@case(lambda: (shuffled_matrices(2), floats(2, 4)), ("export",))
@case(
    lambda n: (shuffled_matrices(n), floats(n, 4)),
    ("script",),
    runs=((2,), (1,), (3,)),
    dims={"n": (1, 2, 3)},
    axes=({0: "n"}, {0: "n"}),
)
class Elimination(nn.Module):
    def forward(self, x, y):
        singular = x * torch.tensor([1.0, 0.0, 1.0, 1.0])
        return (
            torch.inverse(x),
            torch.det(x),
            torch.linalg.det(singular),
            torch.linalg.inv_ex(singular)[1] != 0,
            torch.linalg.solve(x, y),
            torch.linalg.solve(x[0], y.t()),
            torch.linalg.solve(x[0], y, left=False),
        )
