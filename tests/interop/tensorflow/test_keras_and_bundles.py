"""Keras and TensorFlow agree with Cairn's exports, and resume from what a prune or a repair leaves."""

import json
import shutil
from pathlib import Path

import formats_keras
import keras
import numpy as np
import pytest
import runs_keras as runs
import tensorflow as tf
from run_support import REPOSITORY, Truth
from safetensors.numpy import load_file

FORMATS = REPOSITORY / "tests/fixtures/formats"


def assert_holds(path, model):
    wanted = {name: v for name, v in formats_keras.named_variables(model).items() if not name.startswith("optimizer")}
    np.testing.assert_equal({name.removeprefix("model."): v for name, v in load_file(path).items()}, wanted)


@pytest.mark.parametrize("name", ["m.keras", "m.h5", "m.weights.h5", "m.weights.json", "m.index", "saved"])
def test_an_export_has_the_models_weights_under_their_paths(cairn, name):
    model = formats_keras.nested_model()
    if name == "m.index":
        tf.train.Checkpoint(model=model, optimizer=model.optimizer).write("m")
    elif name == "saved":
        model.export(name, verbose=False)
    elif "weights" in name:
        model.save_weights(name, max_shard_size=100 / 2**30 if name.endswith("json") else None)
    else:
        model.save(name)
    cairn("check", name)
    cairn("export", name, "-o", "out.safetensors")
    assert_holds("out.safetensors", model)


@pytest.mark.parametrize(
    "template", ["{epoch:03d}.keras", "weights.{epoch:02d}-{val_loss:.2f}.weights.h5", "saves/net_{epoch}.h5"]
)
def test_keras_goes_on_from_the_best_that_a_prune_keeps(cairn, template):
    truth = Truth()
    losses = runs.train_with_table(truth, template).history["val_loss"]
    best, latest = truth.summary()["best"], truth.summary()["latest"]
    cairn("prune", ".", "--keep-best", 1, "--apply", "--permanent")
    assert {path for path in truth.checkpoints if Path(path).exists() and "best" not in path} == {best, latest}
    assert Path(cairn("best", ".").splitlines()[0]) == Path(best)
    model = runs.build()
    model.optimizer.build(model.trainable_variables)
    model.load_weights(best)
    assert model.evaluate(runs.INPUTS, np.ones(8), verbose=0) == pytest.approx(min(losses))
    if not template.endswith("}.h5"):
        assert runs.fit(model, 5, [], initial_epoch=3).history["val_loss"] == pytest.approx(losses[3:])


def test_a_backup_restores_after_a_prune(cairn):
    runs.train_with_backup(Truth(), interrupted_at=5)
    cairn("prune", ".", "--keep-last", 1, "--apply", "--permanent")
    assert runs.train_with_backup(Truth()).epoch == [5, 6]


def test_an_average_is_the_mean_of_what_keras_loads(cairn):
    runs.train_with_table(Truth())
    paths = [f"checkpoints/model-0{epoch}.keras" for epoch in (4, 5)]
    cairn("average", *paths, "-o", "mean.safetensors")
    kernels = [keras.models.load_model(path).get_weights()[0] for path in paths]
    np.testing.assert_allclose(load_file("mean.safetensors")["head.kernel"], np.mean(kernels, axis=0), rtol=1e-6)


def test_a_manager_resumes_and_rotates_after_a_prune(cairn):
    runs.train_with_manager(Truth(), 5)
    record = Path("tf_ckpts/checkpoint").read_text()
    cairn("prune", ".", "--keep-best", 1, "--apply")
    cairn("undo", ".")
    assert Path("tf_ckpts/checkpoint").read_text() == record
    cairn("prune", ".", "--keep-best", 1, "--apply")
    assert tf.train.get_checkpoint_state("tf_ckpts").all_model_checkpoint_paths == [
        "tf_ckpts/ckpt-3",
        "tf_ckpts/ckpt-5",
    ]
    manager, start = runs.train_with_manager(Truth(), 1, keep=2)
    assert (start, manager.checkpoints) == (20, ["tf_ckpts/ckpt-5", "tf_ckpts/ckpt-6"])
    assert sorted(path.name for path in Path("tf_ckpts").glob("*.index")) == ["ckpt-5.index", "ckpt-6.index"]


@pytest.mark.parametrize(("lost", "start"), [("ckpt-3.*", 8), ("checkpoint", 12)])
def test_a_manager_resumes_after_a_repair(cairn, lost, start):
    runs.train_with_manager(Truth(), 3)
    for path in Path("tf_ckpts").glob(lost):
        path.unlink()
    assert tf.train.latest_checkpoint("tf_ckpts") is None
    cairn("repair", ".", "--apply")
    assert runs.train_with_manager(Truth(), 1)[1] == start


def test_both_refuse_the_same_flipped_bit(cairn):
    tf.train.Checkpoint(large=tf.Variable(tf.random.normal((3000, 1000))), small=tf.Variable([1.0, 2.0])).write("c")
    cairn("check", "c.index")
    with open("c.data-00000-of-00001", "r+b") as data:
        data.seek(11_000_000)
        byte = data.read(1)[0]
        data.seek(11_000_000)
        data.write(bytes([byte ^ 1]))
    with pytest.raises(tf.errors.OpError, match="Checksum does not match"):
        tf.train.load_variable("c", "large/.ATTRIBUTES/VARIABLE_VALUE")
    assert "large" in cairn("check", "c.index", code=1)
    assert "large fails its checksum" in cairn("export", "c.index", "-o", "out.safetensors", code=2)


@pytest.mark.parametrize("folder", ["keras", "tensorflow"])
def test_the_python_snippets_load_each_tensor(cairn, folder):
    shutil.copytree(FORMATS / folder, "copy")
    for name, verdict in json.loads(Path("copy/expected.json").read_text()).items():
        for row in verdict["tensors"]:
            scope = {}
            exec(cairn("tensors", f"copy/{name}", "--python", "--match", row["name"]), scope)
            assert np.asarray(scope["tensor"]).real.astype(float).ravel()[:8].tolist() == row["head"]
