#include "library/torch/conversions.h"

#include "core/base/display.h"
#include "core/document/tensor_reader.h"

#include <fmt/format.h>
#include <torch/optim/adam.h>
#include <torch/optim/adamw.h>
#include <torch/optim/sgd.h>

#include <sstream>

namespace cairn::train {
namespace {

namespace optim = torch::optim;

/// LibTorch 1 keys an optimizer's state by the text of a pointer, and LibTorch 2 by the pointer.
template <class States>
auto keyOf(const States& /*states*/, const at::Tensor& parameter) {
    if constexpr (std::is_pointer_v<typename States::key_type>)
        return static_cast<void*>(parameter.unsafeGetTensorImpl());
    else
        return (std::ostringstream() << parameter.unsafeGetTensorImpl()).str();
}

// Each kind names its fields once, for both saving and loading.

struct SgdKind {
    using Options = optim::SGDOptions;
    using Slots = optim::SGDParamState;

    static void visit(Options& options, const auto& field) {
        field("lr", options.lr());
        field("momentum", options.momentum());
        field("dampening", options.dampening());
        field("weight_decay", options.weight_decay());
        field("nesterov", options.nesterov());
    }
    static void visit(Slots& slots, const auto& field) { field("momentum_buffer", slots.momentum_buffer()); }
};

template <class OptionsType, class SlotsType>
struct AdamKind {
    using Options = OptionsType;
    using Slots = SlotsType;

    static void visit(Options& options, const auto& field) {
        field("lr", options.lr());
        field("betas", options.betas());
        field("eps", options.eps());
        field("weight_decay", options.weight_decay());
        field("amsgrad", options.amsgrad());
    }
    static void visit(Slots& slots, const auto& field) {
        field("step", slots.step());
        field("exp_avg", slots.exp_avg());
        field("exp_avg_sq", slots.exp_avg_sq());
        field("max_exp_avg_sq", slots.max_exp_avg_sq());
    }
};

template <class Use>
auto withKind(const optim::Optimizer& optimizer, const Use& use) {
    if (dynamic_cast<const optim::SGD*>(&optimizer) != nullptr)
        return use(SgdKind());
    if (dynamic_cast<const optim::Adam*>(&optimizer) != nullptr)
        return use(AdamKind<optim::AdamOptions, optim::AdamParamState>());
    if (dynamic_cast<const optim::AdamW*>(&optimizer) != nullptr)
        return use(AdamKind<optim::AdamWOptions, optim::AdamWParamState>());
    throw Error(ErrorCode::Unsupported, "only the state of SGD, Adam and AdamW can be saved and loaded");
}

using Betas = std::tuple<double, double>;

struct FieldWriter {
    Describer& describer;
    Arena& arena;
    Value dict;

    void operator()(const char* name, const auto& number) const { addEntry(arena, dict, name, Value(number)); }
    void operator()(const char* name, const Betas& betas) const {
        const std::array both{Value(std::get<0>(betas)), Value(std::get<1>(betas))};
        addEntry(arena, dict, name, makeContainer(arena, Kind::Tuple, both));
    }
    void operator()(const char* name, const at::Tensor& tensor) const {
        if (tensor.defined())
            addEntry(arena, dict, name, describer.describe(arena, tensor));
    }
};

[[noreturn]] void refuse(const std::string& difference) {
    throw Error(ErrorCode::Usage, "its optimizer state does not fit: " + difference);
}

struct FieldReader {
    const Context& context;
    Value dict;
    at::Tensor parameter;
    bool needsMaximum = false;

