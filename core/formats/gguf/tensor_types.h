/// ggml's types of tensor, most of which come in blocks that share their scales.
#pragma once

#include "core/document/dtype.h"

namespace cairn::gguf {

/// The ids of the block types that Cairn decodes.
// NOLINTBEGIN(readability-identifier-naming): these are ggml's names.
enum class BlockKind : std::uint8_t {
    Q4_0 = 2,
    Q4_1 = 3,
    Q5_0 = 6,
    Q5_1 = 7,
    Q8_0 = 8,
    Q8_1 = 9,
    Q2_K = 10,
    Q3_K = 11,
    Q4_K = 12,
    Q5_K = 13,
    Q6_K = 14,
    Q8_K = 15,
    IQ4_NL = 20,
    IQ4_XS = 23,
    MXFP4 = 39,
};
// NOLINTEND(readability-identifier-naming)

struct BlockType {
    std::uint32_t id;
    std::string_view name;
    std::int64_t elements;
    std::int64_t bytes;
    bool isDecoded;
};

constexpr std::int64_t mostBlockElements = 256;

/// For a type whose elements are stored one by one.
std::optional<DType> plainType(std::uint32_t id);
/// Null for a plain type, and for one that is unknown.
const BlockType* blockType(std::uint32_t id);

} // namespace cairn::gguf
