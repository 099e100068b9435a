#include "core/ops/compare/gguf_names.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <span>

namespace cairn {
namespace {

struct Renamed {
    std::string_view source;
    std::string_view converted;
};

constexpr auto outerModules = std::to_array<Renamed>({
    {"embed_tokens", "token_embd"},
    {"tok_embeddings", "token_embd"},
    {"wte", "token_embd"},
    {"wpe", "position_embd"},
    {"norm", "output_norm"},
    {"ln_f", "output_norm"},
    {"lm_head", "output"},
    {"output", "output"},
});

constexpr auto blockModules = std::to_array<Renamed>({
    {"input_layernorm", "attn_norm"},
    {"self_attn.q_proj", "attn_q"},
    {"self_attn.k_proj", "attn_k"},
    {"self_attn.v_proj", "attn_v"},
    {"self_attn.qkv_proj", "attn_qkv"},
    {"self_attn.o_proj", "attn_output"},
    {"self_attn.q_norm", "attn_q_norm"},
    {"self_attn.k_norm", "attn_k_norm"},
    // In Llama, the norm after the attention is the one before the feed-forward layer. Gemma 2 has both.
    {"post_attention_layernorm", "post_attention_norm"},
    {"post_attention_layernorm", "ffn_norm"},
    {"pre_feedforward_layernorm", "ffn_norm"},
    {"post_feedforward_layernorm", "post_ffw_norm"},
    {"mlp.gate_proj", "ffn_gate"},
    {"mlp.up_proj", "ffn_up"},
    {"mlp.gate_up_proj", "ffn_up"},
    {"mlp.down_proj", "ffn_down"},
    {"mlp.fc1", "ffn_up"},
    {"mlp.fc2", "ffn_down"},

    {"mlp.gate", "ffn_gate_inp"},
    {"block_sparse_moe.gate", "ffn_gate_inp"},
    {"mlp.shared_expert.gate_proj", "ffn_gate_shexp"},
    {"mlp.shared_expert.up_proj", "ffn_up_shexp"},
    {"mlp.shared_expert.down_proj", "ffn_down_shexp"},
    {"mlp.shared_expert_gate", "ffn_gate_inp_shexp"},

    // Meta's and Mistral's own files have the rows of queries and keys in ggml's order already.
    {"attention_norm", "attn_norm"},
    {"attention.wq", "attn_q"},
    {"attention.wk", "attn_k"},
    {"attention.wv", "attn_v"},
    {"attention.wo", "attn_output"},
    {"ffn_norm", "ffn_norm"},
    {"feed_forward.w1", "ffn_gate"},
    {"feed_forward.w2", "ffn_down"},
    {"feed_forward.w3", "ffn_up"},

    {"ln_1", "attn_norm"},
    {"attn.c_attn", "attn_qkv"},
    {"attn.c_proj", "attn_output"},
    {"ln_2", "ffn_norm"},
    {"mlp.c_fc", "ffn_up"},
    {"mlp.c_proj", "ffn_down"},
});

constexpr auto expertModules = std::to_array<Renamed>({
    {"gate_proj", "ffn_gate_exps"},
    {"up_proj", "ffn_up_exps"},
    {"down_proj", "ffn_down_exps"},
    {"w1", "ffn_gate_exps"},
    {"w2", "ffn_down_exps"},
    {"w3", "ffn_up_exps"},
});

bool removePrefix(std::string_view& name, std::initializer_list<std::string_view> prefixes) {
    const auto* found = std::ranges::find_if(prefixes, [&](std::string_view one) { return name.starts_with(one); });
    if (found != prefixes.end())
        name.remove_prefix(found->size());
    return found != prefixes.end();
}

/// Takes the likes of "layers.3." off the front of a name, and gives the number.
std::optional<std::int64_t> removeNumbered(std::string_view& name, std::initializer_list<std::string_view> lists) {
    std::string_view rest = name;
    if (!removePrefix(rest, lists) || !contains(rest, "."))
        return std::nullopt;
    const auto number = parseInteger(rest.substr(0, rest.find('.')));
    if (number)
        name = rest.substr(rest.find('.') + 1);
    return number;
}

} // namespace

std::optional<Conversion> conversionOf(std::string_view architecture) {
    if (isOneOf(architecture, {"llama", "granite", "smollm3", "arcee", "olmo", "minicpm"}))
        return Conversion{.permutesQueriesAndKeys = true};
    if (isOneOf(architecture, {"gemma", "gemma2", "gemma3"}))
        return Conversion{.addsOneToNorms = true};
    if (isOneOf(architecture, {"qwen2", "qwen2moe", "qwen3", "qwen3moe", "phi3", "olmo2", "olmoe", "gpt2"}))
        return Conversion();
    return std::nullopt;
}

ConvertedName convertedName(std::string_view sourceName) {
    const std::size_t lastDot = sourceName.rfind('.');
    if (lastDot == std::string_view::npos)
        return {};
    std::string_view module = sourceName.substr(0, lastDot);
    while (removePrefix(module, {"model.", "language_model.", "transformer."}))
        continue;
    const auto block = removeNumbered(module, {"layers.", "h."});
    ConvertedName converted;
    std::span<const Renamed> table = outerModules;
    if (block) {
        converted.expert = removeNumbered(module, {"mlp.experts.", "block_sparse_moe.experts."});
        converted.pairsRowsByHalves = isOneOf(module, {"self_attn.q_proj", "self_attn.k_proj"});
        table = converted.expert ? std::span<const Renamed>(expertModules) : std::span<const Renamed>(blockModules);
    }
    const std::string prefix = block ? fmt::format("blk.{}.", *block) : "";
    for (const Renamed& renamed : table) {
        if (renamed.source == module)
            converted.candidates.push_back(
                fmt::format("{}{}{}", prefix, renamed.converted, sourceName.substr(lastDot)));
    }
    return converted;
}

} // namespace cairn
