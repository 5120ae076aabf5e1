"""Writes chains of linear layers, to show how conversion scales. Usage: chains.py FOLDER .pt2|.pt LAYERSxWIDTH ..."""

import sys
from pathlib import Path

import torch


class Chain(torch.nn.Module):
    """One module, since tracing thousands of them takes minutes."""

    def __init__(self, layers: int, width: int) -> None:
        super().__init__()
        for layer in range(layers):
            self.register_parameter(f"weight{layer}", torch.nn.Parameter(torch.randn(width, width)))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        for weight in self.parameters():
            x = torch.nn.functional.linear(x, weight).relu()
        return x


def write(path: Path, layers: int, width: int) -> None:
    model, sample = Chain(layers, width), (torch.ones(1, width),)
    partial = path.with_stem("partial")
    if path.suffix == ".pt2":
        torch.export.save(torch.export.export(model, sample), partial)
    else:
        torch.jit.trace(model, sample, check_trace=False).save(partial)
    partial.rename(path)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for size in sys.argv[3:]:
        write(folder / (size + sys.argv[2]), *map(int, size.split("x")))
