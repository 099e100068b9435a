#include "core/runs/contents.h"

#include "core/io/display.h"
#include "core/io/path.h"
#include "core/runs/completeness.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// FSDP and ZeRO stage 3 leave parameters empty on a rank that saves without gathering them.
void noteUngathered(const Part& part, Contents& contents) {
    const Document& document = *part.document;
    std::size_t count = 0;
    std::string_view first;
    for (std::size_t i = 0; i < document.tensors.size(); ++i) {
        const NamedTensor& named = document.tensors[i];
        if (named.tensor->elementCount == 0 && named.tensor->shape.size() == 1 && named.name.ends_with("weight") &&
            part.sections[i] == Section::Weights && count++ == 0)
            first = named.name;
    }
    // DeepSpeed's own model files look like this when all is well.
    if (count > 0 && document.root["ds_version"].isNone())
        contents.problems.push_back(
            {document.path,
             {ProblemKind::Ungathered,
              fmt::format("{} of shape [0], such as {}: saved without gathering from the other ranks",
                          formatCount(count, "weight"), shortened(first, 200))}});
}

} // namespace

const Part* Contents::find(std::string_view name) const {
    const auto found = std::ranges::find(parts, name, [](const Part& part) { return fileName(part.document->path); });
    return found == parts.end() ? nullptr : &*found;
}

Contents openContents(const Checkpoint& checkpoint, SourceCache& cache, const Task& task) {
    Contents contents;
    for (const CheckpointFile& file : checkpoint.files) {
        task.throwIfStopped();
        if (file.role == FileRole::Companion)
            continue;
        try {
            const DocumentPtr document = readDocument(file.path, cache);
            contents.parts.push_back({file.role, document, classifyTensors(*document, file.role)});
            if (const auto problem = Problem::in(*document))
                contents.problems.push_back({file.path, *problem});
            noteUngathered(contents.parts.back(), contents);
        } catch (const Error& error) {
            contents.isUnknownFormat = error.code() == ErrorCode::UnknownFormat;
            // Side files can be anything that a program chose to save.
            if (!contents.isUnknownFormat || file.role != FileRole::State)
                contents.problems.push_back({file.path, Problem::from(error)});
        }
    }
    if (checkpoint.isFolder)
        completeFolder(checkpoint, contents);
    return contents;
}

Contents openContents(const Checkpoint& checkpoint, const Task& task) {
    SourceCache cache;
    return openContents(checkpoint, cache, task);
}

} // namespace cairn
