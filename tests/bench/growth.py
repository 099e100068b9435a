"""The part of bench.py that times each command on a run, and on one with ten times as many checkpoints."""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from timing import HERE, MERGED, OUTPUT, measure, median_of, provide

SAMPLES = HERE.parents[1] / "resources/samples"
FIXTURES = HERE.parent / "fixtures"
FEW = 300
COMMANDS = [
    ["ls", "--json"],
    ["runs"],
    ["best", "--latest"],
    ["show"],
    ["tensors", "--stats"],
    ["check"],
    ["prune", "--keep-last", "1"],
    ["rm"],
    ["repair"],
    ["export", "-o", OUTPUT],
]


def write_trainer_run(folder, count):
    """Each state repeats the history up to its step."""
    rows = []
    for step in range(10, 10 * count + 1, 10):
        rows += [json.dumps({"step": step, "loss": 2 / step}), json.dumps({"step": step, "eval_loss": 3 / step})]
        save = folder / f"checkpoint-{step}"
        ignored = shutil.ignore_patterns("trainer_state.json")
        shutil.copytree(SAMPLES / "huggingface/checkpoint-600", save, ignore=ignored)
        (save / "trainer_state.json").write_text(f'{{"global_step": {step}, "log_history": [{",".join(rows)}]}}')


def copies_of(source, name):
    def write(folder, count):
        for number in range(1, count + 1):
            (shutil.copytree if source.is_dir() else shutil.copyfile)(source, folder / name.format(number))

    return write


def write_lightning_run(folder, count):
    shutil.copytree(Path(*provide([f"lightning-{count}"])), folder, dirs_exist_ok=True)


RUNS = {
    "Trainer": write_trainer_run,
    "Lightning": write_lightning_run,
    "Orbax": copies_of(FIXTURES / "runs/orbax/2", "{}"),
    "GGUF": copies_of(FIXTURES / "quantized/converted/gguf/qwen2.gguf", "model-step-{}.gguf"),
    "MindSpore": copies_of(SAMPLES / "mindspore/lenet-8_25.ckpt", "lenet-{}_25.ckpt"),
}


def provide_run(kind, count):
    folder = Path(f"growth/{kind}-{count}")
    if not folder.exists():
        staging = Path("partial") / folder
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        RUNS[kind](staging, count)
        yesterday = time.time() - 86400
        for path in [staging, *staging.rglob("*")]:
            os.utime(path, (yesterday, yesterday))
        folder.parent.mkdir(exist_ok=True)
        staging.rename(folder)
    return folder


def growth(options, _jobs):
    for kind in RUNS:
        folders = [provide_run(kind, count) for count in (FEW, 10 * FEW)]
        figures = []
        for arguments in COMMANDS:
            # A refusal, such as that of a best which would be a guess, must be as quick as an answer.
            commands = [[options.cairn, *arguments, folder] for folder in folders]
            (small, _), (large, peak) = (measure(command, exit_code=None) for command in commands)
            figures.append(f"{arguments[0]} {large / small:.0f}x to {large:.2f} s and {peak:.0f} MB")
        print(f"{kind}, from {FEW} to {10 * FEW} checkpoints:", "; ".join(figures), flush=True)

    shutil.copytree(provide_run("Lightning", 10 * FEW), MERGED)
    began = time.perf_counter()
    subprocess.run(
        [options.cairn, "prune", "--keep-last=1", "--slim", "--apply", MERGED], capture_output=True, check=True
    )
    slimming = time.perf_counter() - began
    checking, _ = median_of([options.cairn, "check", provide_run("Lightning", 10 * FEW)], 1)
    shutil.rmtree(MERGED)
    print(f"slimming {10 * FEW} checkpoints: {slimming:.2f} s, {slimming / checking:.1f}x a check of them")
