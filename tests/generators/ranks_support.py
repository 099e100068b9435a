"""Runs a training function on two CPU ranks, connected by gloo over loopback."""

import os
import sys
import tempfile

import torch
from torch import distributed, multiprocessing

RANKS = 2


def run_ranks(function, truth, *arguments):
    """Calls `function(rank, truth, *arguments)` in each rank, and keeps what rank 0 recorded in `truth`."""
    with tempfile.TemporaryDirectory() as folder:
        multiprocessing.spawn(_rank_main, (folder, function, truth, arguments), RANKS)
        vars(truth).update(torch.load(f"{folder}/truth"))


def regression_batch(seed, features):
    x = torch.randn(8, features, generator=torch.Generator().manual_seed(seed))
    return x, x[:, :3].sin()


def _rank_main(rank, folder, function, truth, arguments):
    os.environ.update(
        GLOO_SOCKET_IFNAME="lo0" if sys.platform == "darwin" else "lo",
        MASTER_ADDR="127.0.0.1",
        RANK=str(rank),
        LOCAL_RANK=str(rank),
        WORLD_SIZE=str(RANKS),
    )
    distributed.init_process_group("gloo", f"file://{folder}/store", rank=rank, world_size=RANKS)
    torch.manual_seed(17)
    function(rank, truth, *arguments)
    if rank == 0:
        torch.save(vars(truth), f"{folder}/truth")
    distributed.barrier()
    distributed.destroy_process_group()
