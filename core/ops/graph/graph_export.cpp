#include "core/ops/graph/graph_export.h"

#include "core/analysis/conversion.h"
#include "core/analysis/torch_library.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/graphs/refilling.h"
#include "core/formats/read_document.h"
#include "core/formats/registry.h"
#include "core/ops/choose/choose.h"
#include "core/ops/export/editing.h"
#include "core/ops/graph/graph_binding.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <numeric>

namespace cairn {
namespace {

/// Adds the weight as the parameter's bytes lie: in its dtype, and in the order of its strides.
void addPatch(const Binding& binding, std::uint64_t offset, Patches& patches, OutputPlan& plan,
              const Context& context) {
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
                                   value->dtype, context)))
        throw Error(ErrorCode::Unsupported,
                    name + " is tied to another parameter in the graph, but not in the checkpoint");
}

void addRefilledFiles(const Document& graph, std::span<const Binding> bindings, const std::string& output,
                      OutputPlan& plan, const Context& context) {
    std::vector<NewWeight> weights;
    for (const Binding& binding : bindings) {
        if (binding.value->elementCount == 0)
            continue;
        const Tensor* old = binding.parameter.tensor;
        weights.push_back(
            {binding.parameter,
             [&binding, &plan, &context](std::uint64_t offset, Patches& patches) {
                 addPatch(binding, offset, patches, plan, context);
             },
             [&binding, old, &context] { return holdSameValues(*old, *binding.value, old->dtype, context); }});
    }
    for (GraphFile& file : formatOf(graph).writing.refill({graph, weights, output, plan.arena()}, context)) {
        const bool isGraph = file.source == graph.path;
        if (!isGraph)
            plan.inputs.emplace_back(file.source, context);
        plan.addFile(std::move(file.path), std::move(file.blueprint), isGraph);
    }
}

/// Whether the output would pass for a model in another format. The suffixes of pickles are given to anything.
bool hasMisleadingSuffix(const std::string& output, const Format& own) {
    const std::string suffix = fileSuffix(output);
    return std::ranges::any_of(allFormats(), [&](const Format* other) {
        return other != &own && !other->isPickled() && !other->writing.holdsOneTensor && other->read != nullptr &&
               other->writing.suffixes.contains(suffix);
    });
}

/// Throws unless it is a whole graph, and the other options suit it.
DocumentPtr openGraph(const ExportOptions& options, const Context& context) {
    const GraphOptions& wanted = options.graph;
    DocumentPtr graph = readDocument(wanted.path, context);
    const Format& format = formatOf(*graph);
    if (format.writing.refill == nullptr)
        throw Error(ErrorCode::Usage, "not a " + graphFormatLabels() + " file", wanted.path);
    if (graph->fault)
        throw Error(ErrorCode::Corrupt, graph->fault->message, wanted.path);
    const bool canBeRun = format.structure == Structure::Module;
    if (options.dtype || options.maxShardBytes || (!canBeRun && !wanted.inputs.empty()))
        throw Error(ErrorCode::Usage, "a graph decides its own dtypes and files, and only TorchScript takes inputs");
    if (hasMisleadingSuffix(options.output, format))
        throw Error(ErrorCode::Usage,
                    fmt::format("the graph is {}, and the output will be too; give it a suffix to match", format.name),
                    options.output);
    return graph;
}

torchlib::ScriptInput parseInput(std::string_view text) {
    const auto halves = split(text, ':');
    torchlib::ScriptInput input{{}, halves.size() > 1 ? lowercase(halves[1]) : "float32"};
    if (!dtypeNamed(input.dtype) && (input.dtype.starts_with("fp") || input.dtype == "bf16"))
        input.dtype = info(parseCastTarget(input.dtype)).name;
    if (!halves[0].empty()) {
        for (const std::string_view size : split(halves[0], 'x'))
            input.shape.push_back(parseInteger(size).value_or(invalidSize));
    }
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
    const DocumentPtr graph = openGraph(options, context);
    plan.addInput(graph, context);
    plan.preparations.emplace_back([graph](const Context& own) { requireChecksums(*graph, own); });

    OutputPlan aside;
    WeightList reference;
    if (!wanted.reference.empty()) {
        reference = renamed(
            findWeights(*chooseCheckpoint(wanted.reference, context).checkpoint, options.choice, aside, context),
            options.renaming, aside);
        std::ranges::for_each(aside.kept->documents,
                              [&](const DocumentPtr& document) { plan.addInput(document, context); });
    }
    try {
        const auto bindings =
            bindGraph(*graph, weights, reference.empty() ? nullptr : &reference, wanted.allowsUnused, plan, context);
        plan.tensorCount = bindings.size();
        addRefilledFiles(*graph, bindings, options.output, plan, context);
    } catch (const Error& error) {
        throw error.at(wanted.path);
    }
    std::vector<torchlib::ScriptInput> inputs;
    std::ranges::transform(wanted.inputs, std::back_inserter(inputs), parseInput);
    if (inputs.empty())
        return;
    requireTorch();
    plan.trial = [inputs](const std::string& path) { return runTrial(path, inputs); };
}

} // namespace cairn
