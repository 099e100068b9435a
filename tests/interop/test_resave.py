import argparse
import collections
import copy
import json
import pathlib
import pickle
import sys

import dill
import numpy as np
import pytest
import torch
from comparing import assert_same, assert_same_weights
from conftest import ROOT
from torch import nn
from torch.nn.utils import prune

sys.path.append(str(ROOT / "tests/generators"))
from torch_models import import_models  # noqa: E402

import_models()
FIXTURES = ROOT / "tests/fixtures/formats/torch"
VERDICTS = json.loads((FIXTURES / "expected.json").read_text())
# TorchScript is no checkpoint, and one fixture exists to show a pickle that would run a command.
PICKLES = [name for name in VERDICTS if name not in ("scripted.pt", "traced.pt", "os_system.pt")]


def load(path, **options):
    return torch.load(path, weights_only=False, map_location="cpu", **options)


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(50, 16)
        self.fc = nn.Linear(16, 16)
        self.norm = nn.LayerNorm(16)
        self.head = nn.Linear(16, 50)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        return self.head(self.norm(self.fc(self.embed(tokens))))


@pytest.mark.parametrize("name", [name for name in PICKLES if VERDICTS[name].get("torch_loads", True)])
def test_a_resave_keeps_everything(cairn, name):
    source = FIXTURES / name
    if name.startswith("dill"):
        assert "would lose part of it" in cairn("resave", source, "-o", "out.pt", code=2)
        return
    cairn("resave", source, "-o", "out.pt")
    assert_same(load("out.pt"), pickle.loads(source.read_bytes()) if name.endswith(".pkl") else load(source))


@pytest.mark.parametrize("name", PICKLES)
def test_safe_makes_any_file_load_with_weights_only(cairn, name):
    cairn("resave", FIXTURES / name, "--safe", "--cpu", "-o", "out.pt")
    torch.load("out.pt", weights_only=True)
    before, after = (json.loads(cairn("tensors", path, "--stats", "--json")) for path in (FIXTURES / name, "out.pt"))
    kept = [tensor["stats"] for tensor in after["tensors"]]
    assert kept or not before["tensors"]
    assert all(stats in [tensor["stats"] for tensor in before["tensors"]] for stats in kept)


def test_safe_keeps_the_meaning(cairn):
    model = Net()
    metadata = {
        "args": argparse.Namespace(lr=np.float32(0.5), out=pathlib.PurePosixPath("/data/run")),
        "counts": collections.defaultdict(int, a=1),
        "array": np.arange(6).reshape(2, 3).T,
        "nothing": b"",
    }
    torch.save({"model": model, **metadata}, "in.pt", pickle_module=dill, pickle_protocol=4)
    cairn("resave", "in.pt", "--safe", "-o", "out.pt")
    result = torch.load("out.pt", weights_only=True, mmap=True)
    assert_same_weights(result.pop("model"), model.state_dict())
    assert result.pop("array").tolist() == metadata["array"].tolist()
    assert result == {"args": {"lr": 0.5, "out": "/data/run"}, "counts": {"a": 1}, "nothing": b""}


def test_a_whole_module_is_cast_and_still_runs(cairn):
    model, tokens = Net(), torch.arange(8)
    optimizer = torch.optim.Adam(model.parameters())
    model(tokens).sum().backward()
    optimizer.step()
    torch.save({"model": model, "optimizer": optimizer.state_dict()}, "in.pt", _use_new_zipfile_serialization=False)
    cairn("resave", "in.pt", "--dtype", "bf16", "-o", "out.pt")
    result = load("out.pt", mmap=True)
    assert_same(result["optimizer"], optimizer.state_dict())
    assert result["model"].head.weight is result["model"].embed.weight
    assert result["model"].fc.weight.requires_grad
    assert torch.equal(result["model"](tokens), model.bfloat16()(tokens))


def test_compact_drops_unused_storage_and_keeps_ties(cairn):
    base = torch.randn(1000, 1000)
    row = base[7]
    weights = {"a": row, "tied": row.detach(), "inside": row[10:20], "column": torch.randn(500, 500)[:, 3]}
    torch.save(weights, "in.pt")
    cairn("resave", "in.pt", "--compact", "-o", "out.pt")
    assert pathlib.Path("out.pt").stat().st_size < 10_000
    result = torch.load("out.pt", weights_only=True)
    assert_same_weights(result, weights)
    result["a"] += 1
    assert torch.equal(result["tied"], row + 1) and torch.equal(result["inside"], row[10:20] + 1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("per_layer", [False, True])
@pytest.mark.parametrize("fraction", [0.005, 0.35])
def test_sparsity_equals_torch_prune(cairn, dtype, per_layer, fraction):
    torch.manual_seed(1)
    model = nn.Sequential(nn.Conv2d(8, 32, 3), nn.BatchNorm2d(32), nn.Linear(90, 70), nn.LayerNorm(70)).to(dtype)
    torch.save({"state_dict": model.state_dict()}, "in.pt")
    assert "refill" in cairn("resave", "in.pt", "--sparsity", fraction, *["--per-layer"] * per_layer, "-o", "out.pt")
    pruned = copy.deepcopy(model)
    layers = [(pruned[0], "weight"), (pruned[2], "weight")]
    for group in [[layer] for layer in layers] if per_layer else [layers]:
        prune.global_unstructured(group, prune.L1Unstructured, amount=fraction)
    for layer in layers:
        prune.remove(*layer)
    result = load("out.pt")["state_dict"]
    assert all(torch.equal(result[name], tensor) for name, tensor in pruned.state_dict().items())


def test_each_change_finds_its_tensors_in_odd_layouts(cairn):
    model = nn.Sequential(nn.Linear(4, 4), nn.LayerNorm((4, 4)))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.ones(4, 4)).sum().backward()
    optimizer.step()
    torch.save([{**model.state_dict(), "ema.weight": torch.ones(2)}, optimizer.state_dict(), 3], "in.pt")
    cairn("resave", "in.pt", "--weights-only", "--sparsity", 0.5, "--dtype", "fp16", "-o", "out.pt")
    state, dropped, epoch = load("out.pt")
    assert (dropped, epoch) == (None, 3)
    assert {tensor.dtype for tensor in state.values()} == {torch.float16}
    assert [int((state[name] == 0).sum()) for name in ("0.weight", "1.weight")] == [8, 0]


def test_salvage_keeps_what_survives(cairn):
    weights = {f"w{index}": torch.randn(5000) for index in range(4)}
    torch.save({"epoch": 7, "model": weights}, "in.pt")
    pathlib.Path("cut.pt").write_bytes(pathlib.Path("in.pt").read_bytes()[:55_000])
    cairn("resave", "cut.pt", "-o", "out.pt", code=2)
    said = cairn("resave", "cut.pt", "--salvage", "-o", "out.pt")
    assert "model.w2" in said and "model.w3" in said and "model.w1" not in said
    assert_same(torch.load("out.pt"), {"epoch": 7, "model": {name: weights[name] for name in ("w0", "w1")}})
