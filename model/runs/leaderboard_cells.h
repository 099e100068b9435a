/// What the leaderboard's cells say, for each of a model's roles.
#pragma once

#include "model/runs/leaderboard_model.h"

namespace cairn {

QVariant runCell(const RunEntry& entry, const LeaderboardModel::Column& column, int role);
QVariant checkpointCell(const RunEntry& entry, const Checkpoint& checkpoint, const LeaderboardModel::Column& column,
                        int role);
/// Such as "best", "damaged" and "pinned".
QStringList badgesOf(const RunEntry& entry, const Checkpoint& checkpoint);
/// "epoch 18 · step 9,500", or as much of that as is known.
QString describeMoment(const Checkpoint& checkpoint);
QString describeSource(MetricSource source);

} // namespace cairn
