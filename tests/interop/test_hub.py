"""`from_pretrained` loads what `--format hub` writes, whichever engine saved the checkpoint."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from comparing import assert_same_weights
from conftest import ROOT
from safetensors.torch import load_file
from tiny_models import TEMPLATE, assert_same_logits, gpt2, llama, loaded, tokenizer, train_a_little, unet
from torch.distributed import checkpoint as dcp
from transformers import AutoModelForCausalLM, AutoTokenizer, BertConfig, BertModel, Trainer, TrainingArguments

MODEL_FILES = {"config.json", "generation_config.json", "model.safetensors"}
TOKENIZER_FILES = {"chat_template.jinja", "tokenizer.json", "tokenizer_config.json"}


def hub(cairn, source, *flags, code=0):
    return cairn("export", source, "-o", "out", "--format", "hub", *flags, code=code)


def train(model):
    settings = {"max_steps": 4, "save_steps": 2, "learning_rate": 0.05, "use_cpu": True, "disable_tqdm": True}
    data = [{"input_ids": [1, 2, 3], "labels": [1, 2, 3]}] * 4
    arguments = TrainingArguments("run", report_to="none", **settings)
    Trainer(model, arguments, train_dataset=data, processing_class=tokenizer()).train()
    return model.eval()


def test_a_trainers_checkpoint_in_shards_and_another_dtype(cairn):
    model = train(llama())
    Path("run/checkpoint-4/hf_token.txt").write_text("private")
    plan = hub(cairn, "run/checkpoint-4", "--dtype", "bf16", "--max-shard-size", "8kB", "--all")
    shipped = loaded(AutoModelForCausalLM, "out")
    assert_same_weights(shipped.state_dict(), model.bfloat16().state_dict())
    assert AutoTokenizer.from_pretrained("out").chat_template == TEMPLATE
    others = {name for name in os.listdir("out") if not name.startswith("model")}
    assert others == (MODEL_FILES | TOKENIZER_FILES) - {"model.safetensors"}
    for name in set(os.listdir("run/checkpoint-4")) - others:
        assert name in plan


def test_an_average_of_a_trainers_checkpoints(cairn):
    train(gpt2())
    cairn("average", "run/checkpoint-2", "run/checkpoint-4", "-o", "out", "--format", "hub")
    first, second = (loaded(AutoModelForCausalLM, f"run/checkpoint-{step}").state_dict() for step in (2, 4))
    mean = {name: ((first[name].double() + second[name].double()) / 2).float() for name in first}
    assert_same_weights(loaded(AutoModelForCausalLM, "out").state_dict(), mean)


def test_a_distributed_checkpoint_needs_to_be_told_its_model(cairn):
    llama().save_pretrained("base")
    tokenizer().save_pretrained("base")
    model = llama()
    dcp.save({"model": model.state_dict()}, checkpoint_id="checkpoint-5/pytorch_model_fsdp_0")
    torch.save({}, "checkpoint-5/scheduler.pt")
    assert "--config" in hub(cairn, "checkpoint-5", code=2)
    hub(cairn, "checkpoint-5", "--base", "base")
    assert set(os.listdir("out")) == MODEL_FILES | TOKENIZER_FILES
    assert_same_logits(loaded(AutoModelForCausalLM, "out"), model)


def test_deepspeeds_ranks_take_the_configuration_above_them(cairn):
    step = max((ROOT / "tests/fixtures/runs/deepspeed-zero3").rglob("global_step*"))
    Path("checkpoint-9").mkdir()
    shutil.copytree(step, "checkpoint-9/global_step9")
    Path("checkpoint-9/trainer_state.json").write_text('{"global_step": 9}')
    Path("checkpoint-9/config.json").write_text('{"model_type": "toy", "torch_dtype": "bfloat16"}')
    cairn("export", step, "-o", "joined.safetensors")
    for source in ("checkpoint-9", "checkpoint-9/global_step9"):
        hub(cairn, source, "--force")
        assert_same_weights(load_file("out/model.safetensors"), load_file("joined.safetensors"))
        assert json.loads(Path("out/config.json").read_text())["torch_dtype"] == "float32"


@pytest.mark.parametrize("wrapper", ["", "model.", "net.backbone."])
@pytest.mark.parametrize("build", [llama, gpt2])
def test_a_wrapper_around_the_model_is_taken_off(cairn, wrapper, build):
    base = build()
    (base.transformer if build is gpt2 else base).save_pretrained("base")
    model = build()
    torch.save({"state_dict": {wrapper + name: tensor for name, tensor in model.state_dict().items()}}, "last.ckpt")
    hub(cairn, "last.ckpt", "--config", "base")
    assert_same_logits(loaded(AutoModelForCausalLM, "out"), model)


@pytest.mark.parametrize("other", [gpt2, lambda: llama(width=8), lambda: llama(1), lambda: llama(3)])
def test_another_models_configuration_is_refused(cairn, other):
    other().save_pretrained("base")
    torch.save(llama().state_dict(), "model.pt")
    hub(cairn, "model.pt", "--config", "base", code=2)
    assert not os.path.exists("out")


def test_only_the_code_that_the_model_needs_goes_along(cairn, monkeypatch):
    model = llama()
    model.config.auto_map = {"AutoModelForCausalLM": "modeling_own.Own"}
    model.save_pretrained("saved")
    Path("saved/modeling_own.py").write_text("from .layers import Base\n\nclass Own(Base):\n    pass\n")
    Path("saved/layers.py").write_text("from transformers import LlamaForCausalLM as Base\n")
    Path("saved/train.py").write_text("KEY = 'private'\n")
    hub(cairn, "saved")
    assert set(os.listdir("out")) == MODEL_FILES | {"modeling_own.py", "layers.py"}
    monkeypatch.setattr("transformers.dynamic_module_utils.HF_MODULES_CACHE", os.path.abspath("modules"))
    shipped = loaded(AutoModelForCausalLM, "out", trust_remote_code=True)
    assert type(shipped).__name__ == "Own"
    assert_same_logits(shipped, model)


def test_a_sentence_transformer_with_a_dense_module(cairn):
    from sentence_transformers import SentenceTransformer, models

    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
    BertModel(BertConfig(vocab_size=11, **sizes)).save_pretrained("bert")
    tokenizer().save_pretrained("bert")
    modules = [
        models.Transformer("bert"),
        models.Pooling(8),
        models.Dense(8, 6),
        models.Dense(6, 4),
        models.Normalize(),
    ]
    model = SentenceTransformer(modules=modules, device="cpu")
    model.save("checkpoint-3", create_model_card=False)
    torch.save(torch.optim.Adam(model.parameters()).state_dict(), "checkpoint-3/optimizer.pt")
    hub(cairn, "checkpoint-3", "--max-shard-size", "10kB")
    assert not os.path.exists("out/optimizer.pt")
    assert (SentenceTransformer("out", device="cpu").encode(["w3"]) == model.encode(["w3"])).all()


def test_a_diffusers_checkpoint_ships_its_average_as_the_component(cairn):
    from diffusers import UNet2DConditionModel
    from diffusers.training_utils import EMAModel

    model = unet()
    average = EMAModel(model.parameters(), model_cls=UNet2DConditionModel, model_config=model.config)
    average.save_pretrained("checkpoint-8/unet_ema")
    train_a_little(model).save_pretrained("checkpoint-8/unet")
    assert "unet_ema" in hub(cairn, "checkpoint-8").splitlines()[0]
    assert "decay" not in json.loads(Path("out/config.json").read_text())
    average.copy_to(model.parameters())
    assert_same_weights(loaded(UNet2DConditionModel, "out").state_dict(), model.state_dict())


def test_a_pipeline_stays_a_pipeline(cairn):
    from diffusers import DDPMPipeline, DDPMScheduler, DiffusionPipeline

    model = unet()
    DDPMPipeline(model, DDPMScheduler(77)).save_pretrained("pipeline")
    hub(cairn, "pipeline", "--dtype", "fp16")
    shipped = DiffusionPipeline.from_pretrained("out", torch_dtype=torch.float16)
    assert shipped.scheduler.config.num_train_timesteps == 77
    assert_same_weights(shipped.unet.state_dict(), model.half().state_dict())
