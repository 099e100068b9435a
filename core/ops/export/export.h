/// Writing a checkpoint's weights for inference.
#pragma once

#include "core/base/context.h"
#include "core/ops/export/export_formats.h"
#include "core/ops/export/weights.h"

namespace cairn {

/// "5GB", "500 MiB" or a number of bytes.
std::uint64_t parseSize(std::string_view text);

struct GraphOptions {
    std::string path;
    std::string reference;           ///< The checkpoint that the graph was made from.
    std::vector<std::string> inputs; ///< Such as "8x128:int32", for a trial run of TorchScript.
    bool allowsUnused = false;
};

struct ExportOptions {
    std::string output;
    std::string format; ///< Empty for the one that the output's suffix names.
    std::optional<DType> dtype;
    WeightChoice choice;
    Renaming renaming;
    std::optional<std::uint64_t> maxShardBytes;
    GraphOptions graph; ///< With a path, the weights go into a copy of that file.
};

/// For one of several outputs in a folder: that of the graph or format, and safetensors' by default.
std::string suffixFor(const ExportOptions& options);
/// The checkpoints' own names without slashes, with as many of their folders in front as tell them apart.
std::vector<std::string> distinctNames(std::span<const Checkpoint* const> checkpoints);

OutputPlan planExport(const Checkpoint& checkpoint, const ExportOptions& options, const Context& context);
/// The second half of an export: renames, casts, and lays out the files.
void addWeightFiles(const WeightList& weights, const ExportOptions& options, OutputPlan& plan, const Context& context);

} // namespace cairn
