#include "core/ops/export/export.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/format.h"
#include "core/ops/export/weight_files.h"
#include "core/ops/graph/graph_export.h"
#include "core/ops/ship/hub_export.h"
#include "core/ops/ship/merge.h"
#include "core/ops/ship/native_export.h"
#include "core/runs/naming/file_words.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <set>

namespace cairn {
namespace {

bool isFolderName(const std::string& path, const Context& context) {
    return path.ends_with('/') || fileInfo(path, context).type == FileType::Folder;
}

/// Of "", "b", "k", "kb", "kib" and their like, up to "tib".
std::optional<double> bytesOfUnit(std::string_view unit) {
    if (unit.empty() || unit == "b")
        return 1;
    const std::size_t prefix = std::string_view("kmgt").find(unit.front());
    const std::string_view rest = unit.substr(1);
    if (prefix == std::string_view::npos || !isOneOf(rest, {"", "b", "ib"}))
        return std::nullopt;
    return std::pow(rest == "ib" ? 1024 : 1000, prefix + 1);
}

void addPlainFiles(const WeightList& found, const ExportOptions& options, OutputPlan& plan, const Context& context) {
    requireWritableFormat(options.format, options.output);
    const WeightList weights = renamed(found, options.renaming, plan);
    if (!options.graph.path.empty())
        return addGraphFiles(weights, options, plan, context);
    const bool isFolder = isFolderName(options.output, context);
    const Format& format = formatToWrite(options.format, options.output, isFolder);
    const Format::Writing& writing = format.writing;
    const std::string path = isFolder ? joinPath(options.output, writing.usualFile) : options.output;
    if (writing.holdsOneTensor && weights.size() != 1)
        throw Error(ErrorCode::Usage, fmt::format("this format holds one tensor, but there are {}", weights.size()),
                    path, {Remedy::ChooseTensor, std::string(weights.front().storedName)});
    if (options.maxShardBytes && !writing.canShard)
        throw Error(ErrorCode::Usage, "only " + shardedFormatLabels() + " files come in shards", path);
    // Many programs use this suffix, each for a format of its own.
    if (options.format.empty() && fileSuffix(path) == ".ckpt" && weights.front().file->format != format.name)
        plan.note(fmt::format("It is written in {}'s format, by its suffix.", writing.label), Remedy::ChooseFormat);
    const auto dtype = options.renaming.isGnmt ? options.dtype.value_or(DType::Float32) : options.dtype;
    addWeightFiles(converted(weights, dtype, plan), format, path, options.maxShardBytes, plan);
    plan.noteOtherShards(context);
}

} // namespace

std::uint64_t parseSize(std::string_view text) {
    const std::string lower = lowercase(trimmed(text));
    const std::size_t unitStart = std::min(lower.find_first_of("kmgtb"), lower.size());
    const std::optional<double> number = parseNumber(trimmed(lower.substr(0, unitStart)));
    const std::optional<double> unit = bytesOfUnit(std::string_view(lower).substr(unitStart));
    const double bytes = number && unit ? *number * *unit : 0;
    if (!(bytes >= 1 && bytes < 0x1p62))
        throw Error(ErrorCode::Usage, fmt::format("\"{}\" is not a size such as 500MB or 5GB", text));
    return static_cast<std::uint64_t>(bytes);
}

std::string exportNameFor(const Checkpoint& checkpoint, const std::string& name, const ExportOptions& options) {
    std::string stem = checkpoint.isFolder ? name : std::string(withoutSuffix(name));
    if (!options.graph.path.empty())
        return stem + fileSuffix(options.graph.path);
    if (options.format == hubFormat)
        return stem;
    if (options.format == nativeFormat)
        return name;
    return stem.append(formatToWrite(options.format, options.output, true).writing.suffixes.first());
}

std::vector<std::string> distinctNames(std::span<const Checkpoint* const> checkpoints) {
    std::vector<std::string> names(checkpoints.size());
    for (std::size_t folders = 0; folders <= limits::folderDepth; ++folders) {
        for (std::size_t i = 0; i < names.size(); ++i) {
            const auto parts = split(checkpoints[i]->path, '/');
            const std::size_t own = split(checkpoints[i]->name, '/').size();
            names[i] = fmt::format("{}", fmt::join(std::span(parts).last(std::min(parts.size(), own + folders)), "-"));
        }
        if (std::set(names.begin(), names.end()).size() == names.size())
            break;
    }
    return names;
}

ExportOptions settled(ExportOptions options, const Checkpoint& checkpoint, const Context& context) {
    // Until this has been asked, NAME:path is taken apart like a local path.
    fileSystemOf(options.output, context);
    const bool hasGraph = !options.graph.path.empty();
    if (!hasGraph && (!options.graph.reference.empty() || !options.graph.inputs.empty()))
        throw Error(ErrorCode::Usage, "a reference and inputs need a graph", {}, {Remedy::GiveGraph});
    options.format = lowercase(options.format);
    const bool meansFolder = options.format.empty() && !hasGraph && formatNamedBy(options.output).empty();
    const bool isNativelyHub = options.format == nativeFormat && (options.merges || isHubModel(checkpoint, context));
    if (isNativelyHub || (meansFolder && (options.merges || !options.configuration.empty())))
        options.format = hubFormat;
    const bool isHub = options.format == hubFormat;
    if (hasGraph && (isHub || options.format == nativeFormat))
        throw Error(ErrorCode::Usage, "a graph has a format of its own", options.graph.path);
    if (!isHub && !options.merges && !(options.base + options.configuration).empty())
        throw Error(ErrorCode::Usage, "a base or a configuration is of use only to a merge, or to the format hub", {},
                    {Remedy::Merge});
    for (const std::string& named : {options.base, options.configuration}) {
        if (!named.empty() && fileInfo(named, context).type == FileType::Missing)
            throw notFound(named, context);
    }
    options.choice.keepsFolders = isHub;
    options.choice.takesModelAlone = options.choice.takesModelAlone || isHub || options.merges;
    return options;
}

void addOutputFiles(const ExportedModel& model, const ExportOptions& options, OutputPlan& plan,
                    const Context& context) {
    if (options.format == hubFormat)
        addHubFolder(model, options, plan, context);
    else if (options.format == nativeFormat)
        addNativeFile(model, options, plan, context);
    else
        addPlainFiles(model.weights, options, plan, context);
}

OutputPlan planExport(const Checkpoint& checkpoint, const ExportOptions& asked, const Context& context) try {
    const ExportOptions options = settled(asked, checkpoint, context);
    OutputPlan plan;
    ExportedModel model{findWeights(checkpoint, options.choice, plan, context), checkpoint};
    if (options.merges) {
        Merger merger(options, plan, context);
        model = merger.merge(model);
        merger.finish(model.weights);
    }
    addOutputFiles(model, options, plan, context);
    return plan;
} catch (const Error& error) {
    throw error.at(checkpoint.path);
}

} // namespace cairn
