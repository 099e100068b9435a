#include "core/frameworks/hub/weight_names.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

/// transformers renames these as it loads a file. The longer of two that overlap comes first.
constexpr auto renamings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {".encoder.layer.", ".layers."},
    {".attention.attention.", ".attention."},
    {".attention.self.", ".attention."},
    {".attention.query.", ".attention.q_proj."},
    {".attention.key.", ".attention.k_proj."},
    {".attention.value.", ".attention.v_proj."},
    {".attention.output.dense.", ".attention.o_proj."},
    {".intermediate.dense.", ".mlp.fc1."},
    {".output.dense.", ".mlp.fc2."},
    {".block_sparse_moe.", ".mlp."},
    {".embed_out.", ".lm_head."},
    {".LayerNorm.gamma.", ".LayerNorm.weight."},
    {".LayerNorm.beta.", ".LayerNorm.bias."},
});

} // namespace

std::string looseName(std::string_view name) {
    std::string result = '.' + std::string(name) + '.';
    for (const auto& [from, to] : renamings) {
        if (const std::size_t at = result.find(from); at != std::string::npos)
            result.replace(at, from.size(), to);
    }
    std::ranges::replace(result, '.', '_');
    for (const std::string_view holder :
         {"_language_model_", "_vision_model_", "_text_model_", "_diffusion_model_", "_timm_model_", "_model_"}) {
        for (std::size_t at = result.find(holder); at != std::string::npos; at = result.find(holder, at))
            result.erase(at, holder.size() - 1);
    }
    return result;
}

bool isHeadName(std::string_view name) {
    return isOneOf(name.substr(0, name.find('.')), {"lm_head", "cls", "classifier", "score", "qa_outputs"});
}

std::string_view whyForeign(std::string_view weightName, std::string_view format) {
    if (isOneOf(format, {"gguf", "flax", "orbax", "keras", "tensorflow"}))
        return "it has another library's names and layout, which only that model's converter can change";
    if (contains(weightName, ".lora_A.") || contains(weightName, ".base_layer."))
        return "it has a LoRA's layers inside the model, so export the adapter's own folder";
    if (contains(weightName, ".self_attention.linear_qkv."))
        return "it has Megatron-LM's names and layout, which only that model's converter can change";
    if (weightName.starts_with("layers.") && contains(weightName, ".feed_forward.w1."))
        return "it has the names and layout of Llama's reference code, which only that model's converter can change";
    return {};
}

} // namespace cairn
