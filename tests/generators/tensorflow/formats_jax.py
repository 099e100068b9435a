"""Flax's msgpack files and Orbax's folders in each of their forms, with what their own readers give for them."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import expected
import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import tensorstore
from flax import serialization
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from run_support import STAGE

RANDOM = np.random.default_rng(0)


def noise(*shape, dtype=np.float32):
    return RANDOM.normal(size=shape).astype(dtype)


def of_each_type():
    return {
        "params": {"dense": {"kernel": noise(20, 18), "bias": noise(18, dtype=jnp.bfloat16)}},
        "list": [noise(2, dtype=np.float16), noise(3, dtype=jnp.float8_e4m3fn)],
        "a.b": np.arange(6).reshape(2, 3),
        "mask": np.array([True, False]),
        "wave": np.array([1 + 2j, 3j], np.complex64),
        "small": np.array([[-8, 7, -1], [0, 3, -2]], jnp.int4),
        "step": 7,
        "rate": 0.5,
        "name": "tiny",
        "nothing": None,
    }


def entries(tree):
    rows = []
    for path, leaf in jax.tree_util.tree_leaves_with_path(tree):
        if isinstance(leaf, np.ndarray | np.generic | complex):
            rows.append(expected.array_entry(jax.tree_util.keystr(path, simple=True, separator="."), np.asarray(leaf)))
    return {"tensors": rows}


def write_flax(folder):
    extras = {"scalar": np.float32(2.5), "complex": 3 + 4j, "empty": noise(0, 3), "text": "x" * 5000}
    (folder / "types.msgpack").write_bytes(serialization.to_bytes(of_each_type() | extras))
    (folder / "wide.msgpack").write_bytes(serialization.to_bytes({f"layer_{i}": noise(1) for i in range(20)}))
    # Twelve chunks, so that "10" would sort before "2".
    serialization.MAX_CHUNK_SIZE = 40
    (folder / "chunked_100").write_bytes(serialization.to_bytes({"kernel": noise(9, 13)}))
    restored = {path.name: serialization.msgpack_restore(path.read_bytes()) for path in folder.iterdir()}
    expected.write(folder, {name: entries(tree) for name, tree in restored.items()})


def restore(path):
    checkpointer = ocp.PyTreeCheckpointer()
    tree = checkpointer.metadata(path).item_metadata.tree
    as_array = ocp.RestoreArgs(restore_type=np.ndarray)
    is_array = lambda leaf: type(leaf).__name__ == "ArrayMetadata"  # noqa: E731
    return checkpointer.restore(
        path, restore_args=jax.tree.map(lambda leaf: as_array if is_array(leaf) else ocp.RestoreArgs(), tree)
    )


def save_as_one_of_two(port, process, path):
    """Each of two processes has two devices, and writes its blocks of the arrays."""
    jax.config.update("jax_num_cpu_devices", 2)
    jax.distributed.initialize(f"127.0.0.1:{port}", 2, process, coordinator_bind_address=f"127.0.0.1:{port}")
    mesh = Mesh(np.array(jax.devices()).reshape(2, 2), ("rows", "columns"))

    def spread(array, *axes):
        return jax.make_array_from_callback(array.shape, NamedSharding(mesh, PartitionSpec(*axes)), array.__getitem__)

    tree = {"kernel": spread(noise(40, 32), "rows", "columns"), "cube": spread(noise(3, 4, 6), None, "columns", "rows")}
    ocp.PyTreeCheckpointer().save(path, tree)


def save_with_two_processes(path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    children = [subprocess.Popen([sys.executable, __file__, "--child", str(port), str(i), path]) for i in range(2)]
    assert [child.wait(200) for child in children] == [0, 0]


def write_joined_database(path):
    """A tree of several levels without compression, as one file for the fuzzer: the manifest, then the data file."""
    staged = STAGE / "database"
    shutil.rmtree(staged, ignore_errors=True)
    config = {"compression": None, "max_decoded_node_bytes": 100, "max_inline_value_bytes": 8}
    store = tensorstore.KvStore.open({"driver": "ocdbt", "base": f"file://{staged}/", "config": config}).result()
    with tensorstore.Transaction(atomic=True) as transaction:
        for i in range(60):
            store.with_transaction(transaction)[f"layer_{i % 7}/{i}"] = f"{i}," * (i % 5)
    (data,) = (staged / "d").iterdir()
    path.write_bytes((staged / "manifest.ocdbt").read_bytes() + data.read_bytes())


def write_uneven_array(folder, driver, metadata):
    """Orbax's own chunks always divide the array, so TensorStore rewrites one with padding and a chunk left out."""
    shutil.rmtree(folder / "kernel")
    spec = {"driver": driver, "kvstore": f"file://{folder}/kernel/", "metadata": metadata}
    values = noise(7, 10)
    values[:2, :3] = 0
    tensorstore.open(spec, create=True, dtype="float32", shape=[7, 10]).result().write(values).result()
    index = folder / "_METADATA"
    index.write_text(index.read_text().replace('fill_value": true', 'fill_value": false'))


def write_orbax(folder):
    staged = STAGE / "orbax-formats"
    shutil.rmtree(staged, ignore_errors=True)
    for store in ("ocdbt", "plain"):
        for version in (2, 3):
            handler = ocp.PyTreeCheckpointHandler(use_ocdbt=store == "ocdbt", use_zarr3=version == 3)
            tree = of_each_type() if store == "ocdbt" else {"kernel": noise(6, 4), "step": 7}
            in_chunks = dict.fromkeys(tree, ocp.SaveArgs(chunk_byte_size=48)) if store == "plain" else None
            ocp.Checkpointer(handler).save(staged / f"{store}-zarr{version}", tree, save_args=in_chunks)
    save_with_two_processes(staged / "processes")

    for version in (2, 3):
        shutil.copytree(staged / f"plain-zarr{version}", staged / f"uneven-zarr{version}")
    write_uneven_array(staged / "uneven-zarr2", "zarr", {"chunks": [4, 6], "compressor": None, "dtype": ">f4"})
    sharding = {"chunk_shape": [2, 3], "codecs": ["bytes", "zstd"], "index_location": "start"}
    grid = {"name": "regular", "configuration": {"chunk_shape": [4, 6]}}
    codecs = [{"name": "sharding_indexed", "configuration": sharding}]
    write_uneven_array(staged / "uneven-zarr3", "zarr3", {"chunk_grid": grid, "codecs": codecs})

    verdicts = {f"{path.name}/_METADATA": entries(restore(path)) for path in staged.iterdir()}
    shutil.copytree(staged, folder, dirs_exist_ok=True)
    expected.write(folder, verdicts)

    write_joined_database(folder / "joined.ocdbt")
    for name, index, chunk in [("plain-zarr2", ".zarray", "0.0"), ("uneven-zarr3", "zarr.json", "c/0/0")]:
        array = folder / name / "kernel"
        (folder / f"{name}.zarr").write_bytes((array / index).read_bytes() + b"\n" + (array / chunk).read_bytes())


if __name__ == "__main__":
    if sys.argv[1:2] == ["--child"]:
        save_as_one_of_two(sys.argv[2], int(sys.argv[3]), Path(sys.argv[4]))
    else:
        os.makedirs(STAGE, exist_ok=True)
        write_flax(expected.output_folder("flax"))
        write_orbax(expected.output_folder("orbax"))
