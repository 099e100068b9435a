/// Keras's checkpoints, whose names are the user's. They hold the optimizer's step, and no epoch or score.
#include "core/formats/keras/keras.h"

#include "core/formats/registry.h"
#include "core/frameworks/tensorflow/completion.h"
#include "core/runs/contents/details.h"
#include "core/storage/path.h"

#include <set>

namespace cairn {
namespace {

bool wrote(const Document& document) {
    return document.format == keras::formatName;
}

Section sectionOf(const NamedTensor& named) {
    if (named.name.starts_with(keras::optimizerPrefix))
        return Section::Optimizer;
    const bool isAside = named.name.starts_with(keras::metricsPrefix) || named.name.starts_with(keras::extraPrefix);
    return isAside ? Section::Other : Section::Weights;
}

/// Legacy files have another key for it.
Value optimizerIn(Value root) {
    const Value compile = root[keras::compileKey];
    return compile["optimizer"].isNone() ? compile["optimizer_config"] : compile["optimizer"];
}

std::optional<Properties> describeOptimizer(const Document& document, SourceCache& cache) {
    const Value root = document.root;
    const Value optimizer = optimizerIn(root);
    Properties state;
    for (const Value name : {optimizer["class_name"], root[keras::metadataKey]["optimizer"]}) {
        if (!name.string().empty())
            state.push_back({"optimizer", std::string(name.string())});
    }
    for (const Value rate : {root["optimizer.learning_rate"], optimizer["config"]["learning_rate"]}) {
        if (auto number = shownNumber(rate, cache))
            state.push_back({"learning_rate", std::move(*number)});
    }
    if (const std::string_view version = root[keras::metadataKey]["keras_version"].string(); !version.empty())
        state.push_back({"keras_version", std::string(version)});
    return state;
}

Properties readSettings(Value root) {
    Arena arena;
    const Value settings = makeContainer(arena, Kind::Dict);
    const Value compile = root[keras::compileKey];
    for (const Entry& entry : compile.entries()) {
        if (!entry.key.string().starts_with("optimizer") && !entry.value.isNone())
            addEntry(arena, settings, entry.key.string(), entry.value);
    }
    if (const Value optimizer = optimizerIn(root)["config"]; !optimizer.isNone())
        addEntry(arena, settings, "optimizer", optimizer);
    return flatten(settings);
}

/// The shards are read by way of their index.
void reviewContents(const Checkpoint& /*checkpoint*/, Contents& contents) {
    const auto indexBeside = formatNamed(keras::formatName).indexBeside;
    std::erase_if(contents.unread, [&](const UnreadFile& file) { return !indexBeside(file.name).empty(); });
}

/// A file may be named like a shard and be none, so only those that the index lists stay with it.
void dropUnlistedShards(const Contents& contents, Checkpoint& checkpoint) {
    if (contents.parts.size() != 1 || contents.parts.front().document->root[keras::shardsKey].isNone())
        return;
    std::set<std::string_view> listed;
    for (const Value& name : contents.parts.front().document->root[keras::shardsKey].items())
        listed.insert(name.string());
    const auto isUnlisted = [&](const CheckpointFile& file) {
        return file.role == FileRole::Companion && !listed.contains(fileName(file.path));
    };
    std::uint64_t& other = checkpoint.sectionBytes.at(static_cast<std::size_t>(Section::Other));
    for (const CheckpointFile& file : checkpoint.files) {
        if (!isUnlisted(file))
            continue;
        checkpoint.bytes -= file.bytes;
        other -= std::min(other, file.bytes);
        checkpoint.notes.push_back(std::string(fileName(file.path)) + " is named like its shards, but is not one.");
    }
    std::erase_if(checkpoint.files, isUnlisted);
}

} // namespace

Framework kerasFramework() {
    Framework keras{keras::formatName};
    keras.wrote = wrote;
    keras.stepKey = "optimizer.iteration";
    keras.sectionInFlatFile = sectionOf;
    keras.describeOptimizer = describeOptimizer;
    keras.readSettings = readSettings;
    keras.reviewContents = reviewContents;
    keras.readContents = dropUnlistedShards;
    shareCompletion(keras);
    return keras;
}

} // namespace cairn
