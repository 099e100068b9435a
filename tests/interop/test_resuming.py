"""Real trainers carry on from what Cairn has pruned, repaired and resaved."""

import os
import shutil
from pathlib import Path

import lightning as pl
import pytest
import torch
import transformers
import yaml
from comparing import assert_same_weights
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.utils.data import DataLoader

SCORES = [0.5, 0.1, 0.2, 0.3, 0.4, 0.9, 0.8]


class Regressor(pl.LightningModule):
    def __init__(self, width=3):
        super().__init__()
        self.save_hyperparameters()
        self.layer = torch.nn.Linear(width, 1)
        self.steps_seen = []

    def training_step(self, batch):
        self.steps_seen.append(self.global_step)
        return self.layer(batch).square().mean()

    def validation_step(self, batch):
        self.log("val_loss", SCORES[self.current_epoch])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters(), 0.01)


def fit(folder, epochs, resume=None):
    torch.manual_seed(0)
    data = DataLoader(torch.randn(8, 3), batch_size=2)
    saver = ModelCheckpoint(folder, "{epoch}", monitor="val_loss", save_top_k=5)
    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    model = Regressor()
    pl.Trainer(max_epochs=epochs, callbacks=saver, accelerator="cpu", **quiet).fit(model, data, data, ckpt_path=resume)
    saver.to_yaml()
    return model


def epochs_in(folder):
    return sorted(int(path.stem.removeprefix("epoch=")) for path in Path(folder).glob("*.ckpt"))


def recorded_in(folder):
    return yaml.safe_load(Path(folder, "best_k_models.yaml").read_text())


def test_lightning_resumes_from_a_pruned_run(cairn):
    fit("run", 5)
    assert "cairn repair" not in cairn("prune", "run", "--keep-best", 1, "--apply")
    assert epochs_in("run") == [1, 4]
    assert recorded_in("run") == {os.path.realpath(f"run/epoch={e}.ckpt"): pytest.approx(SCORES[e]) for e in (1, 4)}
    resumed = fit("run", 7, cairn("best", "run", "--latest").strip())
    assert resumed.steps_seen == list(range(20, 28))
    assert_same_weights(resumed.state_dict(), fit("whole", 7).state_dict())
    # As in the unpruned run, neither new epoch is among the best five.
    assert epochs_in("run") == [1, 4]


def test_lightning_saves_again_after_a_repair(cairn):
    fit("old", 5)
    shutil.move("old", "run")
    for epoch in (0, 2, 3):
        os.remove(f"run/epoch={epoch}.ckpt")
    cairn("repair", "run", "--apply")
    assert all(map(os.path.exists, recorded_in("run")))
    fit("run", 7, "run/epoch=4.ckpt")
    assert epochs_in("run") == [1, 4, 5, 6]
    assert len(recorded_in("run")) == 4


@pytest.mark.parametrize("flags", [[], ["--safe", "--compact"], ["--dtype", "fp64"]])
def test_lightning_resumes_from_a_resave(cairn, flags):
    fit("run", 3)
    cairn("resave", "run/epoch=2.ckpt", *flags, "--in-place")
    resumed = fit("run", 4, "run/epoch=2.ckpt")
    assert resumed.steps_seen == [12, 13, 14, 15]
    assert_same_weights(resumed.state_dict(), fit("whole", 4).state_dict())


def test_lightning_loads_slimmed_and_averaged_checkpoints(cairn):
    fit("run", 5)
    states = [Regressor.load_from_checkpoint(f"run/epoch={epoch}.ckpt").state_dict() for epoch in (1, 2)]
    cairn("prune", "run", "--keep-best", 1, "--slim", "--apply")
    assert "optimizer_states" not in torch.load("run/epoch=2.ckpt")
    assert_same_weights(Regressor.load_from_checkpoint("run/epoch=2.ckpt").state_dict(), states[1])
    cairn("average", "run", "--best", 2, "-o", "mean.ckpt")
    mean = {name: ((states[0][name].double() + states[1][name]) / 2).float() for name in states[0]}
    assert_same_weights(Regressor.load_from_checkpoint("mean.ckpt").state_dict(), mean)


def train(folder, stop, resume=None):
    class Stop(transformers.TrainerCallback):
        def on_step_end(self, args, state, control, **_):
            control.should_training_stop = state.global_step == stop

    torch.manual_seed(0)
    config = transformers.GPT2Config(vocab_size=20, n_positions=8, n_embd=8, n_layer=1, n_head=1)
    data = [{"input_ids": row, "labels": row} for row in torch.randint(20, (48, 8))]
    options = {"max_steps": 12, "save_steps": 2, "eval_steps": 2, "eval_strategy": "steps", "use_cpu": True}
    arguments = transformers.TrainingArguments(folder, per_device_train_batch_size=4, report_to=[], **options)
    model = transformers.GPT2LMHeadModel(config)
    trainer = transformers.Trainer(model, arguments, train_dataset=data, eval_dataset=data, callbacks=[Stop])
    trainer.train(resume_from_checkpoint=resume)
    return trainer


@pytest.mark.parametrize("flags", [[], ["--slim"]])
def test_the_trainer_resumes_from_a_pruned_run(cairn, flags):
    train("run", 8)
    cairn("prune", "run", "--keep-last", 1, *flags, "--apply")
    assert len(list(Path("run").glob("checkpoint-*/optimizer.pt"))) < 3
    resumed = train("run", 12, resume=True)
    assert resumed.state.global_step == 12
    assert_same_weights(resumed.model.state_dict(), train("whole", 12).model.state_dict())
