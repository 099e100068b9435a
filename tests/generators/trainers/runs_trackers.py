"""Runs that report to W&B, MLflow, DVCLive and Hydra. Arguments choose among the fixtures by name."""

import contextlib
import math
import os
import shutil
import sqlite3
import sys
from pathlib import Path

from run_support import fixture
from trackers_support import BATCHES, Loop

SECRET = "correct-horse-battery-staple"


def finish_wandb():
    """Its debug logs describe the machine."""
    import wandb

    wandb.finish()
    wandb.teardown()
    for path in [*Path().glob("**/wandb/*.log"), *Path().glob("**/wandb/*/files/requirements.txt")]:
        path.unlink(missing_ok=True)
    for path in [*Path().glob("**/wandb/*run-*/logs"), *Path().glob("**/wandb/*run-*/tmp")]:
        shutil.rmtree(path)


def shrink_database(only_tables=()):
    """Most of MLflow's many tables are empty, and each takes a page."""
    with contextlib.closing(sqlite3.connect("mlflow.db")) as database:
        for (table,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if only_tables and table not in only_tables:
                database.execute(f'DROP TABLE "{table}"')
        database.executescript("PRAGMA page_size = 512; VACUUM")


def fit_lightning(truth, logger, scores=None, first_moment=0, **checkpoint_options):
    import lightning_support
    from pytorch_lightning.callbacks import ModelCheckpoint

    checkpoint = ModelCheckpoint(monitor="val_loss", save_top_k=2, **checkpoint_options)
    scores = scores or lightning_support.SCORES
    lightning_support.fit(truth, [checkpoint], logger, scores=scores, first_moment=first_moment)


def wandb_lightning(truth):
    from pytorch_lightning.loggers import WandbLogger

    logger = WandbLogger(project="toy", name="narrow-net", id="k3x9a1bc")
    logger.log_hyperparams({"data": {"batch_size": 8}})
    fit_lightning(truth, logger, save_last=True)
    finish_wandb()


def wandb_lightning_dirpath(truth):
    """Nothing but the scores says which record is whose."""
    import wandb
    from pytorch_lightning.loggers import WandbLogger

    other = {"val_loss": [0.81, 0.33, 0.47, 0.29], "val_acc": [0.25, 0.61, 0.58, 0.66]}
    fit_lightning(truth, WandbLogger(project="toy", name="first-try"), dirpath="saved/a")
    wandb.finish()
    fit_lightning(truth, WandbLogger(project="toy", name="second-try"), other, 100, dirpath="saved/b")
    finish_wandb()
    truth.extra["runs"] = {"saved/a": {}, "saved/b": {}}


def mlflow_lightning_files(truth):
    from pytorch_lightning.loggers import MLFlowLogger

    fit_lightning(truth, MLFlowLogger("toy", run_name="narrow-net", log_model=True))


def mlflow_lightning_sqlite(truth):
    from pytorch_lightning.loggers import MLFlowLogger

    uri = f"sqlite:///{Path.cwd()}/mlflow.db"
    fit_lightning(truth, MLFlowLogger("toy", run_name="narrow-net", tracking_uri=uri, log_model=True))
    shrink_database()


def dvclive_lightning(truth):
    from dvclive import Live
    from dvclive.lightning import DVCLiveLogger

    fit_lightning(truth, DVCLiveLogger(experiment=Live(save_dvc_exp=False)))


def wandb_loop(truth):
    """One project whose runs are each tied to their record in another way."""
    import wandb

    def train(loop, folder, epochs, saved_epochs):
        for epoch in epochs:
            for _ in range(BATCHES):
                wandb.log({"train_loss": loop.train_batch()})
            wandb.log({"epoch": epoch, "val_loss": loop.val_loss(epoch)})
            if epoch in saved_epochs:
                loop.save(folder, epoch, truth)

    config = {"lr": 0.1, "output_dir": "runs/by-setting", "api_key": SECRET, "db": {"password": SECRET, "port": 5}}
    run = wandb.init(name="brave-sun-1", config=config)
    run.define_metric("val_loss", summary="min")
    train(Loop([0.9, 0.3, 0.5, 0.6], 1), "runs/by-setting", range(1, 5), range(1, 5))
    run.config["late"] = True
    run.save("runs/by-setting/epoch_2.pt")
    run.log({"notes": "x" * 40_000})  # It spans two blocks of the file.
    wandb.finish()

    # It dies after its third validation, and is resumed from the second.
    wandb.init(id="r7m2q8zt", name="calm-sea-2", config={"lr": 0.01})
    train(Loop([0.8, 0.7, 0.05], 2), "runs/job-r7m2q8zt", range(1, 4), (1, 2))
    wandb.finish(exit_code=1)
    wandb.init(id="r7m2q8zt", resume="allow", config={"lr": 0.01})
    train(Loop([0.8, 0.7, 0.2, 0.4], 3), "runs/job-r7m2q8zt", range(3, 5), (3, 4))
    wandb.finish()

    run = wandb.init(id="f5w1n6hd", name="deep-sky-3", config={"lr": 0.03})
    train(Loop([0.7, 0.4, 0.45], 4), run.dir, range(1, 4), range(1, 4))
    inside = os.path.relpath(run.dir)
    wandb.finish()

    wandb.init(name="lost-fog-4", config={"lr": 10})
    train(Loop([2.5, math.nan], 5), "runs/lost", range(1, 3), ())
    finish_wandb()
    truth.extra["runs"] = {"runs/by-setting": {}, "runs/job-r7m2q8zt": {}, inside: {}}


def mlflow_loop(truth):
    """A run that is named as its folder is, one that was deleted, and one that saved nothing."""
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd()}/mlflow.db")

    def train(name, losses, saves):
        loop = Loop(losses)
        with mlflow.start_run(run_name=name) as run:
            mlflow.log_params({"lr": 0.1, "model/width": 3, "shuffle": True, "hub_token": SECRET})
            for epoch in range(1, len(losses) + 1):
                metrics = {"train/loss": loop.train_batch(), "val/loss": loop.val_loss(epoch)}
                mlflow.log_metrics(metrics, step=epoch)
                if saves:
                    mlflow.log_artifact(loop.save(f"runs/{name}", epoch, truth, "val/loss"))
        return run.info.run_id

    mlflow.delete_run(train("baseline", [0.1, 0.5, 0.6, 0.7], saves=False))
    train("baseline", [0.9, 0.6, 0.3, 0.4], saves=True)
    train("blown", [1.5, math.inf, math.nan], saves=False)
    shrink_database(only_tables=("runs", "tags", "params", "metrics"))  # The fuzzers take only small files.
    truth.monitor, truth.mode = "val/loss", "min"


