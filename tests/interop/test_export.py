import json
from pathlib import Path

import numpy as np
import pytest
import torch
from comparing import assert_same_tensor, assert_same_weights
from conftest import ROOT
from safetensors.torch import load_file
from torch import nn
from transformers import AutoModelForCausalLM

RUNS = ROOT / "tests/fixtures/runs"


def load(path):
    if path.endswith(".npz"):
        return {name: torch.from_numpy(array) for name, array in np.load(path).items()}
    return load_file(path) if path.endswith(".safetensors") else torch.load(path, weights_only=True, mmap=True)


def awkward_weights():
    torch.manual_seed(0)
    base = torch.randn(700, 500)
    tied = torch.randn(5, 3)
    return {
        "large": base,
        "transposed": base.t(),
        "window": base[3:9:2, 5:50:7],
        "broadcast": torch.randn(1, 4).expand(3, 4),
        "embed.weight": tied,
        "head.weight": tied,
        "scalar": torch.tensor(2.5),
        "empty": torch.zeros(0, 3),
        "steps": torch.tensor([2**62 + 1, -3]),
        "mask": torch.tensor([True, False]),
        "half": torch.randn(7).half(),
        "conjugate": torch.randn(3, dtype=torch.complex64).conj(),
    }


@pytest.mark.parametrize("output", ["w.safetensors", "w.pt", "w.npz"])
def test_each_format_holds_the_values(cairn, output):
    weights = awkward_weights()
    wrapped = {f"module._orig_mod.{name}": tensor for name, tensor in weights.items()}
    torch.save({"epoch": 3, "model": wrapped, "ema": {"large": torch.ones(2)}}, "in.pt")
    cairn("export", "in.pt", "-o", output)
    assert_same_weights(load(output), weights)
    cairn("export", "in.pt", "-o", output, "--section", "ema", "--force")
    assert_same_weights(load(output), {"large": torch.ones(2)})


@pytest.mark.parametrize("source", [torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.float8_e4m3fn])
@pytest.mark.parametrize("target", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_casts_are_bit_exact(cairn, source, target):
    torch.manual_seed(0)
    # Every upper half of a float32, with the lower halves on and around each rounding boundary.
    upper = torch.arange(-(2**15), 2**15, dtype=torch.int32) << 16
    lower = torch.tensor([0, 1, 0xFFF, 0x1000, 0x1001, 0x3000, 0x7FFF, 0x8000, 0x8001], dtype=torch.int32)
    values = (upper[:, None] | lower).view(torch.float32).flatten().double()
    values = torch.cat([values, values * (1 + 2**-40)]).to(source)
    torch.save({"w": values, "n": torch.arange(3)}, "in.pt")
    said = cairn("export", "in.pt", "-o", "w.pt", "--dtype", str(target).removeprefix("torch."))
    result, expected = load("w.pt"), values.to(target)
    assert torch.equal(result["w"].isnan(), expected.isnan())
    assert torch.equal(result["w"][~expected.isnan()].view(torch.uint8), expected[~expected.isnan()].view(torch.uint8))
    assert result["n"].dtype == torch.int64
    assert ("overflows" in said) == bool((expected.isinf() & values.double().isfinite()).any())


def test_one_tensor_goes_to_npy_and_csv(cairn):
    weights = awkward_weights()
    torch.save({"state_dict": weights}, "in.pt")
    cairn("export", "in.pt", "--tensor", "state_dict.window", "-o", "t.npy")
    cairn("export", "in.pt", "--tensor", "state_dict.window", "-o", "t.csv")
    assert_same_tensor(torch.from_numpy(np.load("t.npy")), weights["window"])
    assert_same_tensor(torch.from_numpy(np.loadtxt("t.csv", np.float32, delimiter=",")), weights["window"])


def test_quantized_and_sparse_come_out_dense(cairn):
    quantized = torch.quantize_per_tensor(torch.randn(4, 4), 0.1, 3, torch.qint8)
    sparse = torch.eye(4).to_sparse()
    torch.save({"q": quantized, "s": sparse}, "in.pt")
    cairn("export", "in.pt", "-o", "w.safetensors")
    assert_same_weights(load("w.safetensors"), {"q": quantized.dequantize(), "s": sparse.to_dense()})


def test_a_file_past_four_gibibytes_loads(cairn):
    count = 2**30 + 9
    hollow = np.lib.format.open_memmap("large.npy", "w+", np.float32, (count,))
    hollow[-1] = 7
    del hollow
    cairn("export", "large.npy", "-o", "w.pt")
    large = load("w.pt")["large"]
    assert (len(large), large[-1]) == (count, 7)
    for name in ("large.npy", "w.pt"):
        Path(name).unlink()


def test_transformers_loads_the_shards(cairn):
    source = ROOT / "resources/samples/huggingface/checkpoint-150"
    cairn("export", source, "-o", "out/model.safetensors", "--max-shard-size", "20kB")
    assert len(list(Path("out").glob("model-0000?-of-*"))) > 2
    Path("out/config.json").write_bytes((source / "config.json").read_bytes())
    models = [AutoModelForCausalLM.from_pretrained(folder) for folder in ("out", source)]
    assert_same_weights(models[0].state_dict(), models[1].state_dict())


@pytest.mark.parametrize("run", ["deepspeed-zero2", "deepspeed-zero3", "distributed"])
def test_ranks_are_joined(cairn, run):
    name, truth = next(iter(json.loads((RUNS / f"{run}.truth.json").read_text())["checkpoints"].items()))
    cairn("export", RUNS / run / name, "-o", "w.safetensors")
    wanted = {key: values for key, values in truth["values"].items() if not key.startswith("optim")}
    found = {key: tensor.flatten().tolist() for key, tensor in load("w.safetensors").items()}
    assert found == {key.removeprefix("model."): values for key, values in wanted.items()}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_average_is_the_float64_mean(cairn, dtype):
    states = []
    for epoch in range(3):
        model = nn.Sequential(nn.Linear(300, 400), nn.BatchNorm1d(400)).to(dtype)
        model[1].num_batches_tracked += 10 * epoch + 1
        states.append(model.state_dict())
        torch.save({"epoch": epoch, "model": states[-1]}, f"{epoch}.pt")
    cairn("average", "2.pt", "0.pt", "1.pt", "-o", "mean.pt")
    expected = {name: (sum(state[name].double() for state in states) / 3).to(dtype) for name in states[0]}
    assert_same_weights(load("mean.pt"), {**expected, "1.num_batches_tracked": torch.tensor(21)})
