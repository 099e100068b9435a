"""Writes Keras's files, and what Keras itself loads from them. Usage: formats_keras.py OUT_DIR"""

import os
import shutil
import zipfile

import expected
import h5py
import keras
import numpy as np
from keras import layers


def small_model(dtype=None):
    keras.utils.set_random_seed(0)
    head = layers.Dense(2, bias_initializer="random_normal", dtype=dtype, name="head")
    return keras.Sequential([keras.Input((5,)), layers.Dense(7, dtype=dtype, name="hidden"), head], name="small")


def nested_model():
    """Its layers lie in lists, in attributes and in another model."""
    keras.utils.set_random_seed(0)
    tokens = keras.Input((4,), dtype="int32")
    hidden = layers.Embedding(6, 3, name="words")(tokens)
    hidden = layers.GRU(2, name="reader")(hidden)
    block = keras.Sequential([layers.Dense(3, use_bias=False, name="inner"), layers.BatchNormalization(name="norm")])
    block.name = "block"
    model = keras.Model(tokens, block(hidden), name="nested")
    model.compile(keras.optimizers.SGD(0.25), "mse")
    model.fit(np.arange(24).reshape(6, 4) % 6, np.ones((6, 3)), batch_size=2, verbose=0)
    return model


def named_variables(model):
    """Keras's own paths, without the name of a Sequential model before them."""
    named = {variable.path.removeprefix(f"{model.name}/").replace("/", "."): variable for variable in model.weights}
    if getattr(model, "optimizer", None):
        named |= {f"optimizer.{variable.name}": variable for variable in model.optimizer.variables}
    return {name: np.asarray(variable.value) for name, variable in named.items()}


def verdict(model):
    return {"tensors": [expected.array_entry(name, array) for name, array in named_variables(model).items()]}


def loaded_into(model, path):
    for variable in model.weights:
        variable.assign(np.zeros(variable.shape))
    model.load_weights(path)
    return verdict(model)


def repack(source, target):
    """Stores each dataset in another of the ways that h5repack and h5py offer."""
    compact = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    compact.set_layout(h5py.h5d.COMPACT)
    ways = {
        "layers/dense/vars/0": dict(chunks=(2, 3), compression="gzip", shuffle=True, fletcher32=True),
        "layers/dense/vars/1": dict(dtype=">f4"),
        "layers/dense_1/vars/0": dict(chunks=(3, 2)),
        "layers/dense_1/vars/1": dict(dcpl=compact),
    }
    shutil.copy(source, target)
    with h5py.File(target, "r+") as file:
        for path, way in ways.items():
            values = file[path][...]
            del file[path]
            file.create_dataset(path, data=values, **way)


def write_outward_file(source, target):
    """Three of its datasets lead to another file, and the fourth needs a plugin."""
    shutil.copy(source, target)
    with h5py.File(target, "r+") as file:
        for path in ("dense/vars/0", "dense/vars/1", "dense_1/vars/0", "dense_1/vars/1"):
            del file[f"layers/{path}"]
        file["layers/dense/vars/0"] = h5py.ExternalLink(source, "layers/dense/vars/0")
        file.create_dataset("layers/dense/vars/1", (7,), "f4", external=[(source, 0, 28)])
        layout = h5py.VirtualLayout((7, 2), "f4")
        layout[:] = h5py.VirtualSource(source, "layers/dense_1/vars/0", (7, 2))
        file.create_virtual_dataset("layers/dense_1/vars/0", layout)
        file.create_dataset("layers/dense_1/vars/1", data=np.ones(2, "f4"), compression="lzf")


def main():
    folder = expected.output_folder("keras")
    os.chdir(folder)
    files = {}

    nested_model().save("nested.keras")
    files["nested.keras"] = verdict(keras.models.load_model("nested.keras"))
    model = nested_model()
    model.save("nested.h5")
    files["nested.h5"] = loaded_into(model, "nested.h5")

    model = small_model()
    model.save_weights("small.weights.h5")
    repack("small.weights.h5", "repacked.weights.h5")
    model.save_weights("sharded.weights.json", max_shard_size=150 / 2**30)
    for name in ("small.weights.h5", "repacked.weights.h5", "sharded.weights.json"):
        files[name] = loaded_into(model, name)

    small_model("bfloat16").save("stored.keras")
    with zipfile.ZipFile("stored.keras") as stored, zipfile.ZipFile("bfloat16.keras", "w", zipfile.ZIP_DEFLATED) as out:
        for name in sorted(stored.namelist()):
            out.writestr(name, stored.read(name))
    os.remove("stored.keras")
    files["bfloat16.keras"] = verdict(keras.models.load_model("bfloat16.keras"))

    write_outward_file("small.weights.h5", "outward.weights.h5")
    with h5py.File("model_3.h5", "w") as data:
        data["weight"], data["bias"] = np.ones((3, 2)), np.zeros(3)
    expected.write(folder, files)


if __name__ == "__main__":
    main()
