"""PEFT and sentence-transformers resume from what Cairn has pruned, and load what it exports."""

import os

import peft
import sentence_transformers as st
import torch
import transformers
from huggingface_support import QUIET, blocks, language_model
from relatives_support import adapter_trainer, sentence_trainer
from safetensors.torch import load_file


def steps_in(folder):
    return sorted(int(name.split("-")[1]) for name in os.listdir(folder) if name.startswith("checkpoint-"))


def test_an_adapter_resumes_and_its_base_stays(cairn):
    arguments = transformers.TrainingArguments("runs/base", max_steps=3, save_steps=1, **QUIET)
    transformers.Trainer(language_model(4, 1), arguments, train_dataset=blocks(8, 1)).train()
    first = adapter_trainer("runs/lora", 6, base="runs/base/checkpoint-1")
    first.train()
    cairn("prune", "runs", "--keep-last", 1, "--apply")
    assert steps_in("runs/base") == [1, 3]
    assert len(steps_in("runs/lora")) < 3
    cairn("export", "runs/lora/checkpoint-6", "-o", "out.safetensors")
    torch.testing.assert_close(load_file("out.safetensors"), peft.get_peft_model_state_dict(first.model))
    resumed = adapter_trainer("runs/lora", 8, base="runs/base/checkpoint-1")
    resumed.train(resume_from_checkpoint=True)
    assert [row["step"] for row in resumed.state.log_history if "eval_loss" in row] == [2, 4, 6, 8]
    peft.AutoPeftModelForCausalLM.from_pretrained("runs/lora/checkpoint-8")


def test_a_sentence_model_resumes_and_stays_whole(cairn):
    first = sentence_trainer("run", 6)
    first.train()
    first.save_model()
    assert cairn("best", "run").strip().endswith(first.state.best_model_checkpoint)
    cairn("prune", "run", "--keep-best", 1, "--apply")
    assert set(steps_in("run")) == {first.state.best_global_step, 6}
    cairn("export", "run/checkpoint-6", "-o", "out.safetensors")
    exported = load_file("out.safetensors")
    assert sum(t.numel() for t in exported.values()) == sum(p.numel() for p in first.model.parameters())
    torch.testing.assert_close(exported["linear.weight"], first.model[2].linear.weight)
    torch.testing.assert_close(st.SentenceTransformer("run", device="cpu").state_dict(), first.model.state_dict())
    resumed = sentence_trainer("run", 8)
    resumed.train(resume_from_checkpoint=True)
    assert [row["step"] for row in resumed.state.log_history if "eval_dev_pearson_cosine" in row] == [2, 4, 6, 8]
