/// The types of tensor elements, and how they decode to numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

namespace cairn {

// clang-format off
enum class DType : std::uint8_t {
    Bool, Int4, Int8, Int16, Int32, Int64, UInt4, UInt8, UInt16, UInt32, UInt64,
    Float16, BFloat16, Float32, Float64,
    Float8E4M3, Float8E4M3Fnuz, Float8E5M2, Float8E5M2Fnuz, Float8E8M0, Float6E2M3, Float6E3M2, Float4, Float4Pair,
    Complex32, Complex64, Complex128,
    QInt8, QUInt8, QInt32, QUInt4, QUInt2,
    Bits1x8, Bits2x4, Bits4x2, Bits8, Bits16,
};
// clang-format on

enum class DTypeKind : std::uint8_t { Integer, Float, Complex, Quantized };

struct DTypeInfo {
    DType dtype;
    std::string_view name; ///< PyTorch's.
    unsigned bits;
    DTypeKind kind;
};

const DTypeInfo& info(DType dtype);
std::optional<DType> dtypeNamed(std::string_view name);
/// The bytes per element as `TensorReader` delivers them, where a packed element gets a byte of its own.
inline std::size_t elementBytes(DType dtype) {
    return (info(dtype).bits + 7) / 8;
}
/// The real type of which a complex one is a pair; any other type itself.
DType componentType(DType dtype);

/// Converts elements from `TensorReader`. Complex ones give their magnitude, quantized ones their integer code.
void decode(DType dtype, const char* elements, std::span<double> out);

} // namespace cairn
