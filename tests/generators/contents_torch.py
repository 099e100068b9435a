"""torch.distributed saves in their less usual forms, a WeightAveraging checkpoint, and ONNX with a rare dtype."""

import lightning
import numpy as np
import onnx
import torch
from contents_support import EXPECTED, contents_fixture
from lightning.pytorch.callbacks import WeightAveraging
from ranks_support import RANKS, run_ranks
from run_support import Truth
from safetensors.torch import save_file
from torch import nn
from torch.distributed import checkpoint
from torch.distributed._shard import sharded_tensor
from torch.distributed._shard.sharding_spec import ChunkShardingSpec
from torch.distributed.checkpoint.filesystem import FileSystemWriter, SerializationFormat
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate, Shard, distribute_tensor


def language_model() -> dict[str, torch.Tensor]:
    """As in transformers, `model.` is part of the model's own names."""
    generator = torch.Generator().manual_seed(1)
    shapes = {"model.embed_tokens.weight": (5, 4), "model.norm.weight": (4,), "lm_head.weight": (5, 4)}
    return {name: torch.randn(shape, generator=generator) for name, shape in shapes.items()}


def save_on_ranks(rank: int, _truth: Truth, form: str) -> None:
    mesh = init_device_mesh("cpu", (RANKS,))
    weights = language_model()
    state = {
        name: distribute_tensor(tensor, mesh, [Shard(0) if tensor.ndim == 2 and form != "replicated" else Replicate()])
        for name, tensor in weights.items()
    }
    if form == "bare":
        checkpoint.save(state, checkpoint_id="saved")
    elif form == "rank-metadata":
        checkpoint.save({"model": state, "step": 5}, checkpoint_id="saved", use_collectives=False)
    elif form == "safetensors":
        writer = FileSystemWriter("saved", serialization_format=SerializationFormat.SAFETENSORS)
        checkpoint.save({"app": {"model": state, "step": 5}}, storage_writer=writer)
    elif form == "sharded-tensor":
        spec = ChunkShardingSpec(0, [f"rank:{each}/cpu" for each in range(RANKS)])
        share = sharded_tensor.ones(spec, 4, 2)
        if rank == 0:
            torch.save({"fc.weight": share}, "saved")
    elif rank == 0:
        torch.save(state, "saved")
    if rank == 0 and form not in ("one-rank", "sharded-tensor"):
        save_file(weights, EXPECTED)


class Regression(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.Linear(2, 1)

    def training_step(self, batch: torch.Tensor) -> torch.Tensor:
        loss: torch.Tensor = self.layer(batch).square().mean()
        return loss

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), 0.1)


def save_with_average() -> None:
    torch.manual_seed(0)
    saver = lightning.pytorch.callbacks.ModelCheckpoint(".", "saved")
    saver.FILE_EXTENSION = ""
    trainer = lightning.Trainer(
        max_epochs=1, accelerator="cpu", logger=False, enable_progress_bar=False, callbacks=[WeightAveraging(), saver]
    )
    model = Regression()
    trainer.fit(model, torch.utils.data.DataLoader(torch.ones(3, 2)))
    # At the end of training, the callback copies the average into the model.
    save_file(model.state_dict(), EXPECTED)


def save_graph_with_rare_dtype() -> None:
    codes = onnx.TensorProto(name="codes", dims=[4], data_type=onnx.TensorProto.INT2, raw_data=b"\x1b")
    scale = onnx.numpy_helper.from_array(np.ones(2, "float32"), "scale")
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([], "net", [], [], [codes, scale])), "saved")


if __name__ == "__main__":
    for saved_form in ("bare", "rank-metadata", "safetensors", "one-rank", "replicated", "sharded-tensor"):
        with contents_fixture(f"distributed-{saved_form}"):
            run_ranks(save_on_ranks, Truth(), saved_form)
    with contents_fixture("weight-averaging"):
        save_with_average()
    with contents_fixture("onnx-int2"):
        save_graph_with_rare_dtype()
