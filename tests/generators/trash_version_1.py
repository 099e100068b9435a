"""A run with a trash of journal version 1: removed files, a removed folder and a replaced file.

Usage: trash_version_1.py CAIRN OUT, where CAIRN is the program of the first release.
OUT/before is the run as it was, and OUT/after is what that program made of it.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

program, out = sys.argv[1], Path(sys.argv[2])
before = out / "before"
(before / "files").mkdir(parents=True)
for number in range(3):
    weights = {"fc.weight": torch.full((8, 8), float(number))}
    torch.save({"epoch": number, "state_dict": weights}, before / f"files/epoch_{number}.pt")
for step in (10, 20):
    folder = before / f"folders/checkpoint-{step}"
    folder.mkdir(parents=True)
    save_file({"fc.weight": torch.full((2, 2), float(step))}, folder / "model.safetensors")
    (folder / "config.json").write_text('{"model_type": "toy"}\n')
for path in before.rglob("*"):
    os.utime(path, (1_700_000_000, 1_700_000_000))

after = shutil.copytree(before, out / "after")
subprocess.run([program, "prune", ".", "--keep-last", "1", "--apply"], cwd=after, check=True)
subprocess.run([program, "resave", "files/epoch_2.pt", "--in-place", "--dtype", "fp16"], cwd=after, check=True)
