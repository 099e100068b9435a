"""Times Cairn as a whole process, beside PyTorch without its imports and beside `cat`, with a warm page cache."""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

HERE = Path(__file__).parent

# Name: Cairn's arguments, the input, and the peer's job.
JOBS = {
    "stats-f32": (["tensors", "--stats"], "f32.ckpt", "stats"),
    "stats-bf16": (["tensors", "--stats"], "bf16.ckpt", "stats"),
    "check": (["check"], "f32.ckpt", None),
    "ls": (["ls", "--json"], "sweep", "ls"),
    "dumps": (["tensors", "--stats", "--json"], "dumps", "dumps"),
}


def measure(command):
    """Seconds and peak megabytes. A child's peak starts at its parent's, which is why this file never imports torch."""
    began = time.perf_counter()
    child = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    seconds = time.perf_counter() - began
    if status != 0:
        sys.exit(f"{command} failed")
    return seconds, usage.ru_maxrss / 1000


def median_of(command, repeats):
    measure(command)
    seconds, peaks = zip(*(measure(command) for _ in range(repeats)), strict=True)
    return statistics.median(seconds), max(peaks)


def peer_seconds(job, path, repeats):
    command = [sys.executable, HERE / "torch_peer.py", job, path]
    return statistics.median(float(subprocess.check_output(command)) for _ in range(repeats))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cairn", required=True)
    parser.add_argument("--inputs", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--repeats", type=int, default=9, help="for Cairn and cat; PyTorch runs a third as often")
    options = parser.parse_args()

    print(f"{'job':<12}{'Cairn':>10}{'peak':>9}{'PyTorch':>11}{'speed-up':>10}{'cat':>9}{'of cat':>8}")
    for name in options.only:
        arguments, source, peer_job = JOBS[name]
        subprocess.run([sys.executable, HERE / "inputs.py", options.inputs, source], check=True)
        path = options.inputs / source
        ours, peak = median_of([options.cairn, *arguments, path], options.repeats)
        line = f"{name:<12}{ours * 1000:>7.0f} ms{peak:>6.0f} MB"
        if peer_job:
            theirs = peer_seconds(peer_job, path, max(1, options.repeats // 3))
            line += f"{theirs * 1000:>8.0f} ms{theirs / ours:>9.1f}x"
        if path.is_file():
            floor, _ = median_of(["cat", path], options.repeats)
            line = f"{line:<52}{floor * 1000:>6.0f} ms{ours / floor:>7.2f}x"
        print(line, flush=True)


if __name__ == "__main__":
    main()
