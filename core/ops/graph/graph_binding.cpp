#include "core/ops/graph/graph_binding.h"

#include "core/analysis/conversion.h"
#include "core/analysis/statistics.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/registry.h"

#include <fmt/format.h>

#include <set>

namespace cairn {
namespace {

using ByName = std::map<std::string, const Tensor*, std::less<>>;

ByName byName(const WeightList& weights) {
    ByName map;
    for (const Weight& weight : weights)
        map[weight.name] = weight.tensor;
    return map;
}

/// What exporters call the values that they make up.
bool isGeneratedName(std::string_view name) {
    if (name.starts_with("CONSTANTS.") || name.starts_with('_') || name.starts_with("scalar_tensor") ||
        contains(name, "::") || contains(name, "/"))
        return true;
    const bool isNumberedWord = !contains(name, ".") && !name.empty() && isDigit(name.back());
    return isNumberedWord && !name.starts_with("weight") && !name.starts_with("bias");
}

bool isUniform(const Tensor& tensor, const Context& context) {
    const auto finite = computeStatistics(tensor, context).finite;
    return !finite || finite->min == finite->max;
}

class Binder {
public:
    Binder(const Document& graph, const WeightList& weights, const WeightList* reference, OutputPlan& plan,
           const Context& context)
        : graph_(graph), weights_(byName(weights)), plan_(plan), context_(context) {
        if (reference != nullptr)
            reference_ = byName(*reference);
        for (const NamedTensor& parameter : graph.tensors)
            graphNames_.insert(parameter.name);
    }

    std::vector<Binding> run(bool allowsUnused) {
        allowsUnused_ = allowsUnused;
        for (const NamedTensor& parameter : graph_.tensors) {
            context_.throwIfStopped();
            if (reference_.empty())
                bindByName(parameter);
            else
                bindByValue(parameter);
        }
        if (bindings_.empty() && formatOf(graph_).structure == Structure::Module && reference_.empty())
            refuse("it has no parameters, as after torch.jit.freeze, and there is no reference", Remedy::GiveReference);
        if (bindings_.empty())
            refuse("none of its parameters is one of the checkpoint's weights");
        for (const auto& [name, tensor] : weights_) {
            if (!used_.contains(name) && !name.ends_with("num_batches_tracked"))
                judgeUnused(name, *tensor);
        }
        return std::move(bindings_);
    }

private:
    struct Source {
        std::string name;
        bool isTransposed;
    };

    [[noreturn]] void refuse(const std::string& cause, Remedy remedy = Remedy::None) const {
        throw Error(ErrorCode::Unsupported, cause, graph_.path, {remedy});
    }

    bool same(const Tensor& a, const Tensor& b) const { return holdSameValues(a, b, plainDType(a), context_); }

    const Tensor* oriented(const Tensor* tensor, bool isTransposed) const {
        constexpr std::array<std::size_t, 2> swapped{1, 0};
        return isTransposed && tensor->shape.size() == 2 ? permuted(plan_.arena(), *tensor, swapped) : tensor;
    }

    const Tensor& newValue(const NamedTensor& parameter, const Source& source) const {
        const auto found = weights_.find(source.name);
        if (found == weights_.end())
            refuse(fmt::format("the checkpoint lacks the graph's parameter {}", source.name),
                   isGeneratedName(source.name) ? Remedy::GiveReference : Remedy::Rename);
        const Tensor& value = *oriented(found->second, source.isTransposed);
        // A scalar can be stored with or without a dimension.
        if (!std::ranges::equal(value.shape, parameter.tensor->shape) &&
            (value.elementCount != 1 || parameter.tensor->elementCount != 1))
            refuse(fmt::format("{} is {} in the graph, but {} in the checkpoint", source.name,
                               formatShape(parameter.tensor->shape), formatShape(value.shape)));
        return value;
    }

    void bind(const NamedTensor& parameter, const Source& source) {
        bindings_.push_back({parameter, &newValue(parameter, source)});
        used_.insert(source.name);
        if (source.name != parameter.name || source.isTransposed)
            plan_.lines.push_back({Effect::Rename, source.name,
                                   std::string(parameter.name) + (source.isTransposed ? ", transposed" : "")});
    }

    void bindByName(const NamedTensor& parameter) {
        const bool isConstant = !weights_.contains(parameter.name) && isGeneratedName(parameter.name) &&
                                (!isFloating(*parameter.tensor) || parameter.tensor->elementCount <= 1 ||
                                 parameter.name.starts_with("CONSTANTS."));
        if (!isConstant)
            bind(parameter, {std::string(parameter.name), false});
    }

