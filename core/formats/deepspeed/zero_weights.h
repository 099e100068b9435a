/// Joining the weights that DeepSpeed's ZeRO spreads over its ranks' files.
#pragma once

#include "core/document/document.h"

namespace cairn {

/// How many ranks a DeepSpeed optimizer file says that there are; 0 if it is not a ZeRO partition.
std::int64_t zeroRankCount(const Document& optimizer);

/// The whole float32 parameters that DeepSpeed ZeRO spreads over its ranks' optimizer files, as a document at
/// `path`. `models` and `optimizers` are in rank order, and the optimizers complete.
DocumentPtr joinZeroWeights(const std::string& path, std::span<const DocumentPtr> models,
                            std::span<const DocumentPtr> optimizers);

} // namespace cairn
