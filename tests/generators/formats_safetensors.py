"""Writes OUT_DIR/safetensors with the safetensors library, and what it reads back."""

import expected
import torch
from safetensors import safe_open
from safetensors.torch import save_file


def every_dtype():
    tensors = {"bool": torch.rand(2, 5) > 0.5}
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
        dtype = getattr(torch, name)
        tensors[name] = torch.tensor([torch.iinfo(dtype).min, torch.iinfo(dtype).max, 0, 1, 100], dtype=dtype)
    for name in ("float16", "bfloat16", "float32", "float64", "complex64"):
        tensors[name] = torch.randn(3, 5, dtype=getattr(torch, name))
    for kind in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"):
        tensors[f"float8_{kind}"] = torch.arange(256).to(torch.uint8).view(getattr(torch, f"float8_{kind}"))
    return tensors


def main():
    torch.manual_seed(0)
    folder = expected.output_folder("safetensors")
    float4 = torch.arange(256).to(torch.uint8).reshape(16, 16).view(torch.float4_e2m1fn_x2)
    layers = {"fc.weight": torch.randn(4, 3), "fc.bias": torch.randn(4), 'na\u00efve "name"': torch.randn(2)}
    files = {
        "dtypes": (every_dtype(), None),
        "float4": ({"packed": float4}, None),
        "metadata": (layers, {"format": "pt", "epoch": "3", "note": "\u6a21\u578b\nsecond line"}),
        "shapes": ({"scalar": torch.tensor(2.5), "empty": torch.empty(0), "empty_2d": torch.empty(3, 0)}, None),
        "no_tensors": ({}, None),
    }
    verdicts = {}
    for stem, (tensors, metadata) in files.items():
        path = folder / f"{stem}.safetensors"
        save_file(tensors, path, metadata)
        with safe_open(path, "pt") as file:
            loaded = {name: file.get_tensor(name) for name in file.offset_keys()}
            verdicts[path.name] = {"metadata": file.metadata(), "tensors": expected.tensors(loaded, stem)}
    expected.write(folder, verdicts)


if __name__ == "__main__":
    main()
