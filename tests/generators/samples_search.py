"""The `search` sample: a random hyperparameter search of a tiny image classifier under current Lightning."""

import collections
import math
import os
import random
from pathlib import Path

import lightning.pytorch as pl
import numpy as np
import torch
from lightning.pytorch.callbacks import ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger
from run_support import sample
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader

RUNS = 20
EPOCHS = 20
WARMUP_EPOCHS = 6
EPOCHS_AFTER_NAN = 3
STEPS_PER_EPOCH = 32
STEPS_PER_LOG = 16
BATCH_SIZE = 48
IMAGE_SIZE = 14
SHAPES = 4
HUES = 3
MAX_BYTES = 2_500_000
DIVERGING = {"lr": 0.22, "optimizer": "sgd", "weight_decay": 0.0, "dropout": 0.0, "augment": "none"}


def shapes(count, seed):
    """Noisy images of a disc, ring, plus or cross, labelled by shape and hue. A flip keeps the label."""
    rng = np.random.RandomState(seed)
    shape, hue = rng.randint(SHAPES, size=count), rng.randint(HUES, size=count)
    centre = (IMAGE_SIZE - 1) / 2 + rng.uniform(-1.5, 1.5, (2, count, 1, 1))
    y, x = abs(np.mgrid[:IMAGE_SIZE, :IMAGE_SIZE][:, None] - centre)
    radius = np.hypot(x, y)
    edge = radius - rng.uniform(3, 5, (count, 1, 1))
    distances = [edge, abs(edge) - 0.8, np.maximum(edge, np.minimum(x, y) - 0.9), np.maximum(edge, abs(x - y) - 1.2)]
    mask = np.clip(0.5 - np.choose(shape[:, None, None], distances), 0, 1)
    angle = (hue + rng.normal(0, 0.2, count))[:, None] / HUES - np.arange(3) / 3
    colour = 0.6 + np.cos(2 * np.pi * angle)
    images = mask[:, None] * colour[:, :, None, None]
    images += rng.normal(0, 0.5, images.shape)
    return torch.from_numpy(images).float(), torch.from_numpy(shape * HUES + hue)


class ConvNet(pl.LightningModule):
    def __init__(self, lr, optimizer, weight_decay, dropout, augment):
        super().__init__()
        self.save_hyperparameters()
        self.conv1 = nn.Conv2d(3, 8, 5)
        self.conv2 = nn.Conv2d(8, 12, 3)
        self.fc = nn.Linear(12, 20)
        self.head = nn.Linear(20, SHAPES * HUES)
        for layer in (self.conv1, self.conv2, self.fc):
            nn.init.kaiming_normal_(layer.weight, 0.2)
        self.window = collections.defaultdict(list)
        self.validated = {}

    def forward(self, x):
        x = functional.avg_pool2d(functional.leaky_relu(self.conv1(x), 0.2), 2)
        x = functional.leaky_relu(self.conv2(x), 0.2).amax((2, 3))
        x = functional.leaky_relu(self.fc(x), 0.2)
        return self.head(functional.dropout(x, self.hparams.dropout, self.training))

    def loss_and_accuracy(self, images, labels):
        logits = self(images)
        return functional.cross_entropy(logits, labels), (logits.argmax(1) == labels).float().mean()

    def log_mean(self, name, value):
        """Logs the mean since the previous point, because one batch's value is mostly noise."""
        self.window[name].append(value.item())
        if len(self.window[name]) == STEPS_PER_LOG:
            self.log(name, sum(self.window.pop(name)) / STEPS_PER_LOG)

    def training_step(self, batch, _):
        images, labels = batch
        if self.hparams.augment == "flip":
            images = torch.where(torch.rand(len(images), 1, 1, 1) < 0.5, images.flip(3), images)
        elif self.hparams.augment == "shift":
            images = images.roll(torch.randint(-1, 2, (2,)).tolist(), (2, 3))
        loss, accuracy = self.loss_and_accuracy(images, labels)
        self.log_mean("train/loss", loss)
        self.log_mean("train/acc", accuracy)
        return loss

    def on_before_optimizer_step(self, _):
        self.log_mean("train/grad_norm", nn.utils.get_total_norm([p.grad for p in self.parameters()]))

    def validation_step(self, batch, _):
        """The validation set is one batch, so these are the epoch's scores."""
        loss, accuracy = self.loss_and_accuracy(*batch)
        scores = self.validated[self.current_epoch] = {"val/loss": loss.item(), "val/acc": accuracy.item()}
        self.log_dict(scores)
        if sum(math.isnan(epoch["val/loss"]) for epoch in self.validated.values()) > EPOCHS_AFTER_NAN:
            self.trainer.should_stop = True

    def configure_optimizers(self):
        settings = {"lr": self.hparams.lr, "weight_decay": self.hparams.weight_decay}
        if self.hparams.optimizer == "adamw":
            # A short memory of the gradients' size keeps the loss from spiking at the highest rates.
            optimizer = torch.optim.AdamW(self.parameters(), betas=(0.8, 0.9), **settings)
        else:
            optimizer = torch.optim.SGD(self.parameters(), momentum=0.9, **settings)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, warmup_and_cosine)
        return [optimizer], [{"scheduler": schedule, "interval": "step"}]


