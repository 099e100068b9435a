#include "core/runs/contents/holding.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/framework.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/naming/metric_names.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

std::string_view leafOf(std::string_view name) {
    // NNX wraps each variable, as in "dense.kernel.value".
    constexpr std::string_view wrapped = ".value";
    if (name.ends_with(wrapped))
        name.remove_suffix(wrapped.size());
    return name.substr(name.find_last_of("./") + 1);
}

/// The names that PyTorch, Flax, Keras and Paddle give to a layer's tensors, and "W1" and "b1" of hand-written ones.
bool isParameterName(std::string_view name) {
    const std::string_view leaf = leafOf(name);
    if (leaf == "weight" || leaf == "bias")
        return true;
    const std::string lower = lowercase(leaf);
    const std::string_view bare = std::string_view(lower).substr(0, lower.find_last_not_of("0123456789_:") + 1);
    const bool isOfLayer = leaf.size() < name.size();
    if (isOfLayer && isOneOf(bare, {"gamma", "beta", "scale", "scales", "embedding", "alpha", "g_idx"}))
        return true;
    if (isOfLayer && (bare.ends_with("_weight") || bare.ends_with("_bias")) && !bare.starts_with("edge"))
        return true;
    return bare.starts_with("weight_") || bare.starts_with("bias_") || bare.starts_with("lora_") ||
           isOneOf(bare, {"weight", "bias", "kernel", "w", "b", "qweight", "qzeros", "running_mean", "running_var",
                          "num_batches_tracked"});
}

/// "state_dict", "model" and "netG_state_dict", but not "model_outputs".
bool isModelKey(std::string_view key) {
    const std::vector<std::string> parts = words(key);
    if (parts.empty() || std::ranges::any_of(parts, meansData))
        return false;
    const std::string lower = lowercase(key);
    return lower.ends_with("state_dict") || lower.ends_with("model_state") ||
           isOneOf(parts.back(), {"model", "net", "network", "generator", "discriminator", "ema"});
}

/// PyTorch hangs its layers' versions on the dict that `state_dict()` returns.
bool cameFromModule(Value value) {
    return isModule(value) || std::ranges::any_of(value.attributes(),
                                                  [](const Entry& entry) { return entry.key.string() == "_metadata"; });
}

/// "model_epoch3" and "ckpt_best" do, and "model_outputs_epoch3" does not.
bool nameSaysModel(std::string_view name) {
    std::vector<std::string> parts = words(withoutSuffix(name));
    for (std::string& word : parts)
        std::erase_if(word, isDigit);
    const bool hasModelSuffix = isOneOf(fileSuffix(name), {".ckpt", ".pdparams"});
    return (hasModelSuffix || std::ranges::any_of(parts, meansModel)) && std::ranges::none_of(parts, meansData) &&
           std::ranges::all_of(parts, [](const std::string& word) {
               return word.empty() || meansModel(word) || meansEpoch(word) || meansStep(word) ||
                      qualifiesMetric(word) ||
                      isOneOf(word, {"best", "last", "latest", "final", "of", "pytorch", "adapter", "diffusion"});
           });
}

/// These have a model's names and shapes.
bool nameSaysPerWeightData(std::string_view name) {
    return std::ranges::any_of(words(name), [](const std::string& word) {
        return isOneOf(word, {"grads", "gradients", "fisher", "hessian", "importance", "saliency", "masks"});
    });
}

class PartJudge {
public:
    explicit PartJudge(const Part& part) : part_(part), document_(*part.document) {
        const bool shipsAverage = part.dialect.average != nullptr;
        const Section wanted = part.holds(Section::Weights) && !shipsAverage ? Section::Weights : Section::Ema;
        for (std::size_t i = 0; i < part.sections.size(); ++i) {
            const NamedTensor& named = document_.tensors[i];
            if (part.sections[i] == wanted && (!shipsAverage || part.dialect.isInShippedAverage(named.name)))
                weights_.push_back(named);
        }
        std::ranges::copy_if(weights_, std::back_inserter(parameters_), isParameterName, &NamedTensor::name);
    }

    std::pair<Holding, Basis> judge() const {
        const std::string_view name = fileName(document_.path);
        if (part_.role == FileRole::Optimizer || fileSuffix(name) == ".pdopt")
            return {Holding::Optimizer, Basis::Labelled};
        if (formatOf(document_).holdsGraph() || part_.dialect.isFlat())
            return {Holding::Model, Basis::Stored};
        if (weights_.empty() || document_.root.tensor() != nullptr)
            return {hasOptimizer() ? Holding::Optimizer : Holding::Data, Basis::Stored};
        if (nameSaysPerWeightData(name))
            return {Holding::Data, Basis::Labelled};
        if (holdsStateDict() || 2 * parameters_.size() > weights_.size())
            return {Holding::Model, Basis::Stored};
        if (hasOptimizer())
            return {holdsTrainedArray() ? Holding::Model : Holding::Optimizer, Basis::Stored};
        if (holdsDataNames())
            return {Holding::Data, Basis::Labelled};
        if (nameSaysModel(name))
            return {Holding::Model, Basis::Labelled};
        return {Holding::Unsure, Basis::Guessed};
    }

