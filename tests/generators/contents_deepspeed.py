"""ZeRO with aligned and with frozen parameters, on two CPU ranks, checked against DeepSpeed's own zero_to_fp32."""

import os
from typing import Any

import torch
from contents_support import EXPECTED, contents_fixture
from ranks_support import regression_batch, run_ranks
from run_support import Truth
from runs_deepspeed import Mlp
from safetensors.torch import save_file
from torch import nn

SETTINGS: dict[str, dict[str, Any]] = {
    "zero1-frozen": {"stage": 1},
    "zero2-aligned": {"stage": 2, "parameter_alignment": True},
}


def train(rank: int, _truth: Truth, settings: dict[str, Any]) -> None:
    import deepspeed
    from deepspeed.utils.zero_to_fp32 import get_fp32_state_dict_from_zero_checkpoint

    deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False  # gloo suffices, and needs no compiler
    model = Mlp()
    optimizer = torch.optim.AdamW([parameter for parameter in model.parameters() if parameter.requires_grad], 0.05)
    config = {"train_micro_batch_size_per_gpu": 8, "zero_optimization": {"reduce_bucket_size": 1000, **settings}}
    engine, *_ = deepspeed.initialize(model=model, optimizer=optimizer, config=config)
    x, y = regression_batch(rank, 5)
    engine.backward(nn.functional.mse_loss(engine(x), y))
    engine.step()
    engine.save_checkpoint(".", "saved", save_latest=False)
    weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    # In stage 1, zero_to_fp32 itself loses the frozen parameters.
    for name, joined in get_fp32_state_dict_from_zero_checkpoint(".", "saved").items():
        torch.testing.assert_close(joined, weights[name], rtol=0, atol=0)
    if rank == 0:
        save_file(weights, EXPECTED)


if __name__ == "__main__":
    for fixture_name, zero_settings in SETTINGS.items():
        with contents_fixture(fixture_name):
            run_ranks(train, Truth(), zero_settings)
            # DeepSpeed leaves copies of its own source.
            for script in ("zero_to_fp32.py", "zero_to_torch.py"):
                os.remove(script)
