"""The classes that the PyTorch fixtures pickle, in a module that Cairn never sees."""

import linecache
import sys
import types

# Compiled under a bare file name, because dill, TorchScript and the legacy container record where code came from.
MODELS = """
import torch
from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(3, 3, bias=False)
        self.bn = nn.BatchNorm1d(3)

    def forward(self, x):
        return self.bn(self.fc(x))


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = nn.Parameter(torch.randn(3))
        self.register_parameter("unused", None)
        self.register_buffer("kept", torch.arange(3.0))
        self.register_buffer("scratch", torch.ones(3), persistent=False)
        self.plain = torch.full((3,), 7.0)
        self.embed = nn.Embedding(5, 3)
        self.blocks = nn.ModuleList([Block()])
        self.head = nn.Linear(3, 5)
        self.head.weight = self.embed.weight

    def forward(self, tokens):
        return self.head(self.blocks[0](self.embed(tokens) * self.gain))


class Affine(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(3, 3))
        self.register_buffer("shift", torch.randn(3))

    def forward(self, x):
        return x @ self.weight + self.shift


class Scriptable(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = Affine()
        self.second = Affine()
        self.register_buffer("calls", torch.tensor(4))
        self.sizes = [3, 3]
        self.labels = {"cat": 0}

    def forward(self, x):
        return self.second(self.first(x))


class Tagged(torch.Tensor):
    pass


class Node:
    pass


def local_objects():
    class Schedule:
        def __init__(self):
            self.warmup = 10
            self.table = torch.linspace(0, 1, 4)

        def rate(self, step):
            return step / self.warmup

    decay = 0.9
    return Schedule(), lambda epoch: decay**epoch
"""


def import_models():
    module = sys.modules["absent_models"] = types.ModuleType("absent_models")
    name = module.__file__ = "absent_models.py"
    linecache.cache[name] = (len(MODELS), None, MODELS.splitlines(keepends=True), name)
    exec(compile(MODELS, name, "exec"), module.__dict__)  # noqa: S102
    return module
