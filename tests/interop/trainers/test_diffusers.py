"""diffusers resumes from what Cairn has pruned, and Cairn exports what it ships."""

import os

import diffusers
import pytest
import torch
from diffusers_support import Training
from safetensors.torch import load_file


def assert_same(found, wanted):
    torch.testing.assert_close(dict(found), dict(wanted), rtol=0, atol=0)


@pytest.mark.parametrize("lora", [False, True])
def test_a_pruned_run_resumes(cairn, lora):
    Training("run", lora).run(6, 2)
    cairn("prune", "run", "--keep-last", 1, "--apply")
    assert [name for name in os.listdir("run") if "checkpoint" in name] == ["checkpoint-6"]
    resumed = Training("run", lora).run(8, 2, resumes=True)
    assert_same(resumed.unet.state_dict(), Training("whole", lora).run(8, 2).unet.state_dict())
    assert cairn("best", "run", "--latest").strip() == "run/checkpoint-8"


def test_the_export_is_the_average_that_the_pipeline_gets(cairn):
    Training("run").run(6, 3).finish()
    cairn("export", "run/checkpoint-6", "-o", "out.safetensors")
    cairn("prune", "run", "--keep-last", 1, "--apply")
    assert_same(load_file("out.safetensors"), diffusers.LDMPipeline.from_pretrained("run").unet.state_dict())


def test_a_pipeline_with_variants_is_one_model(cairn):
    Training("first").run(1, 5).finish()
    pipeline = diffusers.LDMPipeline.from_pretrained("first")
    pipeline.save_pretrained("pipeline", max_shard_size="1KB")
    wanted = {
        f"{part}.{n}": t.clone() for part in ("unet", "vqvae") for n, t in getattr(pipeline, part).state_dict().items()
    }
    pipeline.to(torch.float16).save_pretrained("pipeline", variant="fp16")
    cairn("export", "pipeline", "-o", "out.safetensors")
    assert_same(load_file("out.safetensors"), wanted)
    cairn("resave", "first", "--dtype", "float16", "-o", "half")
    half = diffusers.LDMPipeline.from_pretrained("half", torch_dtype=torch.float16)
    assert_same(half.unet.state_dict(), pipeline.unet.state_dict())
