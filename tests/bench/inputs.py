"""Usage: inputs.py FOLDER NAME. Makes one of the benchmark's inputs with PyTorch, unless it is there."""

import shutil
import sys
from functools import partial
from pathlib import Path

import torch

WIDTH = 1024
VOCABULARY = 50257
LAYER_SHAPES = {"qkv": (3, 1), "proj": (1, 1), "up": (4, 1), "down": (1, 4)}


def save_transformer(layers, dtype, path):
    def noise(*shape):
        return torch.randn(*shape).mul_(0.02).to(dtype)

    weights = {"embed.weight": noise(VOCABULARY, WIDTH)}
    for layer in range(layers):
        for part, (outputs, inputs) in LAYER_SHAPES.items():
            weights[f"layers.{layer}.{part}.weight"] = noise(outputs * WIDTH, inputs * WIDTH)
            weights[f"layers.{layer}.{part}.bias"] = noise(outputs * WIDTH)
    torch.save({"state_dict": weights}, path)


def save_sweep(path):
    model = {f"blocks.{block}.weight": torch.randn(16, 16) for block in range(150)}
    slots = [{"step": torch.ones(()), "exp_avg": w.clone(), "exp_avg_sq": w.square()} for w in model.values()]
    shared = {
        "pytorch-lightning_version": "2.6.6",
        "state_dict": model,
        "optimizer_states": [{"state": dict(enumerate(slots)), "param_groups": [{"lr": 0.001}]}],
    }
    for index in range(1000):
        version, epoch = divmod(index, 20)
        score = version / 1000 + 1 / (epoch + 1)
        record = {"monitor": "val_loss", "current_score": torch.tensor(score)}
        callbacks = {"ModelCheckpoint{'monitor': 'val_loss', 'mode': 'min'}": record}
        file = path / f"lightning_logs/version_{version}/checkpoints/epoch={epoch}-val_loss={score:.3f}.ckpt"
        file.parent.mkdir(parents=True, exist_ok=True)
        torch.save({"epoch": epoch, "global_step": (epoch + 1) * 100, "callbacks": callbacks, **shared}, file)


def save_dumps(path):
    for side in ("x", "y"):
        folder = path / f"{side}_tensor"
        folder.mkdir(parents=True)
        for index in range(10_000):
            layer, sample = divmod(index, 50)
            torch.save(torch.randn(1, 16, 256).half(), folder / f"model.layers.{layer}.fc1_{side}_{sample}.pt")


MAKERS = {
    "f32.ckpt": partial(save_transformer, 16, torch.float32),
    "bf16.ckpt": partial(save_transformer, 36, torch.bfloat16),
    "sweep": save_sweep,
    "dumps": save_dumps,
}


def ensure(folder, name):
    path = folder / name
    if not path.exists():
        staging = folder / "partial"
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        torch.manual_seed(0)
        MAKERS[name](staging / name)
        (staging / name).rename(path)


if __name__ == "__main__":
    ensure(Path(sys.argv[1]), sys.argv[2])
