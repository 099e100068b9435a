"""Keeps the trackers offline and anonymous, and trains a tiny model in a home-made loop."""

import os
from pathlib import Path

import torch
from torch import nn

SCRATCH = "/tmp/cairn-runs/tracker-scratch"
os.environ.update(
    WANDB_MODE="offline",
    WANDB_SILENT="true",
    WANDB_ERROR_REPORTING="false",
    WANDB_CONSOLE="off",
    WANDB_DISABLE_GIT="true",
    WANDB_DISABLE_CODE="true",
    WANDB_HOST="trainer",
    WANDB_USERNAME="trainer",
    WANDB_X_DISABLE_META="true",
    WANDB_X_DISABLE_STATS="true",
    WANDB_X_DISABLE_MACHINE_INFO="true",
    WANDB_X_SAVE_REQUIREMENTS="false",
    WANDB_CACHE_DIR=SCRATCH,
    WANDB_CONFIG_DIR=SCRATCH,
    WANDB_DATA_DIR=SCRATCH,
    MLFLOW_ALLOW_FILE_STORE="true",
    MLFLOW_DISABLE_TELEMETRY="true",
    DO_NOT_TRACK="true",
    DVC_NO_ANALYTICS="true",
    HF_HUB_OFFLINE="1",
    LOGNAME="trainer",
    USER="trainer",
)

BATCHES = 3


class Loop:
    """Validation losses are scripted, so that the best epoch is neither the first nor the last."""

    def __init__(self, losses, seed=0):
        torch.manual_seed(seed)
        self.model = nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 1))
        self.optimizer = torch.optim.SGD(self.model.parameters(), lr=0.05)
        self.losses = losses

    def train_batch(self):
        x = torch.randn(8, 4)
        loss = nn.functional.mse_loss(self.model(x), x.sum(1, keepdim=True).sin())
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

    def val_loss(self, epoch):
        """Epochs count from 1."""
        return self.losses[epoch - 1]

    def save(self, folder, epoch, truth=None, metric="val_loss"):
        """Only the weights are saved, so the score is nowhere but in the tracker."""
        path = Path(folder) / f"epoch_{epoch}.pt"
        path.parent.mkdir(parents=True, exist_ok=True)
        torch.save(self.model.state_dict(), path)
        if truth:
            truth.saved(path, epoch, metrics={metric: self.val_loss(epoch)} if metric else None)
        return path
