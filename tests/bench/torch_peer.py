"""Does a job the quickest way that PyTorch offers, and prints the seconds that it took after the imports."""

import sys
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file


def mapped(path):
    return torch.load(path, weights_only=True, mmap=True, map_location="cpu")


def weights(path):
    return load_file(path) if path.suffix == ".safetensors" else mapped(path)["state_dict"]


def describe(tensor):
    """Finite extremes prove that there is no NaN or Inf, and the inputs have none."""
    wide = tensor.to(torch.float32)
    return wide.aminmax(), torch.std_mean(wide, correction=0), wide.count_nonzero()


def stats(path):
    return [describe(tensor) for tensor in weights(path).values()]


def export(path):
    save_file({name: tensor.half() for name, tensor in weights(path).items()}, "output.safetensors")


def diff(first, second):
    def errors(a, b):
        error = a - b
        return error.aminmax(), error.norm() / a.norm(), torch.dot(a, b) / b.norm()

    later = weights(second)
    return [errors(tensor.flatten(), later[name].flatten()) for name, tensor in weights(first).items()]


def dumps(path):
    return [describe(torch.load(file, weights_only=True)) for file in path.glob("*/*.pt")]


def ls(path):
    files = map(mapped, path.glob("**/*.ckpt"))
    return [(file["epoch"], sum(map(torch.numel, file["state_dict"].values()))) for file in files]


if __name__ == "__main__":
    job = {"stats": stats, "dumps": dumps, "ls": ls, "export": export, "diff": diff}[sys.argv[1]]
    began = time.perf_counter()
    job(*map(Path, sys.argv[2:]))
    print(time.perf_counter() - began)
