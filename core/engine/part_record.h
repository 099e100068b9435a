/// How one task's share of a check is kept in its output, for joining.
#pragma once

#include "core/ops/check/check_parts.h"

namespace cairn {

constexpr std::int64_t partRecordVersion = 1;

/// The engine's JSON, without the runs' curves. A task prints it as `part.record`, beside `part.version` and
/// `part.build`.
std::string recordOf(PartialCheck part);
/// Throws for a file that is no task's output, or is that of another build.
PartialCheck readPart(const std::string& path, const Context& context);

} // namespace cairn
