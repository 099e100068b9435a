"""Fixtures of trainers that need GPUs, laid out as their sources say, and written by the libraries that they use."""

import argparse
import json
import os
import time
from pathlib import Path

import lightning as pl
import torch
from accelerate import Accelerator
from run_support import fixture
from safetensors.torch import save_file
from torch import distributed, nn
from torch.distributed import checkpoint as dcp
from torch.distributed.tensor import DeviceMesh, DTensor, Shard
from torch.testing._internal.distributed.fake_pg import FakeStore
from torch.utils.tensorboard import SummaryWriter

PARAMETERS = 4 * 6 + 6 + 6 * 2 + 2
LOSSES = {10: 0.9, 20: 0.4, 30: 0.6, 40: 0.7}


def trained(seed):
    """The last bias holds the seed, so that a test can tell which weights it was given."""
    torch.manual_seed(seed)
    model = nn.Sequential(nn.Linear(4, 6), nn.ReLU(), nn.Linear(6, 2))
    optimizer = torch.optim.Adam(model.parameters())
    model(torch.randn(3, 4)).sum().backward()
    optimizer.step()
    nn.init.constant_(model[2].bias, seed)
    return model, optimizer


def weights(seed):
    return dict(trained(seed)[0].state_dict())


def moments(seed):
    states = zip(weights(seed), trained(seed)[1].state_dict()["state"].values(), strict=True)
    return {name: state["exp_avg"] for name, state in states}


