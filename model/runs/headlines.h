/// What the three cards above the leaderboard say.
#pragma once

#include "model/runs/standings.h"
#include "model/shell/roles.h"
#include "model/storage/storage_use.h"

namespace cairn {

struct Headline {
    QString topic;
    QString figure;
    QString detail;
    Tone tone = Tone::Normal;
};

/// The first of the runs that are shown, where it has a best checkpoint. Null otherwise.
const RunEntry* leaderOf(const Standings& standings);
Headline bestHeadline(const Standings& standings);
Headline healthHeadline(const Standings& standings);
Headline storageHeadline(const Standings& standings, const StorageUseModel& storage);

} // namespace cairn
