/// Telling which files are the ranks of one save, and putting one whole part in their place.
#pragma once

#include "core/runs/contents/contents.h"

namespace cairn {

/// With a "*" for each number that is labelled as a rank: "model_rank*.pt" for "model_rank3.pt".
std::string withoutRank(std::string_view name);

/// Joins each set of files that hold DTensors, and notes the sets that lack a rank.
void joinRanks(const Checkpoint& checkpoint, const Frameworks& frameworks, Contents& contents, const Context& context);

} // namespace cairn
