"""torch.distributed.checkpoint fixture: a tensor-parallel model, sharded on dims 0 and 1, with nested state."""

import torch
from ranks_support import RANKS, regression_batch, run_ranks
from run_support import fixture
from torch import nn
from torch.distributed import checkpoint
from torch.distributed.checkpoint.state_dict import get_state_dict
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import DTensor, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(5), nn.Linear(5, 8), nn.Linear(8, 3)

    def forward(self, x):
        return self.down(self.up(self.norm(x)).tanh())


def whole(tensor):
    return tensor.full_tensor() if isinstance(tensor, DTensor) else tensor


def train(rank, truth):
    mesh = init_device_mesh("cpu", (RANKS,))
    model = parallelize_module(Mlp(), mesh, {"up": ColwiseParallel(), "down": RowwiseParallel()})
    # Seven columns do not divide between two ranks.
    model.register_buffer("table", distribute_tensor(torch.arange(21.0).reshape(3, 7), mesh, [Shard(1)]))
    optimizer = torch.optim.Adam(model.parameters(), 0.05, foreach=False)
    for step in range(1, 11):
        x, y = regression_batch(step, 5)
        optimizer.zero_grad()
        nn.functional.mse_loss(model(x), y).backward()
        optimizer.step()
        if step % 5 == 0:
            weights, moments = get_state_dict(model, optimizer)
            state = {"model": weights, "optimizer": moments, "progress": {"epoch": step // 5, "step": step}}
            folder = f"step-{step}"
            checkpoint.save(state, checkpoint_id=folder)
            joined = {f"model.{name}": whole(tensor) for name, tensor in weights.items()}
            truth.saved(folder, step, step // 5, step, values={n: t.flatten().tolist() for n, t in joined.items()})
            truth.weights(folder, joined)


if __name__ == "__main__":
    with fixture("distributed") as truth:
        run_ranks(train, truth)
