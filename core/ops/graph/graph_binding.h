/// Matching a checkpoint's weights with the parameters of a graph.
#pragma once

#include "core/ops/export/weights.h"

namespace cairn {

struct Binding {
    NamedTensor parameter; ///< Of the graph.
    const Tensor* value;   ///< Of the parameter's shape, in the checkpoint's dtype.
};

/// Says which weight goes where, and throws unless the graph will then compute what the network does. With the weights
/// that the graph was made from, each parameter is identified by its values. Without, names must account for
/// everything.
std::vector<Binding> bindGraph(const Document& graph, const WeightList& weights, const WeightList* reference,
                               bool allowsUnused, OutputPlan& plan, const Context& context);

} // namespace cairn
