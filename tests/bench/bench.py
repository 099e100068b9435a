"""Times Cairn as a whole process, beside PyTorch without its imports and beside `cat`, with a warm page cache."""

import argparse
import multiprocessing
import os
import re
import shutil
import statistics
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from clusters import slow_calls, slow_disk, ssh
from distant_store import distant_store
from growth import growth
from quantized import quantized
from tensorboard_data_server import server_binary
from timing import HERE, MERGED, OUTPUT, clear_output, measure, median_of, provide


@dataclass
class Job:
    arguments: list
    inputs: list
    peer: str | None = None
    larger: list | None = None
    """The inputs at ten times the size."""
    exit_code: int = 0


JOBS = {
    "ls": Job(["ls", "--json"], ["sweep"], "ls", ["sweep-x10"]),
    "stats-f32": Job(["tensors", "--stats"], ["f32.ckpt"], "stats", ["f32-x10.ckpt"]),
    "stats-bf16": Job(["tensors", "--stats"], ["bf16.ckpt"], "stats"),
    "dumps": Job(["tensors", "--stats", "--json"], ["dumps"], "dumps", ["dumps-x10"]),
    "diff": Job(["diff"], ["f32.ckpt", "f32-later.ckpt"], "diff", exit_code=1),
    "export": Job(["export", "--dtype", "fp16", "-o", OUTPUT], ["f32.ckpt"], "export"),
    "check": Job(["check"], ["f32.ckpt"], larger=["f32-x10.ckpt"]),
}
MODEL_JOBS = {
    "gpt2-stats": Job(["tensors", "--stats"], ["gpt2.safetensors"], "stats"),
    "gpt2-export": Job(JOBS["export"].arguments, ["gpt2.safetensors"], "export"),
}


def peer_seconds(job):
    seconds = float(subprocess.check_output([sys.executable, HERE / "torch_peer.py", job.peer, *job.inputs]))
    clear_output()
    return seconds


