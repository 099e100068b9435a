#include "core/runs/contents/dialect.h"

#include "core/runs/contents/sections.h"
#include "core/runs/frameworks.h"
#include "core/runs/naming/key_names.h"

#include <algorithm>

namespace cairn {
namespace {

std::string_view firstTensorKey(Value value) {
    const auto entries = value.entries();
    const auto first = std::ranges::find_if(entries, [](const Entry& entry) { return entry.value.tensor(); });
    return first == entries.end() ? "" : first->key.string();
}

bool isCopyOf(Value copy, const Entry& original) {
    const std::string_view key = firstTensorKey(copy);
    return !namesCopy(original.key.string()) && !namesAverage(original.key.string()) && !key.empty() &&
           key == firstTensorKey(original.value) && copy.entries().size() == original.value.entries().size();
}

std::vector<std::string> findSparePrefixes(Value root, std::span<const Framework* const> conventions) {
    constexpr std::size_t widest = 200;
    if (root.entries().size() > widest || isStateDict(root))
        return {};
    std::vector<std::string> prefixes;
    for (const Entry& entry : root.entries()) {
        const std::string_view key = entry.key.string();
        const auto callsItSpare = [&](const Framework* one) { return std::ranges::count(one->spareKeys, key) > 0; };
        const auto isOriginal = [&](const Entry& other) { return isCopyOf(entry.value, other); };
        if (std::ranges::any_of(conventions, callsItSpare) ||
            (namesCopy(key) && std::ranges::any_of(root.entries(), isOriginal)))
            prefixes.push_back(std::string(key) + ".");
    }
    return prefixes;
}

bool holdsAverageToShip(Value root, const ShippedAverage& keys) {
    return !root[keys.key].isNone() && (keys.isShipped == nullptr || keys.isShipped(root));
}

} // namespace

Dialect::Dialect(const Document& document, const Frameworks& frameworks, std::string_view family)
    : writer(frameworks.writerOf(document)) {
    const auto conventions = frameworks.conventionsFor(writer != nullptr ? writer->name : family);
    const Value root = document.structure();
    for (const Framework* framework : conventions) {
        if (const auto& keys = framework->shippedAverage; keys && holdsAverageToShip(root, *keys)) {
            if (!root[keys->trainedKey].isNone())
                average = &*keys;
            else if (framework == writer && namesAverage(keys->key))
                loneAverageKey = keys->key;
        }
        if (!framework->callbacksKey.empty())
            callbacksKeys.push_back(framework->callbacksKey);
        classKeys.insert(classKeys.end(), framework->classKeys.begin(), framework->classKeys.end());
        if (!framework->partitionKey.empty() && !document.root[framework->partitionKey].isNone())
            isPartitioned = true;
    }
    sparePrefixes = findSparePrefixes(root, conventions);
}

bool Dialect::isFlat() const {
    return writer != nullptr && writer->sectionInFlatFile != nullptr;
}

bool Dialect::isSpare(std::string_view tensorName) const {
    return std::ranges::any_of(sparePrefixes,
                               [&](const std::string& prefix) { return tensorName.starts_with(prefix); });
}

std::string_view Dialect::shippedKey() const {
    return average != nullptr ? average->key : loneAverageKey;
}

bool Dialect::isInShippedAverage(std::string_view tensorName) const {
    const std::string_view key = shippedKey();
    return !key.empty() && tensorName.starts_with(key) && tensorName.substr(key.size()).starts_with('.');
}

bool Dialect::isInCallback(std::string_view tensorName) const {
    const std::size_t dot = tensorName.find('.');
    return dot != std::string_view::npos && std::ranges::count(callbacksKeys, tensorName.substr(0, dot)) > 0;
}

} // namespace cairn
