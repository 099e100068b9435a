"""A joint intent and slot model, trained and saved in the layout of OpenSLU (commit be48aef).

OpenSLU itself is not imported. The classes here are pickled under its module names, so the files refer to classes
that a reader does not have, as real ones do.
"""

import collections
import datetime
import json
import random
import shutil
import sys
import types
from pathlib import Path

import dill
import torch
import transformers
from torch import nn
from toy_data import INTENTS, SLOTS, WORDS, utterances

IGNORE = -100
BATCH_SIZE = 16


def pickled_in(module):
    def register(cls):
        parts = module.split(".")
        for end in range(1, len(parts) + 1):
            name = ".".join(parts[:end])
            sys.modules.setdefault(name, types.ModuleType(name))
        cls.__module__ = module
        setattr(sys.modules[module], cls.__name__, cls)
        return cls

    return register


@pickled_in("common.tokenizer")
class WordTokenizer:
    def __init__(self, rows):
        self.__name = "word_tokenizer"
        self.index2instance = list(WORDS)
        self.instance2index = collections.OrderedDict((word, index) for index, word in enumerate(WORDS))
        self.counter = collections.Counter(word for row in rows for word in row["text"])
        self.__sign_pad, self.__sign_unk = WORDS[:2]


@pickled_in("model.encoder.non_pretrained_encoder")
class NonPretrainedEncoder(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.__embedding_layer = nn.Embedding(len(WORDS), width, padding_idx=0)
        self.__embedding_dropout_layer = nn.Dropout(0.1)
        self.__lstm_layer = nn.LSTM(width, width, batch_first=True, bidirectional=True)

    def forward(self, ids):
        return self.__lstm_layer(self.__embedding_dropout_layer(self.__embedding_layer(ids)))[0]


@pickled_in("model.encoder.auto_encoder")
class AutoEncoder(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.config = {"encoder_name": "lstm", "output_dim": 2 * width}
        self.__encoder = NonPretrainedEncoder(width)

    def forward(self, ids):
        return self.__encoder(ids)


@pickled_in("model.decoder.classifier")
class LinearClassifier(nn.Module):
    def __init__(self, mode, width, labels):
        super().__init__()
        self.config = {"mode": mode, "input_dim": width, f"{mode}_label_num": labels, "ignore_index": IGNORE}
        self.loss_fn = nn.CrossEntropyLoss(ignore_index=IGNORE)
        self.add_module(f"{mode}_classifier", nn.Linear(width, labels))

    def forward(self, hidden):
        return self.get_submodule(self.config["mode"] + "_classifier")(hidden)


@pickled_in("model.decoder.base_decoder")
class BaseDecoder(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.intent_classifier = LinearClassifier("intent", width, len(INTENTS))
        self.slot_classifier = LinearClassifier("slot", width, len(SLOTS))
        self.interaction = None


@pickled_in("model.open_slu_model")
class OpenSLUModel(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.encoder = AutoEncoder(width)
        self.decoder = BaseDecoder(2 * width)
        self.config = {"ignore_index": IGNORE}

    def forward(self, rows):
        hidden = self.encoder(padded(rows, "text", WORDS, 0))
        return self.decoder.intent_classifier(hidden.amax(1)), self.decoder.slot_classifier(hidden)


def padded(rows, key, vocabulary, padding):
    ids = [torch.tensor([vocabulary.index(item) for item in row[key]]) for row in rows]
    return nn.utils.rnn.pad_sequence(ids, batch_first=True, padding_value=padding)


def spans(tags):
    found = []
    for index, tag in enumerate(tags):
        if tag[0] == "I" and found and found[-1][1:] == (index, tag[2:]):
            found[-1] = (found[-1][0], index + 1, tag[2:])
        elif tag != "O":
            found.append((index, index + 1, tag[2:]))
    return set(found)


@torch.no_grad()
def evaluate(model, rows):
    """Returns the lines of outputs.jsonl and the metrics."""
    intents, slots = (logits.argmax(-1).tolist() for logits in model.eval()(rows))
    model.train()
    outputs = [
        {
            "pred_intent": INTENTS[intent],
            "pred_slot": [SLOTS[tag] for tag in tags[: len(row["text"])]],
            "text": row["text"],
            "golden_intent": row["intent"],
            "golden_slot": row["slot"],
        }
        for row, intent, tags in zip(rows, intents, slots, strict=True)
    ]
    pairs = [(spans(line["pred_slot"]), spans(line["golden_slot"])) for line in outputs]
    right = [line for line in outputs if line["pred_intent"] == line["golden_intent"]]
    return outputs, {
        "slot_f1": 2 * sum(len(a & b) for a, b in pairs) / sum(len(a) + len(b) for a, b in pairs),
        "intent_acc": len(right) / len(rows),
        "EMA": sum(line["pred_slot"] == line["golden_slot"] for line in right) / len(rows),
    }


class LocalLogger:
    """OpenSLU's `local` logger, which writes nothing under accelerate."""

    def __init__(self, folder, enabled):
        self.folder = folder if enabled else None
        if enabled:
            folder.mkdir(parents=True)
            for name in ("config", "loss", "metric", "other_log"):
                (folder / f"{name}.jsonl").touch()

    def record(self, name, value):
        self._append(f"{name}.jsonl", json.dumps(value))

    def info(self, message):
        self._append("log.log", f"[INFO - {datetime.datetime.now():%m/%d/%Y %I:%M:%S %p}]\t{message}")

    def _append(self, name, line):
        if self.folder:
            with open(self.folder / name, "a") as file:
                file.write(line + "\n")


class Run:
    """Saves at each new best EMA or, given `save_step`, every so many steps with no validation."""

    def __init__(self, truth, width, epochs, lr, max_save_num=1, save_step=None, save_dir=None, accelerator=None):
        torch.manual_seed(42)
        random.seed(42)
        self.truth, self.epochs, self.accelerator = truth, epochs, accelerator
        self.max_save_num, self.save_step = max_save_num, save_step
        self.train_rows, self.dev_rows, self.test_rows = (
            utterances(count, seed, unknown=0.15) for seed, count in enumerate((192, 200, 24))
        )
        self.model = OpenSLUModel(width)
        self.optimizer = torch.optim.Adam(self.model.parameters(), lr=lr, weight_decay=1e-6)
        total_steps = epochs * len(self.train_rows) // BATCH_SIZE
        self.scheduler = transformers.get_scheduler("linear", self.optimizer, 0, total_steps)
        if accelerator:
            self.model, self.optimizer, self.scheduler = accelerator.prepare(self.model, self.optimizer, self.scheduler)
        self.step, self.best_metric, self.pool = 0, 0, []

        start_time = f"{datetime.datetime.now():%Y%m%d%H%M%S%f}"
        self.root = Path(save_dir or f"save/{start_time}")
        self.root.mkdir(parents=True)
        (self.root / "tokenizer.pkl").write_bytes(dill.dumps(WordTokenizer(self.train_rows)))
        (self.root / "label.json").write_text(json.dumps({"intent": INTENTS, "slot": SLOTS}))
        self.logger = LocalLogger(Path("logs/joint-lstm") / start_time, enabled=accelerator is None)
        self.logger.record("config", {**self.config(width, lr, save_dir), "start_time": start_time})
        if not save_step and not accelerator:
            truth.monitor, truth.mode = "EMA", "max"

    def config(self, width, lr, save_dir):
        saving = {"save_mode": "save-by-step", "save_step": self.save_step} if self.save_step else {}
        base = {"name": "joint-lstm", "train": True, "test": True, "device": "cpu", "seed": 42}
        return {
            "base": {**base, "epoch_num": self.epochs, "batch_size": BATCH_SIZE},
            "logger": {"logger_type": "local"},
            "model_manager": {"load_dir": None, "save_dir": save_dir, "max_save_num": self.max_save_num, **saving},
            "evaluator": {"best_key": "EMA", "eval_by_epoch": True, "metric": ["intent_acc", "slot_f1", "EMA"]},
            "dataset": {"dataset_name": "toy-travel"},
            "tokenizer": {"_tokenizer_name_": "word_tokenizer"},
            "optimizer": {"_model_target_": "torch.optim.Adam", "lr": lr, "weight_decay": 1e-6},
            "scheduler": {"_model_target_": "transformers.get_scheduler", "name": "linear", "num_warmup_steps": 0},
            "model": {"_model_target_": "model.open_slu_model.OpenSLUModel", "encoder": {"output_dim": 2 * width}},
        }

    def train(self):
        for _ in range(self.epochs):
            random.shuffle(self.train_rows)
            for start in range(0, len(self.train_rows), BATCH_SIZE):
                self.update(self.train_rows[start : start + BATCH_SIZE])
                if self.save_step and self.step and self.step % self.save_step == 0:
                    self.save({})
                self.step += 1
            if not self.save_step:
                self.validate()

    def update(self, rows):
        intents, slots = self.model(rows)
        intent_loss = nn.functional.cross_entropy(intents, torch.tensor([INTENTS.index(r["intent"]) for r in rows]))
        slot_loss = nn.functional.cross_entropy(slots.transpose(1, 2), padded(rows, "slot", SLOTS, IGNORE))
        loss = intent_loss + slot_loss
        for name, value in (("Loss", loss), ("Intent Loss", intent_loss), ("Slot Loss", slot_loss)):
            self.logger.record("loss", {name: value.item(), "step": self.step})
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        self.scheduler.step()

    def measure(self, split, rows):
        outputs, metrics = evaluate(self.model, rows)
        self.logger.info(f"Best {split} metric: {metrics}")
        self.logger.record("metric", {split: metrics, "step": self.step})
        return outputs, metrics

    def validate(self):
        _, metrics = self.measure("dev", self.dev_rows)
        if metrics["EMA"] > self.best_metric:
            self.best_metric = metrics["EMA"]
            outputs, test_metrics = self.measure("test", self.test_rows)
            self.save(metrics, test_metrics=test_metrics)
            (self.root / "outputs.jsonl").write_text("".join(json.dumps(line) + "\n" for line in outputs))

    def save(self, metrics, **extra):
        folder = self.root
        if self.max_save_num != 1:
            folder = self.root / str(self.step)
            folder.mkdir()
            self.pool.append(folder)
            if len(self.pool) > self.max_save_num:
                shutil.rmtree(self.pool.pop(0))
        if self.accelerator:
            self.accelerator.save_state(folder)
            self.truth.saved(folder, self.step, name_step=self.step, unrecorded_metrics=metrics)
        else:
            state = {
                "step": self.step,
                "best_metric": self.best_metric,
                "optimizer": self.optimizer.state_dict(),
                "lr_scheduler": self.scheduler.state_dict(),
            }
            torch.save(self.model, folder / "model.pkl")
            torch.save(state, folder / "train_state.pkl", pickle_module=dill)
            self.truth.saved(folder, self.step, step=self.step, metrics=metrics, **extra)
        self.truth.weights(folder, self.model.state_dict())
