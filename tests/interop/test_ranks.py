"""Four real ranks each pickle their own share, and Cairn's join equals what PyTorch gathers."""

import json
import os
from pathlib import Path

import pytest
import torch
from comparing import assert_same_weights
from safetensors.torch import load_file, save_file
from tiny_models import assert_same_logits, llama, loaded
from torch import distributed, multiprocessing, nn
from torch.distributed import _shard
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor, Partial, Replicate, Shard, distribute_tensor
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module
from transformers import AutoModelForCausalLM

RANKS = 4


def network():
    return nn.Sequential(nn.Linear(5, 14), nn.Linear(14, 7), nn.LayerNorm(7), nn.Linear(7, 1))


def states_of(rank):
    line = init_device_mesh("cpu", (RANKS,))
    grid = init_device_mesh("cpu", (2, 2), mesh_dim_names=("dp", "tp"))
    parallel = parallelize_module(network(), grid["tp"], {"0": ColwiseParallel(), "1": RowwiseParallel()})
    table = torch.randn(7, 5, 3).bfloat16()
    layouts = [[Shard(0), Shard(1)], [Shard(1), Shard(1)], [Shard(-1), Replicate()], [Replicate(), Replicate()]]
    term = torch.arange(6.0).reshape(2, 3) * (rank + 1)
    reductions = ("sum", "avg", "max", "min", "product")
    return {
        "fsdp": fully_shard(network(), mesh=line).state_dict(),
        "hybrid": fully_shard(network(), mesh=grid).state_dict(),
        "parallel": fully_shard(parallel, mesh=grid["dp"]).state_dict(),
        "placed": {f"{n}.weight": distribute_tensor(table, grid, layout) for n, layout in enumerate(layouts)},
        "partial": {f"{kind}.weight": DTensor.from_local(term, grid, [Shard(0), Partial(kind)]) for kind in reductions},
    }


def gathered(tensor):
    # Gloo has no mean.
    if Partial("avg") in tensor.placements:
        return DTensor.from_local(tensor.to_local(), tensor.device_mesh, [Shard(0), Partial()]).full_tensor() / 2
    return tensor.full_tensor()


def save_rank(rank, folder):
    os.chdir(folder)
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    torch.manual_seed(0)
    for name, state in states_of(rank).items():
        Path(name).mkdir(exist_ok=True)
        torch.save({"model": state, "step": 30}, f"{name}/step30_rank{rank}.pt")
        whole = {key: gathered(tensor).contiguous() for key, tensor in state.items()}
        if rank == 0:
            save_file(whole, f"{name}.safetensors")

    table = torch.randn(10, 3)
    places = _shard.sharding_spec.ChunkShardingSpec(0, [f"rank:{n}/cpu" for n in range(RANKS)])
    Path("sharded").mkdir(exist_ok=True)
    torch.save({"fc.weight": _shard._shard_tensor(table, places)}, f"sharded/step30_rank{rank}.pt")

    model = llama(tie_word_embeddings=True)
    if rank == 0:
        save_file({"fc.weight": table}, "sharded.safetensors")
        model.save_pretrained("whole")
        model.config.save_pretrained("global_step_7/actor/huggingface")
    distributed.barrier()
    state = fully_shard(model, mesh=init_device_mesh("cpu", (RANKS,))).state_dict()
    torch.save(state, f"global_step_7/actor/model_world_size_4_rank_{rank}.pt")
    distributed.destroy_process_group()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    multiprocessing.spawn(save_rank, (folder,), RANKS)
    return folder


@pytest.mark.parametrize("name", ["fsdp", "hybrid", "parallel", "placed", "partial", "sharded"])
def test_the_ranks_files_are_one_whole_checkpoint(cairn, saved, name):
    cairn("export", saved / name, "-o", "out.safetensors")
    assert_same_weights(load_file("out.safetensors"), load_file(saved / f"{name}.safetensors"))
    cairn("diff", saved / name / "step30_rank2.pt", "out.safetensors", "--weights")
    cairn("check", saved / name)


def test_a_verl_step_becomes_a_model(cairn, saved):
    cairn("export", saved / "global_step_7", "-o", "out", "--format", "hub")
    assert_same_logits(loaded(AutoModelForCausalLM, "out"), loaded(AutoModelForCausalLM, saved / "whole"))
    cairn("diff", saved / "global_step_7", saved / "whole", "--weights")
    (run,) = json.loads(cairn("ls", saved / "global_step_7", "--json"))["runs"]
    assert run["checkpoints"][0]["parameters"] == llama(tie_word_embeddings=True).num_parameters()
