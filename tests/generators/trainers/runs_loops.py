"""Home-made loops, whose files hold only weights and whose logs count in another way than their names."""

import csv
import json
from pathlib import Path

import torch
from run_support import fixture
from torch.utils.tensorboard import SummaryWriter

EPOCHS = 8


def train():
    """Yields the model and its losses after each epoch, from 0. So few samples make it overfit."""
    torch.manual_seed(3)
    model = torch.nn.Linear(6, 1)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.3)
    inputs = torch.randn(40, 6)
    targets = inputs[:, :1] + 0.3 * torch.randn(40, 1)
    for epoch in range(EPOCHS):
        loss = torch.nn.functional.mse_loss(model(inputs[:8]), targets[:8])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        yield epoch, model, loss.item(), torch.nn.functional.mse_loss(model(inputs[8:]), targets[8:]).item()


def save(model, path):
    Path(path).parent.mkdir(exist_ok=True)
    torch.save(model.state_dict(), path)
    return path


def with_tensorboard():
    with fixture("loop-tensorboard") as truth, SummaryWriter("runs/first") as writer:
        truth.monitor, truth.mode = "val/Loss", "min"
        for epoch, model, loss, val_loss in train():
            writer.add_scalars("Loss", {"train": loss, "val": val_loss}, epoch)
            writer.flush()
            if (epoch + 1) % 2 == 0:
                path = save(model, f"saved_models/net_epoch_{epoch + 1}.pth")
                truth.saved(path, epoch, epoch=epoch, metrics={"val/Loss": val_loss, "train/Loss": loss})


def with_a_table():
    with fixture("loop-table") as truth, open("log.csv", "w", newline="") as file:
        truth.monitor, truth.mode = "val/loss", "min"
        table = csv.writer(file)
        table.writerow(["epoch", "phase", "loss"])
        for epoch, model, loss, val_loss in train():
            table.writerows([[epoch + 1, "train", f"{loss:.5f}"], [epoch + 1, "val", f"{val_loss:.5f}"]])
            truth.saved(
                save(model, f"checkpoints/epoch{epoch}.pt"), epoch, epoch=epoch + 1, metrics={"val/loss": val_loss}
            )


def with_lists():
    with fixture("loop-lists") as truth:
        truth.monitor, truth.mode = "val_losses", "min"
        history = {"train_losses": [], "val_losses": []}
        for epoch, model, loss, val_loss in train():
            history["train_losses"].append(loss)
            history["val_losses"].append(val_loss)
            truth.saved(
                save(model, f"model_epoch{epoch + 1}.pt"), epoch, epoch=epoch + 1, metrics={"val_losses": val_loss}
            )
        Path("history.json").write_text(json.dumps(history, indent=2))


if __name__ == "__main__":
    with_tensorboard()
    with_a_table()
    with_lists()
