/// A choice among the checkpoints that could be read is wrong where one that could not may have won.
#pragma once

#include "core/runs/scan/scan.h"

namespace cairn {

/// Throws where a folder that may hold checkpoints could not be listed.
void requireListed(const ScanResult& result);
/// Throws where a checkpoint that cannot be read is, or may well be, better than the chosen one. Returns a remark on
/// each damaged one that might otherwise have won.
std::vector<std::string> requireNoneBetterUnread(const Run& run, const Checkpoint& chosen);
/// Throws where a checkpoint that is later than the chosen one may be sound, but could not be opened.
std::vector<std::string> requireNoneLaterUnread(const Run& run, const Checkpoint& chosen);

} // namespace cairn
