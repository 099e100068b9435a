"""SpeechBrain resumes from what a prune leaves, and loads what an export writes."""

import runs_speechbrain as runs
import torch
from run_support import Truth
from safetensors.torch import load_file


def test_a_pruned_run_resumes_and_ships_its_best(cairn):
    runs.train(Truth())
    cairn("check", ".")
    cairn("prune", ".", "--keep-best", 1, "--apply", "--permanent")
    truth = Truth()
    brain = runs.train(truth, epochs=6)
    assert [row["epoch"] for row in truth.checkpoints.values()] == [6]
    assert len(brain.checkpointer.list_checkpoints()) == 3

    cairn("export", ".", "-o", "best.safetensors")
    brain.checkpointer.recover_if_possible(min_key="PER")
    torch.testing.assert_close(load_file("best.safetensors"), dict(brain.modules.state_dict()), rtol=0, atol=0)
