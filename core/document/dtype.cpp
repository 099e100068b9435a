#include "core/document/dtype.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

namespace cairn {
namespace {

using enum DType;
using enum DTypeKind;

constexpr std::array<DTypeInfo, static_cast<std::size_t>(Bits16) + 1> table{{
    {Bool, "bool", 8, Integer},
    {Int4, "int4", 4, Integer},
    {Int8, "int8", 8, Integer},
    {Int16, "int16", 16, Integer},
    {Int32, "int32", 32, Integer},
    {Int64, "int64", 64, Integer},
    {UInt4, "uint4", 4, Integer},
    {UInt8, "uint8", 8, Integer},
    {UInt16, "uint16", 16, Integer},
    {UInt32, "uint32", 32, Integer},
    {UInt64, "uint64", 64, Integer},
    {Float16, "float16", 16, Float},
    {BFloat16, "bfloat16", 16, Float},
    {Float32, "float32", 32, Float},
    {Float64, "float64", 64, Float},
    {Float8E4M3, "float8_e4m3fn", 8, Float},
    {Float8E4M3Fnuz, "float8_e4m3fnuz", 8, Float},
    {Float8E5M2, "float8_e5m2", 8, Float},
    {Float8E5M2Fnuz, "float8_e5m2fnuz", 8, Float},
    {Float8E8M0, "float8_e8m0fnu", 8, Float},
    {Float6E2M3, "float6_e2m3fn", 6, Float},
    {Float6E3M2, "float6_e3m2fn", 6, Float},
    {Float4, "float4_e2m1fn", 4, Float},
    {Float4Pair, "float4_e2m1fn_x2", 8, Float},
    {Complex32, "complex32", 32, Complex},
    {Complex64, "complex64", 64, Complex},
    {Complex128, "complex128", 128, Complex},
    {QInt8, "qint8", 8, Quantized},
    {QUInt8, "quint8", 8, Quantized},
    {QInt32, "qint32", 32, Quantized},
    {QUInt4, "quint4x2", 4, Quantized},
    {QUInt2, "quint2x4", 2, Quantized},
    {Bits1x8, "bits1x8", 8, Integer},
    {Bits2x4, "bits2x4", 8, Integer},
    {Bits4x2, "bits4x2", 8, Integer},
    {Bits8, "bits8", 8, Integer},
    {Bits16, "bits16", 16, Integer},
}};
static_assert(std::ranges::is_sorted(table, {}, &DTypeInfo::dtype) && table.back().dtype == Bits16);

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

/// How a small float spends its bit patterns on what is not a finite number.
enum class Specials { None, Ieee, AllOnesIsNan, NegativeZeroIsNan };

double smallFloat(unsigned bits, int exponentBits, int mantissaBits, int bias, Specials specials) {
    const unsigned signBit = 1U << (exponentBits + mantissaBits);
    const unsigned magnitude = bits & (signBit - 1);
    const unsigned mantissa = magnitude & ((1U << mantissaBits) - 1);
    const int exponent = static_cast<int>(magnitude >> mantissaBits);
    const double sign = (bits & signBit) != 0 ? -1 : 1;
    if (specials == Specials::Ieee && exponent == (1 << exponentBits) - 1)
        return mantissa == 0 ? sign * std::numeric_limits<double>::infinity() : notANumber;
    if ((specials == Specials::AllOnesIsNan && magnitude == signBit - 1) ||
        (specials == Specials::NegativeZeroIsNan && bits == signBit))
        return notANumber;
    const unsigned significand = exponent == 0 ? mantissa : mantissa | 1U << mantissaBits;
    return sign * std::ldexp(significand, std::max(exponent, 1) - bias - mantissaBits);
}

template <class Stored, class Convert>
void convertEach(const char* elements, std::span<double> out, Convert convert) {
    for (std::size_t i = 0; i < out.size(); ++i) {
        Stored value;
        std::memcpy(&value, elements + i * sizeof value, sizeof value);
        out[i] = static_cast<double>(convert(value));
    }
}

template <class Stored>
void widen(const char* elements, std::span<double> out) {
    convertEach<Stored>(elements, out, [](Stored value) { return value; });
}

template <int ExponentBits, int MantissaBits, int Bias, Specials Kind>
void decodeSmall(const char* elements, std::span<double> out) {
    static const auto values = [] {
        std::array<double, 256> all{};
        for (unsigned bits = 0; bits < all.size(); ++bits)
            all[bits] = smallFloat(bits, ExponentBits, MantissaBits, Bias, Kind);
        return all;
    }();
    convertEach<std::uint8_t>(elements, out, [](std::uint8_t bits) { return values[bits]; });
}

double halfValue(std::uint16_t bits) {
    const std::uint64_t magnitude = bits & 0x7FFFU;
    if (magnitude >= 0x7C00)
        return smallFloat(bits, 5, 10, 15, Specials::Ieee);
    const double value = magnitude < 0x400 ? static_cast<double>(magnitude) * 0x1p-24
                                           : std::bit_cast<double>((magnitude << 42) + (std::uint64_t{1008} << 52));
    return bits == magnitude ? value : -value;
}

void decodeMagnitudes(DType dtype, const char* elements, std::span<double> out) {
    const std::size_t size = elementBytes(dtype);
    std::array<double, 2> parts{};
    for (std::size_t i = 0; i < out.size(); ++i) {
        decode(componentType(dtype), elements + i * size, parts);
        out[i] = std::hypot(parts[0], parts[1]);
    }
}

} // namespace

const DTypeInfo& info(DType dtype) {
    return table[static_cast<std::size_t>(dtype)];
}

std::optional<DType> dtypeNamed(std::string_view name) {
    const auto* found = std::ranges::find(table, name, &DTypeInfo::name);
    return found == table.end() ? std::nullopt : std::optional(found->dtype);
}

DType componentType(DType dtype) {
    switch (dtype) {
    case Complex32:
        return Float16;
    case Complex64:
        return Float32;
    case Complex128:
        return Float64;
    default:
        return dtype;
    }
}

void decode(DType dtype, const char* elements, std::span<double> out) {
    switch (dtype) {
    case Bool:
        return convertEach<std::uint8_t>(elements, out, [](std::uint8_t byte) { return byte != 0; });
    case Int4:
        return convertEach<std::uint8_t>(elements, out, [](std::uint8_t bits) { return (bits ^ 8) - 8; });
    case Int8:
    case QInt8:
        return widen<std::int8_t>(elements, out);
    case Int16:
        return widen<std::int16_t>(elements, out);
    case Int32:
    case QInt32:
        return widen<std::int32_t>(elements, out);
    case Int64:
        return widen<std::int64_t>(elements, out);
    case UInt4:
    case UInt8:
    case QUInt8:
    case QUInt4:
    case QUInt2:
    case Bits1x8:
    case Bits2x4:
    case Bits4x2:
    case Bits8:
        return widen<std::uint8_t>(elements, out);
    case UInt16:
    case Bits16:
        return widen<std::uint16_t>(elements, out);
    case UInt32:
        return widen<std::uint32_t>(elements, out);
    case UInt64:
        return widen<std::uint64_t>(elements, out);
    case Float16:
        return convertEach<std::uint16_t>(elements, out, halfValue);
    case BFloat16:
        return convertEach<std::uint16_t>(elements, out,
                                          [](std::uint32_t bits) { return std::bit_cast<float>(bits << 16); });
    case Float32:
        return widen<float>(elements, out);
    case Float64:
        return widen<double>(elements, out);
    case Float8E4M3:
        return decodeSmall<4, 3, 7, Specials::AllOnesIsNan>(elements, out);
    case Float8E4M3Fnuz:
        return decodeSmall<4, 3, 8, Specials::NegativeZeroIsNan>(elements, out);
    case Float8E5M2:
        return decodeSmall<5, 2, 15, Specials::Ieee>(elements, out);
    case Float8E5M2Fnuz:
        return decodeSmall<5, 2, 16, Specials::NegativeZeroIsNan>(elements, out);
    case Float8E8M0:
        return convertEach<std::uint8_t>(
            elements, out, [](std::uint8_t bits) { return bits == 0xFF ? notANumber : std::ldexp(1.0, bits - 127); });
    case Float6E2M3:
        return decodeSmall<2, 3, 1, Specials::None>(elements, out);
    case Float6E3M2:
        return decodeSmall<3, 2, 3, Specials::None>(elements, out);
    case Float4:
    case Float4Pair:
        return decodeSmall<2, 1, 1, Specials::None>(elements, out);
    case Complex32:
    case Complex64:
    case Complex128:
        return decodeMagnitudes(dtype, elements, out);
    }
}

} // namespace cairn
