"""Stable-Baselines3 resumes from what a prune leaves, and loads what an export writes."""

import json
import os

import numpy as np
import runs_stable_baselines as runs
import torch
from run_support import Truth
from safetensors.torch import load_file
from stable_baselines3 import PPO, SAC
from stable_baselines3.common.vec_env import VecNormalize


def test_the_export_is_the_best_policy(cairn):
    model = runs.train_ppo(Truth())
    cairn("check", ".")
    cairn("export", ".", "-o", "policy.safetensors")
    model.policy.load_state_dict(load_file("policy.safetensors"))
    torch.testing.assert_close(model.policy.state_dict(), PPO.load("best_model").policy.state_dict(), rtol=0, atol=0)


def test_the_final_agent_is_not_the_one_that_was_evaluated(cairn):
    runs.train_ppo(Truth())
    final, last = PPO.load("final"), PPO.load("rl_model_160_steps")
    assert final.num_timesteps == last.num_timesteps
    assert not torch.equal(final.policy.action_net.weight, last.policy.action_net.weight)
    assert cairn("best", ".", "--latest").split()[0].endswith("final.zip")


def test_a_pruned_run_resumes_with_its_companions(cairn):
    runs.train_sac(Truth())
    cairn("prune", "saves", "--keep-last", 1, "--apply", "--permanent")
    assert len(os.listdir("saves")) == 3
    environment = VecNormalize.load("saves/rl_model_vecnormalize_40_steps.pkl", runs.pendulum())
    model = SAC.load("saves/rl_model_40_steps.zip", environment)
    model.load_replay_buffer("saves/rl_model_replay_buffer_40_steps.pkl")
    cairn("export", "saves", "-o", "policy.safetensors")
    torch.testing.assert_close(load_file("policy.safetensors"), dict(model.policy.state_dict()), rtol=0, atol=0)

    raw = np.array([[1.0, 0.0, 2.0]], dtype="float32")
    actions = [model.predict(seen, deterministic=True)[0] for seen in (raw, environment.normalize_obs(raw))]
    assert not np.array_equal(*actions), "the policy does not depend on the statistics"

    model.learn(10, reset_num_timesteps=False).save("saves/rl_model_50_steps")
    assert json.loads(cairn("ls", "saves", "--json"))["runs"][0]["latest"] == "saves/rl_model_50_steps.zip"
