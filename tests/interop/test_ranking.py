"""Cairn agrees with the real Lightning and Trainer on what is best and latest, where a folder is not the usual one."""

import json
import os
import shutil
from pathlib import Path

import lightning as pl
import pytest
import torch
import transformers
from lightning.pytorch.callbacks import ModelCheckpoint
from safetensors.torch import load_file
from torch.utils.data import DataLoader


class Playback(pl.LightningModule):
    def __init__(self, curves):
        super().__init__()
        self.curves = curves
        self.layer = torch.nn.Linear(3, 1)

    def training_step(self, batch):
        return self.layer(batch).square().mean()

    def validation_step(self, batch):
        for name, curve in self.curves.items():
            self.log(name, float(curve[self.current_epoch]))

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


def fit(callbacks, logger=False, **curves):
    data = DataLoader(torch.randn(4, 3), batch_size=2)
    quiet = {"logger": logger, "enable_progress_bar": False, "enable_model_summary": False}
    trainer = pl.Trainer(max_epochs=len(curves["val_loss"]), callbacks=callbacks, accelerator="cpu", **quiet)
    trainer.fit(Playback(curves), data, data)


def names_in(folder):
    return {path.name for path in Path(folder).glob("*.ckpt")}


def best(cairn, *arguments):
    return os.path.realpath(cairn("best", *arguments).splitlines()[0])


@pytest.mark.parametrize(("metric", "mode"), [("val_agreement", "max"), ("val_acc_shortfall", "min")])
def test_each_callback_keeps_its_best_in_its_own_direction(cairn, metric, mode):
    by_loss = ModelCheckpoint("run", "loss-{epoch}", "val_loss", save_top_k=3)
    by_other = ModelCheckpoint("run", "other-{epoch}", metric, mode=mode, save_top_k=2)
    sign = 1 if mode == "max" else -1
    fit([by_loss, by_other], val_loss=[9, 8, 2, 1, 3], **{metric: [5 + sign * n for n in (3, 2, 0, 0, 0)]})
    assert best(cairn, "run", "--metric", metric) == by_other.best_model_path
    cairn("prune", "run", "--keep-best", 1, "--apply")
    assert names_in("run") == {"other-epoch=0.ckpt", "loss-epoch=3.ckpt", "loss-epoch=4.ckpt"}


def test_callbacks_in_two_folders_each_rank_and_repair_their_own(cairn):
    savers = [
        ModelCheckpoint("run/a", "top", "val_loss", save_last=True),
        ModelCheckpoint("run/b", "top", "val_f1", mode="max", save_last=True),
    ]
    fit(savers, val_loss=[3, 2, 1], val_f1=[0.2, 0.9, 0.1])
    runs = json.loads(cairn("ls", "run", "--json"))["runs"]
    assert [run["monitor"] for run in runs] == ["val_loss", "val_f1"]
    for run, saver in zip(runs, savers, strict=True):
        assert os.path.realpath(run["best"]) == saver.best_model_path
        row = next(row for row in run["checkpoints"] if row["path"] == run["best"])
        assert {name: score["value"] for name, score in row["metrics"].items()} == {
            saver.monitor: pytest.approx(float(saver.best_model_score))
        }
    before = {path: path.read_bytes() for path in Path("run").glob("*/*.ckpt")}
    cairn("repair", "run", "--apply")
    assert {path: path.read_bytes() for path in before} == before

    shutil.move("run", "moved")
    cairn("repair", "moved", "--apply")
    states = torch.load("moved/a/last.ckpt")["callbacks"].values()
    assert [state["dirpath"] for state in states] == [os.path.realpath("moved/a"), os.path.realpath("run/b")]


def test_a_healthy_run_with_two_callbacks_in_one_folder_needs_no_rewrite(cairn):
    savers = [ModelCheckpoint("run", f"{name}-{{epoch}}", name) for name in ("val_loss", "val_error")]
    fit(savers, val_loss=[3, 2, 1], val_error=[3, 2, 1])
    repairs = json.loads(cairn("repair", "run", "--json"))["repairs"]
    assert [Path(repair["path"]).name for repair in repairs] == ["best_k_models.yaml"]


