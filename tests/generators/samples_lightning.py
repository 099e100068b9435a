"""The `lightning` and `sweep` samples: a small image classifier under current Lightning."""

import collections
import os

import lightning.pytorch as pl
import torch
from lightning.pytorch.callbacks import LearningRateMonitor, ModelCheckpoint
from lightning.pytorch.loggers import CSVLogger, TensorBoardLogger
from run_support import sample
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader, TensorDataset
from toy_data import GRATING_CLASSES, gratings

FILENAME = "{epoch}-{val_loss:.2f}"


class GratingClassifier(pl.LightningModule):
    def __init__(self, lr, width, optimizer, batch_norm, weight_decay=1e-4, batch_size=32):
        super().__init__()
        self.save_hyperparameters()
        norm = nn.BatchNorm2d if batch_norm else nn.Identity
        self.conv1, self.bn1 = nn.Conv2d(1, width, 5, padding=2), norm(width)
        self.conv2, self.bn2 = nn.Conv2d(width, 2 * width, 3, padding=1), norm(2 * width)
        self.fc = nn.Linear(2 * width * 9, 2 * width)
        self.head = nn.Linear(2 * width, GRATING_CLASSES)
        self.observed = collections.defaultdict(list)

    def forward(self, x):
        x = functional.max_pool2d(functional.leaky_relu(self.bn1(self.conv1(x)), 0.2), 2)
        x = functional.max_pool2d(functional.leaky_relu(self.bn2(self.conv2(x)), 0.2), 2)
        return self.head(functional.leaky_relu(self.fc(x.flatten(1)), 0.2))

    def report(self, name, value):
        self.log(name, value, on_step=False, on_epoch=True)
        self.observed[self.current_epoch, name].append(value.item())

    def training_step(self, batch, _):
        loss = functional.cross_entropy(self(batch[0]), batch[1])
        self.report("train_loss", loss)
        return loss

    def validation_step(self, batch, _):
        logits = self(batch[0])
        self.report("val_loss", functional.cross_entropy(logits, batch[1]))
        self.report("val_acc", (logits.argmax(1) == batch[1]).float().mean())

    def configure_optimizers(self):
        settings = {"lr": self.hparams.lr, "weight_decay": self.hparams.weight_decay}
        if self.hparams.optimizer == "adam":
            optimizer = torch.optim.Adam(self.parameters(), **settings)
            return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, step_size=4, gamma=0.7)]
        optimizer = torch.optim.SGD(self.parameters(), momentum=0.9, **settings)
        steps = self.trainer.estimated_stepping_batches
        cycle = torch.optim.lr_scheduler.OneCycleLR(
            optimizer, self.hparams.lr, steps, pct_start=0.7, div_factor=50, cycle_momentum=False
        )
        return [optimizer], [{"scheduler": cycle, "interval": "step"}]


def train(truth, model, checkpoint, loggers, epochs, examples, first_moment=0):
    """Returns the paths saved, in order."""
    saves = []

    class RecordingTrainer(pl.Trainer):
        def save_checkpoint(self, filepath, *args, **kwargs):
            super().save_checkpoint(filepath, *args, **kwargs)
            epoch = max(epoch for epoch, _ in model.observed)
            metrics = {name: sum(v) / len(v) for (e, name), v in model.observed.items() if e == epoch}
            finite = all(parameter.isfinite().all() for parameter in model.parameters())
            rank = filepath.endswith("last.ckpt")
            truth.saved(filepath, first_moment + epoch, epoch, self.global_step, metrics, rank, finite=finite)
            saves.append(os.path.relpath(filepath))

    def loader(count, seed, **options):
        data = TensorDataset(*map(torch.from_numpy, gratings(count, seed)))
        return DataLoader(data, model.hparams.batch_size, **options)

    truth.monitor, truth.mode = "val_loss", "min"
    RecordingTrainer(
        max_epochs=epochs,
        logger=loggers,
        callbacks=[checkpoint, LearningRateMonitor("epoch")],
        accelerator="cpu",
        log_every_n_steps=4,
        num_sanity_val_steps=0,
        enable_progress_bar=False,
        enable_model_summary=False,
    ).fit(model, loader(examples, 1, shuffle=True), loader(512, 2))
    return saves


def single_run():
    with sample("lightning") as truth:
        pl.seed_everything(7)
        model = GratingClassifier(lr=0.006, width=16, optimizer="adam", batch_norm=True)
        checkpoint = ModelCheckpoint(filename=FILENAME, monitor="val_loss", save_top_k=3, save_last=True)
        loggers = [CSVLogger(".", version=0), TensorBoardLogger(".", version=0)]
        train(truth, model, checkpoint, loggers, epochs=12, examples=384)
        checkpoint.to_yaml()


def sweep():
    with sample("sweep") as truth:
        runs = truth.extra["runs"] = {}
        settings = [(0.02, 4, None), (0.05, 8, None), (0.03, 6, "truncate"), (0.25, 6, "diverge")]
        for index, (lr, width, fate) in enumerate(settings):
            pl.seed_everything(7)
            name = f"lr{lr}-width{width}"
            model = GratingClassifier(lr=lr, width=width, optimizer="sgd", batch_norm=False)
            top_k = -1 if fate == "diverge" else 3
            checkpoint = ModelCheckpoint(filename=FILENAME, monitor="val_loss", save_top_k=top_k)
            saves = train(truth, model, checkpoint, CSVLogger(".", name), 8, 1024, first_moment=100 * index)
            if fate == "truncate":
                os.truncate(saves[-1], os.path.getsize(saves[-1]) * 3 // 5)
                truth.checkpoints[saves[-1]]["status"] = "damaged"
            first_bad = next((path for path in saves if not truth.checkpoints[path]["finite"]), None)
            assert (first_bad in saves[2:-1]) == (fate == "diverge"), f"{name}: first NaN in {first_bad}"
            runs[f"{name}/version_0"] = {**truth.summary(name), "first_bad": first_bad}


if __name__ == "__main__":
    single_run()
    sweep()
