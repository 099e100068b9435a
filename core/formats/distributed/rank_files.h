/// Joining the files in which each rank pickled its own DTensors or ShardedTensors.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// How many ranks saved together with this one, as far as its tensors say.
std::int64_t rankCountOf(const Document& rank);

/// The first rank's values, with each tensor whole. One that cannot be joined is among `unread`. A plain tensor is the
/// first rank's, unless it differs between the ranks and `mustAgree` holds for its position in that rank's list.
DocumentPtr joinRankFiles(const std::string& path, std::span<const DocumentPtr> ranks,
                          const std::function<bool(std::size_t tensor)>& mustAgree, const Context& context);

} // namespace cairn
