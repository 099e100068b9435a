"""Usage: inputs.py NAME. Makes one of the benchmark's inputs in the current folder, with PyTorch."""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import save_file
from torch.utils.tensorboard import SummaryWriter

WIDTH = 1024
VOCABULARY = 50257
LAYER_SHAPES = {"qkv": (3, 1), "proj": (1, 1), "up": (4, 1), "down": (1, 4)}


def save_transformer(layers, dtype, path):
    def noise(*shape):
        return torch.randn(*shape).mul_(0.02).to(dtype)

    weights = {"embed.weight": noise(VOCABULARY, WIDTH)}
    for layer in range(layers):
        for part, (outputs, inputs) in LAYER_SHAPES.items():
            weights[f"layers.{layer}.{part}.weight"] = noise(outputs * WIDTH, inputs * WIDTH)
            weights[f"layers.{layer}.{part}.bias"] = noise(outputs * WIDTH)
    torch.save({"state_dict": weights}, path)


def save_lora(layers, path):
    """A Llama in bfloat16, written a layer at a time, and a LoRA of rank 16 on all its linear layers."""
    from peft import LoraConfig, get_peft_model, get_peft_model_state_dict
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"vocab_size": 32000, "hidden_size": 2048, "intermediate_size": 5632, "num_attention_heads": 16}
    with torch.device("meta"):
        model = LlamaForCausalLM(LlamaConfig(num_hidden_layers=layers, dtype="bfloat16", **sizes))
    model.config.architectures = [type(model).__name__]
    model.config.save_pretrained(path / "base")
    weights = list(model.state_dict().items())
    shards = [weights[first : first + 9] for first in range(0, len(weights), 9)]
    places = {}
    for number, shard in enumerate(shards, 1):
        file = f"model-{number:05}-of-{len(shards):05}.safetensors"
        save_file({name: (torch.randn(empty.shape) * 0.02).bfloat16() for name, empty in shard}, path / "base" / file)
        places |= {name: file for name, _ in shard}
    (path / "base/model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": places}))
    adapted = get_peft_model(model, LoraConfig(r=16, lora_alpha=32, target_modules="all-linear"))
    adapted.peft_config["default"].save_pretrained(path / "adapter")
    factors = {name: torch.randn(empty.shape) * 0.02 for name, empty in get_peft_model_state_dict(adapted).items()}
    save_file(factors, path / "adapter/adapter_model.safetensors")


def save_sweep(path):
    model = {f"blocks.{block}.weight": torch.randn(16, 16) for block in range(150)}
    slots = [{"step": torch.ones(()), "exp_avg": w.clone(), "exp_avg_sq": w.square()} for w in model.values()]
    shared = {
        "pytorch-lightning_version": "2.6.6",
        "state_dict": model,
        "optimizer_states": [{"state": dict(enumerate(slots)), "param_groups": [{"lr": 0.001}]}],
    }
    for index in range(1000):
        version, epoch = divmod(index, 20)
        score = version / 1000 + 1 / (epoch + 1)
        record = {"monitor": "val_loss", "current_score": torch.tensor(score)}
        callbacks = {"ModelCheckpoint{'monitor': 'val_loss', 'mode': 'min'}": record}
        file = path / f"lightning_logs/version_{version}/checkpoints/epoch={epoch}-val_loss={score:.3f}.ckpt"
        file.parent.mkdir(parents=True, exist_ok=True)
        torch.save({"epoch": epoch, "global_step": (epoch + 1) * 100, "callbacks": callbacks, **shared}, file)


def save_lightning_run(count, path):
    (path / "checkpoints").mkdir(parents=True)
    for epoch in range(count):
        record = {"monitor": "val_loss", "current_score": torch.tensor(1 / (epoch + 1)), "best_k_models": {}}
        state = {
            "epoch": epoch,
            "global_step": 10 * epoch,
            "pytorch-lightning_version": "2.6.6",
            "state_dict": {"fc.weight": torch.rand(4)},
            "optimizer_states": [{"state": {0: {"exp_avg": torch.rand(4)}}, "param_groups": [{"lr": 0.001}]}],
            "callbacks": {"ModelCheckpoint{'monitor': 'val_loss', 'mode': 'min'}": record},
        }
        torch.save(state, path / f"checkpoints/epoch={epoch}-step={10 * epoch}.ckpt")


def save_dumps(path):
    for side in ("x", "y"):
        folder = path / f"{side}_tensor"
        folder.mkdir(parents=True)
        for index in range(10_000):
            layer, sample = divmod(index, 50)
            torch.save(torch.randn(1, 16, 256).half(), folder / f"model.layers.{layer}.fc1_{side}_{sample}.pt")


