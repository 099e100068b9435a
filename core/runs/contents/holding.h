/// Telling a model from an optimizer or from data.
#pragma once

#include "core/runs/contents/contents.h"

namespace cairn {

/// Decides whether a checkpoint's files hold a model, and hashes its weights' structure and checksums. A file that
/// cannot be read keeps the benefit of the doubt.
void judgeHolding(const Contents& contents, const Framework& framework, Checkpoint& checkpoint);

} // namespace cairn
