#include "core/document/tensor.h"

namespace cairn {
namespace {

/// Leaves room to multiply by an element's bits.
constexpr std::int64_t largestCount = std::int64_t{1} << 55;

[[noreturn]] void refuseProduct(std::int64_t a, std::int64_t b) {
    if (a < 0 || b < 0)
        throwCorrupt("a tensor has a negative size, stride or offset");
    throw Error(ErrorCode::Limit, "a tensor declares more than the limit of 2^55 elements");
}

inline std::int64_t checkedProduct(std::int64_t a, std::int64_t b) {
    std::int64_t product = 0;
    if (a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) || product > largestCount)
        refuseProduct(a, b);
    return product;
}

/// Throws on a number that is negative or past the limit.
std::int64_t checked(std::int64_t number) {
    return checkedProduct(number, 1);
}

} // namespace

std::vector<const Tensor*> Tensor::denseParts() const {
    std::vector<const Tensor*> parts;
    if (storage != nullptr)
        parts.push_back(this);
    if (sparse != nullptr)
        parts.insert(parts.end(), {sparse->compressedIndices, sparse->indices, sparse->values});
    if (quantization != nullptr)
        parts.insert(parts.end(), {quantization->channelScales, quantization->channelZeroPoints});
    std::erase(parts, nullptr);
    return parts;
}

bool Tensor::isIntact() const {
    if (packing != nullptr)
        return std::ranges::all_of(packing->stored,
                                   [](const Storage* bytes) { return bytes->available() == bytes->size(); });
    const auto fits = [](const Tensor* part) { return part->bytesReached <= part->storage->available(); };
    if (sparse == nullptr && quantization == nullptr)
        return storage == nullptr || fits(this);
    return std::ranges::all_of(denseParts(), fits);
}

std::int64_t elementCount(Dims shape) {
    if (shape.size() > limits::dimensions)
        limits::throwTooManyDimensions();
    // Empty dimensions are left out of the product, so that the strides of an empty tensor cannot overflow either.
    std::int64_t count = 1;
    for (const std::int64_t size : shape)
        count = checkedProduct(count, size == 0 ? 1 : size);
    return std::ranges::find(shape, 0) == shape.end() ? count : 0;
}

std::uint64_t bytesFor(DType dtype, std::int64_t elements) {
    return (static_cast<std::uint64_t>(checked(elements)) * info(dtype).bits + 7) / 8;
}

std::vector<std::int64_t> rowMajorStrides(Dims shape) {
    std::vector<std::int64_t> strides(shape.size(), 1);
    for (std::size_t i = shape.size(); i > 1; --i)
        strides[i - 2] = checkedProduct(strides[i - 1], shape[i - 1] == 0 ? 1 : shape[i - 1]);
    return strides;
}

bool isRowMajor(Dims shape, Dims strides) {
    std::int64_t expected = 1;
    for (std::size_t i = shape.size(); i-- > 0;) {
        if (shape[i] <= 1)
            continue;
        if (strides[i] != expected)
            return false;
        expected *= shape[i];
    }
    return true;
}

Tensor* makeView(Arena& arena, DType dtype, Dims shape, Dims strides, std::int64_t offset, const Storage* storage) {
    if (shape.size() != strides.size())
        throwCorrupt("a tensor's shape and strides differ in length");
    auto* tensor = arena.make<Tensor>();
    tensor->dtype = dtype;
    tensor->elementCount = elementCount(shape);
    tensor->shape = arena.copyOf(shape);
    tensor->strides = arena.copyOf(strides);
    tensor->offset = checked(offset);
    tensor->storage = storage;
    std::int64_t end = offset + 1;
    for (std::size_t i = 0; i < shape.size(); ++i)
        end += checkedProduct(std::max<std::int64_t>(shape[i] - 1, 0), checked(strides[i]));
    tensor->bytesReached = tensor->elementCount == 0 ? 0 : bytesFor(dtype, end);
    return tensor;
}

Tensor* makeRowMajor(Arena& arena, DType dtype, Dims shape, const Storage* storage) {
    return makeView(arena, dtype, shape, rowMajorStrides(shape), 0, storage);
}

} // namespace cairn
