/// A model whose files are numbered splits, each of which leads to the others, is one row.
#pragma once

#include "core/runs/run.h"

namespace cairn {

/// Gives the first split of each set the others as its files, before any is read.
void joinSplitRows(Run& run);
/// The split that has the row: the first of its set that exists. Any other path stays as it is.
std::string leadingSplitOf(const std::string& path, const Context& context);

} // namespace cairn
