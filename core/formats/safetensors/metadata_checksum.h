#pragma once

#include "core/document/value.h"

namespace cairn {

/// The key in a safetensors file's metadata under which MindSpore records a CRC-32.
constexpr std::string_view mindsporeChecksumKey = "crc_num";

/// The bytes that this checksum covers: each tensor's name and data, in the order of the names. `root` is a flat
/// dict of packed tensors. Null where they cannot be worked out.
const Storage* mindsporeChecksummedBytes(Value root, Arena& arena, SourceCache& cache);

} // namespace cairn
