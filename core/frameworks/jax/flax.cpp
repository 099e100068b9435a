/// Flax's `checkpoints.save_checkpoint`, which writes "checkpoint_<step>" as a msgpack file or as an Orbax folder.
#include "core/formats/flax/flax.h"

#include "core/base/text.h"
#include "core/formats/orbax/orbax.h"
#include "core/formats/registry.h"
#include "core/frameworks/jax/orbax_saves.h"
#include "core/frameworks/jax/state_trees.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/frameworks/registry.h"
#include "core/runs/contents/contents.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/read_checkpoint.h"
#include "core/runs/scan/run_home.h"
#include "core/storage/path.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::string_view frameworkName = "flax";
constexpr std::string_view prefix = "checkpoint_";
constexpr std::string_view hubWeights = "flax_model*.msgpack";

/// It may have a fraction.
std::optional<double> stepIn(std::string_view name) {
    const auto step = name.starts_with(prefix) ? parseNumber(name.substr(prefix.size())) : std::nullopt;
    return step && std::isfinite(*step) ? step : std::nullopt;
}

/// Orbax's manager would have put the tree a folder further down.
bool wrote(const Document& document) {
    const std::string_view name = fileName(document.path);
    if (name == orbaxIndexName || name == orbaxAggregateName)
        return stepIn(fileName(parentPath(document.path))) &&
               isOneOf(document.format, {orbaxFormat.name, flaxFormat.name});
    return document.format == flaxFormat.name;
}

bool holdsPublishedModel(const Folder& folder) {
    return folder.hasFile("config.json") && folder.hasFileLike(hubWeights);
}

void reviewContents(const Checkpoint& checkpoint, Contents& contents) {
    sortStateTrees(contents);
    const bool isFlaxFile = !contents.parts.empty() && contents.parts.front().document->format == flaxFormat.name;
    if (isFlaxFile && !checkpoint.isFolder && checkpoint.name.ends_with("_tmp"))
        contents.problems.insert(
            contents.problems.begin(),
            {checkpoint.path, {ProblemKind::Missing, "the save never finished: it still has its temporary name"}});
}

/// A scan passes over a file without a suffix that it cannot read, but Flax would try to resume from this one.
void addUnreadSaves(Run& run, const std::string& folder, const Context& context) {
    for (const FolderEntry& entry : entriesOrNone(folder, context)) {
        const std::string path = joinPath(folder, entry.name);
        if (entry.type != FileType::Regular || entry.isLink || !stepIn(entry.name) || run.find(path) != nullptr)
            continue;
        Checkpoint row = fileCheckpoint(path, entry.name, Expectation::Certain);
        if (readCheckpoint(row, allFrameworks(), context) && row.problem)
            run.checkpoints.push_back(std::move(row));
    }
}

/// Flax resumes from the highest number in a name, whatever step the state itself has.
void mentionLatest(Run& run) {
    const Checkpoint* latest = nullptr;
    for (const Checkpoint& row : run.checkpoints) {
        if (stepIn(row.name) && (latest == nullptr || stepIn(row.name) > stepIn(latest->name)))
            latest = &row;
    }
    if (latest == nullptr)
        return;
    const auto gotFurther = [&](const Checkpoint& row) { return row.isWholeModel() && row.step > latest->step; };
    if (latest->problem)
        run.notes.push_back("Flax would resume from " + latest->name + ", which is not sound, unless given a step.");
    else if (std::ranges::any_of(run.checkpoints, gotFurther))
        run.mentions.push_back({latest->path, "Flax's resume", MentionRole::Other});
}

void complete(const Framework& self, Run& run, const Context& context) {
    const auto isOwn = [](const Checkpoint& row) { return row.family == frameworkName; };
    const OwnCheckpoints own = findOwnCheckpoints(self, run, isOwn, context);
    if (own.empty())
        return;
    if (const auto named =
            std::ranges::find_if(own, [](const Checkpoint* row) { return stepIn(row->name).has_value(); });
        named != own.end())
        addUnreadSaves(run, parentPath((*named)->path), context);
    for (Checkpoint& row : run.checkpoints) {
        if (const auto step = stepIn(row.name); step && isCount(*step) && !row.step)
            row.step = wholeNumber(*step);
        // Arrays that several hosts wrote lie in that folder, and the file alone is not the checkpoint.
        if (const std::string arrays = row.path + "_gda"; entryInfo(arrays, context))
            run.mentions.push_back({row.path, std::string(fileName(arrays)), MentionRole::Other});
    }
    completeByTable(self, run, context);
    mentionLatest(run);
    findSettingsFile(run, allFrameworks(), context);
}

bool isFlaxSave(const std::string& path, const Context& context) try {
    constexpr std::uint64_t headBytes = 512;
    if (fileInfo(path, context).type == FileType::Folder)
        return entryInfo(joinPath(path, orbaxIndexName), context).has_value();
    const OpenFile file = openFile(path, context);
    const std::string head = file.source->readString(0, std::min(headBytes, file.info.size));
    return formatOfFile({head, file.info.size, fileName(path)}) == &flaxFormat;
} catch (const Error&) {
    return false;
}

/// With an empty prefix, it takes every entry for a checkpoint, and one without a number for the latest.
bool allowsNoStrayEntry(const std::string& folder, const Context& context) {
    return std::ranges::any_of(entriesOrNone(folder, context), [&](const FolderEntry& entry) {
        return parseNumber(entry.name) && isFlaxSave(joinPath(folder, entry.name), context);
    });
}

} // namespace

Framework flaxFramework() {
    Framework flax{frameworkName};
    flax.wrote = wrote;
    flax.holdsPublishedModel = holdsPublishedModel;
    flax.complete = complete;
    flax.allowsNoStrayEntry = allowsNoStrayEntry;

    // Its files lie in the folders of other trainers too. Beside other weights, they are another form of those.
    flax.isBorrowedFrom = true;
    flax.files = {{.pattern = hubWeights}};
    flax.reviewContents = reviewContents;
    readOrbaxSavesFor(flax);
    readStateTreesFor(flax);
    return flax;
}

} // namespace cairn