    /// What a file keeps beside its parameters, such as a growing list of losses, says nothing of the model.
    std::span<const NamedTensor> identifyingTensors() const { return parameters_.empty() ? weights_ : parameters_; }

private:
    bool hasOptimizer() const {
        return std::ranges::count(part_.sections, Section::Optimizer) > 0 || !findOptimizers(document_.root).empty();
    }

    bool holdsStateDict() const {
        if (cameFromModule(document_.root))
            return true;
        std::string_view lastKey;
        for (const NamedTensor& named : weights_) {
            const std::string_view key = named.name.substr(0, named.name.find('.'));
            if (key.size() == named.name.size() || key == lastKey)
                continue;
            if ((isModelKey(key) && !meansData(lowercase(leafOf(named.name)))) || cameFromModule(document_.root[key]))
                return true;
            lastKey = key;
        }
        return false;
    }

    bool holdsTrainedArray() const {
        return std::ranges::any_of(weights_, [](const NamedTensor& named) {
            return named.tensor->elementCount > 1 && info(named.tensor->dtype).kind != DTypeKind::Integer;
        });
    }

    bool holdsDataNames() const {
        return std::ranges::any_of(weights_, [](const NamedTensor& named) {
            const std::string_view leaf = leafOf(named.name);
            return parseInteger(named.name) || std::ranges::any_of(words(leaf), meansData);
        });
    }

    const Part& part_;
    const Document& document_;
    std::vector<NamedTensor> weights_;
    std::vector<NamedTensor> parameters_;
};

/// A checkpoint holds the most that any of its files does, on the firmest basis that any gives for it.
bool saysMoreOfAModel(std::pair<Holding, Basis> verdict, std::pair<Holding, Basis> than) {
    constexpr std::array mostFirst{Holding::Model, Holding::Optimizer, Holding::Data, Holding::Unsure};
    if (verdict.first != than.first)
        return std::ranges::find(mostFirst, verdict.first) < std::ranges::find(mostFirst, than.first);
    return verdict.second == Basis::Stored;
}

std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
    hash = (hash ^ value) * 0x9E3779B97F4A7C15U;
    return hash ^ (hash >> 32U);
}

/// A bare state dict is the same model as one that is saved under a key, or from inside `DataParallel`.
std::string_view withoutWrappers(std::string_view name, const Dialect& dialect) {
    if (dialect.isInShippedAverage(name))
        name.remove_prefix(dialect.shippedKey().size() + 1);
    for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
        const std::string_view key = name.substr(0, dot);
        if (!key.ends_with("state_dict") && !isOneOf(key, {"model", "model_state", "module", "net", "_orig_mod"}))
            break;
        name.remove_prefix(dot + 1);
    }
    return name;
}

/// The hashes are sums, so that the order of tensors and of shards does not matter.
void addHashes(std::span<const NamedTensor> tensors, const Dialect& dialect, Checkpoint& checkpoint,
               bool& hasChecksums) {
    for (const NamedTensor& named : tensors) {
        std::uint64_t hash = std::hash<std::string_view>()(withoutWrappers(named.name, dialect));
        for (const std::int64_t extent : named.tensor->shape)
            hash = mixed(hash, extent);
        checkpoint.structure += hash;
        const Storage* storage = named.tensor->storage;
        const auto checksum = storage != nullptr ? storage->resolved().checksum() : std::nullopt;
        hasChecksums = hasChecksums && checksum;
        checkpoint.fingerprint += mixed(named.tensor->elementCount, checksum.value_or(0));
    }
}

} // namespace

void judgeHolding(const Contents& contents, const Framework& framework, Checkpoint& checkpoint) {
    std::optional<std::pair<Holding, Basis>> verdict;
    bool hasChecksums = true;
    for (const Part& part : contents.parts) {
        if (part.role == FileRole::State || part.use == Use::Aside)
            continue;
        const PartJudge judge(part);
        const auto own = judge.judge();
        if (!verdict || saysMoreOfAModel(own, *verdict))
            verdict = own;
        addHashes(judge.identifyingTensors(), part.dialect, checkpoint, hasChecksums);
    }
    if (!hasChecksums)
        checkpoint.fingerprint = 0;
    if (framework.savesOnlyModels)
        verdict = {Holding::Model, Basis::Stored};
    // Damage can hide the weights.
    if (verdict && (contents.problems.empty() || verdict->first == Holding::Model))
        std::tie(checkpoint.holds, checkpoint.holdingBasis) = *verdict;
}

} // namespace cairn
