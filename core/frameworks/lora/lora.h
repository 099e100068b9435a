/// What a LoRA says to do to its base, whether PEFT, diffusers or kohya's scripts saved it.
#pragma once

#include "core/runs/contents/adapter_summary.h"
#include "core/runs/contents/contents.h"
#include "core/runs/contents/weight.h"

namespace cairn {

/// Adds `scale * up * down` to one module's weight.
struct LoraUpdate {
    std::string component; ///< Of a pipeline, such as "unet". Empty for a model of one piece.
    std::string module;
    const Tensor* down = nullptr;
    const Tensor* up = nullptr;
    const Tensor* magnitude = nullptr; ///< DoRA's length for each output.
    const Tensor* bias = nullptr;      ///< Is scaled, and added to the module's.
    double scale = 1;
    bool isEmbedding = false;
};

/// A tensor that was saved whole, and takes the place of the base's.
struct LoraReplacement {
    std::string name;
    const Tensor* tensor;
    bool isOwnCopy = false; ///< It was trained apart from whatever the base ties it to.
};

struct Lora {
    std::vector<LoraUpdate> updates;
    std::vector<LoraReplacement> replacements;
    std::string base;
    std::string revision;
    std::string task;
    std::string modelClass;
    bool isTransposed = false; ///< What its settings say of all its linear layers, which need not hold for each.
    bool hasFlatNames = false; ///< Underscores stand for the dots in its modules' names.
    /// Whether its settings ask for an update of a module. Null where they do not say.
    std::function<bool(std::string_view module)> targets;
};

/// Whether a tensor is one of a LoRA's two factors.
bool isLoraFactor(std::string_view name);
/// Whether these weights are an adapter's alone, and no model that has one inside.
bool isAdapter(const WeightList& weights);
/// Throws for what is no LoRA, and for a variant that cannot be merged rightly.
Lora readLora(const WeightList& weights, const Context& context);
std::optional<AdapterSummary> summarizeAdapter(const Contents& contents, const Context& context);

} // namespace cairn
