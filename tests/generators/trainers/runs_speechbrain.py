"""A SpeechBrain run, whose model is two modules and whose best has the lowest error."""

# ruff: noqa: E402
import sys
import types
from pathlib import Path

# SpeechBrain imports torchaudio, which has no build for this PyTorch. Only reading audio needs it.
sys.modules["torchaudio"] = types.ModuleType("torchaudio")
vars(sys.modules["torchaudio"])["__version__"] = "2.10.0"

import run_support
import speechbrain
import torch
from speechbrain.utils.checkpoints import Checkpointer
from speechbrain.utils.epoch_loop import EpochCounter
from speechbrain.utils.train_logger import FileTrainLogger

ERROR_RATES = [40.123, 21.004, 21.001, 30.5, 35.25, 36.0]
SETTINGS = """\
lr: 0.01
model: !new:torch.nn.Linear
    in_features: 6
    out_features: 2
"""


class Recipe(speechbrain.Brain):
    def compute_forward(self, batch, stage):
        return self.modules.model(self.modules.encoder(batch[0]))

    def compute_objectives(self, predictions, batch, stage):
        return torch.nn.functional.mse_loss(predictions, batch[1])

    def on_stage_end(self, stage, stage_loss, epoch):
        if stage == speechbrain.Stage.TRAIN:
            self.train_stats = {"loss": stage_loss}
            return
        scores = {"PER": ERROR_RATES[epoch - 1]}
        FileTrainLogger("train_log.txt").log_stats(
            {"epoch": epoch, "lr": 0.01}, self.train_stats, {"loss": stage_loss, **scores}
        )
        self.checkpointer.save_and_keep_only(meta=scores, min_keys=["PER"], num_to_keep=10)
        saved = self.checkpointer.find_checkpoint().path
        self.hparams.truth.saved(saved, epoch, epoch=epoch, step=self.optimizer_step, metrics=scores, parameters=44)


def train(truth, epochs=5):
    """Resumes by itself where there is a checkpoint."""
    torch.manual_seed(0)
    modules = {"encoder": torch.nn.Sequential(torch.nn.Linear(4, 6)), "model": torch.nn.Linear(6, 2)}
    counter = EpochCounter(epochs)
    checkpointer = Checkpointer("save", {**modules, "counter": counter})
    brain = Recipe(modules, lambda p: torch.optim.Adam(p, 0.01), {"truth": truth}, {"device": "cpu"}, checkpointer)
    data = torch.utils.data.TensorDataset(torch.randn(8, 4), torch.randn(8, 2))
    Path("hyperparams.yaml").write_text(SETTINGS)
    truth.monitor, truth.mode = "PER", "min"
    brain.fit(counter, data, data, progressbar=False, train_loader_kwargs={"batch_size": 4})
    return brain


if __name__ == "__main__":
    with run_support.fixture("speechbrain") as truth:
        train(truth)