def warmup_and_cosine(step):
    epoch = (step + 1) / STEPS_PER_EPOCH
    if epoch < WARMUP_EPOCHS:
        return epoch / WARMUP_EPOCHS
    return (1 + math.cos(math.pi * (epoch - WARMUP_EPOCHS) / (EPOCHS - WARMUP_EPOCHS))) / 2


def trials():
    """Draws one learning rate from each equal slice of the logarithmic range, so that few runs still cover it."""
    rng = random.Random(3)
    drawn = [DIVERGING]
    for index in range(RUNS - 1):
        lr = float(f"{10 ** (-3.5 + 2.7 * (index + rng.random()) / (RUNS - 1)):.1e}")
        # SGD takes turns only in this range, because it learns little below it and may diverge above it.
        optimizer = "sgd" if 3e-3 < lr < 0.1 and index % 2 else "adamw"
        drawn.append(
            {
                "lr": lr,
                "optimizer": optimizer,
                "weight_decay": rng.choice([0.0, 0.01, 0.05] if optimizer == "adamw" else [0.0, 0.001]),
                "dropout": rng.choice([0.0, 0.1, 0.2]),
                "augment": rng.choice(["none", "flip", "shift"]),
            }
        )
    rng.shuffle(drawn)
    return drawn


def loader(count, seed, batch_size, **options):
    images, labels = shapes(count, seed)
    return DataLoader(range(count), batch_size, collate_fn=lambda rows: (images[rows], labels[rows]), **options)


def train(truth, name, settings, first_moment):
    """Returns the paths saved, in order."""
    saves = []
    pl.seed_everything(7, verbose=False)
    model = ConvNet(**settings)

    class RecordingTrainer(pl.Trainer):
        def save_checkpoint(self, filepath, *args, **kwargs):
            super().save_checkpoint(filepath, *args, **kwargs)
            epoch = max(model.validated)
            metrics = model.validated[epoch]
            finite = all(parameter.isfinite().all() for parameter in model.parameters())
            rank = filepath.endswith("last.ckpt")
            truth.saved(filepath, first_moment + epoch, epoch, self.global_step, metrics, rank, finite=finite)
            saves.append(os.path.relpath(filepath))

    checkpoint = ModelCheckpoint(monitor=truth.monitor, save_top_k=-1 if settings is DIVERGING else 2, save_last=True)
    RecordingTrainer(
        max_epochs=EPOCHS,
        logger=CSVLogger(".", name),
        callbacks=[checkpoint],
        accelerator="cpu",
        log_every_n_steps=STEPS_PER_LOG,
        num_sanity_val_steps=0,
        enable_progress_bar=False,
        enable_model_summary=False,
    ).fit(model, loader(STEPS_PER_EPOCH * BATCH_SIZE, 1, BATCH_SIZE, shuffle=True), loader(1024, 2, 1024))
    checkpoint.to_yaml()
    return saves


def search():
    with sample("search") as truth:
        truth.monitor, truth.mode = "val/loss", "min"
        runs = truth.extra["runs"] = {}
        for index, settings in enumerate(trials()):
            name = "convnet_shapes_{optimizer}_lr{lr:.1e}_wd{weight_decay:g}_{augment}".format(**settings)
            saves = train(truth, name, settings, first_moment=100 * index)
            first_bad = next((path for path in saves if not truth.checkpoints[path]["finite"]), None)
            if settings is DIVERGING:
                assert first_bad and truth.checkpoints[first_bad]["epoch"] >= 3, f"{name}: first NaN in {first_bad}"
            else:
                assert first_bad is None, f"{name}: first NaN in {first_bad}"
            runs[f"{name}/version_0"] = {**truth.summary(name), "first_bad": first_bad}
        size = sum(file.stat().st_size for file in Path().rglob("*") if file.is_file())
        assert size < MAX_BYTES, f"the sample takes {size} bytes"


if __name__ == "__main__":
    search()
