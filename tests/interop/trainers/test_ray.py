"""Ray resumes from what a prune leaves, while the trash lies in its folder."""

import os
import subprocess
from pathlib import Path

import pytest
import runs_ray as runs
from ray import tune
from run_support import Truth


@pytest.fixture(autouse=True, scope="module")
def cluster():
    with runs.cluster():
        yield


def prune_to_trash(folder):
    program = os.environ.get("CAIRN", Path(__file__).parents[3] / "build/bin/cairn")
    subprocess.run([program, "prune", folder, "--keep-best", "1", "--apply"], check=True)


def test_a_pruned_trial_is_restored(cairn):
    stop = Path("stop").absolute()
    stop.touch()
    runs.run_tuner(Truth(), runs.tune_function, {"epochs": 6, "stop": str(stop)})
    cairn("export", "sweep", "-o", "best.safetensors")
    prune_to_trash("sweep/tune_function")
    assert len(list(Path("sweep/tune_function").glob("checkpoint_*"))) == 2
    stop.unlink()
    result = tune.Tuner.restore(os.path.abspath("sweep"), runs.tune_function, resume_errored=True).fit()[0]
    assert (result.metrics["started_at"], result.metrics["epoch"]) == (5, 5)
    assert Path(result.get_best_checkpoint(runs.METRIC, "min").path).exists()


def test_a_pruned_job_resumes(cairn):
    runs.run_trainer(Truth(), {"epochs": 5})
    cairn("check", "job")
    prune_to_trash("job")
    result = runs.run_trainer(Truth(), {"epochs": 6})
    assert result.metrics["started_at"] == 5
    assert sorted(metrics["epoch"] for _, metrics in result.best_checkpoints) == [1, 4, 5]
