"""Flax and Orbax read what Cairn exports, and resume what it prunes."""

import json
import os
import shutil

import jax
import numpy as np
import optax
import orbax.checkpoint as ocp
import pytest
import tensorstore
from flax import nnx, serialization
from flax.traverse_util import flatten_dict
from runs_jax import manager_of, new_state, train, train_with_flax, train_with_orbax
from safetensors.numpy import load_file


def assert_same(left, right):
    np.testing.assert_equal(*(jax.device_get(serialization.to_state_dict(state)) for state in (left, right)))


def unbroken(last_step):
    return train(new_state(), last_step, lambda step, state: None)


def weights_of(state):
    tree = {**state.params, "batch_stats": state.batch_stats}
    return jax.device_get(flatten_dict(tree, sep="."))


@pytest.mark.parametrize("options", [{}, {"step_prefix": "ppo", "step_format_fixed_length": 6}])
def test_orbax_resumes_a_pruned_run_beside_its_trash(cairn, options):
    train_with_orbax("run", 10, **options)
    cairn("prune", "run", "--keep-best", 1, "--apply")
    assert os.path.isdir("run/.cairn")
    with manager_of("run", cleanup_tmp_directories=True, **options) as manager:
        assert (manager.all_steps(), manager.best_step()) == ([4, 10], 4)
    assert_same(train_with_orbax("run", 12, **options), unbroken(12))
    cairn("undo", "run")
    with manager_of("run", **options) as manager:
        assert manager.all_steps() == [2, 4, 6, 8, 10, 12]


@pytest.mark.parametrize("uses_orbax", [False, True])
@pytest.mark.parametrize("prefix", ["checkpoint_", "model_", ""])
def test_flax_resumes_a_pruned_run(cairn, uses_orbax, prefix):
    train_with_flax("project/run", 10, uses_orbax, prefix)
    cairn("prune", "project/run", "--keep-last", 2, "--apply")
    assert set(os.listdir("project/run")) - {".cairn"} == {f"{prefix}8", f"{prefix}10"}
    assert_same(train_with_flax("project/run", 12, uses_orbax, prefix), unbroken(12))


def test_the_export_of_a_run_is_its_best_step(cairn):
    train_with_orbax("run", 6)
    cairn("export", "run", "-o", "best.safetensors")
    cairn("export", "run", "--section", "ema", "-o", "ema.safetensors")
    best = unbroken(4)
    np.testing.assert_equal(load_file("best.safetensors"), weights_of(best))
    np.testing.assert_equal(load_file("ema.safetensors"), jax.device_get(flatten_dict(best.ema_params, sep=".")))


@pytest.mark.parametrize("uses_orbax", [False, True])
def test_an_average_is_the_mean(cairn, uses_orbax):
    train_with_flax("run", 4, uses_orbax)
    cairn("average", "run/checkpoint_2", "run/checkpoint_4", "-o", "mean.safetensors")
    first, second = weights_of(unbroken(2)), weights_of(unbroken(4))
    mean = load_file("mean.safetensors")
    assert mean.keys() == first.keys()
    for name, values in mean.items():
        np.testing.assert_allclose(values, (first[name] + second[name]) / 2, atol=1e-7)


@pytest.mark.parametrize("uses_orbax", [False, True])
def test_the_python_loads_the_tensor(cairn, uses_orbax):
    state = train_with_flax("run", 2, uses_orbax)
    scope = {}
    exec(cairn("tensors", "run/checkpoint_2", "--match", "params.Dense_0.kernel", "--python"), scope)
    np.testing.assert_equal(scope["tensor"], np.asarray(state.params["Dense_0"]["kernel"]))


@pytest.mark.parametrize("devices", [4, 100])
def test_large_chunks_side_by_side_are_joined(cairn, devices):
    """The array is many reads long, and each of its rows crosses every chunk."""
    values = np.random.default_rng(0).normal(size=(1500, 1000)).astype(np.float32)
    ocp.Checkpointer(ocp.PyTreeCheckpointHandler(use_ocdbt=False)).save(os.path.abspath("save"), {"kernel": values})
    shutil.rmtree("save/kernel")
    metadata = {"chunks": [1500, 1000 // devices], "compressor": {"id": "zstd", "level": 1}}
    spec = {"driver": "zarr", "kvstore": f"file://{os.getcwd()}/save/kernel/", "metadata": metadata}
    tensorstore.open(spec, create=True, dtype="float32", shape=values.shape).result().write(values).result()
    cairn("export", "save", "-o", "out.safetensors")
    np.testing.assert_equal(load_file("out.safetensors"), {"kernel": values})


def test_items_of_nnx_are_sorted_by_their_names(cairn):
    model = nnx.Sequential(nnx.Linear(4, 3, rngs=nnx.Rngs(0)), nnx.BatchNorm(3, rngs=nnx.Rngs(0)))
    optimizer = nnx.Optimizer(model, optax.adam(0.1), wrt=nnx.Param)
    items = {"model": nnx.state(model), "optimizer": nnx.state(optimizer)}
    with ocp.CheckpointManager(os.path.abspath("run")) as manager:
        manager.save(5, args=ocp.args.Composite(**{name: ocp.args.StandardSave(item) for name, item in items.items()}))
    (row,) = json.loads(cairn("ls", "run", "--json"))["runs"][0]["checkpoints"]
    assert (row["step"], row["parameters"], row["resumable"]) == (5, 4 * 3 + 3 + 2 * 3, True)
