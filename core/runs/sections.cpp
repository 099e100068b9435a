#include "core/runs/sections.h"

#include "core/io/text.h"

#include <array>

namespace cairn {
namespace {

using Words = std::initializer_list<std::string_view>;

bool hasAny(std::string_view key, Words wanted) {
    return std::ranges::any_of(words(key), [&](const std::string& word) { return isOneOf(word, wanted); });
}

std::string_view firstComponent(std::string_view name) {
    return name.substr(0, name.find('.'));
}

/// MindSpore saves everything side by side, and names optimizer slots by prefixing their parameter.
Section mindsporeSection(std::string_view name) {
    const std::string_view first = firstComponent(name);
    if (first == "ema" || first == "shadow")
        return Section::Ema;
    if (isOneOf(first,
                {"moments", "moment1", "moment2", "adam_m", "adam_v", "lamb_m", "lamb_v", "accum", "vhat", "stat",
                 "exp_avg", "exp_avg_sq", "max_exp_avg_sq", "mean_square", "mean_grad", "moment", "fp32"}) &&
        first != name)
        return Section::Optimizer;
    if (isOneOf(name, {"momentum", "beta1_power", "beta2_power"}) || name.starts_with("learning_rate"))
        return Section::Optimizer;
    if (isOneOf(name, {"epoch_num", "step_num", "global_step", "loss_scale", "scale_sense", "current_iterator_step",
                       "last_overflow_iterator_step", "random_op"}))
        return Section::Other;
    return Section::Weights;
}

class Classifier {
public:
    explicit Classifier(const Document& document)
        : root_(document.root), isLightning_(!root_["pytorch-lightning_version"].isNone()),
          isFlat_(isModule(root_) || document.format == "torchscript" || root_.tensor() != nullptr ||
                  std::ranges::none_of(root_.entries(), [](const Entry& entry) {
                      return entry.key.string() != "__metadata__" &&
                             (!entry.value.entries().empty() || isModule(entry.value));
                  })) {
        if (!isFlat_ || document.format != "distributed")
            optimizers_ = findOptimizers(root_);
    }

    Section operator()(std::string_view name) {
        const std::string_view first = firstComponent(name);
        if (first != lastKey_ || !lastSection_) {
            lastKey_ = first;
            lastSection_ = sectionOfKey(first);
        }
        if (*lastSection_ != Section::Weights)
            return *lastSection_;
        if (first == name)
            return isFlat_ ? Section::Weights : Section::Other;
        for (const OptimizerState& optimizer : optimizers_) {
            if (optimizer.name.empty() ||
                (name.starts_with(optimizer.name) && name.substr(optimizer.name.size()).starts_with('.')))
                return Section::Optimizer;
        }
        const std::string_view second = firstComponent(name.substr(first.size() + 1));
        return !isFlat_ && contains(second, "ema") && hasAny(second, {"ema"}) ? Section::Ema : Section::Weights;
    }

private:
    Section sectionOfKey(std::string_view key) const {
        if (hasAny(key, {"ema", "swa"}))
            return Section::Ema;
        if (hasAny(key, {"optimizer", "optimizers", "optim", "optims"}))
            return Section::Optimizer;
        if (isLightning_)
            return isOneOf(key, {"state_dict", "module"}) ? Section::Weights : Section::Other;
        if (!isFlat_ && hasAny(key, {"callbacks", "loops", "hyper", "hparams", "args", "config", "cfg", "rng", "random",
                                     "scheduler", "schedulers", "scaler", "amp", "metrics", "history", "losses", "meta",
                                     "normalizer", "fragments"}))
            return Section::Other;
        return Section::Weights;
    }

    Value root_;
    bool isLightning_;
    bool isFlat_;
    std::vector<OptimizerState> optimizers_;
    std::string_view lastKey_;
    std::optional<Section> lastSection_;
};

void collectOptimizers(Value value, const std::string& name, int depth, std::size_t& budget,
                       std::vector<OptimizerState>& found) {
    constexpr int deepest = 3;
    constexpr std::size_t widest = 64;
    if (identityOf(value) == nullptr || value.entries().size() + value.items().size() > widest || budget == 0)
        return;
    --budget;
    if (!value["param_groups"].items().empty())
        return found.push_back({name, value});
    if (depth == deepest || isModule(value))
        return;
    for (const Entry& child : childrenOf(value)) {
        if (identityOf(child.value) != nullptr)
            collectOptimizers(child.value, (name.empty() ? "" : name + ".") + keyText(child.key), depth + 1, budget,
                              found);
    }
}

} // namespace

std::string_view nameOf(Section section) {
    constexpr std::array<std::string_view, sectionCount> names{"weights", "optimizer", "ema", "other"};
    return names.at(static_cast<std::size_t>(section));
}

std::vector<Section> classifyTensors(const Document& document, FileRole role) {
    std::vector<Section> sections(document.tensors.size(),
                                  role == FileRole::Optimizer ? Section::Optimizer : Section::Other);
    if (role != FileRole::Whole && role != FileRole::Weights)
        return sections;
    if (document.format == "mindspore")
        std::ranges::transform(document.tensors, sections.begin(), mindsporeSection, &NamedTensor::name);
    else
        std::ranges::transform(document.tensors, sections.begin(), Classifier(document), &NamedTensor::name);
    for (std::size_t i = 0; i < sections.size(); ++i) {
        if (document.tensors[i].isTransient)
            sections[i] = Section::Other;
    }
    return sections;
}

std::int64_t countParameters(const Document& document, std::span<const Section> sections) {
    std::vector<std::tuple<const void*, std::int64_t, std::int64_t>> views;
    for (std::size_t i = 0; i < sections.size(); ++i) {
        const Tensor* tensor = document.tensors[i].tensor;
        const void* data = tensor->storage != nullptr ? static_cast<const void*>(tensor->storage) : tensor;
        if (sections[i] == Section::Weights)
            views.emplace_back(data, tensor->offset, tensor->elementCount);
    }
    std::ranges::sort(views);
    views.erase(std::unique(views.begin(), views.end()), views.end());
    std::int64_t total = 0;
    for (const auto& view : views)
        total = std::min(total + std::get<2>(view), INT64_MAX / 4);
    return total;
}

std::vector<OptimizerState> findOptimizers(Value root) {
    std::vector<OptimizerState> found;
    std::size_t budget = 1000;
    collectOptimizers(root, "", 0, budget, found);
    return found;
}

} // namespace cairn
