"""PyTorch and Lightning read what a C++ training program writes."""

import json
import os
import subprocess
from pathlib import Path

import lightning as pl
import pytest
import torch
import yaml
from conftest import ROOT
from torch import nn

PROGRAMS = Path(os.environ.get("CAIRN", ROOT / "build/bin/cairn")).resolve().parents[1] / "tests"


class Net(pl.LightningModule):
    def __init__(self, learning_rate):
        super().__init__()
        self.save_hyperparameters()
        self.hidden, self.out = nn.Linear(8, 32), nn.Linear(32, 2)

    def forward(self, x):
        return self.out(self.hidden(x).relu())


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    subprocess.run([PROGRAMS / "example_train", folder, "5"], check=True, capture_output=True)
    return folder


def test_python_reads_every_file(run):
    readers = {".json": json.loads, ".yaml": yaml.safe_load, ".log": str.splitlines}
    files = [path for path in run.rglob("*") if path.is_file()]
    assert len(files) > 20
    for path in files:
        if path.suffix in readers:
            assert readers[path.suffix](path.read_text())
        else:
            assert len(torch.load(path, weights_only=True, mmap=True)) > 0


def test_a_lightning_module_loads_the_best_and_gets_its_score(run):
    scores = yaml.safe_load((run / "lightning_logs/version_0/checkpoints/best_k_models.yaml").read_text())
    best = min(scores, key=scores.get)
    model = Net.load_from_checkpoint(best)
    assert model.hparams.learning_rate == 0.03
    x, y = (torch.load(run / f"dumps/{side}_tensor/hidden_{side}_0.pt") for side in "xy")
    torch.testing.assert_close(model.hidden(x), y)
    loss = nn.functional.cross_entropy(model(x), (x[:, 0] * x[:, 1] > 0).long())
    assert loss.item() == pytest.approx(scores[best], rel=1e-5)
    model.load_state_dict(torch.load(run / "guard/train/epoch_5.pkl"))
    model.load_state_dict(torch.load(run / "pool/120/model.pkl"))
    torch.optim.AdamW(model.parameters()).load_state_dict(torch.load(run / "pool/120/train_state.pkl")["optimizer"])


@pytest.fixture(scope="module")
def kept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kept")
    cases = ["aRestoredRunGoesOnBitForBit", "everyKindOfTensorComesBack"]
    subprocess.run([PROGRAMS / "tst_training", *cases], check=True, env={**os.environ, "CAIRN_KEEP": str(folder)})
    return folder


@pytest.mark.parametrize("kind", ["sgd", "adam", "adamw"])
def test_pythons_optimizers_take_the_state(kept, kind):
    saved = torch.load(kept / f"{kind}.pt")
    parameters = [nn.Parameter(saved["state_dict"][name].clone()) for name in ("weight", "bias")]
    groups = [{"params": [parameter]} for parameter in parameters] if kind == "adamw" else parameters
    optimizer = {"sgd": torch.optim.SGD, "adam": torch.optim.Adam, "adamw": torch.optim.AdamW}[kind](groups, lr=9)
    optimizer.load_state_dict(saved["optimizer_states"][0])
    torch.set_rng_state(saved["rng_state"]["cpu"])
    nn.functional.linear(torch.randn(4, 3), *parameters).square().mean().backward()
    optimizer.step()
    state = optimizer.state[parameters[0]]
    assert optimizer.param_groups[0]["lr"] == 0.1
    assert "momentum_buffer" in state if kind == "sgd" else state["step"] == 6


def test_quantized_and_tied_tensors_load_as_such(kept):
    tensors = torch.load(kept / "new/kinds.pt")
    assert tensors["tied"] is tensors["a"]
    assert torch.equal(tensors["view"], tensors["a"].t()[1:5:2])
    assert torch.equal(tensors["per tensor"], torch.quantize_per_tensor(tensors["a"], 0.1, 3, torch.quint8))
    assert tensors["per channel"].qscheme() == torch.per_channel_affine
