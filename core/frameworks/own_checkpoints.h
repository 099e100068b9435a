/// Steps that the hooks of several trainers share, where each checkpoint is a file that shows who wrote it.
#pragma once

#include "core/runs/framework.h"

#include <span>

namespace cairn {

using OwnCheckpoints = std::vector<Checkpoint*>;

/// What `readState` gave for a checkpoint of the framework. It is empty for a file that could not be read.
template <class State>
const State& stateOf(const Checkpoint& checkpoint) {
    static const State unread;
    return checkpoint.frameworkState ? *static_cast<const State*>(checkpoint.frameworkState.get()) : unread;
}

/// Whether it is a file that could not be read, but has one of the trainer's names.
bool isUnreadSave(const Checkpoint& checkpoint, const Patterns& names);

/// The models of a run that pass the test. The rest get what their names say.
/// One downloaded file does not make a folder the trainer's. So where another's models outnumber these, the run is
/// completed as that one's, and there are none.
OwnCheckpoints findOwnCheckpoints(const Framework& self, Run& run, const CheckpointTest& isOwn, const Context& context);

/// Null where none has the name.
Checkpoint* findNamed(std::span<Checkpoint* const> checkpoints, std::string_view name);

/// Adds a log to the run's curves, and gives its values to the checkpoints, whose counters are already the log's.
/// `offset` is what was added to make them so.
void addOwnLog(Run& run, std::span<Checkpoint* const> checkpoints, History history, Axis counter, int offset);

/// For a trainer that writes `last` at every save. A file that got further is left from an earlier training in the same
/// folder, and is set apart, so that it takes the place of none of the new training's.
void setLeftoversApart(Run& run, std::span<Checkpoint* const> checkpoints, const Checkpoint& last);

/// For a trainer that records no monitor. Of the metrics that its users go by, all of which rise, takes the one by
/// which a file that is named as the best leads, or else the first. That is a guess where they disagree.
void adoptHeadlineMetric(Run& run, std::span<const std::string> metrics);

/// Gives a run without checkpoints its log, and the first of the metrics that the log has as its monitor.
/// Each is a pattern.
void describeEmptyRun(Run& run, History history, const Patterns& metrics);

/// Notes the file as the run's hyperparameters, if it is there.
void noteSettingsFile(Run& run, std::string_view name, const Context& context);

} // namespace cairn
