"""Trains a small network through timm's own saver, EMA and summary, in the order in which its script calls them."""

import argparse
from pathlib import Path

import torch
import yaml
from run_support import fixture
from timm import utils
from timm.models import load_checkpoint, resume_checkpoint
from torch import nn


def network():
    return nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 3))


def samples(seed, count):
    inputs = torch.randn(count, 4, generator=torch.Generator().manual_seed(seed))
    return inputs, inputs[:, :3].argmax(1)


def validate(model):
    inputs, labels = samples(0, 400)
    with torch.no_grad():
        outputs = model.eval()(inputs)
    top1 = utils.accuracy(outputs, labels)[0]
    return {"loss": nn.functional.cross_entropy(outputs, labels).item(), "top1": top1.item()}


def train(run, epochs, eval_metric="top1", resume=""):
    """Returns each epoch's validation. The labels are wrong from the fourth on, so that the best is not the last."""
    torch.manual_seed(0)
    run = Path(run)
    run.mkdir(exist_ok=True)
    args = argparse.Namespace(model="tiny", lr=0.2, eval_metric=eval_metric, model_ema=True, model_ema_force_cpu=False)
    (run / "args.yaml").write_text(yaml.safe_dump(vars(args)))
    model = network()
    optimizer = torch.optim.SGD(model.parameters(), args.lr, momentum=0.5)
    first = resume_checkpoint(model, resume, optimizer) if resume else 0
    average = utils.ModelEmaV3(model, decay=0.7)
    if resume:
        load_checkpoint(average.module, resume, use_ema=True)
    folders = {"checkpoint_dir": str(run), "recovery_dir": str(run)}
    saver = utils.CheckpointSaver(model, optimizer, args, average, decreasing=eval_metric == "loss", **folders)
    seen = {}
    for epoch in range(first, epochs):
        for batch in range(4):
            inputs, labels = samples(1 + 4 * epoch + batch, 32)
            loss = nn.functional.cross_entropy(model.train()(inputs), labels if epoch < 3 else (labels + 1) % 3)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            average.update(model)
            if batch == 1:
                saver.save_recovery(epoch, batch)
        seen[epoch] = validate(average.module)
        utils.update_summary(epoch, {"loss": loss.item()}, seen[epoch], run / "summary.csv", args.lr, epoch == first)
        saver.save_checkpoint(epoch, seen[epoch][eval_metric])
    return seen


if __name__ == "__main__":
    with fixture("timm") as truth:
        seen = train(".", 4) | train(".", 6, resume="last.pth.tar")
        truth.monitor, truth.mode = "eval_top1", "max"
        parameters = sum(parameter.numel() for parameter in network().parameters())
        # The saver that resumed knew nothing of the epochs before.
        best = max((4, 5), key=lambda epoch: seen[epoch]["top1"])
        for stem, epoch in ({f"checkpoint-{epoch}": epoch for epoch in seen} | {"model_best": best, "last": 5}).items():
            metrics = {f"eval_{name}": value for name, value in seen[epoch].items()}
            truth.saved(f"{stem}.pth.tar", epoch, epoch=epoch, metrics=metrics, parameters=parameters)
        for epoch in seen:
            truth.saved(f"recovery-{epoch}-1.pth.tar", epoch - 0.5, epoch=epoch)
