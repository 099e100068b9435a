/// A checkpoint's training state and hyperparameters.
#pragma once

#include "core/base/context.h"
#include "core/runs/contents/adapter_summary.h"
#include "core/runs/contents/contents.h"
#include "core/runs/run.h"

namespace cairn {

/// What is shown of one checkpoint beyond its row.
struct Details {
    Contents contents;
    Properties trainState;
    Properties hyperparameters;
    std::optional<AdapterSummary> adapter;
    SectionBytes sectionBytes{};
    std::vector<std::string> warnings;
};

Details readDetails(const Run& run, const Checkpoint& checkpoint, const Frameworks& frameworks, const Context& context);
/// Epoch, step, and whatever optimizers, schedulers and loss scalers the files hold.
Properties describeTrainState(const Checkpoint& checkpoint, const Contents& contents, const Frameworks& frameworks,
                              const Context& context);
/// A number as it is shown, or why it cannot be read. Nothing for a value that is no number.
std::optional<Property::Data> shownNumber(Value value, SourceCache& cache);
/// A dump as a checkpoint of one file, for what opens and checks both.
Checkpoint asCheckpoint(const Dump& dump);

} // namespace cairn
