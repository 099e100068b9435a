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
    const Dump* zeroPoints = nullptr;
    const Dump* range = nullptr;
    std::vector<const Dump*> scales;
    std::map<std::string, Call> calls; ///< By the number in their names.
};

/// By the layer's name. The result points into the run.
std::map<std::string, LayerDumps> groupByLayer(const Run& run);

} // namespace cairn
