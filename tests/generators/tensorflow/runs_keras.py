"""Runs of Keras's callbacks and of tf.train.CheckpointManager. Training overshoots, so a middle epoch is the best."""

import glob
import os
import re

import keras
import numpy as np
import run_support
import tensorflow as tf
from keras import callbacks

INPUTS = np.ones((8, 2), "float32")
STEPS_PER_EPOCH = 4


class Interrupt(callbacks.Callback):
    def __init__(self, epoch):
        super().__init__()
        self.epoch = epoch

    def on_epoch_begin(self, epoch, logs=None):
        if epoch == self.epoch:
            raise KeyboardInterrupt


class Witness(callbacks.Callback):
    """Records what ModelCheckpoint has just written under each of the templates."""

    def __init__(self, truth, *templates):
        super().__init__()
        self.truth, self.templates, self.seen = truth, templates, {}
        truth.monitor, truth.mode = "val_loss", "min"

    def on_epoch_end(self, epoch, logs=None):
        for rank, template in enumerate(self.templates):
            path = template.format(epoch=epoch + 1, **logs)
            if os.path.exists(path) and self.seen.get(path) != os.stat(path).st_mtime_ns:
                self.seen[path] = os.stat(path).st_mtime_ns
                step = int(self.model.optimizer.iterations.numpy())
                self.truth.saved(path, epoch, epoch, step, {"val_loss": logs["val_loss"]}, rank, parameters=3)


def build():
    model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1, kernel_initializer="zeros", name="head")])
    model.compile(keras.optimizers.Adam(0.03), "mse")
    return model


def fit(model, epochs, hooks, **options):
    validation = (INPUTS, np.ones(8))
    options |= dict(batch_size=2, epochs=epochs, callbacks=hooks, verbose=0)
    return model.fit(INPUTS, np.full(8, 3.0), validation_data=validation, **options)


def train_with_table(truth, template="checkpoints/model-{epoch:02d}.keras"):
    best = os.path.join(os.path.dirname(template), "best.keras")
    hooks = [
        callbacks.ModelCheckpoint(template, save_weights_only=template.endswith(".weights.h5")),
        callbacks.ModelCheckpoint(best, save_best_only=True),
        callbacks.CSVLogger("training.csv"),
        Witness(truth, template, best),
    ]
    return fit(build(), 5, hooks)


def train_with_backup(truth, interrupted_at=None):
    template = "epoch_{epoch}.weights.h5"
    hooks = [
        callbacks.ModelCheckpoint(template, save_weights_only=True, save_best_only=True),
        callbacks.TensorBoard("logs", write_graph=False),
        callbacks.BackupAndRestore("backup", double_checkpoint=True),
        Witness(truth, template),
        Interrupt(interrupted_at),
    ]
    try:
        return fit(build(), 7, hooks)
    except KeyboardInterrupt:
        return None


def train_with_manager(truth, epochs, keep=4):
    """Resumes where there is something to resume from. Gives the manager, and the step that it started at."""
    model = build()
    model.optimizer.build(model.trainable_variables)
    checkpoint = tf.train.Checkpoint(step=tf.Variable(0), model=model, optimizer=model.optimizer)
    manager = tf.train.CheckpointManager(checkpoint, "tf_ckpts", max_to_keep=keep)
    manager.restore_or_initialize()
    start = int(checkpoint.step)
    truth.monitor, truth.mode = "val_loss", "min"
    with tf.summary.create_file_writer("logs").as_default():
        for _ in range(epochs):
            loss = fit(model, 1, []).history["val_loss"][0]
            step = int(checkpoint.step.assign_add(STEPS_PER_EPOCH))
            tf.summary.scalar("val_loss", loss, step)
            truth.saved(manager.save() + ".index", step, None, step, {"val_loss": loss}, parameters=3)
    return manager, start


def drop_host_names():
    """TensorFlow asks the system for the name, and not Python."""
    for path in glob.glob("**/events.out.tfevents.*", recursive=True):
        os.rename(path, re.sub(r"(tfevents\.\d+)\..*", r"\1.trainer.v2", path))


def main():
    with run_support.fixture("keras-table") as truth:
        train_with_table(truth)
    with run_support.fixture("keras-backup") as truth:
        train_with_backup(truth, interrupted_at=5)
        drop_host_names()
        for name, epochs in (("latest.weights.h5.bkp", 4), ("latest.weights.h5", 5)):
            truth.saved(f"backup/{name}", epochs - 1, epochs, epochs * STEPS_PER_EPOCH)
        truth.extra["runs"] = {".": {}, "backup": {}}
    with run_support.fixture("tensorflow-manager") as truth:
        train_with_manager(truth, 5)
        drop_host_names()


if __name__ == "__main__":
    main()
