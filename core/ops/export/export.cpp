#include "core/ops/export/export.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/format.h"
#include "core/ops/graph/graph_export.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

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

/// Tied weights stay one tensor, which PyTorch's format then stores once.
WeightList converted(WeightList weights, std::optional<DType> dtype, OutputPlan& plan) {
    std::map<ViewKey, const Tensor*> done;
    for (Weight& weight : weights) {
        const Tensor& tensor = *weight.tensor;
        const Tensor*& result = done[viewKeyOf(tensor)];
        const bool isCast = dtype && (isFloating(tensor) || tensor.quantization != nullptr);
        if (result == nullptr)
            result = plan.convert(weight.name, tensor, isCast ? *dtype : plainDType(tensor));
        weight.tensor = result;
    }
    return weights;
}

void addFile(std::span<const Weight> weights, const Format& format, const std::string& path, OutputPlan& plan) {
    std::vector<NamedTensor> tensors;
    tensors.reserve(weights.size());
    for (const Weight& weight : weights)
        tensors.push_back({weight.name, weight.tensor});
    UnwrittenFile file = format.writing.write(tensors);
    plan.files.push_back({path, file.bytes, std::move(file.write), format.read != nullptr});
}

std::vector<std::span<const Weight>> cutIntoShards(std::span<const Weight> weights, std::uint64_t limit) {
    std::vector<std::span<const Weight>> shards;
    std::size_t first = 0;
    std::uint64_t bytes = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const std::uint64_t size = weights[i].tensor->storage->size();
        if (i > first && bytes + size > limit) {
            shards.push_back(weights.subspan(first, i - first));
            first = i;
            bytes = 0;
        }
        bytes += size;
    }
    shards.push_back(weights.subspan(first));
    return shards;
}

/// As "model-00001-of-00003.safetensors", with an index that says which shard holds each tensor.
void addShards(std::span<const std::span<const Weight>> shards, const Format& format, const std::string& path,
               OutputPlan& plan) {
    const std::string suffix(fileName(path).substr(fileStem(path).size()));
    const std::string stem = path.substr(0, path.size() - suffix.size());
    nlohmann::json index;
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < shards.size(); ++i) {
        const std::string shard = fmt::format("{}-{:05}-of-{:05}{}", stem, i + 1, shards.size(), suffix);
        addFile(shards[i], format, shard, plan);
        for (const Weight& weight : shards[i]) {
            index["weight_map"][weight.name] = fileName(shard);
            total += weight.tensor->storage->size();
        }
    }
    index["metadata"]["total_size"] = total;
    Blueprint text;
    text.add(index.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n");
    plan.addFile(path + ".index.json", text, false);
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

std::string suffixFor(const ExportOptions& options) {
    if (!options.graph.path.empty())
        return fileSuffix(options.graph.path);
    return std::string(formatToWrite(options.format, options.output, true).writing.suffixes.first());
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

void addWeightFiles(const WeightList& found, const ExportOptions& options, OutputPlan& plan, const Context& context) {
    requireWritableFormat(options.format, options.output);
    WeightList weights = renamed(found, options.renaming, plan);
    if (!options.graph.path.empty())
        return addGraphFiles(weights, options, plan, context);
    if (!options.graph.reference.empty() || !options.graph.inputs.empty())
        throw Error(ErrorCode::Usage, "a reference and inputs need a graph", {}, {Remedy::GiveGraph});

    const bool isFolder = isFolderName(options.output, context);
    const Format& format = formatToWrite(options.format, options.output, isFolder);
    const Format::Writing& writing = format.writing;
    const std::string path = isFolder ? joinPath(options.output, writing.usualFile) : options.output;
    if (writing.holdsOneTensor && weights.size() != 1)
        throw Error(ErrorCode::Usage, fmt::format("this format holds one tensor, but there are {}", weights.size()),
                    path, {Remedy::ChooseTensor, std::string(weights.front().storedName)});
    if (options.maxShardBytes && !writing.canShard)
        throw Error(ErrorCode::Usage, "only " + shardedFormatLabels() + " files come in shards", path);
    weights = converted(std::move(weights),
                        options.renaming.isGnmt ? options.dtype.value_or(DType::Float32) : options.dtype, plan);
    plan.tensorCount = weights.size();
    try {
        const auto shards = cutIntoShards(weights, options.maxShardBytes.value_or(UINT64_MAX));
        if (shards.size() > 1)
            addShards(shards, format, path, plan);
        else
            addFile(weights, format, path, plan);
    } catch (const Error& error) {
        throw error.at(path);
    }
    plan.noteOtherShards(context);
    for (const Weight& weight : weights) {
        if (writing.dropsEmptyTensors && weight.tensor->elementCount == 0)
            plan.lines.push_back(
                {Effect::LeftOut, weight.name, std::string(writing.label) + " stores no empty tensor"});
    }
}

OutputPlan planExport(const Checkpoint& checkpoint, const ExportOptions& options, const Context& context) try {
    // Until this has been asked, NAME:path is taken apart like a local path.
    fileSystemOf(options.output, context);
    OutputPlan plan;
    addWeightFiles(findWeights(checkpoint, options.choice, plan, context), options, plan, context);
    return plan;
} catch (const Error& error) {
    throw error.at(checkpoint.path);
}

} // namespace cairn
