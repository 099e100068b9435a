/// Joining what several machines answer for their own items of one request.
#pragma once

#include "core/engine/results.h"
#include "core/ops/leaderboard/leaderboard.h"
#include "core/runs/scan/scan.h"

namespace cairn {

template <class Item>
void join(std::vector<Item>& all, std::vector<Item> more) {
    std::ranges::move(more, std::back_inserter(all));
}

inline void join(Nothing& /*all*/, Nothing /*more*/) {}

inline void join(ScanResult& all, ScanResult more) {
    join(all.runs, std::move(more.runs));
    join(all.errors, std::move(more.errors));
}

inline void join(Watching& all, Watching more) {
    join(all.errors, std::move(more.errors));
}

inline void join(RunChanges& all, RunChanges more) {
    join(all.changed, std::move(more.changed));
    join(all.gone, std::move(more.gone));
    join(all.lost, std::move(more.lost));
}

inline void join(Leaderboard& all, Leaderboard more) {
    join(all.rows, std::move(more.rows));
    join(all.warnings, std::move(more.warnings));
}

inline void join(Trash& all, Trash more) {
    join(all.changes, std::move(more.changes));
    std::ranges::stable_sort(all.changes, {}, [](const TrashedChange& change) { return change.id.timeNs; });
    all.bytes += more.bytes;
}

inline void join(StorageUse& all, StorageUse more) {
    all.bytes += more.bytes;
    all.freeBytes = all.freeBytes ? all.freeBytes : more.freeBytes;
    join(all.trash, std::move(more.trash));
    join(all.warnings, std::move(more.warnings));
}

inline void join(PlannedPurge& all, PlannedPurge more) {
    join(all.trash, std::move(more.trash));
}

inline void join(Applied& all, const Applied& more) {
    all.bytesPurged += more.bytesPurged;
}

/// The newest is the next to be undone.
inline void join(std::optional<TrashedChange>& all, std::optional<TrashedChange> more) {
    if (more && (!all || more->id.timeNs > all->id.timeNs))
        all = std::move(more);
}

} // namespace cairn
