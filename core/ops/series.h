#pragma once

#include "core/runs/checkpoint.h"

namespace cairn {

/// One folder can hold several models: a generator and a discriminator, an EMA, folds, or a file for each rank. Their
/// names tell them apart, and no rule lets one stand in for another.
struct SeriesPlace {
    std::string series;                 ///< Equal for the saves of one model.
    std::optional<std::int64_t> number; ///< The first counter in the name, which files saved together share.
};

SeriesPlace placeOf(const Checkpoint& checkpoint, std::string_view layout);

} // namespace cairn
