"""PaddlePaddle resumes from what a prune leaves, and loads what an export writes."""

import os

import numpy as np
import paddle
import runs_paddle as runs
from run_support import Truth


def test_a_pruned_run_resumes_and_ships_its_final_weights(cairn):
    # An optimizer names its state by counters of the process, which a real restart would reset.
    with paddle.utils.unique_name.guard():
        trained = runs.fit(Truth()).network.state_dict()
    cairn("prune", ".", "--keep-last", 1, "--apply", "--permanent")
    assert sorted(os.listdir()) == ["3.pdopt", "3.pdparams", "final.pdopt", "final.pdparams"]
    cairn("export", ".", "-o", "weights.npz")
    np.testing.assert_equal(dict(np.load("weights.npz")), {name: value.numpy() for name, value in trained.items()})
    with paddle.utils.unique_name.guard():
        model = runs.build_model()
        model.load("3")
        model.fit(runs.Samples(), batch_size=4, verbose=0)


def test_paddleocrs_best_is_exported(cairn):
    runs.train_as_paddleocr(Truth())
    cairn("prune", ".", "--keep-best", 1, "--apply", "--permanent")
    cairn("export", ".", "-o", "weights.npz")
    np.testing.assert_equal(dict(np.load("weights.npz")), paddle.load("best_accuracy.pdparams", return_numpy=True))
