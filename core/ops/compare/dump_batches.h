/// Dividing two dump folders into batches that can be compared apart.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// Of both sides together.
constexpr std::size_t dumpsInBatch = 2048;

struct DumpBatch {
    std::vector<const Dump*> a;
    std::vector<const Dump*> b;
};

/// Dumps of one kind and name land in the same batch. A's keep their order.
std::vector<DumpBatch> batchesOfNamesakes(std::span<const Dump> a, std::span<const Dump> b);

} // namespace cairn
