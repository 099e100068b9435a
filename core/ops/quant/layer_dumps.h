/// Sorting the files of a dump folder by the layer that they belong to.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// The files of one layer, by their part in its quantization. Any may be missing.
struct LayerDumps {
    struct Call {
        const Dump* input = nullptr;
        const Dump* output = nullptr;
    };

    const Dump* weight = nullptr;
    const Dump* bias = nullptr;
    const Dump* codes = nullptr;
    const Dump* range = nullptr;
    std::vector<const Dump*> scales;
    std::vector<const Dump*> zeroPoints;
    std::map<std::string, Call> calls; ///< By the number in their names.

    /// Those whose name starts as the scale's does, or else those that belong to no other scale. Can be null.
    const Dump* zeroPointsOf(const Dump& scale) const;
};

/// By the layer's name. The result points into the run.
std::map<std::string, LayerDumps> groupByLayer(const Run& run);

} // namespace cairn
