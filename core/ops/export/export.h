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
    GraphOptions graph;  ///< With a path, the weights go into a copy of that file.
    bool merges = false; ///< An adapter's update is added to its base.
    /// The base of a merge, in place of the one that the adapter names. A folder for `from_pretrained` also takes from
    /// it the configuration and the tokenizer that the checkpoint lacks.
    std::string base;
    std::string configuration; ///< A `config.json` or a model's folder, in place of the checkpoint's own.
};

/// What the export of a checkpoint that is called `name` is called in a folder of several.
std::string exportNameFor(const Checkpoint& checkpoint, const std::string& name, const ExportOptions& options);
/// The checkpoints' own names without slashes, with as many of their folders in front as tell them apart.
std::vector<std::string> distinctNames(std::span<const Checkpoint* const> checkpoints);

OutputPlan planExport(const Checkpoint& checkpoint, const ExportOptions& asked, const Context& context);

struct ExportedModel;
/// With the format that they imply, and the choice of weights that it needs. Throws where they contradict each other.
ExportOptions settled(ExportOptions options, const Checkpoint& checkpoint, const Context& context);
/// The second half of an export, for `settled` options: renames, casts, and lays out the files.
void addOutputFiles(const ExportedModel& model, const ExportOptions& options, OutputPlan& plan, const Context& context);

} // namespace cairn
