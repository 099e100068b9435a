"""Trains a small network with MMEngine's runner: by epoch with an EMA and a resume, and by iteration."""

import os
import time
from pathlib import Path
from unittest import mock

import torch
from mmengine import Config
from mmengine.evaluator import BaseMetric
from mmengine.hooks import Hook
from mmengine.model import BaseModel
from mmengine.registry import DATASETS, METRICS, MODELS
from mmengine.runner import Runner
from run_support import fixture
from torch import nn

ITERATIONS_PER_EPOCH = 4
PARAMETERS = 4 * 3 + 3


@DATASETS.register_module()
class Points:
    def __init__(self, count, seed):
        self.inputs = torch.randn(count, 4, generator=torch.Generator().manual_seed(seed))

    def __len__(self):
        return len(self.inputs)

    def __getitem__(self, index):
        return {"inputs": self.inputs[index], "labels": self.inputs[index, :3].argmax()}


@MODELS.register_module()
class Tiny(BaseModel):
    learns_wrongly = False

    def __init__(self):
        super().__init__()
        self.head = nn.Linear(4, 3)

    def forward(self, inputs, labels, mode):
        outputs = self.head(inputs)
        if mode == "loss":
            return {"loss": nn.functional.cross_entropy(outputs, (labels + 1) % 3 if self.learns_wrongly else labels)}
        return (outputs.argmax(1) == labels).tolist()


@METRICS.register_module()
class Hits(BaseMetric):
    default_prefix = "accuracy"

    def process(self, data_batch, data_samples):
        self.results += data_samples

    def compute_metrics(self, results):
        return {"top1": 100 * sum(results) / len(results), "misses": float(results.count(False))}


class Witness(Hook):
    """Notes each validation under its iteration. It spoils the labels later on, so that the best is not the last."""

    def __init__(self):
        self.seen = {}

    def before_train_iter(self, runner, batch_idx, data_batch=None):
        runner.model.learns_wrongly = runner.iter >= 2 * ITERATIONS_PER_EPOCH

    def before_val_iter(self, runner, batch_idx, data_batch=None):
        self.weights = {name: tensor.clone() for name, tensor in runner.model.state_dict().items()}

    def after_val_epoch(self, runner, metrics=None):
        self.seen[runner.iter] = {"metrics": dict(metrics), "weights": self.weights}


def loader(count, seed, batch_size):
    dataset = dict(type="Points", count=count, seed=seed)
    sampler = dict(type="DefaultSampler", shuffle=False)
    return dict(dataset=dataset, sampler=sampler, batch_size=batch_size, collate_fn=dict(type="default_collate"))


def train(run, epochs, by_epoch=True, resume=False, logging=None, **saving):
    """Returns the scores and the validated weights at each iteration that was validated."""
    period = 1 if by_epoch else ITERATIONS_PER_EPOCH
    length = dict(max_epochs=epochs) if by_epoch else dict(max_iters=epochs * period)
    settings = dict(
        work_dir=str(run),
        resume=resume,
        model=dict(type="Tiny"),
        train_dataloader=loader(16 * ITERATIONS_PER_EPOCH, 1, 16),
        val_dataloader=loader(300, 2, 300),
        train_cfg=dict(by_epoch=by_epoch, val_interval=period, **length),
        val_cfg={},
        val_evaluator=dict(type="Hits"),
        optim_wrapper=dict(optimizer=dict(type="SGD", lr=1.5, momentum=0.5)),
        param_scheduler=dict(type="ConstantLR", factor=0.9, by_epoch=by_epoch),
        default_hooks=dict(
            checkpoint=dict(type="CheckpointHook", interval=period, by_epoch=by_epoch, **saving),
            logger=dict(type="LoggerHook", interval=2, log_metric_by_epoch=by_epoch) | (logging or {}),
        ),
        custom_hooks=[dict(type="EMAHook", momentum=0.3)] if by_epoch else [],
        log_processor=dict(by_epoch=by_epoch),
        log_level="ERROR",
        randomness=dict(seed=0),
    )
    # A launch's folder is named after the second in which it starts.
    time.sleep(1)
    runner = Runner.from_cfg(Config(settings))
    witness = Witness()
    runner.register_hook(witness, "LOWEST")
    # Its checkpoints hold its own classes, which it loads without declaring them.
    with mock.patch.dict(os.environ, TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD="1"):
        runner.train()
    return witness.seen


def describe(truth, seen, by_epoch):
    for path in Path().glob("*.pth"):
        number = int(path.stem.split("-")[0].rpartition("_")[2])
        step = number * ITERATIONS_PER_EPOCH if by_epoch else number
        facts = {"epoch": number if by_epoch else None, "step": step, "metrics": seen[step]["metrics"]}
        truth.saved(path, step, parameters=PARAMETERS, **facts)
    # The text logs describe the machine, and the rest are copies of what `vis_data` keeps.
    for path in [*Path().glob("*/*.log"), *Path().glob("*.py"), *Path().glob("*/vis_data/2*.json")]:
        path.unlink()


if __name__ == "__main__":
    with fixture("mmengine") as truth:
        seen = train(".", 3, save_best="auto") | train(".", 5, resume=True, save_best="auto")
        truth.monitor, truth.mode = "accuracy/top1", "max"
        describe(truth, seen, by_epoch=True)
    with fixture("mmengine-iterations") as truth:
        saving = dict(save_best=["accuracy/misses", "accuracy/top1"], rule=["less", "greater"])
        seen = train(".", 4, by_epoch=False, published_keys="state_dict", **saving)
        truth.monitor, truth.mode = "accuracy/misses", "min"
        describe(truth, seen, by_epoch=False)
