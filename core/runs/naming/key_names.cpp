#include "core/runs/naming/key_names.h"

#include "core/base/text.h"

#include <array>

namespace cairn {
namespace {

using Words = std::initializer_list<std::string_view>;

// clang-format off
/// These say what form something has or which one it is, but not what it is.
const Words fillerWords{
    "state", "states", "dict", "dicts", "sd", "list", "lists", "all", "per", "class", "top", "at", "so", "far",
    "train", "training", "val", "valid", "validation", "test", "eval", "best", "last", "min", "max", "avg", "value",
    "values", "tensor", "array", "cpu", "cuda", "gpu",
};
const Words bookkeepingWords{
    "loss", "losses", "acc", "accs", "accuracy", "accuracies", "error", "errors", "score", "scores", "metric",
    "metrics", "meter", "meters", "reward", "rewards", "result", "results", "stat", "stats", "statistics", "mean",
    "std", "history", "hist", "curve", "curves", "log", "logs", "logger", "logging", "hub", "info", "meta", "metadata",
    "epoch", "epochs", "step", "steps", "iter", "iteration", "iterations", "count", "counts", "counter", "time",
    "times", "progress", "loop", "loops", "lr", "lrs", "scheduler", "schedulers", "schedule", "scaler", "amp",
    "precision", "plugin", "normalizer", "random", "seed", "seeds", "noise", "sampler", "loader", "dataloader",
    "dataset", "data", "batch", "indices", "labels", "targets", "preds", "predictions", "logits", "outputs",
};
// clang-format on

bool hasAny(std::string_view key, Words wanted) {
    return std::ranges::any_of(words(key), [&](const std::string& word) { return isOneOf(word, wanted); });
}

std::string_view lastComponent(std::string_view name) {
    return name.substr(name.rfind('.') + 1);
}

/// The "acc" of "best_acc1" and of "acc_per_class".
std::string lastNoun(std::string_view key) {
    std::string noun;
    for (std::string& word : words(key)) {
        word.erase(word.find_last_not_of("0123456789") + 1);
        if (word.size() > 1 && !isOneOf(word, fillerWords))
            noun = word;
    }
    return noun;
}

/// GPT-2 and its relatives call their causal mask `bias`.
bool isCausalMask(std::string_view leaf, Dims shape) {
    return leaf == "bias" && shape.size() == 4 && shape[0] == 1 && shape[1] == 1 && shape[2] == shape[3] &&
           shape[2] > 1;
}

} // namespace

std::optional<std::size_t> usualnessAsModelKey(std::string_view key) {
    constexpr std::array<std::string_view, 9> usualKeys{
        "state_dict", "model", "model_state_dict", "model_state", "module", "net", "network", "params", "weights"};
    const auto* found = std::ranges::find(usualKeys, key);
    return found == usualKeys.end() ? std::nullopt : std::optional<std::size_t>(found - usualKeys.begin());
}

bool namesAverage(std::string_view key) {
    return hasAny(key, {"ema", "swa", "emacallback", "averaging"}) || contains(key, "shadow_params");
}

bool namesOptimizer(std::string_view key) {
    return hasAny(key, {"optimizer", "optimizers", "optim", "optims"}) || key == "opt_state";
}

bool namesBookkeeping(std::string_view key) {
    return isOneOf(lastNoun(key), bookkeepingWords) || hasAny(key, {"rng", "replay"}) || namesSettings(key) ||
           lowercase(key).ends_with("datamodule");
}

bool namesSettings(std::string_view key) {
    return key.ends_with("hyper_parameters") || key.ends_with("hyper_params") ||
           isOneOf(lastNoun(key), {"hparams", "hyperparameters", "hyperparams", "args", "kwargs", "arguments", "config",
                                   "configs", "cfg", "options", "settings"});
}

bool namesResult(std::string_view key) {
    return hasAny(key, {"best", "val", "valid", "validation", "test", "train", "eval"}) && !namesNetwork(key);
}

bool namesTrainedScalar(std::string_view key) {
    return hasAny(key, {"alpha", "beta", "gamma", "sigma", "temperature", "temp", "tau", "logit", "logvar", "gate",
                        "weight", "bias"});
}

bool namesNetwork(std::string_view stem) {
    return hasAny(stem, {"model", "net", "network", "weight", "weights", "params", "adapter", "lora", "head", "prompt",
                         "prefix", "embeds", "embedding", "projector", "trainables"});
}

bool namesCopy(std::string_view key) {
    return hasAny(key, {"best", "last", "prev", "previous", "old", "init", "initial", "orig", "original", "backup",
                        "master", "fp32", "averaged", "avg"});
}

bool namesLayerTensor(std::string_view name) {
    return isOneOf(lastComponent(name), {"weight", "bias", "kernel"});
}

bool isBuffer(std::string_view name, const Tensor& tensor) {
    const std::string_view leaf = lastComponent(name);
    return tensor.dtype == DType::Bool || isCausalMask(leaf, tensor.shape) || leaf.ends_with("_mask") ||
           leaf.ends_with("inv_freq") || name == "rope_freqs.weight" || name.starts_with("rope_factors_") ||
           contains(name, "_extra_state") ||
           isOneOf(leaf, {"running_mean",
                          "running_var",
                          "num_batches_tracked",
                          "moving_mean",
                          "moving_variance",
                          "_mean",
                          "_variance",
                          "n_averaged",
                          "min_val",
                          "max_val",
                          "mask",
                          "masked_bias",
                          "tril",
                          "position_ids",
                          "token_type_ids",
                          "relative_position_index",
                          "relative_coords_table",
                          "cos_cached",
                          "sin_cached",
                          "freqs_cis"});
}

} // namespace cairn
