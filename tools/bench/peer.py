"""The peer: PyTorch's ONNX exporter, then the floor. Usage: peer.py MODEL OUT.engine INPUTS HALFWAY

The file HALFWAY gets what the process had cost when the ONNX file was written.
"""

import json
import sys
import tempfile
from pathlib import Path

import floor
import measure
import torch


def export(model: str, output: str, inputs: list[floor.Input]) -> None:
    """Writes one ONNX file, by the exporter that PyTorch offers for the model's format."""
    if model.endswith(".pt2"):
        torch.onnx.export(torch.export.load(model), (), output, dynamo=True, external_data=False, verbose=False)
        return
    named = {f"input{index}": shapes for index, shapes in enumerate(inputs)}
    # Inputs share the size of an axis, as a tokenizer's do.
    dynamic = {
        name: {axis: f"axis{axis}" for axis, low in enumerate(shapes["min"]) if low != shapes["max"][axis]}
        for name, shapes in named.items()
    }
    sample = tuple(torch.ones(shapes["opt"], dtype=getattr(torch, shapes["dtype"])) for shapes in inputs)
    torch.onnx.export(torch.jit.load(model), sample, output, dynamo=False, input_names=[*named], dynamic_axes=dynamic)


def main(model: str, output: str, inputs: list[floor.Input], halfway: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        export(model, f"{scratch}/model.onnx", inputs)
        Path(halfway).write_text(json.dumps(measure.so_far()))
        floor.build(f"{scratch}/model.onnx", output, inputs)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), sys.argv[4])
