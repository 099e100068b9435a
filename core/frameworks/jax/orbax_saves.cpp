#include "core/frameworks/jax/orbax_saves.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/formats/orbax/ocdbt.h"
#include "core/formats/orbax/orbax.h"
#include "core/runs/contents/completeness.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::string_view metricsItem = "metrics";
constexpr std::string_view neverFinished = "the save never finished";

bool isOrbaxSave(const Checkpoint& checkpoint) {
    const auto isItsFile = [](const CheckpointFile& file) {
        return isOneOf(fileName(file.path), {orbaxIndexName, ocdbtManifestName, saveMetadataName});
    };
    return checkpoint.isFolder && (checkpoint.family == "orbax" || std::ranges::any_of(checkpoint.files, isItsFile));
}

/// Where there is an index, that reads the older msgpack file for itself.
void dropAggregates(SaveCheck& save) {
    const auto isCovered = [&](const std::string& path) {
        return fileName(path) == orbaxAggregateName && save.has(joinPath(parentPath(path), orbaxIndexName));
    };
    Contents& contents = save.contents();
    std::erase_if(contents.parts, [&](const Part& part) { return isCovered(part.document->path); });
    std::erase_if(contents.problems, [&](const LocatedProblem& found) { return isCovered(found.path); });
}

void requireIndexes(SaveCheck& save) {
    constexpr std::string_view processPrefix = "ocdbt.process_";
    for (const CheckpointFile& file : save.checkpoint().files) {
        if (fileName(file.path) != ocdbtManifestName && fileName(file.path) != "_sharding")
            continue;
        std::string item = parentPath(file.path);
        if (fileName(item).starts_with(processPrefix))
            item = parentPath(item);
        const std::string index = joinPath(item, orbaxIndexName);
        const bool isInside = isAtOrBelow(item, save.checkpoint().path);
        if (isInside && !save.has(index) && !save.has(joinPath(item, orbaxAggregateName)))
            save.noteMissing(index, "it names the arrays");
    }
}

bool isUncommitted(const Checkpoint& checkpoint, Value metadata) {
    if (!checkpoint.fileNamed(commitMarkName).empty())
        return false;
    const auto isUnsetTime = [](const Entry& entry) {
        return entry.key.string() == "commit_timestamp_nsecs" && entry.value.isNone();
    };
    // Older releases leave no such mark on a local disk, but then none of their items has one either.
    const auto isMark = [](const CheckpointFile& file) { return fileName(file.path) == commitMarkName; };
    return std::ranges::any_of(metadata.entries(), isUnsetTime) || std::ranges::any_of(checkpoint.files, isMark);
}

/// People delete an item to save space, and the weights that are left are still sound.
void noteLostItems(SaveCheck& save, Value metadata) {
    for (const Entry& item : metadata["item_handlers"].entries()) {
        const std::string folder = joinPath(save.checkpoint().path, item.key.string());
        const auto isInItem = [&](const CheckpointFile& file) { return isAtOrBelow(file.path, folder); };
        if (item.key.string() != metricsItem && std::ranges::none_of(save.checkpoint().files, isInItem))
            save.contents().lackedToResume.push_back(shortened(item.key.string(), 200) + '/');
    }
}

void checkSave(SaveCheck& save) {
    const Checkpoint& checkpoint = save.checkpoint();
    if (!isOrbaxSave(checkpoint))
        return;
    std::vector<LocatedProblem>& problems = save.contents().problems;
    dropAggregates(save);
    const auto isTemporary = [&](const CheckpointFile& file) {
        return contains(relativePath(file.path, checkpoint.path), temporaryMark);
    };
    // Whatever else it lacks follows from this, so this comes first.
    const auto noteUnfinished = [&](std::string_view why) {
        const Problem problem{ProblemKind::Missing, fmt::format("{}: {}", neverFinished, why)};
        problems.insert(problems.begin(), {checkpoint.path, problem});
    };
    if (contains(checkpoint.name, temporaryMark) || std::ranges::any_of(checkpoint.files, isTemporary))
        return noteUnfinished("its folder still has a temporary name");
    requireIndexes(save);
    const std::string path = checkpoint.fileNamed(saveMetadataName);
    if (path.empty())
        return;
    try {
        const DocumentPtr metadata = readJsonFile(path, save.context());
        if (isUncommitted(checkpoint, metadata->root))
            noteUnfinished("it has no commit mark");
        noteLostItems(save, metadata->root);
    } catch (const Error& error) {
        problems.push_back({path, Problem::from(error)});
    }
}

void takeMetrics(Value metrics, Checkpoint& checkpoint) {
    for (const Property& property : flatten(metrics)) {
        const bool isNumber =
            std::holds_alternative<double>(property.value) || std::holds_alternative<std::int64_t>(property.value);
        if (const auto number = property.number(); number && isNumber && !property.name.empty())
            checkpoint.metrics[property.name] = {*number, MetricSource::Checkpoint};
    }
}

void readMetrics(Checkpoint& checkpoint, const Context& context) {
    if (!isOrbaxSave(checkpoint))
        return;
    if (const std::string path = checkpoint.fileNamed(saveMetadataName); !path.empty())
        takeMetrics(readJsonFile(path, context)->root["metrics"], checkpoint);
    if (hasFileAt(checkpoint, metricsFile))
        takeMetrics(readJsonFile(joinPath(checkpoint.path, metricsFile), context)->root, checkpoint);
}

} // namespace

bool hasFileAt(const Checkpoint& checkpoint, std::string_view relative) {
    return std::ranges::count(checkpoint.files, joinPath(checkpoint.path, relative), &CheckpointFile::path) > 0;
}

void readOrbaxSavesFor(Framework& framework) {
    framework.checkSave = checkSave;
    framework.readSave = readMetrics;
    // An optimizer's arrays share their data files with the model's, so neither can be dropped alone.
    framework.files.push_back({.pattern = orbaxIndexName, .role = FileRole::Whole, .isRankShare = true});
}

} // namespace cairn
