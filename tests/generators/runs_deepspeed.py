"""DeepSpeed fixtures: ZeRO stages 2 and 3 on two CPU ranks, each checked against DeepSpeed's own zero_to_fp32."""

import glob
import os

import torch
from ranks_support import regression_batch, run_ranks
from run_support import fixture
from torch import nn

os.environ["DS_ACCELERATOR"] = "cpu"


class Mlp(nn.Module):
    """Odd sizes force padding. There is also a frozen parameter and a buffer."""

    def __init__(self):
        super().__init__()
        self.norm, self.up, self.down = nn.LayerNorm(5), nn.Linear(5, 7), nn.Linear(7, 3)
        self.norm.weight = nn.Parameter(torch.linspace(0.5, 1.5, 5), requires_grad=False)
        self.register_buffer("offset", torch.tensor([0.1, 0.2, 0.4]))

    def forward(self, x):
        return self.down(self.up(self.norm(x)).tanh()) + self.offset


def train(rank, truth, stage):
    import deepspeed
    from deepspeed.utils.zero_to_fp32 import get_fp32_state_dict_from_zero_checkpoint

    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # gloo suffices, and needs no compiler
    model = Mlp()
    trainable = [parameter for parameter in model.parameters() if parameter.requires_grad]
    groups = [
        {"params": [parameter for parameter in trainable if parameter.ndim > 1], "weight_decay": 0.01},
        {"params": [parameter for parameter in trainable if parameter.ndim == 1], "weight_decay": 0.0},
    ]
    config = {"train_micro_batch_size_per_gpu": 8, "zero_optimization": {"stage": stage, "reduce_bucket_size": 1000}}
    engine, *_ = deepspeed.initialize(model=model, optimizer=torch.optim.AdamW(groups, 0.05), config=config)
    for step in range(1, 11):
        x, y = regression_batch(2 * step + rank, 5)
        engine.backward(nn.functional.mse_loss(engine(x), y))
        engine.step()
        if step % 5 == 0:
            engine.save_checkpoint(".")
            with deepspeed.zero.GatheredParameters(list(model.parameters())):
                weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            folder = f"global_step{step}"
            torch.testing.assert_close(dict(get_fp32_state_dict_from_zero_checkpoint(".", folder)), weights)
            truth.saved(folder, step, step=step, values={n: t.flatten().tolist() for n, t in weights.items()})
            truth.weights(folder, weights)


if __name__ == "__main__":
    for stage in (2, 3):
        with fixture(f"deepspeed-zero{stage}") as truth:
            run_ranks(train, truth, stage)
            for script in glob.glob("*.py"):  # copies of DeepSpeed's own source
                os.remove(script)