def save_later(path):
    weights = torch.load(ensure("f32.ckpt"))["state_dict"]
    torch.save({"state_dict": {name: w + torch.randn_like(w) * 1e-3 for name, w in weights.items()}}, path)


def save_rows(path):
    """20,000 small checkpoints in 20 runs."""
    for index in range(20_000):
        run, epoch = divmod(index, 1000)
        (path / f"run_{run}").mkdir(parents=True, exist_ok=True)
        state = {"epoch": epoch, "val_loss": torch.rand(()).item(), "model": {"fc.weight": torch.ones(2)}}
        torch.save(state, path / f"run_{run}/model_{epoch}.pt")


def save_runs(path):
    """1,000 runs with settings and logs, and 20 small checkpoints in each."""
    for run in range(1000):
        folder = path / f"trial_{run}"
        folder.mkdir(parents=True)
        rate, decay = (10 ** -(2 + 3 * torch.rand(2))).tolist()
        (folder / "config.json").write_text(f'{{"lr": {rate}, "weight_decay": {decay}, "depth": {run % 5}}}')
        losses = (torch.rand(()) + torch.linspace(3, 1, 20) + torch.rand(20) / 10).tolist()
        rows = (f"{epoch},{loss - 0.2},{loss}\n" for epoch, loss in enumerate(losses))
        (folder / "log.csv").write_text("epoch,train_loss,val_loss\n" + "".join(rows))
        for epoch, loss in enumerate(losses):
            state = {"epoch": epoch, "val_loss": loss, "model": {"fc.weight": torch.rand(2)}}
            torch.save(state, folder / f"model_{epoch}.pt")


def save_curve(path):
    """One run whose log has a million rows."""
    shutil.copytree(ensure("sweep") / "lightning_logs/version_0", path / "version_0")
    losses = (torch.randn(1_000_000).abs() + torch.linspace(5, 0, 1_000_000)).tolist()
    rows = (f"{step},{loss:.5f}\n" for step, loss in enumerate(losses))
    (path / "version_0/metrics.csv").write_text("step,val_loss\n" + "".join(rows))


def save_events(path):
    """One checkpoint, beside a TensorBoard log of a million scalars."""
    with SummaryWriter(path) as writer:
        for step, values in enumerate(torch.rand(100_000, 10).tolist()):
            for part, value in enumerate(values):
                writer.add_scalar(f"train/loss_of_part_{part}", value, step)
    torch.save({"step": 99_999, "model": {"fc.weight": torch.ones(2)}}, path / "last.pt")


def save_ten_sweeps(path):
    for copy in range(10):
        shutil.copytree(ensure("sweep"), path / f"sweep_{copy}")


def save_tenfold_dumps(path):
    for file in ensure("dumps").glob("*/*.pt"):
        (path / file.parent.name).mkdir(parents=True, exist_ok=True)
        for copy in range(10):
            shutil.copyfile(file, path / file.parent.name / f"copy{copy}.{file.name}")


def save_store(path):
    """Two buckets: 200 of the sweep's checkpoints, and a large one."""
    for version in range(10):
        shutil.copytree(ensure("sweep") / f"lightning_logs/version_{version}", path / f"runs/version_{version}")
    (path / "large").mkdir()
    (path / "large/f32.ckpt").hardlink_to(ensure("f32.ckpt"))


def fetch_gpt2(path):
    Path(hf_hub_download("openai-community/gpt2", "model.safetensors", local_dir=path.parent)).rename(path)


MAKERS = {
    "f32-later.ckpt": save_later,
    "f32-x10.ckpt": partial(save_transformer, 196, torch.float32),
    "sweep-x10": save_ten_sweeps,
    "dumps-x10": save_tenfold_dumps,
    "rows": save_rows,
    "runs": save_runs,
    "store": save_store,
    "curve": save_curve,
    "events": save_events,
    "gpt2.safetensors": fetch_gpt2,
    "f32.ckpt": partial(save_transformer, 16, torch.float32),
    "bf16.ckpt": partial(save_transformer, 36, torch.bfloat16),
    "lora": partial(save_lora, 7),
    "lora-x10": partial(save_lora, 93),
    "lightning-300": partial(save_lightning_run, 300),
    "lightning-3000": partial(save_lightning_run, 3000),
    "sweep": save_sweep,
    "dumps": save_dumps,
}


def ensure(name):
    path = Path(name)
    if not path.exists():
        staging = Path("partial") / name
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(parents=True)
        torch.manual_seed(len(name))
        MAKERS[name](staging / name)
        (staging / name).rename(path)
    return path


if __name__ == "__main__":
    ensure(sys.argv[1])
