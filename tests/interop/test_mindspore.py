from pathlib import Path
from unittest import mock

import mindspore as ms
import numpy as np
import pytest
from conftest import ROOT
from mindspore import nn, ops
from mindspore.train import serialization

FIXTURES = ROOT / "tests/fixtures/formats/mindspore"
RANDOM = np.random.default_rng(0)


class Translator(nn.Cell):
    """Encodes masked source ids, and attends to them from the target ids."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(30, 8)
        self.encode = nn.Dense(8, 8)
        self.query = nn.Dense(8, 8)
        self.head = nn.Dense(8, 30)
        for parameter in self.get_parameters():
            parameter.set_data(ms.Tensor(RANDOM.standard_normal(parameter.shape), ms.float32))

    def construct(self, source, mask, target):
        memory = ops.tanh(self.encode(self.embed(source)))
        penalty = (mask.astype(ms.float32).expand_dims(1) - 1) * 1e4
        scores = ops.bmm(self.query(self.embed(target)), memory.transpose(0, 2, 1)) + penalty
        return self.head(ops.bmm(ops.softmax(scores, -1), memory))


def contents(path, **options):
    def plain(value):
        if isinstance(value, str):
            return value
        readable = value.astype(ms.float32) if value.dtype == ms.bfloat16 else value
        return str(value.dtype), value.shape, readable.asnumpy().tolist()

    return {name: plain(value) for name, value in ms.load_checkpoint(str(path), **options).items()}


@pytest.mark.parametrize("name", ["dtypes", "scalars", "append_dict", "crc", "sliced"])
def test_a_resave_loads_the_same(cairn, name):
    cairn("resave", FIXTURES / f"{name}.ckpt", "-o", "out.ckpt")
    assert contents("out.ckpt", crc_check=name == "crc") == contents(FIXTURES / f"{name}.ckpt", crc_check=name == "crc")


def test_pytorch_weights_load(cairn):
    source = ROOT / "resources/samples/lightning"
    cairn("export", source, "-o", "out.ckpt")
    cairn("export", source, "-o", "out.npz")
    loaded = {name: value[2] for name, value in contents("out.ckpt").items()}
    assert loaded == {name: array.tolist() for name, array in np.load("out.npz").items()}


def test_a_tensor_past_the_slice_size_loads(cairn):
    values = np.zeros(2**27 + 5, np.float32)
    values[[0, 2**27 - 1, 2**27, -1]] = 1, 2, 3, 4
    np.save("large.npy", values)
    cairn("export", "large.npy", "-o", "out.ckpt")
    assert np.array_equal(ms.load_checkpoint("out.ckpt")["large"].asnumpy(), values)
    for name in ("large.npy", "out.ckpt"):
        Path(name).unlink()


@pytest.mark.parametrize("suffix", ["ckpt", "npz"])
def test_the_gnmt_preset(cairn, suffix):
    names = ["embedding_lookup.table", "gnmt_encoder.w", "gnmt_decoder.w", "projection.w"]
    arrays = {f"gnmt.gnmt.{name}": np.full(2, index, np.float16) for index, name in enumerate(names)}
    arrays["moment1.gnmt.gnmt.projection.w"] = np.ones(2, np.float16)
    np.savez("in.npz", **arrays)
    ms.save_checkpoint([{"name": name, "data": ms.Tensor(array)} for name, array in arrays.items()], "in.ckpt")
    cairn("export", f"in.{suffix}", "--preset", "gnmt", "-o", "out.ckpt")
    expected = {
        "embedding_lookup.table": 0,
        "beam_decoder.decoder.embedding_lookup.table": 0,
        "gnmt_encoder.w": 1,
        "beam_decoder.decoder.decoder.w": 2,
        "beam_decoder.decoder.projection.w": 3,
    }
    assert contents("out.ckpt") == {name: ("Float32", (2,), [index] * 2) for name, index in expected.items()}


@pytest.mark.parametrize("external", [False, True])
def test_a_rebound_mindir_runs(cairn, external):
    ms.set_context(mode=ms.GRAPH_MODE)
    arrays = np.arange(12).reshape(2, 6), np.tril(np.ones((2, 6)), 3), np.arange(8).reshape(2, 4)
    inputs = [ms.Tensor(array, ms.int32) for array in arrays]
    with mock.patch.object(serialization, "TOTAL_SAVE", 0 if external else serialization.TOTAL_SAVE):
        ms.export(Translator(), *inputs, file_name="old", file_format="MINDIR")
    new = Translator()
    ms.save_checkpoint(new, "new.ckpt")
    ending = "_graph.mindir" if external else ".mindir"
    cairn("export", "new.ckpt", "--graph", f"old{ending}", "-o", f"deployed{ending}")
    assert Path("deployed_variables").exists() == external
    outputs = nn.GraphCell(ms.load(f"deployed{ending}"))(*inputs)
    np.testing.assert_allclose(outputs.asnumpy(), new(*inputs).asnumpy(), rtol=1e-5, atol=1e-5)


def test_resaved_safetensors_pass_the_crc_check(cairn):
    network = nn.Dense(3, 2)
    ms.save_checkpoint(network, "in.safetensors", append_dict={"epoch_num": 2}, crc_check=True, format="safetensors")
    cairn("resave", "in.safetensors", "-o", "out.safetensors", "--dtype", "fp16")
    assert b"crc_num" in Path("out.safetensors").read_bytes()
    loaded = ms.load_checkpoint("out.safetensors", crc_check=True, format="safetensors")
    np.testing.assert_array_equal(loaded["weight"].asnumpy(), network.weight.asnumpy().astype(np.float16))
