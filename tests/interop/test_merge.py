"""A merge gives what PEFT's `merge_and_unload` gives, and the logits of the adapter that was trained."""

import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from huggingface_hub import snapshot_download
from peft import IA3Config, LoraConfig, PeftModel, get_peft_model, get_peft_model_state_dict
from safetensors.torch import load_file, save_file
from tiny_models import assert_same_logits, gpt2, llama, loaded, tokenizer, train_a_little, unet
from torch import nn
from transformers import (
    AutoModel,
    AutoModelForCausalLM,
    AutoModelForImageClassification,
    AutoModelForSequenceClassification,
    AutoTokenizer,
    ViTConfig,
    ViTForImageClassification,
)
from transformers.pytorch_utils import Conv1D

ATTENTION = ["q_proj", "v_proj", "down_proj"]
VARIANTS = {
    "plain": {},
    "rslora": {"use_rslora": True},
    "dora": {"use_dora": True},
    "patterns": {"rank_pattern": {"v_proj": 2, r"layers\.1\..*q_proj": 5}, "alpha_pattern": {"0.mlp.down_proj": 40}},
    "one layer": {"layers_to_transform": [1]},
    "embedding": {"target_modules": ["embed_tokens", "lm_head"]},
    "dora embedding": {"target_modules": ["embed_tokens"], "use_dora": True},
    "saved modules": {"modules_to_save": ["lm_head", "norm"]},
    "biases": {"bias": "all", "lora_bias": True, "target_modules": ["q_proj"]},
    "all linear": {"target_modules": "all-linear"},
}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def adapt(model, folder="adapter", **options):
    adapted = train_a_little(get_peft_model(model, LoraConfig(**{"r": 3, "lora_alpha": 7} | options)))
    adapted.save_pretrained(folder)
    return adapted


def published(model, folder="base", kind=AutoModelForCausalLM):
    model.save_pretrained(folder)
    tokenizer().save_pretrained(folder)
    return kind.from_pretrained(folder)


def assert_close_weights(actual, expected):
    torch.testing.assert_close(dict(actual), dict(expected), rtol=1e-5, atol=2e-6)


@pytest.mark.parametrize("variant", VARIANTS)
def test_each_variant_equals_peft(cairn, variant):
    adapted = adapt(published(llama(attention_bias=True)), **{"target_modules": ATTENTION} | VARIANTS[variant])
    cairn("export", "adapter", "--merge", "-o", "out")
    assert_same_logits(loaded(AutoModelForCausalLM, "out"), adapted)
    assert_close_weights(load_file("out/model.safetensors"), adapted.merge_and_unload().state_dict())
    assert AutoTokenizer.from_pretrained("out").chat_template == tokenizer().chat_template
    assert "adapter_config.json" not in os.listdir("out")
    cairn("diff", "adapter", "out", "--weights")


@pytest.mark.parametrize("dora", [False, True])
def test_layers_that_are_stored_transposed(cairn, dora):
    adapted = adapt(published(gpt2()), target_modules=["c_attn", "c_proj"], use_dora=dora)
    cairn("export", "adapter", "--merge", "-o", "out")
    assert_same_logits(loaded(AutoModelForCausalLM, "out"), adapted)


