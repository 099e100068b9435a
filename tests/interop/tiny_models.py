"""Models that are small enough to build in each test, and what it takes to compare two of them."""

import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from transformers import GPT2Config, GPT2LMHeadModel, LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

TOKENS = torch.tensor([[1, 5, 2, 7, 3]])
TEMPLATE = "{{ messages[0].content }}"


def llama(layers=2, width=16, **options):
    sizes = {"num_hidden_layers": layers, "hidden_size": width, "intermediate_size": 88, "num_attention_heads": 2}
    return LlamaForCausalLM(LlamaConfig(vocab_size=11, **sizes, **options)).eval()


def gpt2():
    ends = {"bos_token_id": 0, "eos_token_id": 0}
    return GPT2LMHeadModel(GPT2Config(vocab_size=11, n_positions=8, n_embd=8, n_layer=2, n_head=2, **ends)).eval()


def tokenizer():
    vocabulary = WordLevel({f"w{n}": n for n in range(11)}, "w0")
    return PreTrainedTokenizerFast(tokenizer_object=Tokenizer(vocabulary), pad_token="w0", chat_template=TEMPLATE)


def unet():
    from diffusers import UNet2DConditionModel

    return UNet2DConditionModel(
        sample_size=4,
        block_out_channels=(4, 8),
        layers_per_block=1,
        norm_num_groups=2,
        cross_attention_dim=8,
        attention_head_dim=2,
        down_block_types=("CrossAttnDownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "CrossAttnUpBlock2D"),
    ).eval()


def train_a_little(model):
    """Moves all that is trainable, so that no factor is left at zero."""
    with torch.no_grad():
        for parameter in model.parameters():
            if parameter.requires_grad:
                parameter.add_(torch.randn_like(parameter) * 0.05)
    return model.eval()


def loaded(kind, folder, **options):
    """Fails where the loader had to make a weight up."""
    model, report = kind.from_pretrained(folder, output_loading_info=True, **options)
    assert not report["missing_keys"]
    assert not report["mismatched_keys"]
    return model.eval()


def assert_same_logits(actual, expected, inputs=TOKENS, tolerance=1e-5):
    with torch.no_grad():
        torch.testing.assert_close(actual(inputs).logits, expected(inputs).logits, rtol=tolerance, atol=tolerance)
