"""An extractive summarizer under fastNLP's Trainer, saving and logging as its summarization baseline does."""

import datetime
import logging
import os
import sys
import time

import fastNLP
import numpy as np
import torch
from fastNLP.core.callback import EarlyStopError
from fastNLP.io.model_io import ModelSaver
from torch import nn
from torch.nn import functional
from toy_data import documents


def logger_of(module):
    """Logs under the name of one of the baseline's source files, which the line prefix shows."""
    return logging.LoggerAdapter(fastNLP.logger, {"origin": module})


def show_origin(record):
    record.module = getattr(record, "origin", record.module)
    return True


class SummarizationModel(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.embed = nn.Embedding(120, width, padding_idx=0)
        nn.init.normal_(self.embed.weight, std=0.1)
        self.encoder = nn.LSTM(width, width, batch_first=True, bidirectional=True)
        self.dropout = nn.Dropout(0.3)
        self.wh = nn.Linear(2 * width, 2)

    def forward(self, words):
        sentences, _ = self.encoder(self.dropout(self.embed(words)).mean(2))
        logits = self.wh(self.dropout(sentences))
        return {"p_sent": logits, "prediction": logits.argmax(-1)}


def document_loss(p_sent, target):
    return functional.cross_entropy(p_sent.transpose(1, 2), target, reduction="none").sum(1).mean()


class LossMetric(fastNLP.MetricBase):
    """Reports the loss negated, since the Trainer maximises it."""

    def __init__(self):
        super().__init__()
        self.losses = []

    def evaluate(self, p_sent, target):
        self.losses.append(document_loss(p_sent, target))

    def get_metric(self, reset=True):
        result = {"loss": -torch.stack(self.losses).mean()}
        self.losses = []
        logger_of("Metric").info(result)
        return result


class LabelFMetric(fastNLP.MetricBase):
    def __init__(self):
        super().__init__()
        self.pairs = []

    def evaluate(self, prediction, target):
        self.pairs.append(torch.stack([prediction, target]))

    def get_metric(self, reset=True):
        chosen, wanted = torch.cat(self.pairs, 1).float()
        self.pairs = []
        hits = (chosen * wanted).sum()
        result = {
            "accu": (chosen == wanted).float().mean(),
            "p": hits / chosen.sum().clamp(min=1),
            "r": hits / wanted.sum(),
            "f": 2 * hits / (chosen.sum() + wanted.sum()),
        }
        logger_of("Metric").info(result)
        return result


class UnigramRougeMetric(fastNLP.MetricBase):
    """Word overlap between the chosen and the wanted sentences, as the nested dict that ROUGE gives."""

    def __init__(self):
        super().__init__()
        self.counts = np.zeros(3)

    def evaluate(self, prediction, target, words):
        for index, document in enumerate(words):
            a, b = (set(document[mask[index] == 1].flatten().tolist()) for mask in (prediction, target))
            self.counts += len(a & b), len(a), len(b)

    def get_metric(self, reset=True):
        shared, chosen, wanted = self.counts.tolist()
        self.counts = np.zeros(3)
        result = {"rouge-1": {"f": 2 * shared / (chosen + wanted), "p": shared / max(chosen, 1), "r": shared / wanted}}
        logger_of("Metric").info(result)
        return result


class TrainCallback(fastNLP.Callback):
    """Writes epoch_N.pkl, and earlystop.pkl on rising loss, exhausted patience or an interrupt."""

    def __init__(self, truth, lr, patience, lr_descent):
        super().__init__()
        self.truth, self.lr, self.patience, self.lr_descent = truth, lr, patience, lr_descent
        self.log = logger_of("Callback")
        self.waited, self.loss_sum, self.lowest_loss = 0, 0.0, float("inf")
        self.best = None

    def on_epoch_begin(self):
        self.began = time.time()
        self.metrics, self.logged = {}, {}

    def on_backward_begin(self, loss):
        self.loss_sum += loss.item()

    def on_valid_begin(self):
        self.valid_began = time.time()

    def on_valid_end(self, eval_result, metric_key, optimizer, is_better_eval):
        self.log.info("   | end of valid %3d | time: %5.2fs | ", self.epoch, time.time() - self.valid_began)
        self.metrics["loss"] = -eval_result["LossMetric"]["loss"].item()
        self.metrics.update({name: value.item() for name, value in eval_result["LabelFMetric"].items()})
        if is_better_eval:
            self.waited = 0
            self.best = {"moment": self.step, "epoch": self.epoch, "metrics": self.metrics, "logged": self.logged}
            name = f"best_{type(self.model).__name__}_{metric_key}_{self.trainer.start_time}"
            self.truth.saved(f"./eval/{name}", rank=2, **self.best)
        elif self.waited == self.patience:
            self.save("earlystop", rank=3, reason="patience")
            raise EarlyStopError("Early stopping raised.")
        else:
            self.waited += 1
        if self.lr_descent:
            self.logged["lr"] = optimizer.param_groups[0]["lr"] = self.lr / (self.epoch + 1)
            self.log.info("[INFO] The learning rate now is %f", self.logged["lr"])

    def on_epoch_end(self):
        # The baseline divides by the whole run's steps, and clears the sum only after an improvement.
        loss = self.logged["train_loss"] = self.loss_sum / self.n_steps
        seconds = time.time() - self.began
        self.log.info("   | end of epoch %3d | time: %5.2fs | train loss: %5.6f", self.epoch, seconds, loss)
        if loss > self.lowest_loss:
            self.save("earlystop", rank=3, reason="rising loss")
        else:
            self.lowest_loss, self.loss_sum = loss, 0.0
        self.save(f"epoch_{self.epoch}")

    def on_exception(self, exception):
        if not isinstance(exception, KeyboardInterrupt):
            raise exception
        self.log.error("[Error] Caught keyboard interrupt on worker. Stopping supervisor...")
        self.save("earlystop", rank=3, reason="interrupt")
        sys.exit(0)

    def save(self, stem, **extra):
        path = f"./train/{stem}.pkl"
        ModelSaver(path).save_pytorch(self.model)
        self.log.info("[INFO] Saving model to %s", path)
        self.truth.saved(path, self.step, self.epoch, metrics=self.metrics, logged=self.logged, **extra)


def data_set(count, seed):
    words, labels = documents(count, seed)
    data = fastNLP.DataSet({"words": words.tolist(), "target": labels.tolist()})
    data.set_input("words")
    data.set_target("target", "words")
    return data


def train(truth, width, epochs, lr, patience=5, lr_descent=False, log_file=None, log_format=None, callbacks=()):
    """Returns why earlystop.pkl was last written, or None."""
    torch.manual_seed(3)
    np.random.seed(3)
    os.makedirs("train")
    os.makedirs("eval")
    fastNLP.logger.set_stdout("none")
    fastNLP.logger.add_file(log_file or f"log/train_{datetime.datetime.now():%Y%m%d_%H%M%S}")
    handler = fastNLP.logger.handlers[-1]
    handler.addFilter(show_origin)
    if log_format:
        handler.setFormatter(logging.Formatter(log_format))
    log = logger_of("train")
    log.info("Pytorch %s", torch.__version__)
    log.info("[INFO] Create new model for training...")
    log.info("[INFO] Starting run_training")

    truth.monitor, truth.mode = "loss", "min"
    model = SummarizationModel(width)
    saver = TrainCallback(truth, lr, patience, lr_descent)
    trainer = fastNLP.Trainer(
        data_set(192, 1),
        model,
        optimizer=torch.optim.Adam(model.parameters(), lr=lr),
        loss=fastNLP.LossFunc(document_loss),
        n_epochs=epochs,
        print_every=100,
        dev_data=data_set(256, 2),
        metrics=[LossMetric(), LabelFMetric(), UnigramRougeMetric()],
        metric_key="loss",
        save_path="./eval",
        callbacks=[saver, *callbacks],
        use_tqdm=False,
    )
    try:
        result = trainer.train(load_best_model=True)
    except (EarlyStopError, SystemExit):
        pass  # Either ends the baseline's process before it writes bestmodel.pkl.
    else:
        log.info("   | end of Train | time: %5.2fs | ", result["seconds"])
        log.info("[INFO] best eval model in epoch %d and iter %d", result["best_epoch"], result["best_step"])
        log.info(result["best_eval"])
        ModelSaver("./eval/bestmodel.pkl").save_pytorch(model)
        log.info("[INFO] Saving eval best model to %s", "./eval/bestmodel.pkl")
        truth.saved("eval/bestmodel.pkl", rank=1, **saver.best)
    fastNLP.logger.removeHandler(handler)
    handler.close()
    return truth.checkpoints.get("train/earlystop.pkl", {}).get("reason")
