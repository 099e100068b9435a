#include "core/formats/numpy/named_dtype.h"

namespace cairn {

std::optional<DType> parseNumpyName(std::string_view name) {
    const std::optional<DType> dtype = dtypeNamed(name);
    if (!dtype || info(*dtype).kind == DTypeKind::Quantized || name.starts_with("bits"))
        return std::nullopt;
    const bool fillsItsBytes = info(*dtype).bits % 4 == 0;
    return fillsItsBytes && dtype != DType::Float4Pair && dtype != DType::Complex32 ? dtype : std::nullopt;
}

Tensor* makeUnpackedArray(Arena& arena, DType dtype, Dims shape, const Storage* bytes) {
    std::vector<std::int64_t> strides = rowMajorStrides(shape);
    // Such an element is the low half of its byte, so the view steps over the high halves.
    if (info(dtype).bits == 4) {
        for (std::int64_t& stride : strides)
            stride *= 2;
    }
    return makeView(arena, dtype, shape, strides, 0, bytes);
}

} // namespace cairn
