/// Reading the `.wandb` files in which W&B keeps all that a run told it.
#pragma once

#include "core/base/byte_source.h"
#include "core/frameworks/trackers/tracked_rows.h"
#include "core/frameworks/trackers/tracked_settings.h"
#include "core/runs/naming/metric_names.h"

namespace cairn {

/// A run that was resumed has several files, which are read into one of these, the oldest first.
struct WandbRecord {
    std::string name;
    std::string project;
    TrackedSettings settings;
    TrackedRows rows{OwnStep::MayCount};
    std::map<std::string, Mode> directions; ///< By a metric's name, or by a glob.
    /// It has logged a row or has ended, so its first settings are all there.
    bool hasBegun = false;
};

enum class WandbPart : std::uint8_t {
    Head, ///< What precedes the first row.
    Whole,
};

/// Keeps what it can, and returns what was wrong, or "". An end that is cut short is no fault, since the file is
/// written in blocks while the run lasts.
std::string readWandbFile(ByteSource& source, WandbPart part, WandbRecord& record, const Context& context);
/// The `wandb-history.jsonl` of releases before 0.10, which have no record file.
void parseWandbHistory(std::string_view text, WandbRecord& record, const Context& context);
/// A `files/config.yaml`, in which each setting is wrapped.
Properties unwrapWandbConfig(Properties wrapped);

} // namespace cairn
