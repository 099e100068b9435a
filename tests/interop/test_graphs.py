from functools import partial
from pathlib import Path

import onnx
import onnxruntime
import pytest
import torch
from torch import nn

assert_close = partial(torch.testing.assert_close, rtol=1e-4, atol=1e-4)
torch.manual_seed(0)


class Translator(nn.Module):
    """Encodes masked source ids, and attends to them from the target ids."""

    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(30, 24)
        self.encode = nn.Linear(24, 24)
        self.query = nn.Linear(24, 24)
        self.norm = nn.LayerNorm(24)
        self.head = nn.Linear(24, 30)

    def forward(self, source, mask, target):
        memory = self.encode(self.embed(source)).tanh()
        scores = self.query(self.embed(target)) @ memory.transpose(1, 2) + (mask[:, None, :] - 1) * 1e4
        return self.head(self.norm(scores.softmax(-1) @ memory))


def convolution():
    return nn.Sequential(nn.Conv2d(3, 16, 3), nn.BatchNorm2d(16))


SENTENCES = (torch.arange(12).reshape(2, 6).int(), torch.ones(2, 6).tril(3).int(), torch.arange(8).reshape(2, 4).int())
IMAGES = (torch.linspace(-1, 1, 75).reshape(1, 3, 5, 5),)


def trained(make, path):
    model = make().eval()
    for tensor in model.state_dict().values():
        if tensor.is_floating_point():
            tensor.add_(torch.rand_like(tensor) / 4)
    torch.save({"epoch": 1, "state_dict": model.state_dict()}, path)
    return model


def run_onnx(path, inputs):
    onnx.checker.check_model(path)
    session = onnxruntime.InferenceSession(path)
    feed = {slot.name: tensor.numpy() for slot, tensor in zip(session.get_inputs(), inputs, strict=True)}
    return torch.from_numpy(session.run(None, feed)[0])


@pytest.mark.parametrize("options", [{}, {"external_data": False}, {"dynamo": False}])
def test_a_reference_binds_renamed_and_transposed_weights(cairn, options):
    old, new = trained(Translator, "old.pt"), trained(Translator, "new.pt")
    torch.onnx.export(old, SENTENCES, "graph.onnx", **options)
    assert "--reference" in cairn("export", "new.pt", "--graph", "graph.onnx", "-o", "rebound.onnx", code=2)
    assert "transposed" in cairn(
        "export", "new.pt", "--graph", "graph.onnx", "--reference", "old.pt", "-o", "rebound.onnx"
    )
    assert Path("rebound.onnx.data").exists() == (not options)
    assert_close(run_onnx("rebound.onnx", SENTENCES), new(*SENTENCES))
    assert_close(run_onnx("graph.onnx", SENTENCES), old(*SENTENCES))


@pytest.mark.parametrize("options", [{"optimize": False}, {"dynamo": False, "do_constant_folding": False}])
@pytest.mark.parametrize(("make", "inputs"), [(Translator, SENTENCES), (convolution, IMAGES)])
def test_an_unoptimized_graph_binds_by_name(cairn, options, make, inputs):
    torch.onnx.export(trained(make, "old.pt"), inputs, "graph.onnx", **options)
    new = trained(make, "new.pt")
    cairn("export", "new.pt", "--graph", "graph.onnx", "-o", "out/rebound.onnx")
    assert_close(run_onnx("out/rebound.onnx", inputs), new(*inputs))


@pytest.mark.parametrize("options", [{}, {"dynamo": False}])
@pytest.mark.parametrize(
    "flags", [[], ["--allow-unused"], ["--reference", "old.pt"], ["--reference", "old.pt", "--allow-unused"]]
)
def test_folded_batch_norm_is_refused(cairn, options, flags):
    torch.onnx.export(trained(convolution, "old.pt"), IMAGES, "graph.onnx", **options)
    trained(convolution, "new.pt")
    cairn("export", "new.pt", "--graph", "graph.onnx", *flags, "-o", "rebound.onnx", code=2)
    assert not Path("rebound.onnx").exists()


