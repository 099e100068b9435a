#include "core/ops/ship/reference_names.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/frameworks/hub/weight_names.h"
#include "core/ops/ship/merge.h"

#include <fmt/format.h>

#include <set>
#include <unordered_map>

namespace cairn {
namespace {

/// Empty where the folder has only a configuration.
WeightList referenceWeights(const std::string& folder, OutputPlan& keeper, const Context& context) try {
    return findWeights(modelAt(folder, context), {.takesModelAlone = true, .keepsFolders = true}, keeper, context);
} catch (const Error&) {
    return {};
}

std::string_view withoutFirstKey(std::string_view name) {
    return name.substr(name.find('.') + 1);
}

class Reference {
public:
    explicit Reference(const WeightList& weights) {
        for (const Weight& weight : weights) {
            whole_[looseName(weight.name)] = &weight;
            inner_[looseName(withoutFirstKey(weight.name))] = &weight;
        }
    }

    /// Loaders add or take off the one key under which a model with a head keeps the bare model.
    const Weight* find(std::string_view name) const {
        for (const auto& [names, wanted] :
             {std::pair{&whole_, name}, {&inner_, name}, {&whole_, withoutFirstKey(name)}}) {
            if (const auto found = names->find(looseName(wanted));
                found != names->end() && wanted.find('.') != wanted.npos)
                return found->second;
        }
        return nullptr;
    }

private:
    std::unordered_map<std::string, const Weight*> whole_;
    std::unordered_map<std::string, const Weight*> inner_;
};

/// The keys before the longest of the reference's names that one of the weights ends with.
std::string findWrapper(const WeightList& weights, const WeightList& reference) {
    constexpr std::size_t tried = 20;
    std::set<std::string_view> known;
    for (const Weight& weight : reference)
        known.insert(weight.name);
    std::map<std::string, std::size_t> counts{{"", 0}};
    for (const Weight& weight : weights) {
        std::size_t start = 0;
        for (std::size_t depth = 0; depth < tried && !known.contains(std::string_view(weight.name).substr(start));
             ++depth)
            start = std::max(start, weight.name.find('.', start) + 1);
        if (known.contains(std::string_view(weight.name).substr(start)))
            ++counts[weight.name.substr(0, start)];
    }
    std::string wrapper =
        std::ranges::max_element(counts, {}, &std::pair<const std::string, std::size_t>::second)->first;
    if (wrapper.empty())
        return wrapper;
    // Where a head lies beside the last key, that key is the model's own, and only the reference was saved without it.
    const std::string outer = wrapper.substr(0, wrapper.rfind('.', wrapper.size() - 2) + 1);
    const auto isHead = [&](const Weight& weight) {
        return weight.name.starts_with(outer) && isHeadName(std::string_view(weight.name).substr(outer.size()));
    };
    return std::ranges::any_of(weights, isHead) ? outer : wrapper;
}

/// A weight of `some` that `others` lack, though they have the same weight of another layer. Null where there is none.
const Weight* findExtraLayer(const WeightList& some, const WeightList& others) {
    const auto withoutDigits = [](std::string name) {
        std::erase_if(name, isDigit);
        return name;
    };
    WeightList kinds = others;
    for (Weight& kind : kinds)
        kind.name = withoutDigits(kind.name);
    const Reference known(others);
    const Reference knownKinds(kinds);
    const auto extra = std::ranges::find_if(some, [&](const Weight& weight) {
        return known.find(weight.name) == nullptr && knownKinds.find(withoutDigits(weight.name)) != nullptr;
    });
    return extra != some.end() ? &*extra : nullptr;
}

} // namespace

void fitNamesTo(const std::string& folder, WeightList& weights, OutputPlan& plan, const Context& context) {
    OutputPlan keeper;
    const WeightList known = referenceWeights(folder, keeper, context);
    if (known.empty())
        return;
    if (const std::string wrapper = findWrapper(weights, known); !wrapper.empty()) {
        plan.lines.push_back({Effect::Rename, wrapper, "removed from the start of the names"});
        for (Weight& weight : weights)
            weight.name.erase(0, weight.name.starts_with(wrapper) ? wrapper.size() : 0);
        weights = renamed(weights, {}, plan);
    }
    const Reference reference(known);
    std::size_t matches = 0;
    for (const Weight& weight : weights) {
        const Weight* other = reference.find(weight.name);
        if (other != nullptr && !std::ranges::equal(other->tensor->shape, weight.tensor->shape))
            throw Error(ErrorCode::Usage,
                        fmt::format("its configuration does not fit: {} is {} there, and {} in the checkpoint",
                                    other->name, formatShape(other->tensor->shape), formatShape(weight.tensor->shape)),
                        folder, {Remedy::GiveConfiguration});
        matches += other != nullptr ? 1 : 0;
    }
    for (const Weight* extra : {findExtraLayer(weights, known), findExtraLayer(known, weights)}) {
        if (extra != nullptr)
            throw Error(ErrorCode::Usage,
                        "its configuration does not fit: only one of the two models has " + extra->name, folder,
                        {Remedy::GiveConfiguration});
    }
    if (2 * matches < std::max(weights.size(), known.size()))
        throw Error(
            ErrorCode::Usage,
            fmt::format("only {} of the checkpoint's {} weights are among its {}: it has {}, and the checkpoint {}",
                        matches, weights.size(), known.size(), known.front().name, weights.front().name),
            folder, {Remedy::Rename});
}

} // namespace cairn
