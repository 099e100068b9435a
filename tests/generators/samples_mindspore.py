"""The `mindspore` sample: the last four epochs, with Momentum state and the epoch and step appended."""

from mindspore import nn
from mindspore_support import fit
from run_support import sample

if __name__ == "__main__":
    with sample("mindspore") as truth:
        fit(
            truth,
            width=10,
            epochs=11,
            batches=25,
            keep=4,
            make_optimizer=lambda parameters: nn.Momentum(parameters, 0.02, 0.9),
            append_info=["epoch_num", "step_num"],
        )
