"""Writes chains of linear layers, to show how conversion scales. Usage: chains.py FOLDER .pt2|.pt LAYERSxWIDTH ..."""

import sys
from pathlib import Path

import torch


def write(path: Path, layers: int, width: int) -> None:
    blocks = (torch.nn.Sequential(torch.nn.Linear(width, width), torch.nn.ReLU()) for _ in range(layers))
    model, sample = torch.nn.Sequential(*blocks).eval(), (torch.ones(1, width),)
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
