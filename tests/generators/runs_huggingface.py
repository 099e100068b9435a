"""Hugging Face fixtures: a Trainer run that maximises its metric, sharded models, and accelerate's state."""

import json
from pathlib import Path

import huggingface_hub
import torch
from accelerate import Accelerator
from huggingface_support import QUIET, Recorder, blocks, language_model
from run_support import fixture
from transformers import Trainer, TrainingArguments

ACCURACIES = [0.41, 0.77, 0.58]


def greater_is_better(truth):
    truth.monitor, truth.mode = "eval_accuracy", "max"
    scripted = iter(ACCURACIES)
    arguments = TrainingArguments(
        ".",
        num_train_epochs=3,
        learning_rate=0.02,
        logging_steps=2,
        eval_strategy="epoch",
        save_strategy="epoch",
        metric_for_best_model="accuracy",
        greater_is_better=True,
        **QUIET,
    )
    Trainer(
        language_model(width=2, layers=1),
        arguments,
        train_dataset=blocks(32, 1),
        eval_dataset=blocks(8, 2),
        compute_metrics=lambda _: {"accuracy": next(scripted)},
        callbacks=[Recorder(truth)],
    ).train()


def briefly_trained(accelerator=None):
    model = language_model(width=4, layers=1)
    optimizer = torch.optim.AdamW(model.parameters(), 0.02)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, 2, 0.5)
    if accelerator:
        model, optimizer, scheduler = accelerator.prepare(model, optimizer, scheduler)
    for batch in torch.utils.data.DataLoader(blocks(32, 1), 8):
        optimizer.zero_grad()
        model(**batch).loss.backward()
        optimizer.step()
        scheduler.step()
    return model


def record(truth, folder, model):
    truth.saved(folder, 0)
    truth.weights(folder, dict(model.named_parameters()))


def sharded_safetensors(truth):
    model = briefly_trained()
    model.save_pretrained("model", max_shard_size=800)
    record(truth, "model", model)


def sharded_bin(truth):
    # transformers 5 writes only safetensors, so the shards come from the splitter that version 4 used.
    model = briefly_trained()
    model.config.save_pretrained("model")
    weights = {name: parameter.detach() for name, parameter in model.named_parameters()}
    split = huggingface_hub.split_torch_state_dict_into_shards(
        weights, filename_pattern="pytorch_model{suffix}.bin", max_shard_size=800
    )
    for file, names in split.filename_to_tensors.items():
        torch.save({name: weights[name] for name in names}, Path("model") / file)
    index = {"metadata": split.metadata, "weight_map": split.tensor_to_filename}
    Path("model/pytorch_model.bin.index.json").write_text(json.dumps(index, indent=2, sort_keys=True) + "\n")
    record(truth, "model", model)


def accelerate_state(truth):
    accelerator = Accelerator(cpu=True)
    model = briefly_trained(accelerator)
    accelerator.save_state("state")
    record(truth, "state", model)


CASES = {
    "huggingface-greater-is-better": greater_is_better,
    "huggingface-sharded-safetensors": sharded_safetensors,
    "huggingface-sharded-bin": sharded_bin,
    "accelerate": accelerate_state,
}

if __name__ == "__main__":
    for name, case in CASES.items():
        with fixture(name) as truth:
            case(truth)
