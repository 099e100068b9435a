"""Writes TensorFlow's bundles, and what its own reader gives for them. Usage: formats_bundles.py OUT_DIR"""

import os
from pathlib import Path

import expected
import formats_keras
import numpy as np
import tensorflow as tf

VALUE = "/.ATTRIBUTES/VARIABLE_VALUE"
DTYPES = (
    "float16 bfloat16 float32 float64 int8 int16 int32 int64 uint8 uint16 uint32 uint64 bool complex64 complex128"
).split()


def verdict(arrays):
    return {"tensors": [expected.array_entry(name, np.asarray(array)) for name, array in arrays.items()]}


def by_keys(prefix):
    reader = tf.train.load_checkpoint(prefix)
    keys = [key for key, dtype in reader.get_variable_to_dtype_map().items() if dtype != tf.string]
    return verdict({key.removesuffix(VALUE).replace("/", "."): reader.get_tensor(key) for key in sorted(keys)})


def write_types():
    values = np.arange(6.0).reshape(2, 3) * 1.25
    variables = {name: tf.Variable(tf.cast(values, name)) for name in DTYPES}
    variables |= {"empty": tf.Variable(tf.zeros((0, 3))), "words": tf.Variable(["one", "", "three" * 40])}
    tf.train.Checkpoint(**variables).write("types")


def write_shards():
    """The policy cuts the large variable into slices, each in a shard of its own."""
    policy = tf.train.experimental.MaxShardSizePolicy(max_shard_size=1000)
    checkpoint = tf.train.Checkpoint(table=tf.Variable(tf.reshape(tf.range(600.0), (200, 3))), bias=tf.Variable([1.5]))
    checkpoint.write("sharded", tf.train.CheckpointOptions(experimental_sharding_callback=policy))


def write_first_version():
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        columns = v1.fixed_size_partitioner(2, axis=1)
        kernel = v1.get_variable(
            "dense/kernel", (3, 5), initializer=v1.glorot_normal_initializer(1), partitioner=columns
        )
        bias = v1.get_variable("dense/bias", initializer=tf.range(5.0))
        loss = tf.reduce_sum((tf.convert_to_tensor(kernel) + bias) ** 2)
        step = v1.train.MomentumOptimizer(0.01, 0.9).minimize(loss, v1.train.create_global_step())
        with tf.control_dependencies([step]):
            step = tf.train.ExponentialMovingAverage(0.5).apply([bias])
        session.run(v1.global_variables_initializer())
        for _ in range(3):
            session.run(step)
        v1.train.Saver().save(session, "model.ckpt", global_step=3, write_state=False)


def main():
    folder = expected.output_folder("tensorflow")
    os.chdir(folder)
    write_types()
    write_shards()
    write_first_version()
    files = {f"{prefix}.index": by_keys(prefix) for prefix in ("types", "sharded", "model.ckpt-3")}

    # With an optimizer at the top, the keys of the model's weights lead through it.
    model = formats_keras.nested_model()
    tf.train.Checkpoint(net=model, opt=model.optimizer).write("objects")
    named = formats_keras.named_variables(model).items()
    files["objects.index"] = verdict({name if "optimizer" in name else f"net.{name}": array for name, array in named})
    Path("objects.graph").write_bytes(tf.train.load_variable("objects", "_CHECKPOINTABLE_OBJECT_GRAPH"))

    module = tf.Module()
    module.kernel = tf.Variable(tf.reshape(tf.range(6.0), (2, 3)))
    tf.saved_model.save(module, "saved")
    Path("saved/assets").rmdir()
    files["saved/variables/variables.index"] = by_keys("saved/variables/variables")
    expected.write(folder, files)


if __name__ == "__main__":
    main()
