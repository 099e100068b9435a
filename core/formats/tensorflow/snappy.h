/// The compression that Google's own builds of TensorFlow give the blocks of an index.
#pragma once

#include "core/document/arena.h"

namespace cairn::bundle {

/// Takes the bytes after the stated size. The result lives in the arena.
std::string_view unsnappy(std::string_view compressed, std::uint64_t size, Arena& arena);

} // namespace cairn::bundle
