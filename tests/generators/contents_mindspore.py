"""A MindSpore checkpoint in the safetensors format, with Adam's state, counters and a checksum."""

import os

import mindspore as ms
import numpy as np
from contents_support import EXPECTED, contents_fixture
from mindspore import nn
from safetensors.numpy import save_file

if __name__ == "__main__":
    with contents_fixture("mindspore-safetensors"):
        ms.set_seed(0)
        network = nn.Dense(3, 2)
        trainer = nn.TrainOneStepCell(nn.WithLossCell(network, nn.MSELoss()), nn.Adam(network.trainable_params()))
        trainer(ms.Tensor(np.ones((4, 3), np.float32)), ms.Tensor(np.ones((4, 2), np.float32)))
        counters = {"epoch_num": 2, "step_num": 6}
        ms.save_checkpoint(trainer, "saved.safetensors", append_dict=counters, crc_check=True, format="safetensors")
        ms.load_checkpoint("saved.safetensors", crc_check=True, format="safetensors")
        os.rename("saved.safetensors", "saved")
        save_file({weight.name: weight.asnumpy() for weight in network.trainable_params()}, EXPECTED)
