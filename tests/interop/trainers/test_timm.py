"""timm's saver ranks, ships and resumes as Cairn says."""

import os

import pytest
import torch
from runs_timm import network, train
from safetensors.torch import load_file
from timm.models import load_checkpoint


@pytest.mark.parametrize("metric", ["top1", "loss"])
def test_the_export_is_what_timm_loads_from_its_best(cairn, metric):
    train("run", 6, metric)
    cairn("export", "run", "-o", "out.safetensors")
    model = network()
    load_checkpoint(model, "run/model_best.pth.tar")
    torch.testing.assert_close(load_file("out.safetensors"), dict(model.state_dict()), rtol=0, atol=0)


def test_a_pruned_run_resumes_as_the_whole_one_does(cairn):
    for run in ("whole", "run"):
        train(run, 5)
    cairn("prune", "run", "--keep-best", 1, "--apply")
    cairn("purge", "run")
    assert sorted(name for name in os.listdir("run") if name.startswith("checkpoint")) == [
        "checkpoint-2.pth.tar",
        "checkpoint-4.pth.tar",
    ]
    latest = cairn("best", "run", "--latest").strip()
    assert train("run", 7, resume=latest) == train("whole", 7, resume="whole/last.pth.tar")


def test_timm_loads_a_native_export_and_a_native_average(cairn):
    train("run", 4)
    sources = ["run/checkpoint-2.pth.tar", "run/checkpoint-3.pth.tar"]
    models = [network() for _ in range(4)]
    cairn("export", sources[0], "-o", "one.pth.tar", "--format", "native")
    cairn("average", *sources, "-o", "mean.pth", "--format", "native")
    for model, path in zip(models, [*sources, "one.pth.tar", "mean.pth"], strict=True):
        load_checkpoint(model, path)
    first, second, one, mean = (dict(model.named_parameters()) for model in models)
    torch.testing.assert_close(one, first, rtol=0, atol=0)
    torch.testing.assert_close(mean, {name: (first[name] + second[name]) / 2 for name in first})
    assert os.path.getsize("one.pth.tar") < os.path.getsize(sources[0]) / 2
