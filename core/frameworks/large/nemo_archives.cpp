#include "core/frameworks/large/nemo_archives.h"

#include "core/base/secrets.h"
#include "core/formats/nemo/nemo_archive.h"
#include "core/runs/contents/contents.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

namespace cairn {
namespace {

bool wrote(const Document& document) {
    return document.format == nemoArchiveFormat.name;
}

/// A configuration that cannot be parsed says nothing against the weights.
Properties readSettings(Value root) try {
    const Storage* bytes = root[nemoConfigurationKey].bytes();
    if (bytes == nullptr)
        return {};
    SourceCache cache(localOnly);
    Properties settings = parseYaml(normalizedText(cache.open(*bytes)->readString(0, bytes->size())));
    for (Property& setting : settings)
        setting.name = maskSecrets(setting.name);
    return settings;
} catch (const Error&) {
    return {};
}

std::vector<std::string_view> rankFoldersOf(const Document& document) {
    std::vector<std::string_view> folders;
    for (const Entry& entry : document.root.entries()) {
        if (wrote(document) && entry.key.string() != nemoWeightsKey && entry.key.string() != nemoConfigurationKey)
            folders.push_back(entry.key.string());
    }
    return folders;
}

double ranksInSettings(Value root) {
    double count = 1;
    for (const Property& setting : readSettings(root)) {
        if (setting.name == "tensor_model_parallel_size" || setting.name == "pipeline_model_parallel_size")
            count *= setting.number().value_or(1);
    }
    return count;
}

/// The ranks repeat some tensors and divide others, so the sum of their elements is not the model's.
void readContents(const Contents& contents, Checkpoint& checkpoint) {
    if (contents.parts.empty())
        return;
    const std::vector<std::string_view> ranks = rankFoldersOf(*contents.parts.front().document);
    if (ranks.empty())
        return;
    checkpoint.parameters.reset();
    checkpoint.notes.push_back(
        "Its weights are the slices of model-parallel ranks, which Cairn does not join: " + std::string(ranks.front()) +
        (ranks.size() > 1 ? " to " + std::string(ranks.back()) : "") + '.');
}

} // namespace

bool isArchive(const Checkpoint& row) {
    return !row.isFolder && (row.format == nemoArchiveFormat.name || row.name.ends_with(".nemo"));
}

void reviewArchives(Contents& contents) {
    for (Part& part : contents.parts) {
        const std::size_t ranks = rankFoldersOf(*part.document).size();
        if (ranks == 0)
            continue;
        part.isSlice = true;
        if (const double wanted = ranksInSettings(part.document->root); wanted > static_cast<double>(ranks))
            contents.problems.push_back(
                {part.document->path,
                 {ProblemKind::Missing, fmt::format("it has the folders of only {} of its {} ranks", ranks, wanted)}});
    }
}

void mentionArchives(Run& run) {
    for (const Checkpoint& row : run.checkpoints) {
        if (isArchive(row))
            run.mentions.push_back({row.path, "NeMo, as a finished model,", MentionRole::Other});
    }
}

void readArchivesFor(Framework& framework) {
    framework.wrote = wrote;
    framework.readSettings = readSettings;
    framework.readContents = readContents;
}

} // namespace cairn
