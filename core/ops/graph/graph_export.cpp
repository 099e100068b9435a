#include "core/ops/graph/graph_export.h"

#include "core/analysis/conversion.h"
#include "core/analysis/torch_library.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/containers/protobuf.h"
#include "core/formats/graphs/patching.h"
#include "core/formats/zip_writer.h"
#include "core/ops/choose/choose.h"
#include "core/ops/export/editing.h"
#include "core/ops/graph/graph_binding.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <numeric>

namespace cairn {
namespace {

/// Adds the weight as the parameter's bytes lie: in its dtype, and in the order of its strides.
void addPatch(const Binding& binding, std::uint64_t offset, Patches& patches, OutputPlan& plan) {
    const Tensor& parameter = *binding.parameter.tensor;
    const std::string name(binding.parameter.name);
    std::vector<std::size_t> axes(parameter.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::stable_sort(axes, std::greater(), [&](std::size_t axis) { return parameter.strides[axis]; });
    const std::uint64_t start = bytesFor(parameter.dtype, parameter.offset);
    const std::uint64_t length = bytesFor(parameter.dtype, parameter.elementCount);
    if (parameter.quantization != nullptr || parameter.bigEndian || parameter.bytesReached != start + length)
        throw Error(ErrorCode::Unsupported, name + " is not stored as plain values, so it cannot be replaced");
    const Tensor& ordered =
        parameter.elementCount == 1 ? *binding.value : *permuted(plan.arena(), *binding.value, axes);
    const Tensor* value = plan.convert(name, ordered, parameter.dtype);
    const auto [other, isNew] = patches.try_emplace(offset + start, Patch{length, value->storage});
    if (!isNew && (other->second.length != length ||
                   !holdSameValues(*makeRowMajor(plan.arena(), value->dtype, value->shape, other->second.bytes), *value,
                                   value->dtype)))
        throw Error(ErrorCode::Unsupported,
                    name + " is tied to another parameter in the graph, but not in the checkpoint");
}

/// Only the records of the storages change. Saving through LibTorch would drop extra files, and needs it to know every
/// operator.
void addTorchScript(const Document& graph, std::span<const Binding> bindings, const std::string& path,
                    OutputPlan& plan) {
    std::map<const Storage*, Patches> patches;
    for (const Binding& binding : bindings) {
        if (binding.parameter.tensor->storage == nullptr)
            throw Error(ErrorCode::Unsupported, std::string(binding.parameter.name) + " is not a dense tensor");
        addPatch(binding, 0, patches[&binding.parameter.tensor->storage->resolved()], plan);
    }
    std::vector<Record> members;
    for (const Record& record : graph.checksummed) {
        const auto found = patches.extract(record.bytes);
        members.push_back({plan.arena().copy("archive/" + std::string(record.name)),
                           found ? patched(plan.arena(), *record.bytes, found.mapped()) : record.bytes});
    }
    if (!patches.empty())
        throw Error(ErrorCode::Unsupported, "its parameters do not lie in checksummed records of their own");
    Blueprint file;
    addZip(file, members);
    plan.addFile(path, std::move(file));
}

std::string externalNameFor(const Document& graph, const std::string& output, std::size_t index) {
    if (graph.format == "onnx")
        return fmt::format("{}.data{}", fileName(output), index == 0 ? "" : fmt::format(".{}", index));
    std::string_view stem = fileStem(output);
    stem.remove_suffix(stem.ends_with("_graph") ? 6 : 0);
    return fmt::format("{}_variables/data_{}", stem, index);
}

/// The copy gets data files of its own, so that it can lie beside the original. Subgraphs name those files too, so
/// every field that holds the old name is changed.
void renameLocation(const Storage& graphBytes, bool isOnnx, std::string_view from, const std::string& to,
                    Patches& patches, Arena& arena) {
    SourceCache cache;
    const SourcePtr source = cache.open(graphBytes);
    const std::string field = (isOnnx ? "location\x12" : "\x0A") + encodeVarint(from.size()) + std::string(from);
    const Storage* name = arena.make<MemoryStorage>(arena.copy(to));
    const std::size_t before = patches.size();
    for (std::uint64_t start = 0; start < source->size(); start += limits::mebibyte) {
        const std::string window =
            source->readString(start, std::min(limits::mebibyte + field.size(), source->size() - start));
        for (auto at = window.find(field); at != std::string::npos; at = window.find(field, at + 1))
            patches[start + at + field.size() - from.size()] = {from.size(), name};
    }
    if (patches.size() == before)
        throw Error(ErrorCode::Unsupported, "it names its data file in a way that Cairn cannot change");
}

void addProtobufGraph(const Document& graph, std::span<const Binding> bindings, const std::string& path,
                      OutputPlan& plan) {
    Arena& arena = plan.arena();
    std::map<std::string, Patches> patches;
    for (const NamedTensor& parameter : graph.tensors) {
        if (const Storage* bytes = parameter.tensor->storage; bytes != nullptr && bytes->position())
            patches[std::string(bytes->position().value_or(FilePosition()).path)];
    }
    for (const Binding& binding : bindings) {
        const Tensor& parameter = *binding.parameter.tensor;
        if (const auto position = parameter.storage != nullptr ? parameter.storage->position() : std::nullopt)
            addPatch(binding, position->offset, patches[std::string(position->path)], plan);
        else if (!parameter.hasData() || !holdSameValues(parameter, *binding.value, parameter.dtype))
            throw Error(ErrorCode::Unsupported,
                        std::string(binding.parameter.name) + " is not stored as raw bytes, so it cannot be replaced");
    }
    const Storage& graphBytes = *arena.make<FileStorage>(graph.path, graph.file);
    Patches own = std::move(patches[graph.path]);
    patches.erase(graph.path);
    std::vector<std::pair<std::string, Blueprint>> dataFiles;
    for (const auto& [source, changes] : patches) {
        const std::string name = externalNameFor(graph, path, dataFiles.size());
        renameLocation(graphBytes, graph.format == "onnx", relativePath(source, parentPath(graph.path)), name, own,
                       arena);
        plan.inputs.emplace_back(source);
        dataFiles.emplace_back(path.substr(0, path.size() - fileName(path).size()) + name, Blueprint())
            .second.add(*patched(arena, *arena.make<FileStorage>(arena.copy(source), fileInfo(source)), changes));
    }
    Blueprint file;
    file.add(*patchedProtobuf(arena, graphBytes, own));
    plan.addFile(path, std::move(file));
    for (auto& [name, data] : dataFiles)
        plan.addFile(name, std::move(data), false);
}

torchlib::ScriptInput parseInput(std::string_view text) {
    const auto halves = split(text, ':');
    torchlib::ScriptInput input{{}, halves.size() > 1 ? lowercase(halves[1]) : "float32"};
    if (!dtypeNamed(input.dtype) && (input.dtype.starts_with("fp") || input.dtype == "bf16"))
        input.dtype = info(parseCastTarget(input.dtype)).name;
    for (const std::string_view size : halves[0].empty() ? std::vector<std::string_view>() : split(halves[0], 'x'))
        input.shape.push_back(parseInteger(size).value_or(-1));
    if (halves.size() > 2 || !dtypeNamed(input.dtype) ||
        std::ranges::any_of(input.shape, [](auto size) { return size < 0; }))
        throw Error(ErrorCode::Usage, fmt::format("\"{}\" is not an input such as 8x128:int32", text));
    if (elementCount(input.shape) > INT32_MAX)
        throw Error(ErrorCode::Limit, "a trial input has more than the limit of 2^31 elements");
    return input;
}

std::vector<std::string> runTrial(const std::string& path, std::span<const torchlib::ScriptInput> inputs) try {
    std::vector<std::string> remarks;
    for (const torchlib::ScriptOutput& output : torchApi().runScript(path, inputs))
        remarks.push_back(fmt::format("Output {} has shape {}, and is {}.", remarks.size(), formatShape(output.shape),
                                      output.isFinite ? "finite" : "not finite"));
    return remarks;
} catch (const std::invalid_argument& error) {
    const auto lines = split(trimmed(error.what()), '\n');
    throw Error(ErrorCode::Usage, fmt::format("the trial run failed, so nothing was written: {}",
                                              shortened(lines.size() > 3 ? lines.back() : lines.front(), 400)));
}

} // namespace

void addGraphFiles(const WeightList& weights, const ExportOptions& options, OutputPlan& plan, const Context& context) {
    const GraphOptions& wanted = options.graph;
    const DocumentPtr graph = readDocument(wanted.path);
    const bool isScript = graph->format == "torchscript";
    if (!isScript && !isOneOf(graph->format, {"onnx", "mindir"}))
        throw Error(ErrorCode::Usage, "not a MindIR, ONNX or TorchScript file", wanted.path);
    if (graph->fault)
        throw Error(ErrorCode::Corrupt, graph->fault->message, wanted.path);
    if (options.dtype || options.maxShardBytes || (!isScript && !wanted.inputs.empty()))
        throw Error(ErrorCode::Usage, "a graph decides its own dtypes and files, and only TorchScript takes inputs");
    if (const std::string suffix = fileSuffix(options.output);
        isOneOf(suffix, {".onnx", ".mindir", ".safetensors", ".npz", ".ckpt"}) && suffix.substr(1) != graph->format)
        throw Error(
            ErrorCode::Usage,
            fmt::format("the graph is {}, and the output will be too; give it a suffix to match", graph->format),
            options.output);
    plan.addInput(graph);
    plan.preparations.emplace_back([graph](const Context& own) { requireChecksums(*graph, own); });

    OutputPlan aside;
    WeightList reference;
    if (!wanted.reference.empty()) {
        reference = renamed(
            findWeights(*chooseCheckpoint(wanted.reference, context).checkpoint, options.choice, aside, context),
            options.renaming, aside);
        std::ranges::for_each(aside.kept->documents, [&](const DocumentPtr& document) { plan.addInput(document); });
    }
    try {
        const auto bindings =
            bindGraph(*graph, weights, reference.empty() ? nullptr : &reference, wanted.allowsUnused, plan, context);
        std::vector<Binding> filled;
        std::ranges::copy_if(bindings, std::back_inserter(filled),
                             [](const Binding& b) { return b.value->elementCount > 0; });
        plan.tensorCount = bindings.size();
        (isScript ? addTorchScript : addProtobufGraph)(*graph, filled, options.output, plan);
    } catch (const Error& error) {
        throw error.at(wanted.path);
    }
    std::vector<torchlib::ScriptInput> inputs;
    std::ranges::transform(wanted.inputs, std::back_inserter(inputs), parseInput);
    if (!inputs.empty())
        plan.trial = [inputs](const std::string& path) { return runTrial(path, inputs); };
}

} // namespace cairn
