"""A tiny regressor with scripted validation scores, and a recording Trainer, for Lightning 0.9 onwards."""

import pytorch_lightning as pl
import torch
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

VERSION = tuple(int(part) for part in pl.__version__.split(".")[:2])
BATCHES = 4
# One value per epoch. The two metrics disagree about the best one, and neither picks the last.
SCORES = {"val_loss": [0.91, 0.52, 0.23, 0.64, 0.45], "val_acc": [0.35, 0.88, 0.71, 0.56, 0.79]}


class Regressor(pl.LightningModule):
    def __init__(self, lr=0.05, width=3):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(nn.Linear(4, width), nn.Tanh(), nn.Linear(width, 1))
        self.scores = SCORES
        self.batches_done = 0
        self.validated = {}

    def loss(self, batch):
        self.batches_done += 1
        return nn.functional.mse_loss(self.net(batch[0]), batch[1])

    def training_step(self, batch, batch_idx):
        return {"loss": self.loss(batch)}

    def validation_step(self, batch, batch_idx):
        scores = {name: values[self.current_epoch] for name, values in self.scores.items()}
        self.validated.setdefault(self.batches_done, {}).update(scores)
        tensors = {name: torch.tensor(value) for name, value in scores.items()}
        if VERSION < (1, 0):
            return tensors
        return self.log_dict(tensors)

    if VERSION < (1, 0):

        def validation_epoch_end(self, outputs):
            return {**outputs[0], "log": outputs[0]}

    def configure_optimizers(self):
        optimizer = torch.optim.Adam(self.parameters(), lr=self.hparams.lr)
        return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)]

    def on_save_checkpoint(self, checkpoint):
        self.stored = {"step": checkpoint["global_step"], "stored_epoch": checkpoint["epoch"]}


def fit(truth, checkpoints, logger, model=None, scores=SCORES, first_moment=0):
    """Trains one epoch per score. A checkpoint's metrics are those measured on its own weights, if any were."""
    pl.seed_everything(first_moment + 1)
    model = model or Regressor()
    model.scores = scores

    class RecordingTrainer(pl.Trainer):
        def save_checkpoint(self, filepath, *args, **kwargs):
            super().save_checkpoint(filepath, *args, **kwargs)
            done = model.batches_done
            metrics = model.validated.setdefault(done, {})
            rank = str(filepath).endswith("last.ckpt")
            truth.saved(
                filepath, first_moment + done, (done - 1) // BATCHES, metrics=metrics, rank=rank, **model.stored
            )

    if VERSION < (1, 1):
        options = {"checkpoint_callback": checkpoints[0]}
    else:
        options = {"callbacks": checkpoints}
    if VERSION < (1, 5):
        options.update(progress_bar_refresh_rate=0, weights_summary=None)
    else:
        options.update(enable_progress_bar=False, enable_model_summary=False, accelerator="cpu")
    epochs = len(next(iter(scores.values())))
    trainer = RecordingTrainer(max_epochs=epochs, logger=logger, num_sanity_val_steps=0, **options)
    x = torch.randn(8 * BATCHES, 4)
    data = TensorDataset(x, x.sum(1, keepdim=True).sin())
    trainer.fit(model, DataLoader(data, 8), DataLoader(data, len(data)))
    truth.monitor = checkpoints[0].monitor if checkpoints else None
    truth.mode = checkpoints[0].mode if truth.monitor else None
