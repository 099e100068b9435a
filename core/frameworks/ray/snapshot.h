/// Ray Train's `checkpoint_manager_snapshot.json`, from which it resumes only if every listed folder exists.
#pragma once

#include "core/frameworks/ray/reports.h"

#include <functional>

namespace cairn {

constexpr std::string_view snapshotName = "checkpoint_manager_snapshot.json";

struct Snapshot {
    std::vector<Report> reports; ///< The worst first where the run ranks its checkpoints, and else the oldest.
    std::string latest;
    std::vector<std::string> pending; ///< The folders whose validation has not ended.
};

Snapshot parseSnapshot(std::string_view text);
/// The text without the folders that are gone. Where the latest is one, the newest of the rest takes its place.
std::string snapshotWithout(std::string_view text, const std::function<bool(std::string_view folderName)>& isGone);

} // namespace cairn
