"""Times the statistics of quantized GGUF files: Cairn as a whole process, and `gguf` with NumPy without its imports.

`quantized` is a part for bench.py. It runs this file in other processes, so that their memory counts in no peak.
"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

TYPES = ["Q4_K", "Q8_0"]
LAYERS = 16
SHAPE = (4096, 4096)
BLOCK_SCALES = {"Q4_K": 2, "Q8_0": 1}
"""How many float16 scales each block starts with."""


def write_input(path, name):
    """The package cannot make K-quants, so the codes are random, which takes no decoder more or less time."""
    import gguf
    import numpy as np

    kind = gguf.GGMLQuantizationType[name]
    elements, size = gguf.GGML_QUANT_SIZES[kind]
    random = np.random.default_rng(0)
    writer = gguf.GGUFWriter(path, "llama")
    for layer in range(LAYERS):
        blocks = random.integers(256, size=(SHAPE[0] * SHAPE[1] // elements, size), dtype=np.uint8)
        scales = random.uniform(1e-4, 1e-3, (len(blocks), BLOCK_SCALES[name])).astype(np.float16).view(np.uint8)
        blocks[:, : scales.shape[1]] = scales
        writer.add_tensor(f"blk.{layer}.ffn_up.weight", blocks.reshape(SHAPE[0], -1), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def time_peer(path):
    """Prints the seconds on the clock and of the CPU, for the figures that Cairn gives."""
    import gguf
    import numpy as np

    began, began_cpu = time.perf_counter(), time.process_time()
    for tensor in gguf.GGUFReader(path).tensors:
        values = gguf.dequantize(tensor.data, tensor.tensor_type)
        counts = np.count_nonzero(np.isnan(values)), np.count_nonzero(np.isinf(values)), np.count_nonzero(values == 0)
        _ = values.min(), values.max(), values.mean(), values.std(), counts
    print(time.perf_counter() - began, time.process_time() - began_cpu)


def run_peer(path):
    return [float(word) for word in subprocess.check_output([sys.executable, __file__, "peer", path]).split()]


def run_cairn(cairn, path):
    """Seconds on the clock, seconds of the CPU, and peak megabytes."""
    began = time.perf_counter()
    child = subprocess.Popen([cairn, "tensors", "--stats", path], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    if os.waitstatus_to_exitcode(status) != 0:
        sys.exit(f"the statistics of {path} failed")
    return time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def medians(run, repeats):
    return [statistics.median(column) for column in zip(*(run() for _ in range(repeats)), strict=True)]


def compare_one(options, name):
    path = f"{name.lower()}.gguf"
    if not Path(path).exists():
        subprocess.run([sys.executable, __file__, "input", path, name], check=True)
        os.sync()
    run_cairn(options.cairn, path)
    ours, our_cpu, peak = medians(lambda: run_cairn(options.cairn, path), options.repeats)
    theirs, their_cpu = medians(lambda: run_peer(path), max(1, options.repeats // 3))
    print(
        f"stats-{name.lower():<6}{ours * 1000:>7.0f} ms{our_cpu * 1000:>7.0f} ms{peak:>6.0f} MB"
        f"{theirs * 1000:>8.0f} ms{their_cpu * 1000:>7.0f} ms{theirs / ours:>9.1f}x{their_cpu / our_cpu:>7.1f}x",
        flush=True,
    )


def quantized(options, _jobs):
    print(f"{'job':<12}{'Cairn':>10}{'CPU':>10}{'peak':>9}{'gguf':>11}{'CPU':>10}{'speed-up':>10}{'by CPU':>8}")
    for name in TYPES:
        compare_one(options, name)


if __name__ == "__main__":
    {"input": write_input, "peer": time_peer}[sys.argv[1]](*sys.argv[2:])
