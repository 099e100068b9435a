#include "core/ops/export/weight_selection.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/framework.h"
#include "core/runs/naming/key_names.h"

#include <unordered_set>

namespace cairn {
namespace {

std::ptrdiff_t countBelow(const Part& part, const std::string& prefix, std::optional<Section> section) {
    std::ptrdiff_t count = 0;
    for (std::size_t i = 0; i < part.sections.size(); ++i) {
        if ((!section || part.sections[i] == section) && part.document->tensors[i].name.starts_with(prefix))
            ++count;
    }
    return count;
}

bool anyBelow(const Part& part, const std::string& prefix, std::optional<Section> section) {
    return countBelow(part, prefix, section) > 0;
}

/// A dict or Module, and the keys that lead to it.
struct Place {
    std::string prefix;
    Value value;
};

/// Goes down through wrapping dicts to the state dict or Module. It stops above several equals, such as a generator
/// and a discriminator.
Place descend(const Part& part, Place place, std::optional<Section> section) {
    constexpr int deepest = 8;
    constexpr std::size_t widest = 200;
    const auto isTensor = [](const Entry& child) { return child.value.tensor() != nullptr; };
    const auto isArray = [&](const Entry& child) { return isTensor(child) && child.value.tensor()->elementCount > 1; };
    const auto usualness = [](const Entry& child) {
        return usualnessAsModelKey(child.key.string()).value_or(SIZE_MAX);
    };
    if (formatOf(*part.document).structure == Structure::Module)
        return place;
    for (int depth = 0; depth < deepest && !isModule(place.value); ++depth) {
        std::vector<Entry> children = childrenOf(place.value);
        if (children.size() > widest || isStateDict(place.value))
            break;
        const auto prefixOf = [&](const Entry& child) { return place.prefix + keyText(child.key) + "."; };
        const auto ownArrays = std::ranges::count_if(children, isArray);
        std::erase_if(children,
                      [&](const Entry& child) { return isTensor(child) || !anyBelow(part, prefixOf(child), section); });
        if (children.empty())
            break;
        const Entry chosen = *std::ranges::min_element(children, {}, usualness);
        const bool standsOut = children.size() == 1 && ownArrays < countBelow(part, prefixOf(chosen), section);
        if (!usualnessAsModelKey(chosen.key.string()) && !standsOut)
            break;
        place = {prefixOf(chosen), chosen.value};
    }
    return place;
}

/// An EMA that lives inside the model has the prefix of its attribute there.
Place enterAverage(const Part& part, const Place& place) {
    const auto first = std::ranges::find(part.sections, Section::Ema);
    if (first == part.sections.end())
        return place;
    const std::string_view name = part.document->tensors[static_cast<std::size_t>(first - part.sections.begin())].name;
    const std::string inner(name.substr(0, name.find('.', place.prefix.size()) + 1));
    if (inner.size() > place.prefix.size() && namesAverage(inner.substr(place.prefix.size())) &&
        countBelow(part, inner, Section::Ema) == countBelow(part, place.prefix, Section::Ema))
        return {inner, {}};
    return place;
}

/// Takes the tensors below a place for which `isWanted` holds, given their positions.
Selection selectBelow(const Part& part, const Place& place, const std::function<bool(std::size_t)>& isWanted) {
    Selection selection{place.prefix, place.value, std::vector(part.sections.size(), Membership::None)};
    for (std::size_t i = 0; i < part.sections.size(); ++i) {
        const NamedTensor& named = part.document->tensors[i];
        if (named.name.starts_with(place.prefix) && !named.isTransient && !part.leftovers.contains(i) && isWanted(i))
            selection.members[i] = Membership::Model;
    }
    return selection;
}

Selection selectAllBelow(const Part& part, const Place& place) {
    return selectBelow(part, place, [](std::size_t) { return true; });
}

Selection selectSectionBelow(const Part& part, const Place& place, Section section) {
    return selectBelow(part, place, [&](std::size_t i) { return part.sections[i] == section; });
}

/// A state dict is taken whole, since the model needs all of it whatever its layers are called.
Selection selectModel(const Part& part) {
    const Document& document = *part.document;
    const Place place = descend(part, {"", document.structure()}, Section::Weights);
    const Value model = place.value;
    if (!place.prefix.empty() || isModule(model) || formatOf(document).structure == Structure::Module)
        return selectAllBelow(part, place);
    if (formatOf(document).mixesOptimizerState || part.dialect.isFlat())
        return selectSectionBelow(part, place, Section::Weights);
    const auto isNested = [](const Entry& entry) {
        return entry.key.string() != "__metadata__" && (!entry.value.entries().empty() || isModule(entry.value));
    };
    if (std::ranges::none_of(model.entries(), isNested) && model.items().empty())
        return selectAllBelow(part, place);
    std::unordered_set<std::string_view> ownKeys;
    if (isStateDict(model)) {
        for (const Entry& entry : model.entries())
            ownKeys.insert(entry.key.string());
    }

    return selectBelow(part, place, [&](std::size_t i) {
        const std::string_view name = document.tensors[i].name;
        return ownKeys.contains(name) || (part.sections[i] == Section::Weights && !part.dialect.isSpare(name));
    });
}

Selection selectSection(const Part& part, Section section) {
    if (section == Section::Weights)
        return selectModel(part);
    const Place place = descend(part, {"", part.document->structure()}, section);
    return selectSectionBelow(part, section == Section::Ema ? enterAverage(part, place) : place, section);
}

/// All of it is taken, as of any state dict.
Selection selectShippedAverage(const Part& part) {
    const std::string_view key = part.dialect.shippedKey();
    const Place place{std::string(key) + '.', part.document->structure()[key]};
    return selectAllBelow(part, descend(part, place, std::nullopt));
}

Selection selectByDefault(const Part& part) {
    const Document& document = *part.document;
    const bool takesAverage = part.dialect.average != nullptr;
    Selection selection = takesAverage ? selectShippedAverage(part) : selectModel(part);

    for (std::size_t i = 0; i < part.sections.size(); ++i) {
        const std::string_view name = document.tensors[i].name;
        const bool isAveraged = takesAverage && name.starts_with(std::string(part.dialect.average->trainedKey) + '.');
        if (selection.members[i] == Membership::None && part.sections[i] == Section::Weights && !isAveraged &&
            !part.dialect.isSpare(name))
            selection.members[i] = Membership::Beside;
    }
    return selection;
}

} // namespace

Selection selectWeights(const Part& part, const std::string& name) {
    if (name.empty())
        return selectByDefault(part);
    for (const Section section : {Section::Weights, Section::Ema, Section::Optimizer}) {
        if (name == nameOf(section) && !anyBelow(part, name + ".", std::nullopt))
            return selectSection(part, section);
    }
    const Value root = part.document->structure();
    if (!anyBelow(part, name, std::nullopt)) {
        const std::string inModel = descend(part, {"", root}, Section::Weights).prefix + name + ".";
        if (anyBelow(part, inModel, std::nullopt))
            return selectAllBelow(part, {inModel, {}});
    }
    Value value = root;
    for (const std::string_view key : split(name, '.'))
        value = value[key];
    Selection selection = selectAllBelow(part, descend(part, {name + ".", value}, std::nullopt));
    for (std::size_t i = 0; i < part.sections.size(); ++i) {
        if (part.document->tensors[i].name == name && !part.leftovers.contains(i))
            selection.members[i] = Membership::Beside;
    }
    return selection;
}

} // namespace cairn
