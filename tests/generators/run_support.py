"""Trains in a neutral folder, records what the training loop knew, and moves both into the repository."""

import contextlib
import json
import math
import os
import shutil
import socket
import sys
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
SAMPLES = REPOSITORY / "resources" / "samples"
FIXTURES = REPOSITORY / "tests" / "fixtures" / "runs"
# Frameworks store absolute paths, so the folder is the same on every machine.
STAGE = Path("/tmp/cairn-runs")


class Truth:
    """The facts about one run, filled in while it trains. Paths are relative to the working directory.

    Files that hold the same moment of training tie: `best_ties` and `latest_ties` list them all, and `best` and
    `latest` name the one with the lowest `rank`.
    """

    def __init__(self):
        self.monitor = None
        self.mode = None
        self.checkpoints = {}
        self.tensors = {}
        self.extra = {}
        self._order = {}

    def saved(self, path, moment, epoch=None, step=None, metrics=None, rank=0, **extra):
        """Records a save. `moment` orders saves in time; `metrics` may still be filled in afterwards."""
        path = os.path.relpath(path)
        self.checkpoints[path] = {"epoch": epoch, "step": step, "metrics": {} if metrics is None else metrics, **extra}
        self._order[path] = (moment, rank)

    def weights(self, path, named_tensors):
        rows = []
        for name, tensor in named_tensors.items():
            values = tensor.detach().double()
            mean, std = values.mean().item(), values.std(unbiased=False).item()
            rows.append({"name": name, "shape": list(tensor.shape), "mean": mean, "std": std})
        self.tensors[os.path.relpath(path)] = rows

    def summary(self, prefix=""):
        """Best and latest among the sound checkpoints that retention left under `prefix`."""
        sound = [p for p, row in self._kept().items() if p.startswith(prefix) and row.get("status") != "damaged"]
        sound.sort(key=lambda path: self._order[path][1])
        scores = {path: self.checkpoints[path]["metrics"].get(self.monitor, math.nan) for path in sound}
        sign = 1 if self.mode == "max" else -1
        best = _highest({path: sign * score for path, score in scores.items() if math.isfinite(score)})
        latest = _highest({path: self._order[path][0] for path in sound})
        return {
            "monitor": self.monitor,
            "mode": self.mode,
            "best": best[0] if best else None,
            "latest": latest[0] if latest else None,
            "best_ties": best,
            "latest_ties": latest,
        }

    def to_json(self):
        document = {**self.summary(), "checkpoints": self._kept(), **self.extra}
        if self.tensors:
            document["tensors"] = {path: rows for path, rows in self.tensors.items() if os.path.exists(path)}
        return json.dumps(_spell_non_finite(document), indent=1) + "\n"

    def _kept(self):
        return {path: row for path, row in self.checkpoints.items() if os.path.lexists(path)}


def sample(name):
    return _staged(name, SAMPLES / name, FIXTURES / f"sample-{name}.truth.json")


def fixture(name):
    return _staged(name, FIXTURES / name, FIXTURES / f"{name}.truth.json")


@contextlib.contextmanager
def _staged(name, destination, truth_file):
    socket.gethostname = lambda: "trainer"  # TensorBoard puts it in file names
    folder = STAGE / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.chdir(folder)
    truth = Truth()
    yield truth
    document = truth.to_json()
    os.chdir(STAGE)
    refuse_local_paths(folder)
    shutil.rmtree(destination, ignore_errors=True)
    for parent in (destination.parent, truth_file.parent):
        parent.mkdir(parents=True, exist_ok=True)
    shutil.move(str(folder), str(destination))
    truth_file.write_text(document)
    print(f"wrote {destination.relative_to(REPOSITORY)}")


def refuse_local_paths(folder):
    for file in filter(Path.is_file, folder.rglob("*")):
        content = file.read_bytes()
        for local in (f"{Path.home()}/", str(REPOSITORY), sys.prefix, sys.base_prefix):
            if local.encode() in content:
                raise RuntimeError(f"{file} mentions {local}")


def _highest(values):
    top = max(values.values(), default=None)
    return [key for key, value in values.items() if value == top]


def _spell_non_finite(value):
    if isinstance(value, dict):
        return {key: _spell_non_finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_spell_non_finite(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
