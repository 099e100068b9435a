#include "core/ops/compare/pairing.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <unordered_set>

namespace cairn {
namespace {

void makeNamesUnique(ComparedSide& a, ComparedSide& b) {
    std::set<std::string> repeated;
    for (const ComparedSide* side : {&a, &b}) {
        std::unordered_set<std::string_view> seen;
        for (const SideTensor& named : side->tensors) {
            if (!seen.insert(named.name).second)
                repeated.insert(named.name);
        }
    }
    for (ComparedSide* side : {&a, &b}) {
        for (SideTensor& named : side->tensors) {
            if (repeated.contains(named.name))
                named.name = named.longName;
        }
    }
}

/// Without what a checkpoint, DataParallel or `torch.compile` puts before a model's own names.
std::string_view unwrapped(std::string_view name) {
    for (const std::string_view wrapper :
         {"state_dict.", "model_state_dict.", "model.", "net.", "network.", "module.", "_orig_mod."}) {
        if (name.starts_with(wrapper))
            return unwrapped(name.substr(wrapper.size()));
    }
    return name;
}

using KeyOf = std::string_view (*)(std::string_view);

/// Gives each of `others` to the first row without a partner that has its key, and returns those left over.
std::vector<const SideTensor*> pairBy(KeyOf keyOf, std::vector<TensorComparison>& rows,
                                      std::span<const SideTensor* const> others) {
    std::unordered_map<std::string_view, std::vector<TensorComparison*>> unpaired;
    for (auto row = rows.rbegin(); row != rows.rend() && !others.empty(); ++row) {
        if (row->agreement == Agreement::OnlyA)
            unpaired[keyOf(row->name)].push_back(&*row);
    }
    std::vector<const SideTensor*> left;
    for (const SideTensor* named : others) {
        const auto found = unpaired.find(keyOf(named->name));
        if (found == unpaired.end() || found->second.empty()) {
            left.push_back(named);
            continue;
        }
        TensorComparison& row = *found->second.back();
        found->second.pop_back();
        row.b = named->tensor;
        row.agreement = std::ranges::equal((*row.a).shape, (*row.b).shape) ? Agreement::Changed : Agreement::Shape;
    }
    return left;
}

} // namespace

void pairTensors(ComparedSide& a, ComparedSide& b, Comparison& comparison) {
    makeNamesUnique(a, b);
    const auto isBare = [](const ComparedSide& side) {
        return !side.isBatch && side.tensors.size() == 1 &&
               side.tensors.front().tensor.document->root.tensor() != nullptr;
    };
    std::vector<TensorComparison>& rows = comparison.tensors;
    for (const SideTensor& named : a.tensors)
        rows.push_back({named.name, named.tensor, {}, Agreement::OnlyA, {}, named.isModel});
    std::vector<const SideTensor*> left;
    left.reserve(b.tensors.size());
    for (const SideTensor& named : b.tensors)
        left.push_back(&named);
    // A bare tensor is named after its file.
    const KeyOf nothing = [](std::string_view) { return std::string_view(); };
    const KeyOf itself = [](std::string_view name) { return name; };
    left = pairBy(isBare(a) && isBare(b) ? nothing : itself, rows, left);
    const std::size_t unmatched = left.size();
    left = pairBy(unwrapped, rows, left);
    if (left.size() < unmatched)
        comparison.notes.emplace_back(
            "prefixes such as state_dict. were ignored where names did not match as they are");
    for (const SideTensor* named : left)
        rows.push_back({named->name, {}, named->tensor, Agreement::OnlyB, {}, named->isModel});
}

} // namespace cairn
