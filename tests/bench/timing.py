"""Timing whole processes, and providing their inputs."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent
OUTPUT = "output.safetensors"
MERGED = "merged"


def clear_output():
    Path(OUTPUT).unlink(missing_ok=True)
    shutil.rmtree(MERGED, ignore_errors=True)
    os.sync()


def measure(command, exit_code=0):
    """Seconds and peak megabytes. A child's peak starts at its parent's, which is why this file never imports torch."""
    began = time.perf_counter()
    child = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL if exit_code is None else None
    )
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - began
    if os.waitstatus_to_exitcode(status) not in ((0, 1, 2) if exit_code is None else (exit_code,)):
        sys.exit(f"{command} failed")
    if any(str(word).endswith((OUTPUT, MERGED)) for word in command):
        clear_output()
    return seconds, usage.ru_maxrss / 1000


def median_of(command, repeats, exit_code=0):
    measure(command, exit_code)
    seconds, peaks = zip(*(measure(command, exit_code) for _ in range(repeats)), strict=True)
    return statistics.median(seconds), max(peaks)


def provide(names):
    for name in names:
        if not Path(name).exists():
            subprocess.run([sys.executable, HERE / "inputs.py", name], check=True)
            os.sync()
    return names
