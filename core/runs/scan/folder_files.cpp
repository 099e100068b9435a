#include "core/runs/scan/folder_files.h"

#include "core/base/text.h"
#include "core/formats/distributed/distributed_names.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

/// "model", "model_1" and "model-00001-of-00002", but not "model_best".
bool isNumbered(std::string_view name, std::string_view base) {
    if (!name.starts_with(base) || !isDocumentName(name))
        return false;
    const std::string_view rest = fileStem(name).substr(std::min(base.size(), fileStem(name).size()));
    return rest.empty() || contains(rest, "-of-") || std::ranges::all_of(rest.substr(1), isDigit);
}

} // namespace

bool isDocumentName(std::string_view name) {
    return isOneOf(fileSuffix(name), {".safetensors", ".bin", ".pt", ".pth", ".pkl", ".ckpt"});
}

bool isShardName(std::string_view name) {
    return contains(name, "-of-0") && isDocumentName(name);
}

bool isWeightsName(std::string_view name) {
    return (isNumbered(name, "model") && name.ends_with(".safetensors")) || name == "model.pkl" ||
           isNumbered(name, "pytorch_model") || isNumbered(name, "adapter_model") ||
           isNumbered(name, "diffusion_pytorch_model") || isShardName(name);
}

std::optional<FileRole> standardRole(std::string_view name) {
    if (name == ".metadata" || name == "train_state.pkl" || name.ends_with("_model_states.pt"))
        return FileRole::Whole;
    if (isWeightsName(name))
        return FileRole::Weights;
    if (isNumbered(name, "optimizer") || name.ends_with("_optim_states.pt"))
        return FileRole::Optimizer;
    for (const std::string_view base : {"scheduler", "scaler", "sampler", "rng_state", "random_states", "training_args",
                                        "custom_checkpoint", "common", "meta"}) {
        if (isNumbered(name, base))
            return FileRole::State;
    }
    if (name.ends_with(".distcp") || name.ends_with(".index.json") || name.ends_with("config.json") ||
        name == "trainer_state.json" || rankOfMetadata(name))
        return FileRole::Companion;
    return std::nullopt;
}

bool isAdapterName(std::string_view name) {
    return isOneOf(withoutShardNumbers(std::string(name)), {"adapter_model.safetensors", "adapter_model.bin"});
}

std::string withoutShardNumbers(const std::string& path) {
    constexpr std::string_view digits = "0123456789";
    constexpr std::string_view of = "-of-";
    const std::size_t at = path.rfind(of);
    if (at == std::string::npos || at == 0 || !isShardName(fileName(path)))
        return path;
    const std::size_t separator = path.find_last_not_of(digits, at - 1);
    const std::size_t end = path.find_first_not_of(digits, at + of.size());
    if (separator == std::string::npos || path[separator] == '/')
        return path;
    return path.substr(0, separator) + path.substr(end);
}

bool isUnfinishedSaveName(std::string_view name) {
    const auto parts = words(name);
    const auto isLabel = [](const std::string& word) {
        return isOneOf(word.substr(0, word.find_first_of("0123456789")), {"checkpoint", "ckpt", "step", "epoch"});
    };
    return std::ranges::any_of(parts, isLabel) && std::ranges::any_of(name, isDigit) &&
           (parts.front() == "tmp" || parts.back() == "tmp");
}

} // namespace cairn
