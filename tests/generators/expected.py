"""Turns what a framework loaded into expected.json, under the rules of `cairn tensors --stats --json`.

Runs in every generator environment, so it keeps to Python 3.8 and imports torch only when asked about torch.
"""

import json
import math
import shutil
import sys
from decimal import Decimal, localcontext
from fractions import Fraction
from pathlib import Path

import numpy as np

FLOAT4_VALUES = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


def output_folder(name):
    """Empties and returns OUT_DIR/name."""
    if len(sys.argv) != 2:
        sys.exit(f"usage: {Path(sys.argv[0]).name} OUT_DIR")
    folder = Path(sys.argv[1]).resolve() / name
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder


def statistics(values):
    """Mean and std use exact arithmetic, so they neither overflow nor cancel."""
    finite = [float(x) for x in values if math.isfinite(x)]
    stats = dict.fromkeys(["min", "max", "mean", "std"])
    if finite:
        exact = [Fraction(x) for x in finite]
        mean = sum(exact) / len(exact)
        variance = sum((x - mean) ** 2 for x in exact) / len(exact)
        with localcontext() as context:
            context.prec = 40
            std = (Decimal(variance.numerator) / Decimal(variance.denominator)).sqrt()
        stats.update(min=min(finite), max=max(finite), mean=float(mean), std=float(std))
    stats.update(nan=int(np.isnan(values).sum()), inf=int(np.isinf(values).sum()), zeros=int((values == 0).sum()))
    return stats


def entry(name, dtype, shape, values):
    """One tensor. `values` is array-like, or None for a tensor without data."""
    row = {"name": name, "dtype": dtype, "shape": shape and [int(n) for n in shape], "stats": None, "head": []}
    if values is not None:
        values = np.asarray(values)
        if values.dtype.kind == "c":
            values = np.abs(values.astype(np.complex128))
        values = values.astype(np.float64).reshape(-1)
        row["stats"] = statistics(values)
        row["head"] = [x if math.isfinite(x) else str(x) for x in values[:8].tolist()]
    return row


def array_entry(name, array):
    return entry(name, array.dtype.name, list(array.shape), array)


def tensor_entry(name, tensor):
    import torch

    dtype = str(tensor.dtype).split(".")[1]
    if getattr(tensor, "is_nested", False):
        parts = tensor.unbind()
        row = entry(name, dtype, None, torch.cat([part.flatten() for part in parts]).tolist())
        return {**row, "component_shapes": [list(part.shape) for part in parts]}
    shape = list(tensor.shape)
    if tensor.device.type == "meta":
        return entry(name, dtype, shape, None)
    if dtype == "float4_e2m1fn_x2":
        # PyTorch cannot convert this dtype. Each byte holds two values, the low nibble first.
        packed = tensor.view(torch.uint8).numpy()
        return entry(name, dtype, shape, FLOAT4_VALUES[np.stack([packed & 15, packed >> 4], axis=-1)])
    if tensor.is_quantized:
        tensor = tensor.dequantize()
    elif tensor.layout != torch.strided:
        tensor = tensor.to_dense()
    wide = torch.complex128 if dtype.startswith("complex") else torch.float64
    return entry(name, dtype, shape, tensor.detach().to(wide).tolist())


def tensors(root, stem):
    """Every tensor and numeric array under `root`, by dotted path. A reference to an ancestor is not followed."""
    import torch

    def walk(node, path, ancestors):
        if id(node) in ancestors:
            return
        name = ".".join(path) or stem
        children = ()
        if isinstance(node, torch.Tensor):
            yield tensor_entry(name, node)
        elif isinstance(node, np.ndarray):
            if node.dtype.kind in "biufc":
                yield array_entry(name, node)
        elif isinstance(node, torch.nn.Module):
            children = node.state_dict().items()
        elif isinstance(node, dict):
            children = node.items()
        elif isinstance(node, (list, tuple)):
            children = enumerate(node)
        elif not callable(node):
            children = getattr(node, "__dict__", {}).items()
        for key, child in children:
            yield from walk(child, [*path, str(key)], ancestors | {id(node)})

    return list(walk(root, [], frozenset()))


def write(folder, files):
    """Writes folder/expected.json, one tensor a line."""

    def compact(value):
        return json.dumps(value, separators=(",", ":"), ensure_ascii=False, allow_nan=False)

    blocks = []
    for name, verdict in sorted(files.items()):
        fields = [f"{compact(key)}:{compact(value)}" for key, value in verdict.items() if key != "tensors"]
        if "tensors" in verdict:
            fields.append('"tensors":[' + ",".join("\n  " + compact(row) for row in verdict["tensors"]) + "]")
        blocks.append(compact(name) + ":{" + ",".join(fields) + "}")
    (folder / "expected.json").write_text("{\n" + ",\n".join(blocks) + "\n}\n", encoding="utf-8")
