"""The `gguf` package and llama.cpp judge how Cairn reads GGUF."""

import json
import subprocess
import sys
from pathlib import Path

import gguf
import numpy as np
import pytest
from safetensors.numpy import load_file

FIXTURES = Path(__file__).parents[2] / "fixtures"
LLAMA = FIXTURES / "quantized/converted/gguf/llama-Q4_K_M.gguf"
DECODED = "Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL IQ4_XS MXFP4".split()


def write_random_blocks(path, kind, rows):
    writer = gguf.GGUFWriter(path, "test")
    blocks = np.random.default_rng(0).integers(256, size=gguf.quant_shape_to_byte_shape((rows, 768), kind))
    writer.add_tensor("fc.weight", blocks.astype(np.uint8), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def assert_exported_as_decoded(cairn, path, files):
    cairn("export", path, "-o", "out.safetensors")
    exported = load_file("out.safetensors")
    stored = [tensor for file in files for tensor in gguf.GGUFReader(file).tensors]
    assert sorted(exported) == sorted(tensor.name for tensor in stored)
    for tensor in stored:
        with np.errstate(all="ignore"):
            expected = gguf.dequantize(tensor.data, tensor.tensor_type)
        found = exported[tensor.name].astype(np.float32)
        is_number = ~np.isnan(expected)
        assert np.array_equal(np.isnan(found), ~is_number)
        assert np.array_equal(found.view(np.uint32)[is_number], expected.view(np.uint32)[is_number])


@pytest.mark.parametrize("name", DECODED)
def test_any_bytes_decode_to_the_same_bits(cairn, name):
    write_random_blocks("model.gguf", gguf.GGMLQuantizationType[name], rows=3000)
    assert_exported_as_decoded(cairn, "model.gguf", ["model.gguf"])


@pytest.mark.parametrize("name", "IQ1_S IQ1_M IQ2_XXS IQ2_XS IQ2_S IQ3_XXS IQ3_S TQ1_0 TQ2_0 NVFP4 Q1_0".split())
def test_other_types_are_listed_and_sound(cairn, name):
    write_random_blocks("model.gguf", gguf.GGMLQuantizationType[name], rows=8)
    (row,) = json.loads(cairn("tensors", "model.gguf", "--json"))["tensors"]
    assert (row["dtype"], row["shape"]) == (name.lower(), [8, 768])
    assert "not checked" in cairn("check", "model.gguf")


def test_splits_whose_first_has_no_tensors(cairn):
    program = Path(sys.prefix) / "bin/llama-gguf-split"
    subprocess.run([program, "--split-max-tensors", "6", "--no-tensor-first-split", LLAMA, "model"], check=True)
    splits = sorted(Path().glob("model-*.gguf"))
    assert len(splits) > 2
    assert_exported_as_decoded(cairn, splits[-1], splits)


@pytest.mark.parametrize("name", ["q6_k.weight", "bfloat16.weight", "int16.weight"])
def test_python_loads_a_tensor_from_its_own_split(cairn, name):
    first = FIXTURES / "quantized/splits/types-00001-of-00003.gguf"
    variables = {}
    # The package misjudges the size of Q8_1, but that only makes it read a little of the next tensor.
    exec(cairn("tensors", first, "--python", "--match", name), variables)
    assert np.array_equal(variables["tensor"], load_file(FIXTURES / "quantized/types.safetensors")[name])
