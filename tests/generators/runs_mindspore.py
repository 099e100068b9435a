"""MindSpore fixture: a shorter rerun into the same folder, with Adam state and nothing appended."""

from mindspore import nn
from mindspore_support import fit
from run_support import fixture

if __name__ == "__main__":
    with fixture("mindspore-rerun") as truth:
        fit(truth, width=2, epochs=3, batches=4, keep=2, make_optimizer=lambda weights: nn.Adam(weights, 0.01))
        fit(truth, width=2, epochs=2, batches=4, keep=2, make_optimizer=lambda weights: nn.Adam(weights, 0.003))
