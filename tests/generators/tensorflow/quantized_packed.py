"""Packs one layer with each quantizer, and keeps what that library's own decoder makes of it.

Usage: quantized_packed.py [FOLDER [OUTPUTS INPUTS]], with env-quantizers.txt over the trainers' environment.
"""

import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import bitsandbytes.functional as bnb
import numpy as np
import torch
from awq.modules.linear.gemm import WQLinear_GEMM
from awq.utils.packing_utils import dequantize_gemm
from gptqmodel.nn_modules.qlinear.torch import TorchLinear
from gptqmodel.utils.model import convert_gptq_v1_to_v2_format_module, convert_gptq_v2_to_v1_format_module
from safetensors.torch import save_file
from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

ROOT = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[2] / "fixtures/quantized/packed"
OUTPUTS, INPUTS = map(int, sys.argv[2:4]) if len(sys.argv) > 3 else (32, 96)
GROUP = 32


def save(tensors, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file({name: tensor.detach().contiguous() for name, tensor in tensors.items()}, path, {"format": "pt"})


def write(case, tensors, decoded, settings, *, is_sharded=False):
    folder = ROOT / "models" / case
    if is_sharded:
        shards = {name: f"model-0000{1 + i % 2}-of-00002.safetensors" for i, name in enumerate(tensors)}
        for shard in set(shards.values()):
            save({name: tensors[name] for name in tensors if shards[name] == shard}, folder / shard)
        (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}))
    else:
        save(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"quantization_config": settings}))
    save(decoded, ROOT / "decoded" / f"{case}.safetensors")


def linear_of(weight):
    linear = torch.nn.Linear(INPUTS, OUTPUTS, bias=False)
    linear.weight.data = weight.clone()
    return linear


def scales_and_zeros(weight, groups, bits):
    """Each outputs x groups."""
    by_group = weight.float()[:, groups.argsort()].reshape(OUTPUTS, -1, GROUP)
    low, high = by_group.amin(2).clamp(max=0), by_group.amax(2).clamp(min=0)
    scales = ((high - low) / (2**bits - 1)).half().float()
    return scales, (-low / scales).round()


def gptq(weight, bits, layout, *, is_reordered=False):
    groups = (torch.randperm(INPUTS) if is_reordered else torch.arange(INPUTS)).int() // GROUP
    layer = TorchLinear(bits, GROUP, False, is_reordered, INPUTS, OUTPUTS)
    layer.pack_original(linear_of(weight.float()), *scales_and_zeros(weight, groups, bits), groups)
    if layout == "gptq":
        convert_gptq_v2_to_v1_format_module(layer, SimpleNamespace(bits=bits, pack_dtype=torch.int32))
    tensors = {f"fc.{name}": getattr(layer, name).clone() for name in ("qweight", "qzeros", "scales", "g_idx")}
    if layout == "gptq":
        convert_gptq_v1_to_v2_format_module(layer, bits, torch.int32)
    settings = {"quant_method": "gptq", "bits": bits, "group_size": GROUP, "checkpoint_format": layout}
    settings["meta"] = {"quantizer": ["gptqmodel:7.7.0"]}
    return tensors, {"fc.weight": super(TorchLinear, layer).dequantize_weight().T}, settings


