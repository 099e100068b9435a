/// Reporting what quantization cost each layer of a dump folder.
#pragma once

#include "core/analysis/channels.h"
#include "core/base/context.h"
#include "core/runs/run.h"

namespace cairn {

struct ScaleCandidate {
    std::string description;
    double weightError = 0;
    bool fits = false; ///< It does about as well as the one that was taken.
};

/// How one layer of a dump folder comes through quantization. Errors are relative L2 norms.
struct LayerReport {
    std::string name;
    std::string weightPath;
    std::optional<double> weightError; ///< Of the dequantized weights.
    /// Of the layer's outputs on the dumped inputs, with the dequantized weights in place of the true ones.
    std::optional<double> outputError;
    /// How far the dumped outputs are from what the true weights give. Near 0 where the layer is linear.
    std::optional<double> dumpedOutputError;
    std::vector<ScaleCandidate> candidates; ///< The first was taken.
    std::vector<double> channelMaxima;      ///< Of the inputs.
    std::vector<Outlier> outliers;
    std::vector<std::string> notes;
    std::string problem; ///< Why a figure is missing, where a file is at fault.

    /// The notes, after how each candidate did where the scale was ambiguous.
    std::vector<std::string> remarks() const;
};

/// The layers that have quantized weights or activations, by falling output error. Those without one follow, by
/// weight error, unless that is ruinous. Throws where there are none.
std::vector<LayerReport> reportQuantization(const Run& run, const Context& context);

/// The one dump folder at or below a path.
RunPtr findDumpRun(const std::string& path, const Context& context);

} // namespace cairn
