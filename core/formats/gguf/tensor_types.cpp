#include "core/formats/gguf/tensor_types.h"

#include <algorithm>
#include <array>

namespace cairn::gguf {
namespace {

constexpr auto plainTypes = std::to_array<std::pair<std::uint32_t, DType>>({
    {0, DType::Float32},
    {1, DType::Float16},
    {24, DType::Int8},
    {25, DType::Int16},
    {26, DType::Int32},
    {27, DType::Int64},
    {28, DType::Float64},
    {30, DType::BFloat16},
});

constexpr auto blockTypes = std::to_array<BlockType>({
    {2, "q4_0", 32, 18, true},       {3, "q4_1", 32, 20, true},      {6, "q5_0", 32, 22, true},
    {7, "q5_1", 32, 24, true},       {8, "q8_0", 32, 34, true},      {9, "q8_1", 32, 36, true},
    {10, "q2_k", 256, 84, true},     {11, "q3_k", 256, 110, true},   {12, "q4_k", 256, 144, true},
    {13, "q5_k", 256, 176, true},    {14, "q6_k", 256, 210, true},   {15, "q8_k", 256, 292, true},
    {16, "iq2_xxs", 256, 66, false}, {17, "iq2_xs", 256, 74, false}, {18, "iq3_xxs", 256, 98, false},
    {19, "iq1_s", 256, 50, false},   {20, "iq4_nl", 32, 18, true},   {21, "iq3_s", 256, 110, false},
    {22, "iq2_s", 256, 82, false},   {23, "iq4_xs", 256, 136, true}, {29, "iq1_m", 256, 56, false},
    {34, "tq1_0", 256, 54, false},   {35, "tq2_0", 256, 66, false},  {39, "mxfp4", 32, 17, true},
    {40, "nvfp4", 64, 36, false},    {41, "q1_0", 128, 18, false},   {42, "q2_0", 64, 18, false},
});

} // namespace

std::optional<DType> plainType(std::uint32_t id) {
    for (const auto& [known, dtype] : plainTypes) {
        if (known == id)
            return dtype;
    }
    return std::nullopt;
}

const BlockType* blockType(std::uint32_t id) {
    const auto* found = std::ranges::find(blockTypes, id, &BlockType::id);
    return found == blockTypes.end() ? nullptr : found;
}

} // namespace cairn::gguf
