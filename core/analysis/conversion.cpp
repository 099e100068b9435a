#include "core/analysis/conversion.h"

#include "core/analysis/value_reader.h"
#include "core/base/text.h"
#include "core/document/narrowing.h"
#include "core/document/packing.h"

#include <fmt/format.h>

namespace cairn {
namespace {

using enum DType;

/// PyTorch can leave negation and conjugation pending, as flags.
void applySigns(const Tensor& tensor, std::int64_t count, char* elements) {
    const bool isComplex = info(tensor.dtype).kind == DTypeKind::Complex;
    const std::size_t width = elementBytes(componentType(tensor.dtype));
    for (std::int64_t i = 0; i < count * (isComplex ? 2 : 1); ++i) {
        if (tensor.negated != (isComplex && tensor.conjugated && i % 2 == 1))
            elements[static_cast<std::size_t>(i + 1) * width - 1] ^= '\x80';
    }
}

ElementReader gatheringReader(const Tensor& tensor, SourceCache& cache) {
    return [&tensor, reader = TensorReader(tensor, ElementLayout::rowMajor(tensor), cache)](
               std::int64_t first, std::int64_t count, char* out) mutable {
        reader.read(first, count, out);
        if (tensor.negated || tensor.conjugated)
            applySigns(tensor, count, out);
    };
}

ElementReader castingReader(const Tensor& tensor, DType dtype, std::atomic<bool>* overflowed, SourceCache& cache) {
    const auto note = [overflowed](bool overflows) {
        if (overflows && overflowed != nullptr)
            *overflowed = true;
    };
    if (tensor.dtype == Float32 && tensor.sparse == nullptr && (dtype == Float16 || dtype == BFloat16)) {
        return [=, gather = gatheringReader(tensor, cache),
                floats = std::vector<char>()](std::int64_t first, std::int64_t count, char* out) mutable {
            floats.resize(std::max(floats.size(), static_cast<std::size_t>(count) * sizeof(float)));
            gather(first, count, floats.data());
            note(narrow(floats.data(), static_cast<std::size_t>(count), dtype, out));
        };
    }
    return [=, reader = ValueReader(tensor, cache),
            values = std::vector<double>()](std::int64_t first, std::int64_t count, char* out) mutable {
        values.resize(static_cast<std::size_t>(count));
        reader.read(first, values);
        note(encode(dtype, values, out));
    };
}

ElementReader averagingReader(std::span<const Tensor* const> tensors, DType dtype, SourceCache& cache) {
    std::vector<ValueReader> readers;
    readers.reserve(tensors.size());
    for (const Tensor* tensor : tensors)
        readers.emplace_back(*tensor, cache);
    return [readers, dtype](std::int64_t first, std::int64_t count, char* out) mutable {
        std::vector<double> sums(static_cast<std::size_t>(count));
        std::vector<double> values(sums.size());
        for (ValueReader& reader : readers) {
            reader.read(first, values);
            std::ranges::transform(sums, values, sums.begin(), std::plus());
        }
        for (double& sum : sums)
            sum /= static_cast<double>(readers.size());
        encode(dtype, sums, out);
    };
}

} // namespace

DType plainDType(const Tensor& tensor) {
    return tensor.quantization != nullptr ? Float32 : tensor.dtype;
}

bool isFloating(const Tensor& tensor) {
    return info(tensor.dtype).kind == DTypeKind::Float && info(tensor.dtype).bits >= 8 && tensor.dtype != Float4Pair;
}

DType parseCastTarget(std::string_view name) {
    for (const auto& [dtype, alias] :
         {std::pair{Float16, "fp16"}, {BFloat16, "bf16"}, {Float32, "fp32"}, {Float64, "fp64"}}) {
        if (equalsIgnoringCase(name, alias) || equalsIgnoringCase(name, info(dtype).name))
            return dtype;
    }
    throw Error(ErrorCode::Usage, fmt::format("cannot cast to \"{}\"; choose fp16, bf16, fp32 or fp64", name));
}

const Tensor* packed(Arena& arena, const Tensor& tensor, DType dtype, std::atomic<bool>* overflowed) {
    if (!tensor.hasData())
        throw Error(ErrorCode::Unsupported, isUndecoded(tensor) ? whyNoData(tensor) : "it was saved without data");
    const DTypeInfo& type = info(tensor.dtype);
    const bool keepsBits =
        dtype == tensor.dtype && tensor.sparse == nullptr && !(tensor.negated && type.kind == DTypeKind::Integer);
    if (keepsBits && isRowMajor(tensor.shape, tensor.strides) && !tensor.bigEndian && !tensor.negated &&
        !tensor.conjugated && tensor.offset * type.bits % 8 == 0) {
        Tensor* same = makeRowMajor(arena, dtype, tensor.shape,
                                    arena.make<RangeStorage>(*tensor.storage, bytesFor(dtype, tensor.offset),
                                                             bytesFor(dtype, tensor.elementCount)));
        same->device = tensor.device;
        return same;
    }
    if (tensor.dtype == Float4Pair || (keepsBits ? type.bits < 8 : type.kind == DTypeKind::Complex))
        throw Error(ErrorCode::Unsupported, fmt::format("this {} tensor cannot be converted", type.name));
    if (keepsBits)
        return makeComputed(arena, dtype, tensor,
                            [&tensor](SourceCache& cache) { return gatheringReader(tensor, cache); });
    // Refuses the dtype now, rather than in the middle of a write.
    encode(dtype, {}, nullptr);
    return makeComputed(arena, dtype, tensor, [&tensor, dtype, overflowed](SourceCache& cache) {
        return castingReader(tensor, dtype, overflowed, cache);
    });
}

const Tensor* permuted(Arena& arena, const Tensor& tensor, std::span<const std::size_t> axes) {
    const Tensor& dense = *packed(arena, tensor, plainDType(tensor));
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
    for (const std::size_t axis : axes) {
        shape.push_back(dense.shape[axis]);
        strides.push_back(dense.strides[axis]);
    }
    return makeView(arena, dense.dtype, shape, strides, 0, dense.storage);
}

const Tensor* meanOf(Arena& arena, std::span<const Tensor* const> tensors, DType dtype) {
    // Refuses the dtype now, rather than in the middle of a write.
    encode(dtype, {}, nullptr);
    return makeComputed(arena, dtype, *tensors.back(), [all = arena.copyOf(tensors), dtype](SourceCache& cache) {
        return averagingReader(all, dtype, cache);
    });
}

bool holdSameValues(const Tensor& a, const Tensor& b, DType dtype, const Context& context) {
    if (!std::ranges::equal(a.shape, b.shape))
        return false;
    if (viewKeyOf(a) == viewKeyOf(b))
        return true;
    Arena arena;
    SourceCache cache(context);
    const SourcePtr first = cache.open(*packed(arena, a, dtype)->storage);
    const SourcePtr second = cache.open(*packed(arena, b, dtype)->storage);
    // Most pairs differ at once.
    constexpr std::uint64_t firstLength = 64;
    for (std::uint64_t offset = 0; offset < first->size();) {
        context.throwIfStopped();
        const std::uint64_t length = std::min(offset == 0 ? firstLength : limits::mebibyte, first->size() - offset);
        if (first->readString(offset, length) != second->readString(offset, length))
            return false;
        offset += length;
    }
    return true;
}

ViewKey viewKeyOf(const Tensor& tensor) {
    std::vector<std::int64_t> layout(tensor.shape.begin(), tensor.shape.end());
    layout.insert(layout.end(), tensor.strides.begin(), tensor.strides.end());
    const bool isPlain = tensor.storage != nullptr && tensor.quantization == nullptr;
    return {isPlain ? static_cast<const void*>(&tensor.storage->resolved()) : &tensor,
            tensor.dtype,
            tensor.offset,
            layout,
            tensor.negated,
            tensor.conjugated};
}

} // namespace cairn
