"""Lightning opens what `--format native` writes."""

import lightning as pl
import pytest
import torch
from comparing import assert_same_weights
from lightning.pytorch.callbacks import ModelCheckpoint, WeightAveraging
from torch import nn
from torch.utils.data import DataLoader


class Regression(pl.LightningModule):
    def __init__(self, width):
        super().__init__()
        self.save_hyperparameters()
        self.net = nn.Sequential(nn.Linear(3, width), nn.BatchNorm1d(width), nn.Linear(width, 1))

    def training_step(self, batch):
        return self.net(batch).square().mean()

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.1)


@pytest.fixture
def saves(cairn):
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    callbacks = [ModelCheckpoint("run", "{epoch}", save_top_k=-1), WeightAveraging()]
    pl.Trainer(max_epochs=2, callbacks=callbacks, **quiet).fit(Regression(5), DataLoader(torch.randn(12, 3), 4))
    return [torch.load(f"run/epoch={epoch}.ckpt") for epoch in (0, 1)]


@pytest.mark.parametrize(("flags", "key"), [([], "state_dict"), (["--section", "weights"], "current_model_state")])
def test_an_export_has_one_set_of_weights_and_the_hyperparameters(cairn, saves, flags, key):
    plan = cairn("export", "run/epoch=1.ckpt", "-o", "out.ckpt", "--format", "native", *flags)
    assert key in plan.splitlines()[0]
    assert_same_weights(Regression.load_from_checkpoint("out.ckpt").state_dict(), saves[1][key])
    assert not {"optimizer_states", "current_model_state"} & set(torch.load("out.ckpt"))
    cairn("diff", "run/epoch=1.ckpt", "out.ckpt", "--weights", code=1 if flags else 0)


def test_an_average_in_half_precision(cairn, saves):
    cairn("average", "run/epoch=0.ckpt", "run/epoch=1.ckpt", "-o", "out.ckpt", "--format", "native", "--dtype", "fp16")
    first, second = (save["state_dict"]["net.0.weight"].double() for save in saves)
    assert torch.equal(Regression.load_from_checkpoint("out.ckpt").net[0].weight, ((first + second) / 2).half().float())
