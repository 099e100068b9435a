/// Making a copy of a graph file, and of its data files, in which only the weights differ.
#pragma once

#include "core/base/context.h"
#include "core/document/blueprint.h"
#include "core/formats/graphs/patching.h"

namespace cairn {

/// The new values of one parameter. The format knows where they go, and the caller how to convert them.
struct NewWeight {
    NamedTensor parameter;
    /// Adds their patch, given the offset at which the parameter's storage starts in what is patched.
    std::function<void(std::uint64_t offset, Patches& patches)> addPatch;
    std::function<bool()> isUnchanged;
};

struct GraphRefill {
    const Document& graph;
    std::span<const NewWeight> weights;
    const std::string& output;
    Arena& arena; ///< It outlives the files.
};

/// One file of the copy. The graph itself comes first.
struct GraphFile {
    std::string source;
    std::string path;
    Blueprint blueprint;
};

/// How a protobuf graph names the files that hold its larger weights.
struct DataFileNaming {
    std::string_view fieldStart; ///< The bytes that come before the length of such a name.
    std::string (*nameFor)(const std::string& output, std::size_t index);
};

/// The copy gets data files of its own, so that it can lie beside the original.
std::vector<GraphFile> refillProtobufGraph(const GraphRefill& refill, const DataFileNaming& naming,
                                           const Context& context);

} // namespace cairn
