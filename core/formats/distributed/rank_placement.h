/// Where in a whole tensor the part of one rank lies.
#pragma once

#include "core/document/document.h"
#include "core/formats/distributed/distributed_chunks.h"

namespace cairn {

/// How the terms that several ranks hold of the same elements make up their values.
enum class Reduction : std::uint8_t { None, Sum, Mean, Product, Minimum, Maximum };

struct RankPlacement {
    std::vector<Chunk> chunks;            ///< Each is a view of the rank's own tensor.
    std::vector<std::int64_t> coordinate; ///< Tells it from the other ranks that share the tensor.
    std::vector<std::int64_t> term;       ///< The same, along only those axes of the mesh that are yet to be reduced.
    bool isReplica = false;               ///< A rank before it has the same values.
    Reduction reduction = Reduction::None;
};

/// Throws `Unsupported` for a placement that is unknown, or that does not give the shape which the rank holds.
RankPlacement placementOf(const RankTensor& tensor, Arena& arena);
/// How many ranks saved together with the one that holds this tensor. 1 where it does not say.
std::int64_t rankCountOf(const RankTensor& tensor);

} // namespace cairn