def dvclive_loop(truth):
    """DVCLive counts from 0, and the names from 1."""
    from dvclive import Live

    loop = Loop([0.9, 0.6, 0.3, 0.4])
    with Live(save_dvc_exp=False) as live:
        live.log_params({"lr": 0.05, "model": {"width": 3}, "password": SECRET})
        for epoch in range(1, 5):
            live.log_metric("train/loss", loop.train_batch())
            live.log_metric("val/loss", loop.val_loss(epoch))
            path = loop.save("models", epoch, truth, "val/loss")
            live.next_step()
        live.log_artifact(path, type="model", copy=True)
    truth.monitor, truth.mode = "val/loss", "min"


def hydra_sweep(truth):
    """The sweep saves into Hydra's folders, and the single run outside them."""
    import hydra
    from hydra.core.config_store import ConfigStore
    from hydra.core.hydra_config import HydraConfig

    defaults = {"name": "base", "lr": 0.1, "save_dir": "saved/${name}", "db": {"password": "none"}, "inside": True}
    ConfigStore.instance().store(name="config", node=defaults)
    truth.extra["runs"] = {}

    @hydra.main(version_base=None, config_name="config")
    def train(config):
        folder = f"{HydraConfig.get().runtime.output_dir}/checkpoints" if config.inside else config.save_dir
        truth.extra["runs"][os.path.relpath(folder)] = {}
        loop = Loop([0.5, 0.4])
        for epoch in (1, 2):
            loop.train_batch()
            loop.save(folder, epoch, truth, metric=None)

    for arguments in (["--multirun", "lr=0.1,0.01", f"db.password={SECRET}"], ["name=wide", "inside=false"]):
        sys.argv = ["train.py", *arguments]
        train()


def trackers_huggingface(truth):
    """The Trainer reports to all three at once."""
    import huggingface_support as support
    import mlflow
    import transformers
    from dvclive import Live
    from transformers.integrations import DVCLiveCallback

    mlflow.set_tracking_uri(f"file:{Path.cwd()}/mlruns")
    os.environ["MLFLOW_MAX_LOG_PARAMS"] = "60"
    options = support.QUIET | {"report_to": ["wandb", "mlflow"], "run_name": "tiny-gpt", "save_only_model": True}
    intervals = {"max_steps": 6, "logging_steps": 1, "eval_steps": 3, "save_steps": 3, "eval_strategy": "steps"}
    trainer = transformers.Trainer(
        support.language_model(4, 1),
        transformers.TrainingArguments("out/first", per_device_train_batch_size=4, **intervals, **options),
        train_dataset=support.blocks(12, 1),
        eval_dataset=support.blocks(4, 2),
        callbacks=[support.Recorder(truth), DVCLiveCallback(Live(save_dvc_exp=False))],
    )
    trainer.train()
    mlflow.end_run()
    finish_wandb()
    truth.tensors.clear()
    truth.monitor, truth.mode = "eval_loss", "min"


def main():
    chosen = sys.argv[1:]
    lightning = [wandb_lightning, wandb_lightning_dirpath, mlflow_lightning_files, mlflow_lightning_sqlite]
    others = [dvclive_lightning, wandb_loop, mlflow_loop, dvclive_loop, hydra_sweep, trackers_huggingface]
    for write in lightning + others:
        name = write.__name__.replace("_", "-")
        sys.argv = ["train.py"]  # MLflow records the script's path.
        if not chosen or name in chosen:
            with fixture(name) as truth:
                write(truth)


if __name__ == "__main__":
    main()
