"""fastNLP fixtures: each reason for writing earlystop.pkl, and the baseline's other log prefix."""

import fastNLP
from fastnlp_support import train
from run_support import fixture


class Ascend(fastNLP.Callback):
    """Reverses the gradients from one epoch on, so that both losses get worse."""

    def __init__(self, first_epoch):
        super().__init__()
        self.first_epoch = first_epoch

    def on_epoch_begin(self):
        if self.epoch >= self.first_epoch:
            self.optimizer.state.clear()

    def on_backward_end(self):
        if self.epoch >= self.first_epoch:
            for parameter in self.model.parameters():
                parameter.grad.neg_()


class Interrupt(fastNLP.Callback):
    """Ctrl-C in the middle of the third epoch."""

    def on_batch_end(self):
        if self.step == 2 * self.batch_per_epoch + 3:
            raise KeyboardInterrupt


CASES = {
    "rising-loss": ("rising loss", {"epochs": 4, "callbacks": [Ascend(3)], "lr_descent": True}),
    "patience": ("patience", {"epochs": 9, "callbacks": [Ascend(3)], "patience": 1, "log_file": "train.log"}),
    "interrupt": ("interrupt", {"epochs": 9, "callbacks": [Interrupt()], "log_file": "train.log"}),
    "other-prefix": (
        "rising loss",
        {"epochs": 4, "callbacks": [Ascend(3)], "log_format": "%(asctime)s %(levelname)-8s: %(message)s"},
    ),
}

if __name__ == "__main__":
    for name, (expected, options) in CASES.items():
        with fixture(f"fastnlp-{name}") as truth:
            reason = train(truth, width=3, lr=0.15, **options)
            assert reason == expected, (name, reason)