def awq(weight):
    scales, zeros = scales_and_zeros(weight, torch.arange(INPUTS) // GROUP, 4)
    # Its packer does not clamp, since its quantizer has rounded the weights by then.
    each_scale, each_zero = (tensor.repeat_interleave(GROUP, 1) for tensor in (scales, zeros))
    rounded = (((weight / each_scale).round() + each_zero).clamp(0, 15) - each_zero) * each_scale
    layer = WQLinear_GEMM.from_linear(linear_of(rounded), 4, GROUP, scales=scales.T, zeros=zeros.T)
    tensors = {f"fc.{name}": getattr(layer, name) for name in ("qweight", "qzeros", "scales")}
    decoded = dequantize_gemm(layer.qweight, layer.qzeros, layer.scales, 4, GROUP).T
    return tensors, {"fc.weight": decoded}, {"quant_method": "awq", "bits": 4, "group_size": GROUP, "version": "gemm"}


def bitsandbytes(weight, kind, **options):
    codes, state = bnb.quantize_4bit(weight.float().contiguous(), blocksize=GROUP, quant_type=kind, **options)
    tensors = {"fc.weight": codes} | {f"fc.weight.{name}": part for name, part in state.as_dict(packed=True).items()}
    return tensors, {"fc.weight": bnb.dequantize_4bit(codes, state)}, {"quant_method": "bitsandbytes"}


def float8(weight, block, kept_rows, kept_columns):
    """Transformers takes only whole blocks, so the short ones at the edges are cut from what it makes."""
    quantizer = SimpleNamespace(quantization_config=SimpleNamespace(weight_block_size=block, scale_fmt="float"))
    tensors = Fp8Quantize(quantizer).convert({"fc.weight": weight})
    decoded = Fp8Dequantize(quantizer)._dequantize_one(*tensors.values(), torch.float32)
    tensors["fc.weight"] = tensors["fc.weight"][:kept_rows, :kept_columns]
    settings = {"quant_method": "fp8", "weight_block_size": block}
    return tensors, {"fc.weight": decoded[:kept_rows, :kept_columns]}, settings


def mxfp4():
    """Packing needs Triton on a GPU, so the bytes are random."""
    blocks = torch.randint(256, (2, OUTPUTS // 4, INPUTS // 32, 16), dtype=torch.uint8)
    scales = torch.randint(115, 130, blocks.shape[:-1], dtype=torch.uint8)
    tensors = {"experts.down_proj_blocks": blocks, "experts.down_proj_scales": scales}
    return tensors, {"experts.down_proj": convert_moe_packed_tensors(blocks, scales)}, {"quant_method": "mxfp4"}


def write_dumps(weight, layers):
    """A dump folder with a layer for each way of packing, and the error of each by its own decoder."""
    errors = {}
    for layer, (tensors, decoded, _) in layers.items():
        files = {f"generate_weights/{layer}{name.removeprefix('fc')}": part for name, part in tensors.items()}
        for name, tensor in (files | {f"weights/{layer}.weight": weight}).items():
            if not name.endswith(("g_idx", "quant_map")) and "quant_state" not in name:
                path = ROOT / "dumps" / f"{name}_{'x'.join(map(str, tensor.shape))}.npy"
                path.parent.mkdir(parents=True, exist_ok=True)
                np.save(path, tensor.contiguous().numpy())
        errors[layer] = float((decoded["fc.weight"].float() - weight.float()).norm() / weight.float().norm())
    (ROOT / "dump_errors.json").write_text(json.dumps(errors, indent=1) + "\n")


def main():
    torch.manual_seed(0)
    shutil.rmtree(ROOT, ignore_errors=True)
    weight = (torch.randn(OUTPUTS, INPUTS) * 0.02 * torch.linspace(0.5, 2, OUTPUTS)[:, None]).half()
    # This row's zero points are 0, which the first version of GPTQ cannot store without borrowing.
    weight[2] = weight[2].abs()
    save({"fc.weight": weight}, ROOT / "source.safetensors")
    for bits in (2, 3, 4, 8):
        write(f"gptq-{bits}", *gptq(weight, bits, "gptq", is_reordered=bits != 8), is_sharded=bits == 4)
    for bits in (3, 4):
        write(f"gptq-v2-{bits}", *gptq(weight, bits, "gptq_v2"))
    write("awq", *awq(weight))
    write("nf4-nested", *bitsandbytes(weight, "nf4", compress_statistics=True), is_sharded=True)
    write("nf4-as-floats", *bitsandbytes(weight, "nf4", quant_storage=torch.float16))
    write("fp4-odd", *bitsandbytes(weight[:-1, :-1], "fp4"))
    write("fp8", *float8(weight, [16, 32], OUTPUTS - 4, INPUTS - 6))
    write("mxfp4", *mxfp4())
    write_dumps(weight, {"gptq": gptq(weight, 4, "gptq_v2"), "awq": awq(weight), "nf4": bitsandbytes(weight, "nf4")})


main()
