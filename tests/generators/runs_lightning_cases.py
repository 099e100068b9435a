"""Current Lightning fixtures, one for each way in which names and stored scores mislead."""

import math

import torch
from lightning_support import BATCHES, SCORES, Regressor, fit
from pytorch_lightning.callbacks import ModelCheckpoint
from pytorch_lightning.loggers import CSVLogger, TensorBoardLogger
from run_support import fixture

LOSSES = SCORES["val_loss"]


class TwoOptimizers(Regressor):
    def __init__(self, lr=0.05, width=3):
        super().__init__(lr, width)
        self.automatic_optimization = False

    def training_step(self, batch, batch_idx):
        self.zero_grad()
        self.manual_backward(self.loss(batch))
        for optimizer in self.optimizers():
            optimizer.step()

    def configure_optimizers(self):
        first, _, second = (layer.parameters() for layer in self.net)
        return [torch.optim.Adam(first, self.hparams.lr), torch.optim.SGD(second, 0.01, momentum=0.9)]


def top(k=2, monitor="val_loss", **options):
    options.setdefault("filename", f"{{epoch}}-{{{monitor}:.2f}}")
    return ModelCheckpoint(monitor=monitor, save_top_k=k, **options)


def stale_last(truth):
    # The last epoch misses the top k, so last.ckpt is older than a periodic save.
    periodic = ModelCheckpoint(filename="periodic-{epoch}", every_n_epochs=5)
    fit(truth, [top(1, save_last=True), periodic], CSVLogger("."))


def last_link(truth):
    checkpoint = top(save_last="link")
    fit(truth, [checkpoint], CSVLogger("."))
    # Linking does not pass through the Trainer. The link names the newest save.
    target, row = list(truth.checkpoints.items())[-1]
    link = checkpoint.last_model_path
    truth.saved(link, row["step"], rank=1, **row, status="link", target=target)


def slash_metric(truth):
    fit(truth, [top(monitor="val/loss")], CSVLogger("."), scores={"val/loss": LOSSES})


def rerun(truth):
    # The second run is shorter, so its -v1 files are the newest while the first run has the highest epoch.
    for moment, losses in ((0, [0.91, 0.52, 0.23]), (100, [0.84, 0.17])):
        checkpoint = top(3, dirpath="checkpoints", filename="{epoch}")
        fit(truth, [checkpoint], CSVLogger("."), scores={"val_loss": losses}, first_moment=moment)


def unlogged_name(truth):
    checkpoint = top(monitor="valid_loss", filename="{epoch}-{val_loss:.2f}")
    fit(truth, [checkpoint], CSVLogger("."), scores={"valid_loss": LOSSES})


def nan_score(truth):
    fit(truth, [top(-1)], CSVLogger("."), scores={"val_loss": [0.91, 0.52, math.nan]})


def mode_max(truth):
    fit(truth, [top(monitor="val_acc", mode="max")], CSVLogger("."))


def weights_only(truth):
    fit(truth, [top(save_weights_only=True)], CSVLogger("."))


def two_monitors(truth):
    fit(truth, [top(), top(1, monitor="val_acc", mode="max")], CSVLogger("."))


def every_n_steps(truth):
    # Each save comes just before its epoch's validation, and stores the previous epoch's score.
    fit(truth, [top(-1, every_n_train_steps=BATCHES, filename=None)], CSVLogger("."))


def mid_epoch(truth):
    fit(truth, [top(-1, every_n_train_steps=6, filename=None)], CSVLogger("."))


def two_optimizers(truth):
    fit(truth, [top(filename=None)], CSVLogger("."), model=TwoOptimizers())


def tensorboard_only(truth):
    fit(truth, [top(filename=None)], TensorBoardLogger("."))


def defaults(truth):
    fit(truth, [], True)


def outside_dirpath(truth):
    fit(truth, [top(dirpath="saved/regressor", filename=None)], CSVLogger("logs", "regressor"))


CASES = (
    stale_last,
    last_link,
    slash_metric,
    rerun,
    unlogged_name,
    nan_score,
    mode_max,
    weights_only,
    two_monitors,
    every_n_steps,
    mid_epoch,
    two_optimizers,
    tensorboard_only,
    defaults,
    outside_dirpath,
)

if __name__ == "__main__":
    for case in CASES:
        with fixture("lightning-" + case.__name__.replace("_", "-")) as truth:
            case(truth)
