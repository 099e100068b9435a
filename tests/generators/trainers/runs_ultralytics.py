"""Trains a minimal Ultralytics detector on drawn squares: one run that finishes, and one that is interrupted."""

import contextlib
import os
import random
from pathlib import Path

from run_support import STAGE, fixture

SETTINGS = STAGE / "ultralytics-settings"
SETTINGS.mkdir(parents=True, exist_ok=True)
os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(SETTINGS)}

from PIL import Image, ImageDraw  # noqa: E402
from ultralytics import YOLO, settings  # noqa: E402

settings.update({name: False for name, value in settings.items() if value is True})

SIZE = 32
BACKBONE = """nc: 1
reg_max: 1
kpt_shape: [1, 2]
backbone:
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [8, 3, 2]]
  - [-1, 1, Conv, [8, 3, 2]]
head:
"""
HEADS = {
    "detect": "[[2], 1, Detect, [nc]]",
    "segment": "[[2], 1, Segment, [nc, 4, 8]]",
    "pose": "[[2], 1, Pose, [nc, kpt_shape]]",
    "obb": "[[2], 1, OBB, [nc, 1]]",
    "classify": "[-1, 1, Classify, [nc]]",
}


class Interrupted(Exception):
    pass


def label_of(task, left, top, side):
    x, y, width = left / SIZE, top / SIZE, side / SIZE
    if task in ("segment", "obb"):
        return f"0 {x} {y} {x + width} {y} {x + width} {y + width} {x} {y + width}"
    centre = f"{x + width / 2} {y + width / 2}"
    return f"0 {centre} {width} {width}" + (f" {centre}" if task == "pose" else "")


def write_inputs(task, folder):
    """Returns the paths of the model's description and of the data."""
    chance = random.Random(0)
    for split in ("train", "val"):
        for number in range(16):
            side = chance.randint(14, 20)
            left, top = chance.randint(1, SIZE - side - 1), chance.randint(1, SIZE - side - 1)
            colour = ("red", "white")[number % 2]
            image = Image.new("RGB", (SIZE, SIZE))
            ImageDraw.Draw(image).rectangle((left, top, left + side, top + side), colour)
            images = folder / split / colour if task == "classify" else folder / "images" / split
            labels = folder / "labels" / split
            for parent in (images, labels):
                parent.mkdir(parents=True, exist_ok=True)
            image.save(images / f"{number}.png")
            (labels / f"{number}.txt").write_text(label_of(task, left, top, side))
    model, data = folder / "tiny.yaml", folder / "data.yaml"
    model.write_text(f"{BACKBONE}  - {HEADS[task]}\n")
    data.write_text(f"path: {folder}\ntrain: images/train\nval: images/val\nnames: [square]\nkpt_shape: [1, 2]\n")
    return str(model), str(folder if task == "classify" else data)


def train(task, inputs, run, epochs, stop_after=None, **options):
    """Returns what the trainer knew at the end of each epoch, which its log counts from 1."""
    description, data = write_inputs(task, Path(inputs).absolute())
    model = YOLO(description, task=task)
    seen = {}

    def note(trainer):
        parameters = sum(parameter.numel() for parameter in trainer.ema.ema.parameters())
        metrics = {**trainer.metrics, "fitness": trainer.fitness}
        weights = {name: tensor.clone() for name, tensor in trainer.ema.ema.state_dict().items()}
        seen[trainer.epoch + 1] = {"metrics": metrics, "parameters": parameters, "weights": weights}
        if trainer.epoch + 1 == stop_after:
            raise Interrupted

    model.add_callback("on_model_save", note)
    run = Path(run).absolute()
    options = {"imgsz": SIZE, "batch": 4, "nbs": 4, "optimizer": "SGD", "lr0": 0.02, "warmup_epochs": 0} | options
    options |= {"device": "cpu", "workers": 0, "amp": False, "plots": False, "mosaic": 0, "scale": 0, "exist_ok": True}
    with contextlib.suppress(Interrupted):
        model.train(data=data, epochs=epochs, project=str(run.parent), name=run.name, **options)
    return seen


def best_epoch(seen):
    return max(seen, key=lambda epoch: (seen[epoch]["metrics"]["fitness"], epoch))


def write(name, **options):
    with fixture(name) as truth:
        seen = train("detect", STAGE / "squares", ".", **options)
        truth.monitor, truth.mode = "fitness", "max"
        epochs = {f"epoch{epoch - 1}": epoch for epoch in seen} | {"best": best_epoch(seen), "last": max(seen)}
        for stem, epoch in epochs.items():
            facts = {key: seen[epoch][key] for key in ("metrics", "parameters")}
            truth.saved(f"weights/{stem}.pt", epoch, epoch=epoch, **facts)


if __name__ == "__main__":
    write("ultralytics", epochs=7, save_period=3, seed=1)
    write("ultralytics-interrupted", epochs=8, stop_after=3, seed=1)