def test_weights_only_files_show_their_monitor_by_which_of_them_survive(cairn):
    saver = ModelCheckpoint(monitor="val_acc", mode="max", save_top_k=3, save_weights_only=True)
    fit([saver], pl.pytorch.loggers.CSVLogger("run"), val_loss=[2, 1, 3, 4, 5], val_acc=[0.1, 0.6, 0.9, 0.2, 0.7])
    assert best(cairn, "run") == os.path.realpath(saver.best_model_path)


def test_a_save_between_validations_does_not_own_the_score_in_its_name(cairn):
    fit([ModelCheckpoint("run", "{step}-{val_loss:.1f}", every_n_train_steps=2, save_top_k=-1)], val_loss=[3, 1, 2, 4])
    before = names_in("run")
    cairn("prune", "run", "--keep-best", 1, "--apply")
    assert names_in("run") == before


def test_a_monitored_counter_is_no_score(cairn):
    recent = ModelCheckpoint("run", "recent-{step}", "step", mode="max", save_top_k=2)
    top = ModelCheckpoint("run", "top-{epoch}", "val_loss", save_top_k=2)
    fit([recent, top], val_loss=[2, 1, 3, 4, 5])
    assert best(cairn, "run") == top.best_model_path
    cairn("prune", "run", "--keep-best", 2, "--apply")
    assert all(map(os.path.exists, top.best_k_models))


@pytest.mark.parametrize("name", ["{epoch}", "{epoch}-{val_loss:.1f}"])
@pytest.mark.parametrize("save_last", [False, True])
def test_a_shorter_second_training_survives(cairn, name, save_last):
    savers = [ModelCheckpoint("run", name, "val_loss", save_top_k=-1, save_last=save_last) for _ in range(2)]
    fit([savers[0]], val_loss=[5, 4, 3, 2, 1])
    fit([savers[1]], val_loss=[8, 7])
    cairn("prune", "run", "--keep-last", 1, "--apply")
    wanted = {Path(path).name for saver in savers for path in (saver.best_model_path, saver.last_model_path) if path}
    assert names_in("run") == wanted
    if save_last:
        assert best(cairn, "run", "--latest") in (savers[1].best_model_path, savers[1].last_model_path)


@pytest.mark.parametrize("loads_best", [False, True])
def test_the_final_model_has_the_step_and_score_of_its_weights(cairn, loads_best):
    errors = iter([3.0, 1.0, 2.0, 0.1])
    sizes = {"vocab_size": 8, "n_positions": 4, "n_embd": 4, "n_layer": 1, "n_head": 1}
    data = [{"input_ids": [1, 2], "labels": [1, 2]}] * 2
    trainer = transformers.Trainer(
        transformers.GPT2LMHeadModel(transformers.GPT2Config(**sizes)),
        transformers.TrainingArguments(
            "run",
            max_steps=3,
            save_steps=1,
            eval_steps=1,
            eval_strategy="steps",
            learning_rate=0.1,
            metric_for_best_model="error",
            greater_is_better=False,
            load_best_model_at_end=loads_best,
            use_cpu=True,
            report_to="none",
        ),
        train_dataset=data,
        eval_dataset=data,
        compute_metrics=lambda _: {"error": next(errors)},
    )
    trainer.train()
    trainer.evaluate()
    trainer.save_model()
    trainer.save_state()

    rows = {row["path"]: row for row in json.loads(cairn("ls", "run", "--json"))["runs"][0]["checkpoints"]}
    twin = f"run/checkpoint-{2 if loads_best else 3}"
    torch.testing.assert_close(load_file("run/model.safetensors"), load_file(f"{twin}/model.safetensors"))
    assert (rows["run"]["step"], rows["run"]["metrics"]) == (rows[twin]["step"], rows[twin]["metrics"])
    cairn("average", "run", "--best", 2, "-o", "mean.safetensors")
    second, third = (load_file(f"run/checkpoint-{step}/model.safetensors") for step in (2, 3))
    torch.testing.assert_close(
        load_file("mean.safetensors"), {name: (second[name] + third[name]) / 2 for name in second}
    )
