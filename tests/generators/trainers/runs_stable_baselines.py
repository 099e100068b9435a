"""Stable-Baselines3 runs, with the callbacks of its manual."""

import os

import gymnasium
import numpy as np
import run_support
from stable_baselines3 import PPO, SAC
from stable_baselines3.common import save_util
from stable_baselines3.common.callbacks import BaseCallback, CheckpointCallback, EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

MONITOR = "eval/mean_reward"


class Witness(BaseCallback):
    """Runs after the other callbacks, and notes what they saved."""

    def __init__(self, truth, saver, judge):
        super().__init__()
        self.truth, self.saver, self.judge = truth, saver, judge
        self.best = -np.inf
        truth.monitor, truth.mode = MONITOR, "max"

    def note(self, path, metrics, rank=0):
        own = [value for name, value in self.model.policy.named_parameters() if "_target." not in name]
        step = self.model.num_timesteps
        self.truth.saved(path, step, step=step, metrics=metrics, rank=rank, parameters=sum(p.numel() for p in own))

    def _on_step(self):
        was_judged = self.n_calls % self.judge.eval_freq == 0
        metrics = {MONITOR: self.judge.last_mean_reward} if was_judged else {}
        if self.n_calls % self.saver.save_freq == 0:
            self.note(f"{self.saver.save_path}/rl_model_{self.num_timesteps}_steps.zip", metrics)
        if was_judged and self.judge.best_mean_reward > self.best:
            self.best = self.judge.best_mean_reward
            self.note(f"{self.judge.best_model_save_path}/best_model.zip", metrics, rank=1)
        return True


def cart_pole():
    return make_vec_env("CartPole-v1", seed=1)


def pendulum():
    return make_vec_env(lambda: gymnasium.make("Pendulum-v1", max_episode_steps=10), seed=1)


def train_ppo(truth):
    """One folder holds everything. The final model has had one more update than the last evaluation saw."""
    model = PPO("MlpPolicy", cart_pole(), 0.02, n_steps=32, batch_size=32, policy_kwargs={"net_arch": [4]}, seed=3)
    saver = CheckpointCallback(32, ".")
    judge = EvalCallback(cart_pole(), eval_freq=32, n_eval_episodes=3, log_path=".", best_model_save_path=".")
    witness = Witness(truth, saver, judge)
    model.learn(160, [saver, judge, witness])
    model.save("final")
    witness.note("final.zip", {}, rank=2)
    return model


def train_sac(truth):
    """Each kind of output has a folder, each save has two companions, and every other save is evaluated."""
    settings = {"buffer_size": 40, "learning_starts": 8, "batch_size": 8, "policy_kwargs": {"net_arch": [2]}}
    model = SAC("MlpPolicy", VecNormalize(pendulum()), 0.05, seed=1, tensorboard_log="boards", **settings)
    saver = CheckpointCallback(10, "saves", save_replay_buffer=True, save_vecnormalize=True)
    judge = EvalCallback(
        VecNormalize(pendulum()), eval_freq=20, n_eval_episodes=2, log_path="results", best_model_save_path="best"
    )
    model.learn(40, [saver, judge, Witness(truth, saver, judge)], log_interval=1)
    truth.extra["runs"] = {"saves": {}, "best": {}}
    return model


def resume_ppo(truth):
    """Goes back to an early save, and stops before it has got as far as the first call had."""
    train_ppo(run_support.Truth())
    for name in ("final", "best_model", "rl_model_128_steps"):
        os.remove(f"{name}.zip")
    os.remove("evaluations.npz")
    model = PPO.load("rl_model_64_steps", cart_pole())
    model.learn(32, CheckpointCallback(32, "."), reset_num_timesteps=False)
    for moment, step in enumerate((160, 32, 64, 96)):
        truth.saved(f"rl_model_{step}_steps.zip", moment, step=step)


def hide_machine():
    """A zip describes the machine, and its pickled functions hold the paths of their source files."""
    save_util.get_system_info = lambda print_info: ({}, "")
    described = save_util.data_to_json
    save_util.data_to_json = lambda data: described({k: v for k, v in data.items() if not is_function(v)})


def is_function(value):
    return callable(value) and hasattr(value, "__code__")


if __name__ == "__main__":
    hide_machine()
    for name, train in {"ppo": train_ppo, "sac": train_sac, "resumed": resume_ppo}.items():
        with run_support.fixture(f"stable-baselines3-{name}") as truth:
            train(truth)
