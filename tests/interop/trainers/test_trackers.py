"""The real trackers record a training, and judge what Cairn reads and leaves behind."""

import json
import os
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from run_support import Truth
from trackers_support import Loop

LOSSES = [0.9, 0.6, 0.3, 0.4, 0.5]


def only_run(cairn, path):
    (run,) = json.loads(cairn("ls", path, "--json"))["runs"]
    return run


def scores_of(run):
    return {
        Path(row["path"]).name: {name: round(metric["value"], 6) for name, metric in row["metrics"].items()}
        for row in run["checkpoints"]
    }


def lightning_logger(name):
    from pytorch_lightning import loggers

    if name == "dvclive":
        from dvclive import Live
        from dvclive.lightning import DVCLiveLogger

        return DVCLiveLogger(experiment=Live(save_dvc_exp=False))
    return {
        "csv": lambda: loggers.CSVLogger("."),
        "wandb": lambda: loggers.WandbLogger(project="toy"),
        "files": lambda: loggers.MLFlowLogger("toy", tracking_uri=f"file:{Path.cwd()}/ml-runs"),
        "sqlite": lambda: loggers.MLFlowLogger("toy", tracking_uri=f"sqlite:///{Path.cwd()}/mlflow.db"),
    }[name]()


CALLBACKS = {
    "top-k": {"monitor": "val_loss", "save_top_k": 2, "save_last": True},
    "weights only": {"monitor": "val_loss", "save_top_k": 3, "save_weights_only": True},
    "mid-epoch": {"every_n_train_steps": 3, "save_top_k": -1},
}


@pytest.mark.parametrize("callback", CALLBACKS)
@pytest.mark.parametrize("tracker", ["wandb", "files", "sqlite", "dvclive"])
def test_lightning_gets_the_scores_of_its_csv_logger(cairn, monkeypatch, tmp_path, tracker, callback):
    import lightning_support
    import wandb
    from pytorch_lightning.callbacks import ModelCheckpoint

    scores = {}
    for name in ("csv", tracker):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        lightning_support.fit(Truth(), [ModelCheckpoint(**CALLBACKS[callback])], lightning_logger(name))
        wandb.finish()
        wandb.teardown()
        listed = scores_of(only_run(cairn, "."))
        # Where no monitor is stored, DVCLive's spelling of the names stays.
        scores[name] = {file: {k.replace("/", "_"): v for k, v in row.items()} for file, row in listed.items()}
    assert any("val_acc" in row for row in scores["csv"].values())
    assert scores[tracker] == scores["csv"]


@pytest.mark.parametrize("style", ["once an epoch", "two calls", "step is the epoch", "global step", "nested"])
def test_a_loop_is_ranked_however_it_calls_wandb(cairn, style):
    import wandb

    loop = Loop(LOSSES)
    wandb.init(name="run")
    for epoch, val_loss in enumerate(LOSSES, 1):
        train_loss = loop.train_batch()
        if style == "once an epoch":
            wandb.log({"train_loss": train_loss, "val_loss": val_loss, "weights": wandb.Histogram([1, 2, 3])})
        elif style == "two calls":
            wandb.log({"train_loss": train_loss})
            wandb.log({"val_loss": val_loss})
        elif style == "step is the epoch":
            wandb.log({"train_loss": train_loss}, step=epoch)
            wandb.log({"val_loss": val_loss}, step=epoch)
        elif style == "global step":
            wandb.log({"train_loss": train_loss}, step=10 * epoch - 5)
            wandb.log({"val_loss": val_loss, "epoch": epoch - 1}, step=10 * epoch)
        else:
            wandb.log({"epoch": epoch, "train": {"loss": train_loss}, "val": {"loss": val_loss}})
        wandb.save(loop.save("checkpoints", epoch))
    wandb.finish()
    wandb.teardown()
    run = only_run(cairn, ".")
    assert Path(run["best"]).name == "epoch_3.pt"
    assert all(len(row) == 2 for row in scores_of(run).values())


ULTRALYTICS = """
import trackers_support, runs_ultralytics
dict.update(runs_ultralytics.settings, wandb=True, mlflow=True, dvc=True)  # In memory only.
runs_ultralytics.train("classify", "inputs", "runs/first", epochs=3, save_period=1)
"""


def test_ultralytics_keeps_its_own_epochs_and_scores(cairn):
    """Its callbacks stay off in a process that runs tests."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST")}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    subprocess.run([sys.executable, "-c", ULTRALYTICS], env=environment, check=True)
    run = only_run(cairn, ".")
    assert (run["name"], run["monitor"]) == ("first", "fitness")
    assert len(run["logs"]) >= 3
    epochs = {Path(row["path"]).name: row["epoch"] for row in run["checkpoints"]}
    assert [epochs[f"epoch{n}.pt"] for n in range(3)] == [1, 2, 3]
    assert len(json.loads(cairn("runs", ".", "--json"))["runs"]) == 1


WRITER = """
import itertools, mlflow
mlflow.set_tracking_uri("sqlite:///mlflow.db")
with mlflow.start_run(run_name="live"):
    for step, loss in enumerate({losses}, 1):
        mlflow.log_metric("val_loss", loss, step=step)
    print(flush=True)
    for step in itertools.count():
        mlflow.log_metric("lr", 0.1, step=step)
"""


@pytest.mark.parametrize("journal", ["delete", "wal"])
def test_mlflows_database_is_read_while_it_is_written(cairn, journal):
    database = sqlite3.connect("mlflow.db")
    database.execute(f"PRAGMA journal_mode = {journal}")
    database.close()
    loop = Loop(LOSSES)
    for epoch in range(1, len(LOSSES) + 1):
        loop.train_batch()
        loop.save("runs/live", epoch)
    with subprocess.Popen([sys.executable, "-c", WRITER.format(losses=LOSSES)], stdout=subprocess.PIPE) as writer:
        try:
            writer.stdout.readline()
            assert {cairn("best", "runs/live").splitlines()[0] for _ in range(30)} == {"runs/live/epoch_3.pt"}
            assert writer.poll() is None
        finally:
            writer.kill()


def test_mlflow_keeps_its_artifacts_through_a_prune(cairn):
    import mlflow

    mlflow.set_tracking_uri(f"sqlite:///{Path.cwd()}/mlflow.db")
    experiment = mlflow.create_experiment("toy", artifact_location=f"{Path.cwd()}/mlruns/1")
    loop = Loop(LOSSES)
    with mlflow.start_run(experiment_id=experiment) as run:
        mlflow.log_param("output_dir", "runs/a")
        for epoch, val_loss in enumerate(LOSSES, 1):
            loop.train_batch()
            mlflow.log_metric("val_loss", val_loss, step=epoch - 1)
            mlflow.log_artifact(loop.save("runs/a", epoch))
    for path in Path().rglob("*.pt"):
        os.utime(path, (path.stat().st_mtime - 86400,) * 2)
    cairn("prune", ".", "--keep-best", 1, "--apply", "--permanent")
    assert sorted(os.listdir("runs/a")) == ["epoch_3.pt", "epoch_5.pt"]
    assert len(mlflow.MlflowClient().list_artifacts(run.info.run_id)) == len(LOSSES)
