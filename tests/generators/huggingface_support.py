"""Tiny GPT-2 models, and a Trainer callback that records each checkpoint."""

import torch
import transformers
from toy_data import WORDS, token_blocks

LENGTH = 16
QUIET = {"use_cpu": True, "report_to": "none", "disable_tqdm": True}


def language_model(width, layers):
    transformers.set_seed(11)
    config = transformers.GPT2Config(
        vocab_size=len(WORDS),
        n_positions=LENGTH,
        n_embd=width,
        n_layer=layers,
        n_head=2,
        n_inner=2 * width,
        bos_token_id=0,
        eos_token_id=0,
    )
    return transformers.GPT2LMHeadModel(config)


def blocks(count, seed):
    return [{"input_ids": row, "labels": row} for row in torch.from_numpy(token_blocks(count, LENGTH, seed))]


class Recorder(transformers.TrainerCallback):
    def __init__(self, truth):
        self.truth = truth

    def on_evaluate(self, args, state, control, metrics, **_):
        self.metrics = {name: metrics[name] for name in ("eval_loss", "eval_accuracy") if name in metrics}

    def on_save(self, args, state, control, model, **_):
        folder = f"{args.output_dir}/checkpoint-{state.global_step}"
        self.truth.saved(folder, state.global_step, state.epoch, state.global_step, self.metrics)
        self.truth.weights(folder, dict(model.named_parameters()))
