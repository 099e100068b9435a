"""The `huggingface` sample: a language model that overfits, keeping its best checkpoint and the last two."""

from huggingface_support import QUIET, Recorder, blocks, language_model
from run_support import sample
from transformers import Trainer, TrainingArguments

if __name__ == "__main__":
    with sample("huggingface") as truth:
        truth.monitor, truth.mode = "eval_loss", "min"
        arguments = TrainingArguments(
            ".",
            max_steps=600,
            per_device_train_batch_size=8,
            learning_rate=0.01,
            warmup_steps=20,
            logging_steps=20,
            eval_strategy="steps",
            eval_steps=50,
            save_steps=50,
            save_total_limit=3,
            load_best_model_at_end=True,
            metric_for_best_model="loss",
            **QUIET,
        )
        Trainer(
            language_model(width=24, layers=2),
            arguments,
            train_dataset=blocks(64, 1),
            eval_dataset=blocks(64, 2),
            callbacks=[Recorder(truth)],
        ).train()
