"""A small LeNet trained by MindSpore's Model and saved by its ModelCheckpoint."""

import os
import time

import mindspore
from mindspore import dataset, nn, train
from toy_data import GRATING_CLASSES, gratings


class LeNet(nn.Cell):
    def __init__(self, width):
        super().__init__()
        self.conv1 = nn.Conv2d(1, width, 5)
        self.conv2 = nn.Conv2d(width, 2 * width, 3)
        self.fc1 = nn.Dense(2 * width * 9, 4 * width)
        self.fc2 = nn.Dense(4 * width, GRATING_CLASSES)
        self.relu, self.pool, self.flatten = nn.ReLU(), nn.MaxPool2d(2, 2), nn.Flatten()

    def construct(self, x):
        x = self.pool(self.relu(self.conv1(x)))
        x = self.pool(self.relu(self.conv2(x)))
        return self.fc2(self.relu(self.fc1(self.flatten(x))))


class Recorder(train.Callback):
    """Follows ModelCheckpoint in the callback list, and notes each file that it has just written."""

    def __init__(self, truth, saver, network, stores_step):
        self.truth, self.saver, self.network, self.stores_step = truth, saver, network, stores_step
        self.seen = {""}

    def on_train_step_end(self, run_context):
        path = self.saver.latest_ckpt_file_name
        if path in self.seen:
            return
        self.seen.add(path)
        os.chmod(path, 0o644)
        state = run_context.original_args()
        self.truth.saved(
            path,
            time.monotonic(),
            state.cur_epoch_num,
            state.cur_step_num if self.stores_step else None,
            name_step=(state.cur_step_num - 1) % state.batch_num + 1,
            global_step=state.cur_step_num,
            parameters=sum(parameter.size for parameter in self.network.trainable_params()),
        )


def fit(truth, width, epochs, batches, keep, make_optimizer, append_info=None):
    mindspore.set_seed(5)
    images, labels = gratings(32 * batches, 1, noise=1.0)
    rows = [(images[at : at + 32], labels[at : at + 32].astype("int32")) for at in range(0, len(labels), 32)]
    data = dataset.GeneratorDataset(rows, ["image", "label"], shuffle=False)
    network = LeNet(width)
    loss = nn.SoftmaxCrossEntropyWithLogits(sparse=True, reduction="mean")
    config = train.CheckpointConfig(save_checkpoint_steps=batches, keep_checkpoint_max=keep, append_info=append_info)
    saver = train.ModelCheckpoint("lenet", ".", config)
    callbacks = [saver, Recorder(truth, saver, network, bool(append_info)), train.LossMonitor(batches)]
    train.Model(network, loss, make_optimizer(network.trainable_params())).train(epochs, data, callbacks)
