/// A tree of arrays that Orbax saved: a folder with `_METADATA`, and zarr arrays in files or in an OCDBT database.
#pragma once

#include "core/formats/format.h"

namespace cairn {

extern const Format orbaxFormat;

constexpr std::string_view orbaxIndexName = "_METADATA";
/// Releases up to 2024 keep some leaves, or all, in a msgpack file of this name.
constexpr std::string_view orbaxAggregateName = "checkpoint";

} // namespace cairn