def compare(options, jobs):
    print(f"{'job':<12}{'Cairn':>10}{'peak':>9}{'PyTorch':>11}{'speed-up':>10}{'cat':>9}{'of cat':>8}")
    for name, job in jobs.items():
        ours, peak = median_of([options.cairn, *job.arguments, *provide(job.inputs)], options.repeats, job.exit_code)
        line = f"{name:<12}{ours * 1000:>7.0f} ms{peak:>6.0f} MB"
        if job.peer:
            theirs = statistics.median(peer_seconds(job) for _ in range(max(1, options.repeats // 3)))
            line += f"{theirs * 1000:>8.0f} ms{theirs / ours:>9.1f}x"
        if Path(job.inputs[0]).is_file():
            floor, _ = median_of(["cat", *job.inputs], options.repeats)
            line = f"{line:<52}{floor * 1000:>6.0f} ms{ours / floor:>7.2f}x"
        if OUTPUT in job.arguments:
            megabytes = Path(job.inputs[0]).stat().st_size // 2 >> 20
            write = ["dd", "if=/dev/zero", f"of={OUTPUT}", "bs=1M", f"count={megabytes}", "conv=fsync", "status=none"]
            zeros, _ = median_of(write, options.repeats)
            line += f"; {ours / zeros:.2f}x a synced dd of as many zeros, which takes {zeros * 1000:.0f} ms"
        print(line, flush=True)


def scale(options, jobs):
    for name, job in jobs.items():
        if job.larger:
            (small, low), (large, high) = (
                median_of([options.cairn, *job.arguments, *provide(inputs)], 3) for inputs in (job.inputs, job.larger)
            )
            print(f"{name} at ten times: {large:.2f} s, {large / small:.1f}x; {low:.0f} to {high:.0f} MB", flush=True)


def merge_command(options, name):
    (folder,) = provide([name])
    return [options.cairn, "export", f"{folder}/adapter", "--merge", "--base", f"{folder}/base", "-o", MERGED]


def merge(options, _jobs):
    ours, peak = median_of(merge_command(options, "lora"), options.repeats)
    peer = [sys.executable, HERE / "peft_peer.py", "lora/base", "lora/adapter", MERGED]
    theirs, their_peak = median_of(peer, max(1, options.repeats // 3))
    after_imports = float(subprocess.check_output(peer))
    clear_output()
    print(
        f"merge into 1 GB: {ours:.2f} s and {peak:.0f} MB; PEFT {theirs:.2f} s and {their_peak:.0f} MB, "
        f"{theirs / ours:.1f}x; PEFT after its imports {after_imports:.2f} s, {after_imports / ours:.1f}x"
    )


def merge_scale(options, _jobs):
    (small, low), (large, high) = (median_of(merge_command(options, name), 1) for name in ("lora", "lora-x10"))
    print(f"merge at ten times: {large:.2f} s, {large / small:.1f}x; {low:.0f} to {high:.0f} MB")


def cold(options, jobs):
    def evicted(command, job):
        for root in map(Path, provide(job.inputs)):
            for path in [root] if root.is_file() else filter(Path.is_file, root.rglob("*")):
                with path.open("rb") as file:
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        return measure([*command, *job.inputs], job.exit_code if command[0] == options.cairn else 0)[0] * 1000

    for name, job in jobs.items():
        floor = f", cat {evicted(['cat'], job):.0f} ms" if Path(provide(job.inputs)[0]).is_file() else ""
        ours = evicted([options.cairn, *job.arguments], job)
        print(f"{name} with its files out of the page cache: {ours:.0f} ms{floor}")


def calls(options, _jobs):
    if not shutil.which("strace"):
        sys.exit("counting system calls needs strace")
    command = ["strace", "-fc", "-U", "calls,name", options.cairn, "ls", "--json", *provide(["sweep"])]
    rows = [line.split() for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()]
    count = len(list(Path("sweep").rglob("*.ckpt")))
    shares = [f"{row[1]} {int(row[0]) / count:.2f}" for row in rows if row[0].isdigit() and int(row[0]) > count / 10]
    print("system calls for each checkpoint that ls lists:", ", ".join(shares))


def data_server_seconds(folder):
    """The time that TensorBoard's data server gives for its own load, which leaves out its start."""
    command = [server_binary(), "--logdir", folder, "--reload", "once", "--port", "0", "--verbose"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        for line in server.stderr:
            if found := re.search(r"Finished load cycle \(([\d.]+)(m?)s\)", line):
                server.kill()
                return float(found[1]) / (1000 if found[2] else 1)
    sys.exit("TensorBoard's data server gave no time")


def events(options, _jobs):
    (folder,) = provide(["events"])
    ours, peak = median_of([options.cairn, "ls", "--json", folder], options.repeats)
    theirs = statistics.median(data_server_seconds(folder) for _ in range(options.repeats))
    print(
        f"a million TensorBoard scalars: {ours * 1000:.0f} ms and {peak:.0f} MB; "
        f"TensorBoard's data server {theirs * 1000:.0f} ms, {theirs / ours:.1f}x"
    )


def window(options, _jobs):
    def start(program, *arguments):
        command = [Path(options.cairn).resolve().parents[1] / "tests" / program, *arguments]
        environment = {"QT_QPA_PLATFORM": "offscreen", **os.environ}
        return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True, env=environment)

    def launch(*command):
        began = time.perf_counter()
        with start(*command) as child:
            if not child.stdout.readline():
                sys.exit(f"{command} failed")
            return (time.perf_counter() - began) * 1000

    empty = statistics.median(launch("empty_window") for _ in range(options.repeats))
    ours = statistics.median(launch("timed_window", "launch", *provide(["sweep"])) for _ in range(options.repeats))
    print(f"launch to first rows: {ours:.0f} ms, {ours / empty:.1f}x an empty window's {empty:.0f} ms")
    os.environ["LD_PRELOAD"] = slow_calls(options)
    slow = statistics.median(launch("timed_window", "launch", "sweep") for _ in range(options.repeats))
    slow_empty = statistics.median(launch("empty_window") for _ in range(options.repeats))
    del os.environ["LD_PRELOAD"]
    print(f"the same with 2 ms a call: {slow:.0f} ms, {slow / slow_empty:.1f}x an empty window's {slow_empty:.0f} ms")
    for name in provide(["runs", "rows", "dumps-x10", "curve"]):
        runs = [start("timed_window", "stalls", name).communicate()[0].split() for _ in range(3)]
        phases = [(runs[0][i], statistics.median(float(run[i + 1]) for run in runs)) for i in range(0, len(runs[0]), 2)]
        print(f"longest stall on {name}:", ", ".join(f"{phase} {stall:.0f} ms" for phase, stall in phases), flush=True)


def remote(options, _jobs):
    with distant_store(*provide(["store"]), 0.030) as (relay, environment):
        for label, arguments in [
            ("ls, first time", ["ls", "s3://runs"]),
            ("ls, second time", ["ls", "s3://runs"]),
            ("tensors of 1 GB", ["tensors", "s3://large/f32.ckpt"]),
            ("check of 1 GB", ["check", "s3://large/f32.ckpt"]),
        ]:
            relay.requests = relay.bytes = 0
            began = time.perf_counter()
            subprocess.run([options.cairn, *arguments], capture_output=True, check=True, env=environment)
            print(
                f"{label}: {time.perf_counter() - began:.2f} s, {relay.requests} requests, {relay.bytes / 1e6:.2f} MB"
            )


PARTS = {
    "compare": compare,
    "events": events,
    "window": window,
    "calls": calls,
    "scale": scale,
    "merge": merge,
    "merge-scale": merge_scale,
    "quantized": quantized,
    "slow-disk": slow_disk,
    "growth": growth,
    "ssh": ssh,
    "cold": cold,
    "remote": remote,
    "model": lambda options, _jobs: compare(options, MODEL_JOBS),
}
DEFAULT_PARTS = ["compare", "slow-disk", "growth", "ssh", "merge", "quantized", "events", "window"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cairn", required=True, type=os.path.abspath)
    parser.add_argument("--inputs", type=Path, required=True)
    parser.add_argument("--only", nargs="+", choices=JOBS, default=list(JOBS))
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=DEFAULT_PARTS)
    parser.add_argument("--repeats", type=int, default=9, help="for Cairn and cat; PyTorch runs a third as often")
    options = parser.parse_args()
    options.inputs.mkdir(parents=True, exist_ok=True)
    os.chdir(options.inputs)
    clear_output()
    for part in options.parts:
        # The memory that one part takes would otherwise count in the peaks of the next.
        jobs = {name: JOBS[name] for name in options.only}
        process = multiprocessing.get_context("fork").Process(target=PARTS[part], args=(options, jobs))
        process.start()
        process.join()
        if process.exitcode:
            sys.exit(process.exitcode)


if __name__ == "__main__":
    main()
