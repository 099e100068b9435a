"""PyTorch judges what `diff` measures, and runs the Python that Cairn offers for loading a tensor."""

import json
import math

import numpy as np
import pytest
import torch
from conftest import ROOT

FORMATS = ROOT / "tests/fixtures/formats"


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.int32])
def test_diff_gives_torchs_figures(cairn, dtype):
    torch.manual_seed(0)
    a = {"large": 50 * torch.randn(1500, 1500), "view": 50 * torch.randn(30, 70).t()}
    b = {name: (tensor + 3 * torch.randn(tensor.shape)).contiguous() for name, tensor in a.items()}
    a, b = ({name: tensor.to(dtype) for name, tensor in side.items()} for side in (a, b))
    torch.save(a, "a.pt")
    torch.save(b, "b.pt")
    rows = json.loads(cairn("diff", "a.pt", "b.pt", "--json", code=1))["tensors"]
    assert len(rows) == 2
    for row in rows:
        x, y = a[row["name"]].double().flatten(), b[row["name"]].double().flatten()
        assert row["max_abs"] == (x - y).abs().max().item()
        assert row["rel_l2"] == pytest.approx(((x - y).norm() / x.norm()).item(), rel=1e-9)
        assert row["cosine"] == pytest.approx(torch.cosine_similarity(x, y, 0).item(), rel=1e-9)
    cairn("diff", "a.pt", "b.pt", "--atol", max(row["max_abs"] for row in rows))


def check_snippets(cairn, path):
    snippets = json.loads(cairn("tensors", path, "--python", "--json"))["tensors"]
    listed = json.loads(cairn("tensors", path, "--stats", "--json"))["tensors"]
    assert snippets
    for snippet, row in zip(snippets, listed, strict=True):
        scope = {}
        exec(snippet["python"], scope)
        loaded = scope["tensor"]
        values = loaded.detach().double().numpy() if torch.is_tensor(loaded) else np.asarray(loaded)
        values = np.abs(values.astype(np.complex128)) if np.iscomplexobj(values) else values.astype(np.float64)
        assert list(values.shape) == row["shape"]
        assert values.size == 0 or math.isclose(values.max(), row["stats"]["max"])


@pytest.mark.parametrize(
    "name",
    [
        "torch/homemade.pt",
        "torch/bare_tensor.pt",
        "torch/namespace.pt",
        "torch/scripted.pt",
        "torch/legacy_protocol4.pt",
        "numpy/stored.npz",
        "numpy/fortran.npy",
        "numpy/pickled_dict.npy",
        "onnx/raw_data.onnx",
        "safetensors/shapes.safetensors",
    ],
)
def test_the_snippet_loads_the_tensor(cairn, name):
    check_snippets(cairn, FORMATS / name)


def test_no_name_escapes_its_quotes(cairn):
    names = ['a"]; raise SystemExit #', "line\nbreak\\", "é🙂", "dotted.name", 7]
    tensors = {name: torch.full((2,), float(i)) for i, name in enumerate(names)}
    torch.save({"dotted": {"list": [tensors]}, "model": torch.nn.Sequential(torch.nn.Linear(2, 2))}, 'it\'s "odd".pt')
    check_snippets(cairn, 'it\'s "odd".pt')
