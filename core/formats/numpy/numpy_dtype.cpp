#include "core/formats/numpy/numpy_dtype.h"

#include "core/base/text.h"

#include <array>

namespace cairn {

namespace {

using enum DType;
using Code = std::pair<std::string_view, DType>;
constexpr std::array<Code, 14> codes{{{"b1", Bool},
                                      {"i1", Int8},
                                      {"i2", Int16},
                                      {"i4", Int32},
                                      {"i8", Int64},
                                      {"u1", UInt8},
                                      {"u2", UInt16},
                                      {"u4", UInt32},
                                      {"u8", UInt64},
                                      {"f2", Float16},
                                      {"f4", Float32},
                                      {"f8", Float64},
                                      {"c8", Complex64},
                                      {"c16", Complex128}}};

} // namespace

std::string_view numpyCodeOf(DType dtype) {
    const auto* found = std::ranges::find(codes, dtype, &Code::second);
    return found == codes.end() ? "" : found->first;
}

std::optional<NumpyType> parseNumpyType(std::string_view text) {
    const bool bigEndian = text.starts_with('>');
    if (!text.empty() && contains("<>|=", text.substr(0, 1)))
        text.remove_prefix(1);
    const auto* found = std::ranges::find(codes, text, &Code::first);
    return found == codes.end() ? std::nullopt : std::optional(NumpyType{found->second, bigEndian});
}

Tensor* makeNumpyArray(Arena& arena, NumpyType type, Dims shape, bool fortranOrder, const Storage* bytes) {
    std::vector<std::int64_t> order(shape.begin(), shape.end());
    if (fortranOrder)
        std::ranges::reverse(order);
    std::vector<std::int64_t> strides = rowMajorStrides(order);
    if (fortranOrder)
        std::ranges::reverse(strides);
    Tensor* tensor = makeView(arena, type.dtype, shape, strides, 0, bytes);
    tensor->bigEndian = type.bigEndian;
    return tensor;
}

} // namespace cairn
