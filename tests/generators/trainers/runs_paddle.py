"""PaddlePaddle runs: one of `paddle.Model.fit`, and one that saves and logs as PaddleOCR's tools/program.py does."""

import pickle
from pathlib import Path

import numpy as np
import paddle
import run_support

ACCURACIES = [0.2, 0.7, 0.5, 0.6]
STEPS_PER_EPOCH = 3
PARAMETERS = 4 * 6 + 6 + 2 * 6 + 6 * 2 + 2


class Samples(paddle.io.Dataset):
    def __len__(self):
        return 8

    def __getitem__(self, index):
        values = np.random.default_rng(index).random(6, dtype="float32")
        return values[:4], values[4:]


def build():
    paddle.seed(0)
    with paddle.utils.unique_name.guard():
        network = paddle.nn.Sequential(paddle.nn.Linear(4, 6), paddle.nn.BatchNorm1D(6), paddle.nn.Linear(6, 2))
    return network, paddle.optimizer.Adam(0.01, parameters=network.parameters())


def build_model():
    network, optimizer = build()
    model = paddle.Model(network)
    model.prepare(optimizer, paddle.nn.MSELoss())
    return model


def fit(truth):
    class Witness(paddle.callbacks.Callback):
        def on_epoch_end(self, epoch, logs=None):
            truth.saved(f"{epoch}.pdparams", epoch, epoch=epoch, parameters=PARAMETERS)

    model = build_model()
    model.fit(Samples(), batch_size=4, epochs=4, save_dir=".", verbose=0, callbacks=[Witness()])
    truth.saved("final.pdparams", 4, parameters=PARAMETERS)
    return model


def train_as_paddleocr(truth):
    network, optimizer = build()
    best = {"acc": 0}
    lines = [
        f"During the training process, after the 0th iteration, an evaluation is run every {STEPS_PER_EPOCH} iterations"
    ]
    truth.monitor, truth.mode = "acc", "max"

    def save(stem, epoch, rank):
        step = epoch * STEPS_PER_EPOCH
        paddle.save(network.state_dict(), f"{stem}.pdparams")
        paddle.save(optimizer.state_dict(), f"{stem}.pdopt")
        states = {"best_model_dict": best, "epoch": epoch, "global_step": step}
        Path(f"{stem}.states").write_bytes(pickle.dumps(states, protocol=2))
        truth.saved(f"{stem}.pdparams", step, epoch, step, {"acc": ACCURACIES[epoch - 1]}, rank)

    for epoch, accuracy in enumerate(ACCURACIES, 1):
        for _ in range(STEPS_PER_EPOCH):
            loss = network(paddle.randn([4, 4])).square().mean()
            loss.backward()
            optimizer.step()
            optimizer.clear_grad()
        counters = f"epoch: [{epoch}/{len(ACCURACIES)}], global_step: {epoch * STEPS_PER_EPOCH}"
        lines.append(f"{counters}, lr: 0.010000, acc: 0.990000, loss: {float(loss):.6f}, avg_batch_cost: 0.01000 s")
        lines.append(f"cur metric, acc: {accuracy}, norm_edit_dis: 0.5, fps: 100.0")
        if accuracy >= best["acc"]:
            best.update(acc=accuracy, norm_edit_dis=0.5, fps=100.0, best_epoch=epoch)
            save("best_accuracy", epoch, 1)
        lines.append("best metric, " + ", ".join(f"{name}: {value}" for name, value in best.items()))
        save("latest", epoch, 1)
        save(f"iter_epoch_{epoch}", epoch, 0)
    Path("train.log").write_text("".join(f"[2026/01/01 12:00:00] ppocr INFO: {line}\n" for line in lines))
    Path("config.yml").write_text("Global:\n  epoch_num: 4\nMetric:\n  main_indicator: acc\n")


if __name__ == "__main__":
    for name, train in {"paddle": fit, "paddle-ocr": train_as_paddleocr}.items():
        with run_support.fixture(name) as truth:
            train(truth)