    double numberOf(Value value, const char* name) const {
        SourceCache cache(context);
        const auto number = value.integer() ? static_cast<double>(*value.integer()) : readScalar(value, cache);
        if (!number)
            refuse(fmt::format("it has no {}, so it is another kind of optimizer's", name));
        return *number;
    }
    template <class Number>
    void operator()(const char* name, Number& number) const {
        number = static_cast<Number>(numberOf(dict[name], name));
    }
    void operator()(const char* name, Betas& betas) const {
        betas = {numberOf(dict[name].at(0), name), numberOf(dict[name].at(1), name)};
    }
    void operator()(const char* name, at::Tensor& tensor) const {
        const Tensor* stored = dict[name].tensor();
        if (stored == nullptr && std::string_view(name).starts_with("max_") && !needsMaximum)
            return;
        if (stored == nullptr || !std::ranges::equal(stored->shape, parameter.sizes()))
            refuse(fmt::format("a parameter of shape {} has no {} of that shape", formatShape(parameter.sizes().vec()),
                               name));
        tensor = readTensor(*stored, context).to(parameter.options());
    }
};

/// Python's Adam tells by this whether it is AdamW.
constexpr std::string_view decoupledKey = "decoupled_weight_decay";

template <class OptimizerKind>
Value describeAs(Describer& describer, Arena& arena, const optim::Optimizer& optimizer) {
    const Value states = makeContainer(arena, Kind::Dict);
    const Value groups = makeContainer(arena, Kind::List);
    std::int64_t index = 0;
    for (const optim::OptimizerParamGroup& group : optimizer.param_groups()) {
        const Value settings = groups.container()->items.emplace_back(makeContainer(arena, Kind::Dict));
        auto options = static_cast<const typename OptimizerKind::Options&>(group.options());
        OptimizerKind::visit(options, FieldWriter{describer, arena, settings});
        if (!std::is_same_v<OptimizerKind, SgdKind>)
            addEntry(arena, settings, decoupledKey, Value(std::is_same_v<decltype(options), optim::AdamWOptions>));
        std::vector<Value> indices;
        for (const at::Tensor& parameter : group.params()) {
            indices.emplace_back(index++);
            const auto found = optimizer.state().find(keyOf(optimizer.state(), parameter));
            if (found == optimizer.state().end())
                continue;
            const Value fields = makeContainer(arena, Kind::Dict);
            OptimizerKind::visit(static_cast<typename OptimizerKind::Slots&>(*found->second),
                                 FieldWriter{describer, arena, fields});
            states.container()->entries.push_back({indices.back(), fields});
        }
        addEntry(arena, settings, "params", makeContainer(arena, Kind::List, indices));
    }
    const Value stateDict = makeContainer(arena, Kind::Dict);
    addEntry(arena, stateDict, "state", states);
    addEntry(arena, stateDict, "param_groups", groups);
    return stateDict;
}

template <class OptimizerKind>
std::function<void()> prepareAs(optim::Optimizer& optimizer, Value stateDict, const Context& context) {
    using Options = typename OptimizerKind::Options;
    using Slots = typename OptimizerKind::Slots;
    const auto groups = stateDict["param_groups"].items();
    if (groups.size() != optimizer.param_groups().size())
        refuse(fmt::format("it has {}, not {}", formatCount(groups.size(), "parameter group"),
                           optimizer.param_groups().size()));
    std::map<std::optional<std::int64_t>, Value> stored;
    for (const Entry& entry : stateDict["state"].entries())
        stored[entry.key.integer()] = entry.value;

    std::vector<Options> options;
    std::vector<std::pair<at::Tensor, Slots>> slots;
    for (const optim::OptimizerParamGroup& group : optimizer.param_groups()) {
        const Value settings = groups[options.size()];
        const auto indices = settings["params"].items();
        OptimizerKind::visit(options.emplace_back(static_cast<const Options&>(group.options())),
                             FieldReader{context, settings});
        if (indices.size() != group.params().size())
            refuse(
                fmt::format("a group has {}, not {}", formatCount(indices.size(), "parameter"), group.params().size()));
        if (const auto isDecoupled = settings[decoupledKey].integer();
            isDecoupled && (*isDecoupled == 1) != std::is_same_v<Options, optim::AdamWOptions>)
            refuse("one is Adam, and the other AdamW");
        if (settings["maximize"].integer() == 1)
            refuse("LibTorch's optimizers cannot maximize");
        for (std::size_t i = 0; i < indices.size(); ++i) {
            const Value fields = stored[indices[i].integer()];
            if (std::ranges::any_of(fields.entries(), [](const Entry& field) { return !field.value.isNone(); }))
                OptimizerKind::visit(
                    slots.emplace_back(group.params()[i], Slots()).second,
                    FieldReader{context, fields, group.params()[i], settings["amsgrad"].integer() == 1});
        }
    }
    return [&optimizer, options, slots] {
        for (std::size_t i = 0; i < options.size(); ++i)
            static_cast<Options&>(optimizer.param_groups()[i].options()) = options[i];
        optimizer.state().clear();
        for (const auto& [parameter, fields] : slots)
            optimizer.state()[keyOf(optimizer.state(), parameter)] = std::make_unique<Slots>(fields);
    };
}

} // namespace

Value Describer::describe(Arena& arena, const torch::optim::Optimizer& optimizer) {
    return withKind(optimizer, [&](auto kind) { return describeAs<decltype(kind)>(*this, arena, optimizer); });
}

std::function<void()> prepareOptimizer(torch::optim::Optimizer& optimizer, Value stateDict, const Context& context) {
    return withKind(optimizer, [&](auto kind) { return prepareAs<decltype(kind)>(optimizer, stateDict, context); });
}

} // namespace cairn::train
