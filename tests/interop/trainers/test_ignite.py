"""Ignite resumes from what a prune leaves, and agrees on the best."""

from pathlib import Path

import runs_ignite as runs
import torch
from ignite.engine import Events
from ignite.handlers import Checkpoint, DiskSaver
from run_support import Truth
from safetensors.torch import load_file


def test_the_export_is_the_handlers_best(cairn):
    best = runs.train(Truth())
    cairn("prune", ".", "--keep-best", 1, "--apply", "--permanent")
    cairn("export", ".", "-o", "best.safetensors")
    torch.testing.assert_close(load_file("best.safetensors"), dict(torch.load(best.last_checkpoint)), rtol=0, atol=0)


def test_a_restored_handler_goes_on_rotating(cairn):
    def train(epochs, start=None):
        objects, data = runs.build()
        handler = Checkpoint(objects, DiskSaver(".", require_empty=False), n_saved=3, include_self=True)
        objects["trainer"].add_event_handler(Events.EPOCH_COMPLETED, handler)
        if start:
            Checkpoint.load_objects({**objects, "checkpointer": handler}, start)
        return objects["trainer"].run(data, max_epochs=epochs)

    train(4)
    cairn("prune", ".", "--keep-last", 1, "--apply", "--permanent")
    assert train(7, cairn("best", ".", "--latest").split()[0]).iteration == 28
    assert sorted(path.name for path in Path().glob("*.pt")) == [f"checkpoint_{step}.pt" for step in (20, 24, 28)]