    /// The weights with these values that have no parameter of their own name.
    std::vector<Source> sourcesOf(const Tensor& parameter, bool includesNamed) const {
        std::vector<Source> sources;
        for (const auto& [name, tensor] : reference_) {
            if (tensor->elementCount != parameter.elementCount || !isFloating(*tensor) ||
                (!includesNamed && graphNames_.contains(name)))
                continue;
            for (const bool isTransposed : {false, true}) {
                if ((!isTransposed || tensor->shape.size() == 2) && same(parameter, *oriented(tensor, isTransposed)))
                    sources.push_back({name, isTransposed});
            }
        }
        return sources;
    }

    void bindByValue(const NamedTensor& parameter) {
        const Tensor& old = *parameter.tensor;
        const auto namesake = reference_.find(parameter.name);
        std::vector<Source> sources = isFloating(old) ? sourcesOf(old, false) : std::vector<Source>();
        if (namesake != reference_.end()) {
            const bool isTransposed = !same(old, *namesake->second);
            if (isTransposed && !same(old, *oriented(namesake->second, true)))
                refuse(fmt::format(
                    "{} differs between the graph and the reference: the exporter folded something into it, "
                    "such as BatchNorm, or the graph was made from other weights",
                    parameter.name));
            sources.insert(sources.begin(), {namesake->first, isTransposed});
        } else if (sources.empty() && isFloating(old)) {
            sources = sourcesOf(old, true);
        }
        if (sources.empty())
            return judgeConstant(parameter);
        const Tensor& value = newValue(parameter, sources.front());
        for (const Source& other : std::span(sources).subspan(1)) {
            if (!same(value, newValue(parameter, other)))
                refuse(fmt::format("{} could be {} or {}{}, which were identical when the graph was made; make it from "
                                   "trained weights",
                                   parameter.name, sources.front().name, other.name,
                                   other.isTransposed ? " transposed" : ""));
            used_.insert(other.name);
        }
        if (namesake == reference_.end() && old.elementCount > 1 && isUniform(old, context_) && !same(old, value))
            refuse(fmt::format("{} holds one value throughout, which does not prove that it is {}; make the graph from "
                               "trained weights",
                               parameter.name, sources.front().name));
        bind(parameter, sources.front());
    }

    void judgeConstant(const NamedTensor& parameter) const {
        if (!isFloating(*parameter.tensor) || isUniform(*parameter.tensor, context_))
            return;
        if (!allowsUnused_)
            refuse(fmt::format(
                       "{} equals no weight of the reference, so it may have been computed from one. It may also be a "
                       "constant, such as a table of positions",
                       parameter.name),
                   Remedy::AllowUnused);
        plan_.note(fmt::format("{} is taken for a constant.", parameter.name));
    }

    void judgeUnused(const std::string& name, const Tensor& tensor) {
        const auto old = reference_.find(name);
        if (old != reference_.end() && same(*old->second, tensor))
            return;
        const auto isTied = [&](const Binding& bound) {
            return bound.value->dtype == tensor.dtype && same(*bound.value, tensor);
        };
        if (reference_.empty() && std::ranges::any_of(bindings_, isTied) && !isUniform(tensor, context_))
            return;
        const auto isStatistic = [](const auto& weight) {
            return contains(weight.first, "running_") || contains(weight.first, "moving_");
        };
        const auto folded = std::ranges::find_if(
            weights_, [&](const auto& weight) { return isStatistic(weight) && !used_.contains(weight.first); });
        if (folded != weights_.end())
            refuse(fmt::format(
                "it has no {}: the exporter folded BatchNorm into other weights or merged equal tensors, so binding by "
                "name would give wrong outputs. Make it from trained weights, without optimization",
                folded->first));
        if (!allowsUnused_)
            refuse(fmt::format("nothing in it takes the checkpoint's {}, which may have been folded or merged away. "
                               "It may also be that inference does not need it",
                               name),
                   Remedy::AllowUnused);
        plan_.lines.push_back({Effect::LeftOut, name, "the graph has no place for it"});
    }

    const Document& graph_;
    ByName weights_;
    ByName reference_;
    OutputPlan& plan_;
    const Context& context_;
    std::set<std::string_view, std::less<>> graphNames_;
    std::set<std::string> used_;
    std::vector<Binding> bindings_;
    bool allowsUnused_ = false;
};

} // namespace

std::vector<Binding> bindGraph(const Document& graph, const WeightList& weights, const WeightList* reference,
                               bool allowsUnused, OutputPlan& plan, const Context& context) {
    return Binder(graph, weights, reference, plan, context).run(allowsUnused);
}

} // namespace cairn
