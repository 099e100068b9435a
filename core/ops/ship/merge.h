/// Adding adapters to their base.
#pragma once

#include "core/ops/export/export.h"
#include "core/ops/ship/exported_model.h"

namespace cairn {

/// The model that lies in a folder itself, or a file. It is never one of the checkpoints of a run there.
Checkpoint modelAt(const std::string& path, const Context& context);
/// The folder of the base that an adapter names, or "" where that is neither on disk nor in Hugging Face's cache.
std::string findNamedBase(const WeightList& adapter, const Context& context);

/// Merges adapters into one base, which it reads only once. The plan keeps all that the results point to.
class Merger {
public:
    Merger(const ExportOptions& options, OutputPlan& plan, const Context& context)
        : options_(options), plan_(plan), context_(context) {}

    /// What it changes comes in float32, so that a mean of several is rounded only once.
    ExportedModel merge(const ExportedModel& adapter);
    /// Rounds those weights to the base's dtypes, unless a cast follows, and gives the plan its lines.
    void finish(WeightList& weights);

private:
    using Key = std::pair<const Document*, std::string>;
    struct Changed {
        DType dtype;
        std::string how;
    };

    void openBase(const std::string& path);

    const ExportOptions& options_;
    OutputPlan& plan_;
    const Context& context_;
    std::optional<ExportedModel> base_;
    std::string baseName_; ///< As the user or the adapter gave it.
    ModelConfiguration configuration_;
    std::vector<PlanLine> baseLines_;
    std::map<Key, Changed> changed_;
    std::vector<std::string> adapters_;
    bool hasComponents_ = false;
};

} // namespace cairn
