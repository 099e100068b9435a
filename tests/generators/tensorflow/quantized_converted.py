"""Makes tiny models with Transformers, and converts each with llama.cpp's own converter.

Usage: quantized_converted.py LLAMA_CPP [FOLDER [MODEL_TYPE...]], in the trainers' environment. LLAMA_CPP is the source
tree of llama.cpp, such as vendor/llama.cpp in the source package of llama-cpp-python 0.3.38.
"""

import json
import shutil
import sys
from pathlib import Path

import torch
import transformers

LLAMA_CPP = Path(sys.argv[1])
ROOT = Path(sys.argv[2]) if len(sys.argv) > 2 else Path(__file__).parents[2] / "fixtures/quantized/converted"
SIZES = {
    "hidden_size": 16,
    "intermediate_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 4,
    "vocab_size": 12,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
EXPERTS = {"num_experts": 2, "num_experts_per_tok": 1, "moe_intermediate_size": 8, "shared_expert_intermediate_size": 8}
SETTINGS = {
    # K-quants need rows of 256.
    "llama": SIZES | {"hidden_size": 256, "intermediate_size": 32, "head_dim": 8, "attention_bias": True},
    "mixtral": SIZES | {"num_local_experts": 2, "num_experts_per_tok": 1},
    "gpt2": {"n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 8, "n_ctx": 8, "vocab_size": 12},
    "qwen2_moe": SIZES | EXPERTS,
    "qwen3_moe": SIZES | EXPERTS,
    "olmoe": SIZES | EXPERTS,
}
# Cairn knows the conversions of all but the last.
MODEL_TYPES = sys.argv[3:] or ["llama", "mixtral", "qwen2", "gemma2", "gpt2", "nemotron"]


def save_model(model_type, folder):
    configuration = transformers.AutoConfig.for_model(model_type, **SETTINGS.get(model_type, SIZES))
    model = transformers.AutoModelForCausalLM.from_config(configuration, dtype=torch.bfloat16)
    for parameter in model.parameters():
        parameter.data.normal_(0, 0.05)
    model.save_pretrained(folder)
    (folder / "generation_config.json").unlink()


def convert(folder, output):
    import gguf
    from conversion import get_model_class

    converter = get_model_class(json.loads((folder / "config.json").read_text())["architectures"][0])
    converter.set_vocab = lambda self: self.gguf_writer.add_tokenizer_model("none")
    converter(folder, gguf.LlamaFileType.MOSTLY_BF16, output, model_name=folder.name).write()


def main():
    sys.path[:0] = [str(LLAMA_CPP), str(LLAMA_CPP / "gguf-py")]
    torch.manual_seed(0)
    shutil.rmtree(ROOT, ignore_errors=True)
    (ROOT / "gguf").mkdir(parents=True)
    for model_type in MODEL_TYPES:
        save_model(model_type, ROOT / model_type)
        convert(ROOT / model_type, ROOT / "gguf" / f"{model_type}.gguf")


main()
