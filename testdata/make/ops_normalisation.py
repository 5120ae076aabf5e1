"""Normalisations."""

import math

import torch
import torch.nn.functional as F
from kit import case, floats
from torch import nn


@case(lambda: (floats(3, 4, 5, 6), floats(4), floats(5, 6)), ("export", "core", "trace"))
class Norms(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", floats(4))
        self.register_buffer("variance", floats(4).abs())

    def forward(self, x, channels, features):
        return (
            F.batch_norm(x, self.mean, self.variance, channels, -channels, eps=0.1),
            F.batch_norm(x[:, :, 0, 0], self.mean, self.variance),
            F.batch_norm(x, None, None, channels, training=True),
            F.instance_norm(x, weight=channels, eps=0.2),
            F.instance_norm(x[:, :, 0], self.mean + 1, self.variance + 1, use_input_stats=False),
            F.group_norm(x, 2, channels, -channels),
            F.layer_norm(x, (5, 6), features, -features),
            F.layer_norm(x, (6,)),
            F.rms_norm(x, (5, 6), features),
            F.rms_norm(x * 1e-4, (6,)),
            *torch.native_layer_norm(x, (6,), None, None, 0.1),
            *torch.native_group_norm(x, channels, None, 3, 4, 30, 2, 0.1),
        )


@case(lambda: (floats(3, 4, 5), floats(4, 1)))
class Distances(nn.Module):
    def forward(self, x, y):
        return (
            F.cosine_similarity(x, y, dim=-1),
            F.cosine_similarity(x, y, eps=2.0),
            *(F.pairwise_distance(x, y, p=p, keepdim=p == 1) for p in (0, 1, 2, 2.5, math.inf, -math.inf)),
            torch._weight_norm(x, y[0, 0], -1),
            torch.norm_except_dim(x, 1, 1),
        )


@case(lambda: (floats(3, 2, 4),), ("trace",), refusal=["training mode", "eval()"])
class TrainingBatchNorm(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.BatchNorm1d(2)

    def forward(self, x):
        return F.batch_norm(x, self.norm.running_mean, self.norm.running_var, training=True)