def save(value, path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    torch.save(value, path)


def write_events(folder, rows):
    with SummaryWriter(folder) as writer:
        for name, value, step in rows:
            writer.add_scalar(name, value, step)


def write_verl_rank(folder, rank, mesh, seed):
    shards = {name: DTensor.from_local(t.chunk(2)[rank].clone(), mesh, [Shard(0)]) for name, t in weights(seed).items()}
    parts = {"model": shards, "optim": {"state": {0: {"exp_avg": torch.zeros(2)}}, "param_groups": [{"lr": 1e-6}]}}
    for kind, value in (parts | {"extra_state": {"lr_scheduler": {"last_epoch": seed}}}).items():
        save(value, f"{folder}/{kind}_world_size_2_rank_{rank}.pt")


def verl(truth):
    """Step 10 has been rotated out."""
    steps, truth.monitor, truth.mode = "checkpoints/math/ppo", "val-core/gsm8k/reward/mean@1", "max"
    for rank in (0, 1):
        distributed.init_process_group("fake", rank=rank, world_size=2, store=FakeStore())
        for step in (20, 30, 40):
            for role, seed in (("actor", step), ("critic", step + 1)):
                write_verl_rank(f"{steps}/global_step_{step}/{role}", rank, DeviceMesh("cpu", [0, 1]), seed)
        distributed.destroy_process_group()
    rows = []
    for step, loss in LOSSES.items():
        save({"_num_yielded": step}, f"{steps}/global_step_{step}/data.pt")
        scores = {truth.monitor: 1 - loss, "val-aux/num_turns/mean": 2, "training/epoch": step // 25}
        rows.append(json.dumps({"step": step, "data": scores}) + "\n")
        known = {"epoch": step // 25, "metrics": scores, "parameters": PARAMETERS} if step > 10 else {}
        truth.saved(f"{steps}/global_step_{step}", step, step=step, **known)
    Path(steps, "latest_checkpointed_iteration.txt").write_text("40")
    Path("math").mkdir()
    Path("math/ppo.jsonl").write_text("".join(rows))


def write_megatron_ranks(folder, step, common):
    for rank in (0, 1):
        slices = {name: tensor.chunk(2)[rank].clone() for name, tensor in weights(step).items()}
        state = {"model": slices, "optimizer": {"optimizer": {"param_groups": [{"lr": 1e-4}]}}}
        save(common | state, f"{folder}/mp_rank_{rank:02d}/model_optim_rng.pt")
        save({0: {"exp_avg": torch.zeros(4)}}, f"{folder}/mp_rank_{rank:02d}/distrib_optim.pt")


def write_torch_dist(folder, step, common, embeds):
    state = weights(step) | {f"chained_0.optimizer.state.exp_avg.{name}": t for name, t in moments(step).items()}
    state["rng_state/shard_0.0_1.1"] = [{"torch_rng_state": torch.zeros(8, dtype=torch.uint8)}]
    if embeds:
        state["common_state/shard_0_1"] = [common]
    planner = dcp.DefaultSavePlanner(flatten_state_dict=False)
    dcp.save(state, checkpoint_id=folder, planner=planner, no_dist=True)
    if not embeds:
        save(common, f"{folder}/common.pt")
    Path(folder, "metadata.json").write_text('{"sharded_backend": "torch_dist", "sharded_backend_version": 1}')


def megatron(truth, by_rank):
    """The saves in `torch_dist` change over to the embedded state halfway."""
    truth.monitor, truth.mode = "lm loss validation", "min"
    places = {"save": "/jobs/gpt/saves", "tensorboard_dir": "/jobs/gpt/boards"}
    args = argparse.Namespace(tensor_model_parallel_size=2, use_distributed_optimizer=True, lr=1e-4, **places)
    for step, loss in LOSSES.items():
        folder, common = f"saves/iter_{step:07d}", {"args": args, "checkpoint_version": 3.0, "iteration": step}
        if by_rank:
            write_megatron_ranks(folder, step, common)
        else:
            write_torch_dist(folder, step, common, embeds=step > 20)
        truth.saved(
            folder, step, step=step, metrics={truth.monitor: loss}, **({} if by_rank else {"parameters": PARAMETERS})
        )
    Path("saves/latest_checkpointed_iteration.txt").write_text("40")
    axes = {truth.monitor: 1, f"{truth.monitor} vs samples": 2}
    write_events("boards", [(name, loss, step * n) for step, loss in LOSSES.items() for name, n in axes.items()])


def torchtitan(truth):
    """It was launched twice, and its final save has only the weights."""
    truth.monitor, truth.mode = "validation_metrics/loss", "min"
    for launch, steps in {"20260101-0900": (10, 20), "20260101-1100": (30, 40)}.items():
        write_events(f"tb/{launch}", [(truth.monitor, LOSSES[step], step) for step in steps])
    for step, loss in LOSSES.items():
        state = weights(step)
        if step < 40:
            state["optimizer"] = {f"state.{name}.exp_avg": tensor for name, tensor in moments(step).items()}
            state |= {"lr_scheduler": {"last_epoch": step}, "train_state": {"step": step, "ntokens_seen": 64 * step}}
        dcp.save(state, checkpoint_id=f"checkpoint/step-{step}", no_dist=True)
        truth.saved(f"checkpoint/step-{step}", step, step=step, metrics={truth.monitor: loss}, parameters=PARAMETERS)


def kohya(truth):
    """Another training has left a log in the same folder."""
    truth.monitor, truth.mode = "loss/validation/epoch_average", "min"
    write_events("log/20260101090000/network_train", [(truth.monitor, 1 / epoch, epoch) for epoch in (1, 2, 3, 4)])
    time.sleep(1.1)
    header = {"ss_session_id": 7, "ss_training_started_at": time.time(), "ss_network_dim": 2, "ss_output_name": "style"}
    rows = [("loss/current", 1 / step, step) for step in range(1, 41)]
    write_events("log/20260101110000/network_train", rows + [(truth.monitor, v, s // 10) for s, v in LOSSES.items()])
    os.mkdir("model")
    saves = {"-000001": 10, "-000002": 20, "-step00000025": 25, "-000003": 30, "": 40}
    for ending, step in saves.items():
        counters = {"ss_epoch": step // 10, "ss_steps": step, "ss_training_finished_at": time.time()}
        path = f"model/style{ending}.safetensors"
        save_file(weights(step), path, {key: str(value) for key, value in (header | counters).items()})
        scores = {truth.monitor: LOSSES[step]} if step in LOSSES else {}
        truth.saved(path, step, step // 10, step, scores, parameters=PARAMETERS)
        if step in (10, 30):
            model, optimizer = trained(step)
            accelerator = Accelerator(cpu=True)
            accelerator.prepare(model, optimizer, torch.optim.lr_scheduler.ConstantLR(optimizer))
            accelerator.save_state(f"model/style{ending}-state")
            state = {"current_epoch": step // 10, "current_step": step}
            Path(f"model/style{ending}-state/train_state.json").write_text(json.dumps(state))


class Recogniser(pl.LightningModule):
    def __init__(self):
        super().__init__()
        self.net = trained(0)[0]

    def training_step(self, batch):
        return self.net(batch).square().mean()

    def validation_step(self, batch):
        self.log("val_wer", LOSSES[10 * self.current_epoch + 10])

    def configure_optimizers(self):
        return torch.optim.Adam(self.parameters())


class NeMoModelCheckpoint(pl.pytorch.callbacks.ModelCheckpoint):
    """Each save has a twin with other weights, which stand for the average."""

    def __init__(self, truth):
        name = "asr--{val_wer:.4f}-{epoch}"
        super().__init__("checkpoints", name, monitor="val_wer", save_top_k=4, save_last=True)
        self.truth, self.CHECKPOINT_NAME_LAST = truth, f"{name}-last"

    def _save_checkpoint(self, trainer, filepath):
        super()._save_checkpoint(trainer, filepath)
        epoch, stored = trainer.current_epoch, torch.load(filepath, weights_only=False)
        state = {"opt": stored["optimizer_states"][0], "ema": (torch.zeros(2),), "every_n_steps": 1}
        torch.save(stored | {"optimizer_states": [state]}, filepath)
        average = {f"net.{name}": tensor for name, tensor in weights(100 + epoch).items()}
        torch.save(stored | {"optimizer_states": [state], "state_dict": average}, filepath[:-5] + "-EMA.ckpt")
        scores = {"val_wer": LOSSES[10 * epoch + 10]}
        self.truth.saved(filepath, epoch, epoch, trainer.global_step, scores, parameters=PARAMETERS)

    def _remove_checkpoint(self, trainer, filepath):
        os.remove(filepath)
        os.remove(filepath[:-5] + "-EMA.ckpt")


def nemo(truth):
    truth.monitor, truth.mode = "val_wer", "min"
    data = torch.utils.data.DataLoader(torch.randn(4, 4), batch_size=2)
    logger = pl.pytorch.loggers.TensorBoardLogger(".", name="", version="")
    quiet = {"enable_progress_bar": False, "enable_model_summary": False, "accelerator": "cpu"}
    pl.Trainer(max_epochs=4, callbacks=NeMoModelCheckpoint(truth), logger=logger, **quiet).fit(Recogniser(), data, data)
    Path("nemo_error_log.txt").touch()


WRITERS = {
    "verl": verl,
    "megatron-ranks": lambda truth: megatron(truth, by_rank=True),
    "megatron-dist": lambda truth: megatron(truth, by_rank=False),
    "torchtitan": torchtitan,
    "kohya": kohya,
    "nemo": nemo,
}
for fixture_name, write in WRITERS.items():
    with fixture(fixture_name) as record:
        write(record)
