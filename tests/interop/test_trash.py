"""accelerate, the Trainer, git and the Hub's library see nothing of the trash."""

import os
import subprocess
from pathlib import Path

import huggingface_hub
import pytest
import torch
import transformers
from accelerate import Accelerator
from accelerate.utils import ProjectConfiguration
from huggingface_hub.utils import DEFAULT_IGNORE_PATTERNS, filter_repo_objects
from safetensors.torch import save_file


def backdate(folder):
    """A folder that was written a moment ago may still be being written, and is not pruned."""
    for path in Path(folder).rglob("*"):
        time = path.lstat().st_mtime - 86400
        os.utime(path, (time, time))


@pytest.mark.parametrize("ending", ["undo", "purge", None])
@pytest.mark.parametrize(
    "command",
    [
        ["prune", "job", "--keep-last", 2, "--apply"],
        ["prune", "job/checkpoints", "--keep-last", 2, "--apply"],
        ["resave", "job/checkpoints/checkpoint_0", "--in-place", "--weights-only"],
    ],
)
def test_a_live_accelerate_job_goes_on(cairn, command, ending):
    project = ProjectConfiguration("job", automatic_checkpoint_naming=True, total_limit=3)
    accelerator, model = Accelerator(cpu=True, project_config=project), torch.nn.Linear(1, 1)
    accelerator.prepare(model, torch.optim.Adam(model.parameters()))
    for value in range(3):
        torch.nn.init.constant_(model.weight, value)
        accelerator.save_state()
    backdate("job")

    cairn(*command)
    if ending:
        cairn(ending, command[1])
        assert os.listdir("job") == ["checkpoints"]
    assert Path("job/checkpoints/checkpoint_0/optimizer.bin").exists() == (ending == "undo")
    torch.nn.init.zeros_(model.weight)
    accelerator.load_state()
    assert model.weight.item() == 2
    accelerator.save_state()
    assert sorted(os.listdir("job/checkpoints")) == ["checkpoint_1", "checkpoint_2", "checkpoint_3"]


def trainer_in(folder, steps, **options):
    config = transformers.GPT2Config(vocab_size=8, n_positions=4, n_embd=4, n_layer=1, n_head=1)
    quiet = {"use_cpu": True, "disable_tqdm": True, "report_to": "none"}
    arguments = transformers.TrainingArguments(folder, max_steps=steps, save_steps=1, **quiet, **options)
    data = [{"input_ids": [1, 2], "labels": [1, 2]}] * 4
    return transformers.Trainer(transformers.GPT2LMHeadModel(config), arguments, train_dataset=data)


def uploaded_files():
    """What `upload_folder` selects from "out" with the patterns of `Trainer.push_to_hub`. Nothing is sent."""
    files = [str(path.relative_to("out")) for path in Path("out").rglob("*") if path.is_file()]
    return set(filter_repo_objects(files, ignore_patterns=["_*", "checkpoint-*", *DEFAULT_IGNORE_PATTERNS]))


def files_that_git_would_add():
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    subprocess.run(["git", "init", "--quiet"], env=environment, check=True)
    lines = subprocess.check_output(["git", "add", "--all", "--force", "--dry-run"], env=environment, text=True)
    return set(lines.splitlines())


def matches_of_searches():
    patterns = ["*.pt", "*.pth", "*.bin", "*.safetensors", "*.json", "checkpoint*"]
    return {path for pattern in patterns for path in Path().rglob(pattern)}


@pytest.mark.parametrize("run", ["out", "out/stage2"])
@pytest.mark.parametrize("flags", [[], ["--slim"]])
def test_nothing_new_is_published_and_the_trainer_resumes(cairn, run, flags):
    trainer_in(run, 3).train()
    Path("out/notes.txt").write_text("This is published.")
    backdate("out")
    views = [uploaded_files, files_that_git_would_add, matches_of_searches]
    before = [view() for view in views]
    assert all(before)

    cairn("prune", run, "--keep-last", 1, "--apply", *flags)
    assert not Path(run, "checkpoint-1/optimizer.pt").exists()
    assert [view() - seen for view, seen in zip(views, before, strict=True)] == [set(), set(), set()]
    trainer = trainer_in(run, 4, save_total_limit=2)
    trainer.train(resume_from_checkpoint=True)
    assert sorted(path.name for path in Path(run).glob("checkpoint-*")) == ["checkpoint-3", "checkpoint-4"]


def test_the_hubs_cache_stays_sound(cairn):
    repository = Path("hub/models--owner--name")
    snapshot = repository / "snapshots" / ("0" * 40)
    snapshot.mkdir(parents=True)
    (repository / "blobs").mkdir()
    save_file({"fc.weight": torch.ones(2, 2)}, repository / "blobs/1")
    (repository / "blobs/2").write_text('{"model_type": "toy"}')
    (snapshot / "model.safetensors").symlink_to("../../blobs/1")
    (snapshot / "config.json").symlink_to("../../blobs/2")
    before = huggingface_hub.scan_cache_dir("hub").size_on_disk

    cairn("resave", snapshot, "--in-place", "--dtype", "fp16", code=2)
    cairn("resave", snapshot, "-o", "copy", "--dtype", "fp16")
    after = huggingface_hub.scan_cache_dir("hub")
    assert (after.size_on_disk, after.warnings) == (before, [])
