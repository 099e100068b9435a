/// Orbax's saves, and the runs of its `CheckpointManager`, which names a folder after each step.
#include "core/formats/orbax/orbax.h"

#include "core/base/text.h"
#include "core/formats/flax/flax.h"
#include "core/formats/orbax/ocdbt.h"
#include "core/frameworks/jax/orbax_saves.h"
#include "core/frameworks/jax/state_trees.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/naming/key_names.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::string_view frameworkName = "orbax";

struct StepName {
    std::string_view prefix; ///< Without its underscore.
    std::int64_t step;
};

/// "100", "step_000100" or "100.orbax-checkpoint-tmp".
std::optional<StepName> parseStepName(std::string_view name) {
    name = name.substr(0, name.find(temporaryMark));
    const std::size_t digits = name.rfind('_') + 1;
    const auto step = parseInteger(name.substr(digits));
    if (!step || *step < 0)
        return std::nullopt;
    return StepName{name.substr(0, digits == 0 ? 0 : digits - 1), *step};
}

bool holdsTree(const Folder& folder) {
    return folder.hasFile(orbaxIndexName) || folder.hasFile(ocdbtManifestName);
}

/// Releases up to 2023 write that file in place of an index. Other trainers have one too, but never alone.
bool holdsAggregateAlone(const Folder& folder) {
    const auto isOther = [](std::string_view name) {
        return !isOneOf(name, {orbaxAggregateName, commitMarkName, "_sharding", "_strings.json"});
    };
    return folder.hasFile(orbaxAggregateName) && !folder.anyFile(isOther);
}

bool holdsSave(const Folder& folder) {
    const std::string_view name = fileName(folder.path());
    if (holdsTree(folder) || folder.hasFile(saveMetadataName) || contains(name, temporaryMark))
        return true;
    const auto isFolder = [](const FolderEntry& entry) { return entry.type == FileType::Folder; };
    return name.starts_with("checkpoint_") && holdsAggregateAlone(folder) &&
           std::ranges::none_of(folder.entries(), isFolder);
}

bool holdsArrayFolder(Folder& folder) {
    return std::ranges::any_of(folder.entries(), [&](const FolderEntry& entry) {
        const Folder* inner = folder.subfolder(entry.name);
        return inner != nullptr && inner->hasFile(".zarray");
    });
}

/// A step of an older release has nothing but its items. A numbered folder that holds whole saves, or a log, is an
/// experiment's, and must never be taken for one save.
bool holdsSaveBelow(Folder& folder) {
    if (holdsAggregateAlone(folder) && holdsArrayFolder(folder))
        return true;
    if (!parseStepName(fileName(folder.path())))
        return false;
    bool hasUsualItem = false;
    for (const FolderEntry& entry : folder.entries()) {
        if (entry.name == commitMarkName)
            continue;
        const Folder* item = std::ranges::any_of(entry.name, isDigit) ? nullptr : folder.subfolder(entry.name);
        if (item == nullptr || item->hasFile(saveMetadataName))
            return false;
        const bool isUsual = isOneOf(entry.name, {"default", "state", "train_state", "params", "model", "items"});
        hasUsualItem = hasUsualItem || (isUsual && (holdsTree(*item) || holdsAggregateAlone(*item)));
    }
    return hasUsualItem;
}

/// Only a manager gives a save metrics or an item called "default". Any `Checkpointer` can write the other forms, into
/// a folder such as "seed_3".
std::optional<std::int64_t> managersStepOf(const Checkpoint& row) {
    const auto name = parseStepName(row.name);
    if (!name || !row.isFolder)
        return std::nullopt;
    const std::string prefix = lowercase(name->prefix);
    const bool hasItems = row.fileNamed(orbaxIndexName).empty() && !row.fileNamed(saveMetadataName).empty();
    const bool isManagers = hasFileAt(row, metricsFile) || hasFileAt(row, "default/_METADATA") ||
                            hasFileAt(row, "default/checkpoint") ||
                            (hasItems && (prefix.empty() || meansStep(prefix) || meansSave(prefix)));
    return isManagers && !meansEpoch(prefix) && !identifiesModel(prefix) ? std::optional(name->step) : std::nullopt;
}

/// A manager restores by the number in the name, which need not be the state's own count of updates. Where those counts
/// do not rise with the names, the folders may not be the steps of one training, and the general rules decide.
void takeStepsFromNames(const OwnCheckpoints& own) {
    std::vector<std::pair<std::int64_t, Checkpoint*>> named;
    std::map<std::pair<std::string_view, std::int64_t>, std::int64_t> storedByName;
    for (Checkpoint* row : own) {
        const auto step = managersStepOf(*row);
        if (!step)
            continue;
        named.emplace_back(*step, row);
        if (row->step && row->isWholeModel())
            storedByName[{std::string_view(row->name).substr(0, row->name.rfind('_') + 1), *step}] = *row->step;
    }
    const auto failsToRise = [](const auto& a, const auto& b) {
        return a.first.first == b.first.first && a.second >= b.second;
    };
    if (std::ranges::adjacent_find(storedByName, failsToRise) != storedByName.end())
        return;
    for (const auto& [step, row] : named) {
        row->step = step;
        row->basis = Basis::Stored;
    }
}

/// The settings are an item of each save, or what the manager was given as its metadata.
void findSettings(const OwnCheckpoints& own, Run& run, const Context& context) {
    const Checkpoint& newest = **std::ranges::max_element(own, {}, &Checkpoint::step);
    const std::string metadata = joinPath(parentPath(newest.path), "metadata");
    for (const std::string_view name : {"metadata", "_ROOT_METADATA"}) {
        if (std::string path = joinPath(metadata, name); fileInfo(path, context).type == FileType::Regular)
            run.hyperparameterFile = std::move(path);
    }
    for (const CheckpointFile& file : newest.files) {
        if (fileName(file.path) == "metadata" && namesSettings(fileName(parentPath(file.path))))
            run.hyperparameterFile = file.path;
    }
}

void complete(const Framework& self, Run& run, const Context& context) {
    const auto isOwn = [](const Checkpoint& row) { return row.family == frameworkName; };
    const OwnCheckpoints own = findOwnCheckpoints(self, run, isOwn, context);
    if (own.empty())
        return;
    takeStepsFromNames(own);
    completeByTable(self, run, context);
    findSettings(own, run, context);
}

} // namespace

Framework orbaxFramework() {
    Framework orbax{frameworkName};
    orbax.holdsSave = holdsSave;
    orbax.holdsSaveBelow = holdsSaveBelow;
    orbax.saveFolderNames = {"*_#", "*.orbax-checkpoint-tmp*"};
    orbax.wrote = [](const Document& document) {
        return document.format == orbaxFormat.name ||
               (document.format == flaxFormat.name && fileName(document.path) == orbaxAggregateName);
    };
    orbax.files = {{.pattern = orbaxAggregateName, .role = FileRole::Whole}};
    orbax.complete = complete;
    // The checks of its folders come with Flax's conventions, which hold for every checkpoint.
    readStateTreesFor(orbax);
    return orbax;
}

} // namespace cairn
