"""PEFT and sentence-transformers fixtures."""

from pathlib import Path

import transformers
from relatives_support import adapter_trainer, sentence_trainer
from run_support import fixture


class Recorder(transformers.TrainerCallback):
    def __init__(self, truth, monitor, mode):
        self.truth = truth
        truth.monitor, truth.mode = monitor, mode

    def on_evaluate(self, args, state, control, metrics, **_):
        self.metrics = {self.truth.monitor: float(metrics[self.truth.monitor])}

    def on_save(self, args, state, control, model, **_):
        trained = sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)
        folder = f"{args.output_dir}/checkpoint-{state.global_step}"
        self.truth.saved(folder, state.global_step, state.epoch, state.global_step, self.metrics, parameters=trained)
        # The model cards are long, and describe the machine.
        for card in Path(folder).rglob("README.md"):
            card.unlink()


with fixture("peft") as truth:
    adapter_trainer("run", 6, callbacks=[Recorder(truth, "eval_loss", "min")]).train()

with fixture("sentence-transformers") as truth:
    sentence_trainer("run", 6, [Recorder(truth, "eval_dev_pearson_cosine", "max")]).train()