@pytest.mark.parametrize("flags", [[], ["--reference", "old.pt"]])
def test_merged_tensors_are_refused(cairn, flags):
    def make():
        return nn.Sequential(nn.LayerNorm(5), nn.Tanh(), nn.LayerNorm(5))

    untrained = make().eval()
    torch.save(untrained.state_dict(), "old.pt")
    torch.onnx.export(untrained, IMAGES, "graph.onnx")
    trained(make, "new.pt")
    cairn("export", "new.pt", "--graph", "graph.onnx", *flags, "-o", "rebound.onnx", code=2)


@pytest.mark.parametrize("compile_", [torch.jit.script, lambda model: torch.jit.trace(model, SENTENCES)])
def test_torchscript_binds_by_name_and_keeps_extra_files(cairn, compile_):
    compile_(trained(Translator, "old.pt")).save("graph.pt", _extra_files={"labels.txt": "cat"})
    new = trained(Translator, "new.pt")
    inputs = [word for shape in ("2x6", "2x6", "2x4") for word in ("--input", f"{shape}:int32")]
    assert "2 × 4 × 30, and is finite" in cairn("export", "new.pt", "--graph", "graph.pt", *inputs, "-o", "out.pt")
    extra = {"labels.txt": ""}
    assert torch.equal(torch.jit.load("out.pt", _extra_files=extra)(*SENTENCES), new(*SENTENCES))
    assert extra == {"labels.txt": b"cat"}
    cairn("export", "new.pt", "--graph", "graph.pt", "--input", "3", "-o", "other.pt", code=2)


def test_torchscript_takes_its_own_dtype_and_strides(cairn):
    torch.jit.script(convolution().eval().double().to(memory_format=torch.channels_last)).save("graph.pt")
    new = trained(convolution, "new.pt").double()
    cairn("export", "new.pt", "--graph", "graph.pt", "--input", "1x3x5x5:float64", "-o", "out.pt")
    assert_close(torch.jit.load("out.pt")(IMAGES[0].double()), new(IMAGES[0].double()))


def test_a_frozen_module_needs_a_reference(cairn):
    torch.jit.freeze(torch.jit.script(trained(Translator, "old.pt"))).save("graph.pt")
    new = trained(Translator, "new.pt")
    assert "freeze" in cairn("export", "new.pt", "--graph", "graph.pt", "-o", "out.pt", code=2)
    cairn("export", "new.pt", "--graph", "graph.pt", "--reference", "old.pt", "-o", "out.pt")
    assert_close(torch.jit.load("out.pt")(*SENTENCES), new(*SENTENCES))


def test_a_missing_or_misshapen_weight_is_named(cairn):
    torch.jit.script(Translator()).save("graph.pt")
    state = Translator().state_dict()
    torch.save({**state, "head.bias": torch.zeros(31)}, "wide.pt")
    assert "head.bias is 30 in the graph, but 31" in cairn(
        "export", "wide.pt", "--graph", "graph.pt", "-o", "o.pt", code=2
    )
    del state["query.weight"]
    torch.save(state, "short.pt")
    assert "query.weight" in cairn("export", "short.pt", "--graph", "graph.pt", "-o", "o.pt", code=2)


def test_a_value_computed_from_a_weight_is_refused(cairn):
    class ScaledHead(Translator):
        def forward(self, source, mask, target):
            return super().forward(source, mask, target) @ (self.embed.weight * 0.5)

    torch.onnx.export(trained(ScaledHead, "old.pt"), SENTENCES, "graph.onnx", dynamo=False)
    trained(ScaledHead, "new.pt")
    said = cairn("export", "new.pt", "--graph", "graph.onnx", "--reference", "old.pt", "-o", "o.onnx", code=2)
    assert "computed from one" in said
