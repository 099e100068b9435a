/// The CRC-32 that a safetensors file of the flavour "ms" can record in its metadata.
#pragma once

#include "core/document/value.h"

namespace cairn {

constexpr std::string_view metadataChecksumKey = "crc_num";

/// Whether that key means this checksum here. In a file of another flavour, it could be anything.
bool definesChecksum(Value metadata);
/// The bytes that the checksum covers: each tensor's name and data, in the order of the names. `root` is a flat
/// dict of packed tensors. Null where they cannot be worked out.
const Storage* bytesUnderChecksum(Value root, Arena& arena, SourceCache& cache);

} // namespace cairn
