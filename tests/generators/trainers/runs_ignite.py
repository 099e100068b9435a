"""An Ignite run with two handlers: one for resuming, and one that keeps the best by a negated loss."""

import run_support
import torch
from ignite.engine import Events, create_supervised_trainer
from ignite.handlers import Checkpoint, DiskSaver, global_step_from_engine

LOSSES = [0.9, 0.25, 0.5, 0.4, 0.7]
BATCHES = 4


def build():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(4, 6), torch.nn.ReLU(), torch.nn.Linear(6, 2))
    optimizer = torch.optim.Adam(model.parameters())
    trainer = create_supervised_trainer(model, optimizer, torch.nn.MSELoss())
    data = [(torch.randn(3, 4), torch.randn(3, 2)) for _ in range(BATCHES)]
    return {"model": model, "optimizer": optimizer, "trainer": trainer}, data


def train(truth):
    objects, data = build()
    trainer = objects["trainer"]
    disk = DiskSaver(".", require_empty=False)
    periodic = Checkpoint(objects, disk, n_saved=None)
    best = Checkpoint(
        {"model": objects["model"]},
        disk,
        filename_prefix="best",
        n_saved=3,
        score_name="val_loss",
        score_function=lambda engine: -LOSSES[engine.state.epoch - 1],
        global_step_transform=global_step_from_engine(trainer),
    )
    truth.monitor, truth.mode = "val_loss", "max"

    @trainer.on(Events.EPOCH_COMPLETED)
    def save(engine):
        epoch, step = engine.state.epoch, engine.state.iteration
        periodic(engine)
        truth.saved(periodic.last_checkpoint, step, epoch=epoch, step=step, parameters=44)
        best(engine)
        score = -LOSSES[epoch - 1]
        truth.saved(f"best_model_{epoch}_val_loss={score:.4f}.pt", step, metrics={"val_loss": score}, rank=1)

    trainer.run(data, max_epochs=len(LOSSES))
    return best


if __name__ == "__main__":
    with run_support.fixture("ignite") as truth:
        train(truth)
