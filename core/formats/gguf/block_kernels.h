/// Decoding ggml's blocks, compiled for every SIMD target and chosen at run time.
#pragma once

#include "core/formats/gguf/tensor_types.h"

namespace cairn::gguf {

/// Gives the bits that ggml gives. The type is one that `isDecoded`, and `out` takes all the blocks' elements.
void decodeBlocks(const BlockType& type, const char* blocks, std::int64_t blockCount, float* out);

} // namespace cairn::gguf
