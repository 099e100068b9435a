#include "core/runs/contents/contents.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/formats/registry.h"
#include "core/runs/contents/completeness.h"
#include "core/runs/contents/rank_joining.h"
#include "core/runs/frameworks.h"
#include "core/runs/naming/key_names.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <unordered_set>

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
    if (count > 0 && !part.dialect.isPartitioned)
        contents.problems.push_back(
            {document.path,
             {ProblemKind::Ungathered,
              fmt::format("{} of shape [0], such as {}: saved without gathering from the other ranks",
                          formatCount(count, "weight"), shortened(first, 200))}});
}

/// A rank that saves its own DTensors writes only its share of each.
void noteRankShares(const Part& part, Contents& contents) {
    const Document& document = *part.document;
    std::unordered_set<const Tensor*> shares;
    for (const RankTensor& tensor : document.rankTensors) {
        if (!tensor.isWhole)
            shares.insert(tensor.local);
    }
    for (std::size_t i = 0; i < document.tensors.size() && !shares.empty(); ++i) {
        const bool isModel = part.sections[i] == Section::Weights || part.sections[i] == Section::Ema;
        if (isModel && shares.contains(document.tensors[i].tensor))
            return contents.problems.push_back(
                {document.path,
                 {ProblemKind::Ungathered,
                  fmt::format("it holds only one rank's share of {}: saved without gathering from the other ranks",
                              shortened(document.tensors[i].name, 200))}});
    }
}

/// Trainers write such a file without complaint when the weights are on other ranks or under other names.
void noteNoTensors(const Part& part, const Frameworks& frameworks, Contents& contents) {
    const Document& document = *part.document;
    const bool promisesWeights =
        part.role == FileRole::Weights || frameworks.adapterOf(fileName(document.path)) != nullptr;
    if (promisesWeights && document.tensors.empty() && !document.fault && !formatOf(document).isGeneralPurpose)
        contents.problems.push_back({document.path, {ProblemKind::Empty, "it holds no tensors"}});
}

/// Beside a model, "unet_ema/" or "ema.pt" is a second copy of it.
void markAveragedFiles(Contents& contents) {
    const auto isLiveModel = [](const Part& part) { return part.holds(Section::Weights) && !namesAverage(part.name); };
    if (contents.parts.size() < 2 || std::ranges::none_of(contents.parts, isLiveModel))
        return;
    for (Part& part : contents.parts) {
        if (namesAverage(part.name))
            std::ranges::replace(part.sections, Section::Weights, Section::Ema);
    }
}

bool isOtherFormOfModel(const std::string& path) {
    const std::string name = lowercase(fileName(path));
    return suffixClaim(name) != SuffixClaim::None || isOneOf(fileSuffix(name), {".ot", ".tflite"});
}

void addFile(const Checkpoint& checkpoint, const CheckpointFile& file, const Frameworks& frameworks, SourceCache& cache,
             Contents& contents) {
    const std::string name(relativePath(file.path, checkpoint.path));
    if (file.role == FileRole::Companion) {
        // The companions of a file are its own splits or data, which are read through it.
        if (checkpoint.isFolder && isOtherFormOfModel(file.path))
            contents.unread.push_back({name, "it is not read as part of this checkpoint"});
        return;
    }
    try {
        const DocumentPtr document = readDocument(file.path, cache);
        contents.parts.push_back(makePart(file.role, document, frameworks, checkpoint.family));
        contents.parts.back().name = name;
        if (const auto problem = Problem::in(*document))
            contents.problems.push_back({file.path, *problem});
        noteUngathered(contents.parts.back(), contents);
        noteRankShares(contents.parts.back(), contents);
        noteNoTensors(contents.parts.back(), frameworks, contents);
    } catch (const Error& error) {
        const bool isUnknownFormat = error.code() == ErrorCode::UnknownFormat;
        if (&file == &checkpoint.files.front())
            contents.isUnknownFormat = isUnknownFormat;
        // Side files can be anything that a program chose to save.
        if (isUnknownFormat && file.role == FileRole::State)
            contents.unread.push_back({name, error.cause()});
        else
            contents.problems.push_back({file.path, Problem::from(error)});
    }
}

} // namespace

std::vector<const Part*> Contents::files() const {
    std::vector<const Part*> found;
    for (const std::vector<Part>* list : {&parts, &rankFiles}) {
        for (const Part& part : *list) {
            if (!part.isJoined)
                found.push_back(&part);
        }
    }
    return found;
}

Part makePart(FileRole role, DocumentPtr document, const Frameworks& frameworks, std::string_view family) {
    Dialect dialect(*document, frameworks, family);
    std::vector<Section> sections = classifyTensors(*document, role, dialect);
    return {role, std::move(document), std::move(dialect), std::move(sections)};
}

Contents openContents(const Checkpoint& checkpoint, const Frameworks& frameworks, SourceCache& cache,
                      const Context& context) {
    Contents contents;
    for (const CheckpointFile& file : checkpoint.files) {
        context.throwIfStopped();
        addFile(checkpoint, file, frameworks, cache, contents);
    }
    if (checkpoint.isFolder)
        completeFolder(checkpoint, frameworks, contents, context);
    joinRanks(checkpoint, frameworks, contents, context);
    markAveragedFiles(contents);
    for (const Framework* framework : frameworks.conventionsFor(checkpoint.family)) {
        if (framework->reviewContents != nullptr)
            framework->reviewContents(checkpoint, contents);
    }
    return contents;
}

Contents openContents(const Checkpoint& checkpoint, const Frameworks& frameworks, const Context& context) {
    SourceCache cache(context);
    return openContents(checkpoint, frameworks, cache, context);
}

} // namespace cairn