@pytest.mark.parametrize("dora", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_home_made_network_with_convolutions(cairn, dora, dtype):
    layers = [nn.Conv2d(3, 6, 3), nn.Conv2d(6, 4, 1), nn.Conv1d(2, 5, 4), nn.Conv3d(2, 3, 2), nn.Linear(5, 70)]
    network = nn.Sequential(*layers, Conv1D(9, 4), nn.Embedding(7, 7)).to(dtype)
    torch.save(network.state_dict(), "base.pt")
    adapted = adapt(network, target_modules=list("0123456"), use_dora=dora)
    cairn("export", "adapter", "--merge", "--base", "base.pt", "-o", "out.safetensors")
    assert_close_weights(load_file("out.safetensors"), adapted.merge_and_unload().state_dict())


def test_multihead_attention(cairn):
    network = nn.TransformerEncoderLayer(8, 2, 12)
    save_file(network.state_dict(), "base.safetensors")
    adapted = adapt(network, target_modules=["self_attn"])
    cairn("export", "adapter", "--merge", "--base", "base.safetensors", "-o", "out.safetensors")
    assert_close_weights(load_file("out.safetensors"), adapted.merge_and_unload().state_dict())


@pytest.mark.parametrize(
    "options",
    [
        {"target_modules": ["embed_tokens"]},
        {"target_modules": ["q_proj", "lm_head"]},
        {"target_modules": ["q_proj"], "modules_to_save": ["lm_head"]},
        {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens"]},
    ],
)
def test_a_change_to_one_side_of_a_tie_keeps_the_trained_logits(cairn, options):
    adapted = adapt(published(llama(tie_word_embeddings=True)), **options)
    cairn("export", "adapter", "--merge", "-o", "out")
    assert_same_logits(loaded(AutoModelForCausalLM, "out"), adapted)


@pytest.mark.parametrize("tied", [False, True])
def test_a_vocabulary_that_grew(cairn, tied):
    model = published(llama(tie_word_embeddings=tied))
    model.resize_token_embeddings(14)
    adapted = adapt(model, target_modules=ATTENTION)
    cairn("export", "adapter", "--merge", "-o", "out")
    merged = loaded(AutoModelForCausalLM, "out")
    assert (merged.config.vocab_size, merged.config.tie_word_embeddings) == (14, tied)
    assert_same_logits(merged, adapted)


def test_a_head_for_another_task(cairn):
    published(llama(pad_token_id=0))
    model = AutoModelForSequenceClassification.from_pretrained("base", num_labels=3)
    adapted = adapt(model, target_modules=ATTENTION, task_type="SEQ_CLS")
    cairn("export", "adapter", "--merge", "-o", "out")
    merged = loaded(AutoModelForSequenceClassification, "out")
    assert merged.config.architectures == ["LlamaForSequenceClassification"]
    assert_same_logits(merged, adapted)
    assert_close_weights(load_file("out/model.safetensors"), adapted.merge_and_unload().state_dict())


def test_a_base_that_was_saved_without_its_head(cairn):
    gpt2().transformer.save_pretrained("base")
    adapted = adapt(AutoModelForCausalLM.from_pretrained("base"), target_modules=["c_attn"])
    cairn("export", "adapter", "--merge", "-o", "out")
    assert_same_logits(loaded(AutoModelForCausalLM, "out"), adapted)
    rows = json.JSONDecoder().raw_decode(cairn("diff", "adapter", "base", "--weights", "--json", code=1))[0]
    changed = {row["name"] for row in rows["tensors"] if row["status"] != "same"}
    assert changed == {f"transformer.h.{layer}.attn.c_attn.weight" for layer in (0, 1)}


def test_an_adapter_of_the_bare_model(cairn):
    adapted = adapt(published(gpt2(), kind=AutoModel), target_modules=["c_fc"])
    cairn("export", "adapter", "--merge", "-o", "out")
    assert_close_weights(loaded(AutoModel, "out").state_dict(), adapted.merge_and_unload().state_dict())


def test_weights_that_the_loader_renames(cairn):
    sizes = {"hidden_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 12}
    model = ViTForImageClassification(ViTConfig(image_size=4, patch_size=2, **sizes))
    adapted = adapt(published(model, kind=AutoModelForImageClassification), target_modules="all-linear")
    cairn("export", "adapter", "--merge", "-o", "out")
    assert_same_logits(loaded(AutoModelForImageClassification, "out"), adapted, torch.randn(1, 3, 4, 4))


def test_a_half_precision_base_is_rounded_once(cairn):
    adapt(published(llama().bfloat16()), target_modules=ATTENTION)
    for flags, dtype in (([], torch.bfloat16), (["--dtype", "fp32"], torch.float32)):
        cairn("export", "adapter", "--merge", "-o", "out", "--force", *flags)
        base = AutoModelForCausalLM.from_pretrained("base", dtype=dtype)
        expected = PeftModel.from_pretrained(base, "adapter").merge_and_unload()
        assert loaded(AutoModelForCausalLM, "out").dtype == dtype
        assert_close_weights(load_file("out/model.safetensors"), expected.state_dict())


def test_an_average_is_the_base_plus_the_mean_of_the_updates(cairn):
    published(llama())
    options = [{"target_modules": ATTENTION}, {"target_modules": ["q_proj"], "r": 5, "modules_to_save": ["lm_head"]}]
    merged = [
        adapt(AutoModelForCausalLM.from_pretrained("base"), f"a{n}", **own).merge_and_unload().state_dict()
        for n, own in enumerate(options)
    ]
    cairn("average", "a0", "a1", "--merge", "-o", "out")
    mean = {name: (merged[0][name] + merged[1][name]) / 2 for name in merged[0]}
    assert_close_weights(loaded(AutoModelForCausalLM, "out").state_dict(), mean)


@pytest.mark.parametrize("wrong", [{"layers": 1}, {"layers": 3}, {"width": 8}])
def test_a_wrong_base_is_refused(cairn, wrong):
    adapt(published(llama()), target_modules=ATTENTION)
    llama(**wrong).save_pretrained("other")
    assert "other" in cairn("export", "adapter", "--merge", "--base", "other", "-o", "out", code=2)
    assert not os.path.exists("out")


@pytest.mark.parametrize(
    "options",
    [
        {"init_lora_weights": "pissa"},
        {"init_lora_weights": "olora"},
        {"trainable_token_indices": [1, 2]},
        {"layer_replication": [[0, 2], [0, 1]]},
        {"target_parameters": ["mlp.up_proj.weight"]},
    ],
)
def test_a_variant_that_cannot_be_merged_is_refused(cairn, options):
    adapt(published(llama()), target_modules=ATTENTION, **options)
    assert next(iter(options)) in cairn("export", "adapter", "--merge", "-o", "out", code=2)


def test_another_kind_of_adapter_is_refused(cairn):
    get_peft_model(published(llama()), IA3Config()).save_pretrained("adapter")
    assert "IA3" in cairn("export", "adapter", "--merge", "-o", "out", code=2)


@pytest.mark.parametrize("writer", ["diffusers", "kohya"])
def test_the_loras_of_a_diffusion_model(cairn, writer):
    from diffusers import StableDiffusionPipeline, UNet2DConditionModel

    model = unet()
    model.save_pretrained("base")
    model.requires_grad_(False)
    settings = LoraConfig(r=2, lora_alpha=5, target_modules=["to_q", "to_out.0", "conv1"])
    model.add_adapter(settings)
    factors = get_peft_model_state_dict(train_a_little(model))
    if writer == "diffusers":
        StableDiffusionPipeline.save_lora_weights(".", factors, unet_lora_adapter_metadata=settings.to_dict())
    else:
        flat = {}
        for name, tensor in factors.items():
            module, factor = name.split(".lora_")
            stem = "lora_unet_" + module.replace(".", "_")
            flat[f"{stem}.lora_{'down' if factor[0] == 'A' else 'up'}.weight"] = tensor
            flat[f"{stem}.alpha"] = torch.tensor(5.0)
        save_file(flat, "pytorch_lora_weights.safetensors")
    cairn("export", "pytorch_lora_weights.safetensors", "--merge", "--base", "base", "-o", "out")
    model.fuse_lora()
    model.unload_lora()
    assert_close_weights(loaded(UNet2DConditionModel, "out").state_dict(), model.state_dict())


def test_a_pretrained_model_is_found_in_the_cache(cairn):
    name = "distilbert/distilgpt2"
    try:
        snapshot_download(name, allow_patterns=["*.json", "merges.txt", "model.safetensors"])
    except OSError as error:
        pytest.skip(f"{name} cannot be fetched: {error}")
    adapted = adapt(
        AutoModelForCausalLM.from_pretrained(name), target_modules=["c_attn", "c_proj"], task_type="CAUSAL_LM"
    )
    cairn("export", "adapter", "--merge", "-o", "out", "--max-shard-size", "200MB")
    assert Path("out/model.safetensors.index.json").exists()
    prompt = AutoTokenizer.from_pretrained("out")("A cairn marks the", return_tensors="pt").input_ids
    assert_same_logits(loaded(AutoModelForCausalLM, "out"), adapted, prompt, tolerance=1e-4)
    shutil.rmtree("out")
