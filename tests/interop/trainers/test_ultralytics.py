"""Ultralytics trains each of its tasks, and resumes from what a prune leaves."""

import csv
import json
import os

import pytest
import torch
from runs_ultralytics import HEADS, YOLO, best_epoch, train
from safetensors.torch import load_file


def assert_exports(cairn, source, weights):
    cairn("export", source, "-o", "out.safetensors")
    exported = load_file("out.safetensors")
    os.remove("out.safetensors")
    assert exported.keys() == weights.keys()
    assert all(torch.equal(tensor, weights[name].to(tensor.dtype)) for name, tensor in exported.items())


def rows_of(cairn):
    (run,) = json.loads(cairn("ls", "run", "--json"))["runs"]
    assert (run["monitor"], run["mode"]) == ("fitness", "max")
    return {os.path.basename(row["path"]): row for row in run["checkpoints"]}


@pytest.mark.parametrize("task", HEADS)
def test_a_finished_run_has_the_trainers_epochs_scores_and_weights(cairn, task):
    seen = train(task, "inputs", "run", epochs=4, save_period=1)
    epochs = {f"epoch{epoch - 1}.pt": epoch for epoch in seen} | {"best.pt": best_epoch(seen), "last.pt": 4}
    rows = rows_of(cairn)
    for name, epoch in epochs.items():
        assert (rows[name]["epoch"], rows[name]["parameters"]) == (epoch, seen[epoch]["parameters"])
        assert rows[name]["metrics"]["fitness"]["value"] == seen[epoch]["metrics"]["fitness"]
    assert_exports(cairn, "run", seen[best_epoch(seen)]["weights"])
    assert_exports(cairn, "run/weights/epoch1.pt", seen[2]["weights"])


def test_a_pruned_run_resumes(cairn):
    seen = train("detect", "inputs", "run", epochs=6, stop_after=4, save_period=1, seed=1)
    cairn("prune", "run", "--keep-best", 1, "--apply")
    cairn("purge", "run")
    kept = {"best.pt", "last.pt", "epoch3.pt", f"epoch{best_epoch(seen) - 1}.pt"}
    assert set(os.listdir("run/weights")) == kept
    YOLO(cairn("best", "run", "--latest").strip()).train(resume=True)
    with open("run/results.csv") as log:
        assert [int(row["epoch"]) for row in csv.DictReader(log)] == [1, 2, 3, 4, 5, 6]
    assert rows_of(cairn)["last.pt"]["epoch"] == 6


def test_yolo_predicts_with_a_native_export_and_a_native_average(cairn):
    seen = train("detect", "inputs", "run", epochs=3, save_period=1)
    sources = ["run/weights/epoch0.pt", "run/weights/epoch1.pt"]
    cairn("export", sources[1], "-o", "one.pt", "--format", "native")
    image = torch.rand(1, 3, 64, 64)
    assert torch.equal(YOLO("one.pt").model(image)[0], YOLO(sources[1]).model(image)[0])
    assert torch.load("one.pt", weights_only=False)["optimizer"] is None

    cairn("average", *sources, "-o", "mean.pt", "--format", "native")
    for name, parameter in YOLO("mean.pt").model.named_parameters():
        first, second = (seen[epoch]["weights"][name].half().double() for epoch in (1, 2))
        assert torch.equal(parameter, ((first + second) / 2).half().float())
    assert len(YOLO("mean.pt").predict(image, verbose=False)) == 1
