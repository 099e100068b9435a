"""Writes GGUF files with ggml's quantizers and llama.cpp's programs, and keeps what the `gguf` package decodes.

It runs after quantized_converted.py, whose Llama it quantizes.
"""

import ctypes
import json
import shutil
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Type
from safetensors.numpy import save_file

FIXTURES = Path(__file__).parents[2] / "fixtures"
FOLDER = FIXTURES / "formats/gguf"
PROGRAMS = Path(sys.prefix) / "bin"
GGML = ctypes.CDLL(str(Path(sys.prefix) / "lib/libggml-base.so"))
DECODED = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q8_1 Q2_K Q3_K Q4_K Q5_K Q6_K Q8_K IQ4_NL IQ4_XS MXFP4".split()
SHAPE = (2, 256)
RANDOM = np.random.default_rng(0)

# The package gives Q8_1 the size that it had when its scales were float32.
gguf.GGML_QUANT_SIZES[Type.Q8_1] = (32, 36)


def call_ggml(function, source, target, count):
    getattr(GGML, function)(source.ctypes, target.ctypes, ctypes.c_int64(count))


def in_ggml(kind):
    return kind.name.lower().replace("_k", "_K")


def quantized(values, kind):
    blocks = np.zeros(gguf.quant_shape_to_byte_shape(values.shape, kind), np.uint8)
    call_ggml(f"quantize_row_{in_ggml(kind)}_ref", values, blocks, values.size)
    return blocks


def decoded(blocks, kind):
    if kind == Type.Q8_1:
        # Nothing decodes it. Without its sum, it is Q8_0.
        without_sums = np.ascontiguousarray(np.delete(blocks.reshape(-1, 36), [2, 3], 1))
        return gguf.dequantize(without_sums, Type.Q8_0).reshape(len(blocks), -1)
    if kind == Type.Q8_K:
        values = np.zeros(gguf.quant_shape_from_byte_shape(blocks.shape, kind), np.float32)
        call_ggml("dequantize_row_q8_K", blocks, values, values.size)
        return values
    return gguf.dequantize(blocks, kind)


def finish(writer):
    """Each file's last tensor needs no padding, so that any cut loses data."""
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def write_types():
    writer = gguf.GGUFWriter(FOLDER / "types.gguf", "test")
    expected = {}
    for name in DECODED:
        kind = Type[name]
        # The second row is small enough for subnormal scales.
        blocks = quantized((RANDOM.normal(size=SHAPE) * [[1], [1e-4]]).astype(np.float32), kind)
        writer.add_tensor(f"{name.lower()}.weight", blocks, raw_dtype=kind)
        expected[f"{name.lower()}.weight"] = decoded(blocks, kind)
    for dtype in ("float16", "float32", "float64", "int8", "int16", "int32", "int64"):
        values = (RANDOM.normal(size=(2, 1, 3)) * 20).astype(dtype)
        writer.add_tensor(f"{dtype}.weight", values)
        expected[f"{dtype}.weight"] = values
    halves = gguf.quantize(RANDOM.normal(size=(2, 8)).astype(np.float32), Type.BF16)
    writer.add_tensor("bfloat16.weight", halves, raw_dtype=Type.BF16)
    expected["bfloat16.weight"] = gguf.dequantize(halves, Type.BF16)
    finish(writer)
    save_file(expected, FIXTURES / "quantized/types.safetensors")


def write_metadata():
    writer = gguf.GGUFWriter(FOLDER / "undecoded.gguf", "test")
    writer.add_custom_alignment(64)
    for name, value in {"uint8": 200, "int8": -100, "uint16": 60000, "int16": -30000, "uint32": 4_000_000_000}.items():
        getattr(writer, f"add_{name}")(f"test.{name}", value)
    for name, value in {"int32": -7, "uint64": 2**63, "int64": -(2**40), "float32": 0.5, "float64": 0.1}.items():
        getattr(writer, f"add_{name}")(f"test.{name}", value)
    writer.add_bool("test.bool", True)
    writer.add_array("test.nested", [[1, 2], [3]])
    writer.add_array("test.words", [str(number % 10) for number in range(1025)])
    ternary = gguf.quantize(RANDOM.normal(size=SHAPE).astype(np.float32), Type.TQ2_0)
    writer.add_tensor("ternary.weight", ternary, raw_dtype=Type.TQ2_0)
    writer.add_tensor("norm.weight", np.ones(16, np.float32))
    finish(writer)


def run(program, *arguments):
    subprocess.run([PROGRAMS / program, *map(str, arguments)], check=True, capture_output=True)


def quantize_llama():
    """The errors are against the unquantized file, whose rows are in the same order."""
    source = FIXTURES / "quantized/converted/gguf/llama.gguf"
    target = source.with_name("llama-Q4_K_M.gguf")
    run("llama-quantize", source, target, "Q4_K_M", 1)
    before, after = (
        {
            one.name: gguf.dequantize(one.data, one.tensor_type).astype(np.float64)
            for one in gguf.GGUFReader(path).tensors
        }
        for path in (source, target)
    )
    errors = {name: np.linalg.norm(after[name] - before[name]) / np.linalg.norm(before[name]) for name in before}
    (FIXTURES / "quantized/llama_errors.json").write_text(json.dumps(errors, indent=1) + "\n")
    source.unlink()


def main():
    splits = FIXTURES / "quantized/splits"
    for folder in (FOLDER, splits):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
    write_types()
    write_metadata()
    run("llama-gguf-split", "--split-max-tensors", 8, FOLDER / "types.gguf", splits / "types")
    quantize_llama()


main()
