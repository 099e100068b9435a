"""Fixtures for merging and joining: a DoRA with its base, and ranks on a mesh of two dimensions."""

from pathlib import Path

import torch
from contents_support import EXPECTED, contents_fixture
from peft import LoraConfig, get_peft_model
from safetensors.torch import save_file
from torch import distributed
from torch.distributed.tensor import DeviceMesh, DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.placement_types import _StridedShard
from torch.testing._internal.distributed.fake_pg import FakeStore
from transformers import GPT2Config, GPT2LMHeadModel


def adapter():
    sizes = {"vocab_size": 5, "n_positions": 4, "n_embd": 4, "n_layer": 2, "n_head": 1}
    GPT2LMHeadModel(GPT2Config(bos_token_id=0, eos_token_id=0, **sizes)).save_pretrained("base")
    patterns = {"rank_pattern": {"c_attn": 3}, "alpha_pattern": {r"h\.1\..*c_proj": 9}}
    settings = LoraConfig(r=2, lora_alpha=5, target_modules=["c_attn", "c_proj"], use_dora=True, **patterns)
    model = get_peft_model(GPT2LMHeadModel.from_pretrained("./base"), settings)
    with torch.no_grad():
        for parameter in filter(lambda one: one.requires_grad, model.parameters()):
            parameter.add_(torch.randn_like(parameter) * 0.1)
    model.save_pretrained("saved")
    merged = model.merge_and_unload().state_dict()
    save_file({name: tensor for name, tensor in merged.items() if name != "lm_head.weight"}, EXPECTED)


def ranks():
    table = torch.arange(21.0).reshape(7, 3)
    layouts = {"boxes": [Shard(0), Shard(1)], "copies": [Replicate(), Shard(1)]}
    layouts["strided"] = [_StridedShard(0, split_factor=2), Shard(0)]
    for rank in range(4):
        distributed.init_process_group("fake", rank=rank, world_size=4, store=FakeStore())
        mesh = DeviceMesh("cpu", [[0, 1], [2, 3]])
        state = {
            f"{name}.weight": distribute_tensor(table, mesh, layouts[name], src_data_rank=None) for name in layouts
        }
        state["terms.weight"] = DTensor.from_local(table * rank, mesh, [Partial(), Partial()])
        torch.save({"model": state, "step": 30}, f"saved/model_step30_rank{rank}.pt")
        if rank == 1:
            torch.save({"model": state, "step": 20}, "earlier_rank1.pt")
        moments = {"state": {0: {"exp_avg": state["boxes.weight"]}}, "param_groups": [{"lr": 0.1, "params": [0]}]}
        torch.save(moments, f"saved/optimizer_step30_rank{rank}.pt")
        distributed.destroy_process_group()
    save_file({f"{name}.weight": table.clone() for name in layouts} | {"terms.weight": table * 6}, EXPECTED)


if __name__ == "__main__":
    torch.manual_seed(0)
    with contents_fixture("dora"):
        adapter()
        Path("saved/README.md").unlink()
    with contents_fixture("ranks-on-a-mesh"):
        Path("saved").mkdir()
        ranks()
