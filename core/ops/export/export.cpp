#include "core/ops/export/export.h"

#include "core/analysis/conversion.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/writers.h"
#include "core/ops/export/csv_export.h"
#include "core/ops/graph/graph_export.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <set>

namespace cairn {
namespace {

struct FormatNames {
    ExportFormat format;
    std::string_view name;
    std::string_view usualFile;
};
constexpr std::array<FormatNames, 6> formats{{{ExportFormat::Safetensors, "safetensors", "model.safetensors"},
                                              {ExportFormat::Torch, "torch", "pytorch_model.bin"},
                                              {ExportFormat::Npz, "npz", "model.npz"},
                                              {ExportFormat::MindSpore, "mindspore", "model.ckpt"},
                                              {ExportFormat::Npy, "npy", "tensor.npy"},
                                              {ExportFormat::Csv, "csv", "tensor.csv"}}};

bool isFolderName(const std::string& path) {
    return path.ends_with('/') || fileInfo(path).type == FileType::Folder;
}

void refuseAir(std::string_view format, const std::string& path) {
    if (equalsIgnoringCase(format, "air") || (format.empty() && fileSuffix(path) == ".air"))
        throw Error(ErrorCode::Unsupported,
                    "AIR can only be compiled on Ascend hardware, but a MindIR graph can be filled", path,
                    {Remedy::GiveGraph});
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

Blueprint blueprintFor(std::span<const Weight> weights, ExportFormat format, Arena& arena) {
    const Value root = makeContainer(arena, Kind::Dict);
    if (format == ExportFormat::Safetensors) {
        addEntry(arena, root, "__metadata__", makeContainer(arena, Kind::Dict));
        addEntry(arena, root["__metadata__"], "format", makeString(arena, "pt"));
    }
    for (const Weight& weight : weights) {
        if (format == ExportFormat::Safetensors && weight.name == "__metadata__")
            throw Error(ErrorCode::Unsupported, "safetensors reserves the name __metadata__", {}, {Remedy::Rename});
        addEntry(arena, root, weight.name, Value(weight.tensor));
    }
    switch (format) {
    case ExportFormat::Safetensors:
        return safetensorsBlueprint(root);
    case ExportFormat::Torch:
        return torchBlueprint(root, {.onCpu = true});
    case ExportFormat::MindSpore:
        return mindsporeBlueprint(root, false);
    case ExportFormat::Npz:
        return npzBlueprint(root);
    default:
        return npyBlueprint(*weights.front().tensor);
    }
}

std::vector<std::span<const Weight>> cutIntoShards(std::span<const Weight> weights, std::uint64_t limit) {
    std::vector<std::span<const Weight>> shards;
    while (!weights.empty()) {
        std::size_t count = 1;
        for (std::uint64_t bytes = weights[0].tensor->storage->size(); count < weights.size(); ++count) {
            if ((bytes += weights[count].tensor->storage->size()) > limit)
                break;
        }
        shards.push_back(weights.first(count));
        weights = weights.subspan(count);
    }
    return shards;
}

/// Named and indexed as Hugging Face does it.
void addShards(std::span<const std::span<const Weight>> shards, ExportFormat format, const std::string& path,
               OutputPlan& plan) {
    const std::string suffix(fileName(path).substr(fileStem(path).size()));
    const std::string stem = path.substr(0, path.size() - suffix.size());
    nlohmann::json index;
    std::uint64_t total = 0;
    for (std::size_t i = 0; i < shards.size(); ++i) {
        const std::string shard = fmt::format("{}-{:05}-of-{:05}{}", stem, i + 1, shards.size(), suffix);
        plan.addFile(shard, blueprintFor(shards[i], format, plan.arena()));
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

ExportFormat exportFormatOf(std::string_view name, const std::string& path) {
    refuseAir(name, path);
    const std::string suffix = isFolderName(path) ? ".safetensors" : fileSuffix(path);
    const std::string wanted = name.empty() ? suffix.substr(suffix.empty() ? 0 : 1) : lowercase(name);
    if (isOneOf(wanted, {"pt", "pth", "bin", "pkl", "pytorch"}))
        return ExportFormat::Torch;
    for (const FormatNames& known : formats) {
        if (wanted == known.name || "." + wanted == fileSuffix(known.usualFile))
            return known.format;
    }
    if (isOneOf(wanted, {"onnx", "mindir", "torchscript"}))
        throw Error(ErrorCode::Usage, "a checkpoint holds no " + wanted + " graph", path, {Remedy::GiveGraph});
    throw Error(ErrorCode::Usage, "the format is unclear; end the name in .safetensors, .pt, .npz, .ckpt, .npy or .csv",
                path, {Remedy::ChooseFormat});
}

std::uint64_t parseSize(std::string_view text) {
    const std::string lower = lowercase(trimmed(text));
    const std::size_t end = std::min(lower.find_first_of("kmgtb"), lower.size());
    const std::string_view unit = std::string_view(lower).substr(end);
    const auto power = static_cast<int>(std::string_view("kmgt").find(unit.empty() ? 'b' : unit[0]) + 1);
    const std::string_view rest = unit.substr(power > 0 ? 1 : 0);
    const double bytes =
        parseNumber(trimmed(lower.substr(0, end))).value_or(0) * std::pow(rest == "ib" ? 1024 : 1000, power);
    if (!(bytes >= 1 && bytes < 0x1p62) || !isOneOf(rest, {"", "b", "ib"}))
        throw Error(ErrorCode::Usage, fmt::format("\"{}\" is not a size such as 500MB or 5GB", text));
    return static_cast<std::uint64_t>(bytes);
}

std::string suffixFor(const ExportOptions& options) {
    if (!options.graph.path.empty())
        return fileSuffix(options.graph.path);
    const ExportFormat format = exportFormatOf(options.format, "/");
    return format == ExportFormat::Torch ? ".pt" : fileSuffix(formats.at(static_cast<std::size_t>(format)).usualFile);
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
    refuseAir(options.format, options.output);
    WeightList weights = renamed(found, options.renaming, plan);
    if (!options.graph.path.empty())
        return addGraphFiles(weights, options, plan, context);
    if (!options.graph.reference.empty() || !options.graph.inputs.empty())
        throw Error(ErrorCode::Usage, "a reference and inputs need a graph", {}, {Remedy::GiveGraph});

    const ExportFormat format = exportFormatOf(options.format, options.output);
    const std::string path = isFolderName(options.output)
                                 ? joinPath(options.output, formats.at(static_cast<std::size_t>(format)).usualFile)
                                 : options.output;
    if (format >= ExportFormat::Npy && weights.size() != 1)
        throw Error(ErrorCode::Usage, fmt::format("this format holds one tensor, but there are {}", weights.size()),
                    path, {Remedy::ChooseTensor, std::string(weights.front().storedName)});
    if (options.maxShardBytes && format > ExportFormat::Torch)
        throw Error(ErrorCode::Usage, "only safetensors and PyTorch files come in shards", path);
    weights = converted(std::move(weights),
                        options.renaming.isGnmt ? options.dtype.value_or(DType::Float32) : options.dtype, plan);
    plan.tensorCount = weights.size();
    try {
        if (format == ExportFormat::Csv)
            plan.files.push_back(csvFile(path, *weights.front().tensor));
        else if (const auto shards = cutIntoShards(weights, options.maxShardBytes.value_or(UINT64_MAX));
                 shards.size() > 1)
            addShards(shards, format, path, plan);
        else
            plan.addFile(path, blueprintFor(weights, format, plan.arena()));
    } catch (const Error& error) {
        throw error.at(path);
    }
    plan.noteOtherShards();
    for (const Weight& weight : format == ExportFormat::MindSpore ? weights : WeightList()) {
        if (weight.tensor->elementCount == 0)
            plan.lines.push_back({Effect::LeftOut, weight.name, "MindSpore stores no empty tensor"});
    }
}

OutputPlan planExport(const Checkpoint& checkpoint, const ExportOptions& options, const Context& context) try {
    OutputPlan plan;
    addWeightFiles(findWeights(checkpoint, options.choice, plan, context), options, plan, context);
    return plan;
} catch (const Error& error) {
    throw error.at(checkpoint.path);
}

} // namespace cairn
