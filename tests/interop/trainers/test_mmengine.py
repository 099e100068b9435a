"""MMEngine's runner resumes from what a prune, a move and a repair leave."""

import json
import os
from pathlib import Path

import pytest
import torch
from mmengine.runner import load_checkpoint
from runs_mmengine import Tiny, train
from safetensors.torch import load_file


def scores_of(seen):
    return {iteration: validation["metrics"] for iteration, validation in seen.items()}


@pytest.mark.parametrize("by_epoch", [True, False])
def test_the_export_is_the_best_that_was_validated(cairn, by_epoch):
    seen = train("run", 4, by_epoch, save_best="accuracy/misses", rule="less")
    best = min(seen.values(), key=lambda validation: validation["metrics"]["accuracy/misses"])
    cairn("export", "run", "-o", "out.safetensors")
    torch.testing.assert_close(load_file("out.safetensors"), best["weights"], rtol=0, atol=0)


@pytest.mark.parametrize("interval", [1, 3])
def test_validations_that_are_all_logged_at_epoch_0_find_their_iterations(cairn, interval):
    seen = train("run", 4, by_epoch=False, logging={"log_metric_by_epoch": True, "interval": interval})
    (run,) = json.loads(cairn("ls", "run", "--json"))["runs"]
    scores = {row["step"]: row["metrics"]["accuracy/top1"]["value"] for row in run["checkpoints"]}
    assert scores == {step: metrics["accuracy/top1"] for step, metrics in scores_of(seen).items()}


@pytest.mark.parametrize("saving", [{}, {"save_best": "auto", "max_keep_ckpts": 4}])
def test_a_pruned_run_resumes_as_the_whole_one_does(cairn, saving):
    for run in ("whole", "run"):
        train(run, 4, **saving)
    cairn("prune", "run", "--keep-best", 1, "--apply")
    cairn("purge", "run")
    assert sorted(path.name for path in Path("run").glob("epoch_*")) == ["epoch_2.pth", "epoch_4.pth"]
    resumed, whole = (scores_of(train(run, 6, resume=True, **saving)) for run in ("run", "whole"))
    assert resumed == whole
    assert list(resumed) == [20, 24]


def test_a_moved_run_resumes_only_after_a_repair(cairn):
    train("old", 2)
    os.rename("old", "run")
    with pytest.raises(FileNotFoundError):
        train("run", 3, resume=True)
    cairn("repair", "run", "--apply")
    cairn("purge", "run")
    assert list(train("run", 3, resume=True)) == [12]


def test_mmengine_loads_a_native_export_and_a_native_average(cairn):
    first, second = (validation["weights"] for validation in train("run", 2).values())
    cairn("export", "run/epoch_1.pth", "-o", "one.pth", "--format", "native")
    cairn("average", "run/epoch_1.pth", "run/epoch_2.pth", "-o", "mean.pth", "--format", "native")
    mean = {name: (first[name] + second[name]) / 2 for name in first}
    for path, expected in (("one.pth", first), ("mean.pth", mean)):
        model = Tiny()
        assert set(load_checkpoint(model, path, strict=True)) == {"meta", "state_dict"}
        torch.testing.assert_close(dict(model.state_dict()), dict(expected))
