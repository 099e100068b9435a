#include "core/runs/contents/models.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/contents/unpacked_weights.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <unordered_set>

namespace cairn {
namespace {

/// Where weights are taken from, the most preferred last.
enum class Origin : std::uint8_t { SideFile, WholeFile, JoinedRanks, WeightsFile };

Origin originOf(const StoredModel& model) {
    const Part& part = *model.parts.front();
    if (part.isJoined)
        return Origin::JoinedRanks;
    if (part.role == FileRole::Weights)
        return Origin::WeightsFile;
    return part.role == FileRole::Whole ? Origin::WholeFile : Origin::SideFile;
}

bool holdsWeights(const StoredModel& model) {
    return std::ranges::any_of(
        model.parts, [](const Part* part) { return part->use != Use::Aside && part->holds(Section::Weights); });
}

/// Equal for "unet/model.safetensors", "unet/model.fp16.safetensors" and "unet/pytorch_model.bin".
std::string nameInAnyForm(const StoredModel& model) {
    if (originOf(model) != Origin::WeightsFile)
        return model.name;
    constexpr std::string_view oldPrefix = "pytorch_";
    std::string_view file = fileName(model.name);
    if (file.starts_with(oldPrefix))
        file.remove_prefix(oldPrefix.size());
    return joinPath(parentPath(model.name), file.substr(0, file.find('.')));
}

/// As `from_pretrained` chooses: no variant such as ".fp16", then safetensors, then one file before shards.
bool isPreferred(const StoredModel& model, const StoredModel& other) {
    const auto merits = [](const StoredModel& form) {
        const Part& first = *form.parts.front();
        const bool isVariant = contains(fileStem(form.name), ".");
        return std::tuple(!isVariant, formatOf(*first.document).isMadeForWeights, first.name == form.name);
    };
    return merits(model) > merits(other);
}

std::vector<std::string_view> weightNames(const StoredModel& model) {
    std::vector<std::string_view> names;
    for (const Part* part : model.parts) {
        for (std::size_t i = 0; i < part->sections.size(); ++i) {
            if (part->sections[i] == Section::Weights)
                names.push_back(part->document->tensors[i].name);
        }
    }
    return names;
}

/// A side file is another copy of a model where it has the same tensors, or the same size under other names.
void addSideFiles(std::span<const StoredModel> sideFiles, std::vector<StoredModel>& models) {
    std::unordered_set<std::string_view> known;
    std::unordered_set<std::int64_t> sizes;
    for (const StoredModel& model : models) {
        const auto names = weightNames(model);
        known.insert(names.begin(), names.end());
        sizes.insert(countParameters({&model, 1}));
    }
    const auto isKnown = [&](std::string_view name) { return known.contains(name); };
    for (const StoredModel& sideFile : sideFiles) {
        if (std::ranges::all_of(weightNames(sideFile), isKnown) || sizes.contains(countParameters({&sideFile, 1})))
            continue;
        models.push_back(sideFile);
        models.back().isSideFile = true;
    }
}

std::vector<StoredModel> inPreferredForms(std::span<const StoredModel> groups) {
    Origin best = Origin::SideFile;
    for (const StoredModel& group : groups)
        best = std::max(best, originOf(group));

    std::vector<StoredModel> models;
    std::vector<StoredModel> sideFiles;
    std::map<std::string, std::size_t> places;
    for (const StoredModel& group : groups) {
        if (originOf(group) != best) {
            if (originOf(group) == Origin::SideFile)
                sideFiles.push_back(group);
            continue;
        }
        const auto [place, isNew] = places.try_emplace(nameInAnyForm(group), models.size());
        if (isNew)
            models.push_back(group);
        else if (isPreferred(group, models[place->second]))
            models[place->second] = group;
    }
    if (!sideFiles.empty())
        addSideFiles(sideFiles, models);
    return models;
}

} // namespace

std::vector<StoredModel> groupParts(const Contents& contents) {
    std::vector<StoredModel> groups;
    std::map<std::pair<std::string, bool>, std::size_t> places;
    for (const Part& part : contents.parts) {
        std::string name = part.indexName.empty() ? withoutShardNumbers(part.name) : part.indexName;
        const bool isShard = name != part.name;
        const auto [place, isNew] = places.try_emplace({name, isShard}, groups.size());
        if (isNew)
            groups.push_back({std::move(name), {}});
        groups[place->second].parts.push_back(&part);
    }
    return groups;
}

std::vector<StoredModel> findModels(const Contents& contents) {
    std::vector<StoredModel> groups = groupParts(contents);
    std::erase_if(groups, [](const StoredModel& group) { return !holdsWeights(group); });
    return inPreferredForms(groups);
}

std::vector<StoredModel> findShippedModels(const Contents& contents) {
    const auto useOf = [](const StoredModel& model) { return model.parts.front()->use; };
    std::vector<StoredModel> averages = groupParts(contents);
    std::erase_if(averages, [&](const StoredModel& group) { return useOf(group) != Use::Average; });
    std::vector<StoredModel> models = inPreferredForms(averages);
    std::ranges::copy_if(findModels(contents), std::back_inserter(models),
                         [&](const StoredModel& model) { return useOf(model) != Use::Trained; });
    return models;
}

std::int64_t countParameters(std::span<const StoredModel> models) {
    std::int64_t total = 0;
    for (const StoredModel& model : models) {
        for (const Part* part : model.parts)
            total = std::min(total + countParameters(*part->document, part->sections, part->dialect), INT64_MAX / 4);
        total = std::clamp<std::int64_t>(total + elementsGainedByUnpacking(model.parts), 0, INT64_MAX / 4);
    }
    return total;
}

} // namespace cairn
