/// The decoder of each packing scheme.
#pragma once

#include "core/formats/packed/packed_weights.h"

namespace cairn {

struct Unpacked {
    Tensor* tensor;
    std::string typeName;
};

/// GPTQ and AWQ, which give each group of inputs a scale and a zero point for each output.
Unpacked unpackGrouped(const PackedParts& parts, const PackingSettings& settings, Arena& arena);
Unpacked unpackBitsandbytes(const PackedParts& parts, Arena& arena, SourceCache& cache);
Unpacked unpackFloat8Blocks(const PackedParts& parts, const PackingSettings& settings, Arena& arena);
Unpacked unpackMxfp4(const PackedParts& parts, Arena& arena);

/// How many parts of that length it takes to cover a size.
constexpr std::int64_t partsOf(std::int64_t size, std::int64_t length) {
    return size / length + (size % length != 0 ? 1 : 0);
}

} // namespace cairn
