"""Runs of Orbax's CheckpointManager and of Flax's save_checkpoint. The interop tests resume them too."""

import os

import flax
import flax.linen as nn
import jax
import jax.numpy as jnp
import optax
import orbax.checkpoint as ocp
from flax.training import checkpoints, train_state
from run_support import fixture

VAL_LOSSES = {2: 0.9, 4: 0.4, 6: 0.6, 8: 0.7, 10: 0.8, 12: 0.5}
PARAMETERS = 4 * 3 + 3 + 2 * 3
INPUTS = jnp.arange(8.0).reshape(2, 4) / 8


class Network(nn.Module):
    @nn.compact
    def __call__(self, x):
        return nn.BatchNorm(use_running_average=True)(nn.Dense(3)(x))


class State(train_state.TrainState):
    batch_stats: dict
    ema_params: dict


def new_state():
    variables = Network().init(jax.random.key(0), INPUTS)
    return State.create(apply_fn=Network().apply, tx=optax.adam(0.1), ema_params=variables["params"], **variables)


def update(state):
    def loss(params):
        return jnp.square(state.apply_fn({"params": params, "batch_stats": state.batch_stats}, INPUTS)).sum()

    state = state.apply_gradients(grads=jax.grad(loss)(state.params))
    return state.replace(ema_params=optax.incremental_update(state.params, state.ema_params, 0.5))


def train(state, last_step, save):
    while state.step < last_step:
        state = update(update(state))
        save(int(state.step), state)
    return state


def manager_of(folder, **options):
    options = ocp.CheckpointManagerOptions(best_fn=lambda metrics: metrics["val_loss"], best_mode="min", **options)
    return ocp.CheckpointManager(os.path.abspath(folder), options=options)


def train_with_orbax(folder, last_step, **options):
    """Resumes where the folder has a step."""
    with manager_of(folder, **options) as manager:
        state = new_state()
        if manager.latest_step() is not None:
            state = manager.restore(None, args=ocp.args.Composite(state=ocp.args.StandardRestore(state))).state

        def save(step, state):
            items = ocp.args.Composite(state=ocp.args.StandardSave(state), config=ocp.args.JsonSave({"rate": 0.1}))
            manager.save(step, args=items, metrics={"val_loss": VAL_LOSSES[step]})

        return train(state, last_step, save)


def train_with_flax(folder, last_step, uses_orbax, prefix="checkpoint_"):
    """Resumes where the folder has a step."""
    flax.config.update("flax_use_orbax_checkpointing", uses_orbax)
    folder = os.path.abspath(folder)
    state = checkpoints.restore_checkpoint(folder, new_state(), prefix=prefix)
    return train(state, last_step, lambda step, state: checkpoints.save_checkpoint(folder, state, step, prefix, 100))


if __name__ == "__main__":
    with fixture("orbax") as truth:
        train_with_orbax(".", 10)
        truth.monitor, truth.mode = "val_loss", "min"
        with manager_of(".") as judge:
            for step in judge.all_steps():
                truth.saved(str(step), step, step=step, metrics=judge.metrics(step), parameters=PARAMETERS)
            assert truth.summary()["best"] == str(judge.best_step())
    for name, uses_orbax, last_step in [("flax-legacy", False, 10), ("flax-orbax", True, 4)]:
        with fixture(name) as truth:
            train_with_flax(".", last_step, uses_orbax)
            for step in checkpoints.available_steps("."):
                truth.saved(f"checkpoint_{step}", step, step=step, parameters=PARAMETERS)
