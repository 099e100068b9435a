"""Writes OUT_DIR/mindspore: .ckpt and MindIR files, and what MindSpore reads back.

String entries are listed under "strings", not as tensors.
"""

import os
from unittest import mock

import expected
import mindspore as ms
import numpy as np
from mindspore import nn
from mindspore.train import serialization

KEY = b"0123456789abcdef"
RANDOM = np.random.default_rng(0)


def normal(*shape):
    return ms.Tensor(RANDOM.standard_normal(shape).astype(np.float32))


def verdict(parameters):
    tensors, strings = [], {}
    for name, value in parameters.items():
        if isinstance(value, str):
            strings[name] = value
        else:
            readable = value.astype(ms.float32) if value.dtype == ms.bfloat16 else value
            tensors.append(expected.entry(name, str(value.dtype).lower(), list(value.shape), readable.asnumpy()))
    return {"strings": strings, "tensors": tensors} if strings else {"tensors": tensors}


def every_dtype():
    tensors = {"bool": ms.Tensor(RANDOM.random((2, 5)) > 0.5)}
    for name in ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"):
        tensors[name] = ms.Tensor(np.array([np.iinfo(name).min, np.iinfo(name).max, 0, 1, 100], dtype=name))
    for name in ("float16", "bfloat16", "float32", "float64"):
        tensors[name] = normal(3, 5).astype(getattr(ms, name))
    return tensors


def checkpoints(folder):
    def save(name, tensors, **options):
        items = [{"name": key, "data": value} for key, value in tensors.items()]
        ms.save_checkpoint(items, str(folder / name), **options)

    def round_trip(name, tensors, crc_check=False, **options):
        save(name, tensors, crc_check=crc_check, **options)
        verdicts[name] = verdict(ms.load_checkpoint(str(folder / name), crc_check=crc_check))

    verdicts = {}
    layer = {"fc.weight": normal(4, 3), "fc.bias": normal(4)}
    round_trip("dtypes.ckpt", every_dtype())
    shapes = {"scalar": ms.Tensor(0.5, ms.float32), "step": ms.Tensor(7, ms.int32), "one": normal(1)}
    round_trip("scalars.ckpt", {**shapes, "empty": ms.Tensor(np.zeros((0, 3), np.float32))})
    extras = {"epoch_num": 3, "step_num": 120, "loss": 0.25, "done": True, "note": "na\u00efve run"}
    round_trip("append_dict.ckpt", layer, append_dict=extras)
    round_trip("crc.ckpt", layer, crc_check=True)
    with mock.patch.object(serialization, "SLICE_SIZE", 1):  # KiB
        round_trip("sliced.ckpt", {"before": normal(3), "large": normal(30, 21), "after": normal(2)})
    # save_checkpoint writes complex tensors, but load_checkpoint rejects them.
    waves = {name: ms.Tensor(np.array([3 + 4j, -1j, 0], dtype=name)) for name in ("complex64", "complex128")}
    save("complex.ckpt", waves)
    verdicts["complex.ckpt"] = {"mindspore_loads": False, **verdict(waves)}
    for mode in ("AES-GCM", "AES-CBC", "SM4-CBC"):
        name = f"encrypted_{mode.lower().replace('-', '_')}.ckpt"
        save(name, layer, enc_key=KEY, enc_mode=mode)
        verdicts[name] = {"unsupported": "encrypted"}
    return verdicts


def graphs(folder):
    net = nn.SequentialCell(
        nn.Dense(3, 4, weight_init=normal(4, 3), bias_init=normal(4)),
        nn.ReLU(),
        nn.Dense(4, 2, weight_init=normal(2, 4), bias_init=normal(2)),
    )

    def export(stem, **options):
        ms.export(net, normal(1, 3), file_name=str(folder / stem), file_format="MINDIR", **options)

    export("plain")
    with mock.patch.object(serialization, "TOTAL_SAVE", 0):
        export("external")
    export("encrypted", enc_key=KEY, enc_mode="AES-GCM")

    verdicts = {"encrypted.mindir": {"unsupported": "encrypted"}}
    for name in ("plain.mindir", "external_graph.mindir"):
        verdicts[name] = verdict(nn.GraphCell(ms.load(str(folder / name))).parameters_dict())
    return verdicts


def main():
    folder = expected.output_folder("mindspore")
    expected.write(folder, {**checkpoints(folder), **graphs(folder)})
    # MindSpore leaves its files readable by their owner only.
    for path in folder.rglob("*"):
        os.chmod(path, 0o755 if path.is_dir() else 0o644)


if __name__ == "__main__":
    main()
