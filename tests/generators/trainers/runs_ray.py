"""Runs of Ray Tune, by a function and by a class, and of Ray Train.

Tune's workers log the host's name, so run this under a neutral one, as `unshare --uts` allows.
"""

import contextlib
import operator
import os
import tempfile
from pathlib import Path

# Ray reads these as it is imported. They keep it on the loopback address.
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_AIR_NEW_OUTPUT": "0"}

import ray
import run_support
import torch
from ray import train, tune
from ray._private.node import Node
from ray.train.v2.api.data_parallel_trainer import DataParallelTrainer

# Nothing in the name says whether it should be high or low.
METRIC = "misfit"
MISFITS = [0.9, 0.2, 0.5, 0.4, 0.7, 0.8]


@contextlib.contextmanager
def cluster():
    # The dashboard's process asks cloud metadata services where it runs, even with usage statistics off.
    Node.start_api_server = lambda *arguments, **options: None
    ray.init("local", num_cpus=2, include_dashboard=False, object_store_memory=80_000_000, log_to_driver=False)
    try:
        yield
    finally:
        ray.shutdown()


def save_state(folder, epoch):
    torch.manual_seed(epoch)
    model = torch.nn.Linear(4, 2)
    optimizer = torch.optim.SGD(model.parameters(), 0.1, momentum=0.9)
    model(torch.randn(3, 4)).sum().backward()
    optimizer.step()
    torch.save({"model": model.state_dict(), "optimizer": optimizer.state_dict(), "done": epoch}, f"{folder}/state.pt")


def loop(api, config):
    """Reports twice an epoch and saves once. It fails after five epochs while the file `config["stop"]` exists."""
    checkpoint = api.get_checkpoint()
    start = torch.load(f"{checkpoint.path}/state.pt")["done"] + 1 if checkpoint else 0
    for epoch in range(start, config["epochs"]):
        if epoch == 5 and os.path.exists(config.get("stop", "")):
            raise RuntimeError("stopped on purpose")
        api.report({"batch_loss": 1.0})
        with tempfile.TemporaryDirectory() as folder:
            save_state(folder, epoch)
            metrics = {METRIC: MISFITS[epoch], "epoch": epoch, "started_at": start}
            api.report(metrics, checkpoint=api.Checkpoint.from_directory(folder))


def tune_function(config):
    loop(tune, config)


def train_function(config):
    loop(train, config)


class Stepper(tune.Trainable):
    """The rows of a class name no checkpoint."""

    def step(self):
        return {METRIC: MISFITS[self.iteration], "done": self.iteration == 5}

    def save_checkpoint(self, checkpoint_dir):
        save_state(checkpoint_dir, self.iteration)


def note(truth, result):
    truth.monitor, truth.mode = METRIC, "min"
    for checkpoint, metrics in result.best_checkpoints:
        step, epoch = metrics.get("training_iteration"), metrics.get("epoch")
        truth.saved(checkpoint.path, step or epoch, epoch, step, {METRIC: metrics[METRIC]}, parameters=10)
    return result


def run_tuner(truth, trainable, config, **saving):
    run = tune.RunConfig("sweep", os.getcwd(), checkpoint_config=tune.CheckpointConfig(**saving), verbose=0)
    choice = tune.TuneConfig(metric=METRIC, mode="min", trial_dirname_creator=operator.attrgetter("trainable_name"))
    os.environ["TUNE_DISABLE_STRICT_METRIC_CHECKING"] = "1"
    return note(truth, tune.Tuner(trainable, param_space=config, tune_config=choice, run_config=run).fit()[0])


def run_trainer(truth, config):
    saving = train.CheckpointConfig(checkpoint_score_attribute=METRIC, checkpoint_score_order="min")
    run = train.RunConfig("job", os.getcwd(), checkpoint_config=saving)
    return note(truth, DataParallelTrainer(train_function, train_loop_config=config, run_config=run).fit())


def drop_unread_files():
    """They may hold the paths of this machine's files, and Cairn reads none of them."""
    for pattern in ("basic-variant-state-*", "trainable.pkl", "events.out.*"):
        for path in Path().rglob(pattern):
            path.unlink()


if __name__ == "__main__":
    with cluster():
        with run_support.fixture("ray-tune") as truth:
            run_tuner(truth, tune_function, {"epochs": 5})
            drop_unread_files()
        with run_support.fixture("ray-tune-class") as truth:
            run_tuner(truth, Stepper, {"lr": 0.1}, checkpoint_frequency=2)
            drop_unread_files()
        with run_support.fixture("ray-train") as truth:
            run_trainer(truth, {"epochs": 5})
