#include "core/document/tensor_reader.h"

#include "core/document/packing.h"
#include "core/document/strided.h"

#include <numeric>

namespace cairn {
namespace {

/// Presents packed elements one to a byte, lowest bits first.
class UnpackingSource final : public ByteSource {
public:
    UnpackingSource(SourcePtr packed, unsigned bits)
        : ByteSource(packed->size() * 8 / bits), packed_(std::move(packed)), bits_(bits) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        const std::uint64_t firstByte = offset * bits_ / 8;
        // The string's terminator lets the last element read one byte further.
        const std::string bytes = packed_->readString(firstByte, ((offset + out.size()) * bits_ + 7) / 8 - firstByte);
        std::uint64_t bit = offset * bits_ % 8;
        for (char& element : out) {
            const unsigned window = static_cast<unsigned char>(bytes[bit / 8]) |
                                    static_cast<unsigned>(static_cast<unsigned char>(bytes[bit / 8 + 1])) << 8;
            element = static_cast<char>(window >> (bit % 8) & ((1U << bits_) - 1));
            bit += bits_;
        }
    }

    SourcePtr packed_;
    unsigned bits_;
};

} // namespace

ElementLayout ElementLayout::rowMajor(const Tensor& tensor) {
    ElementLayout layout{tensor.dtype,
                         {tensor.shape.begin(), tensor.shape.end()},
                         {tensor.strides.begin(), tensor.strides.end()},
                         tensor.offset,
                         tensor.elementCount};
    if (tensor.dtype == DType::Float4Pair) {
        for (std::int64_t& stride : layout.strides)
            stride *= 2;
        layout.dtype = DType::Float4;
        layout.offset *= 2;
        layout.count *= 2;
        if (!layout.shape.empty() && layout.strides.back() == 2)
            layout.shape.back() *= 2;
        else
            layout.shape.push_back(2);
        layout.strides.resize(layout.shape.size());
        layout.strides.back() = 1;
    }
    return layout;
}

ElementLayout ElementLayout::storageOrder(const Tensor& tensor) {
    ElementLayout logical = rowMajor(tensor);
    if (logical.count == 0)
        return logical;
    std::vector<std::size_t> axes(logical.shape.size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::stable_sort(axes, std::greater(), [&](std::size_t axis) { return logical.strides[axis]; });

    ElementLayout layout{logical.dtype, {}, {}, logical.offset, 1};
    std::int64_t reach = 1;
    for (const std::size_t axis : axes) {
        const std::int64_t size = logical.shape[axis];
        if (logical.strides[axis] == 0 || size == 1) {
            layout.repeats *= size;
            continue;
        }
        layout.shape.push_back(size);
        layout.strides.push_back(logical.strides[axis]);
        layout.count *= size;
        reach += (size - 1) * logical.strides[axis];
    }
    if (layout.count > reach && layout.count > limits::overlappingElements)
        limits::throwTooMuchOverlap();
    return layout;
}

TensorReader::TensorReader(const Tensor& tensor, ElementLayout layout, SourceCache& cache)
    : layout_(std::move(layout)), bigEndian_(tensor.bigEndian),
      isContiguous_(isRowMajor(layout_.shape, layout_.strides)) {
    if (tensor.storage == nullptr)
        throw Error(ErrorCode::Unsupported, whyNoData(tensor));
    if (!tensor.isIntact())
        throw Error(ErrorCode::Truncated, "the tensor's data is missing");
    source_ = cache.open(*tensor.storage);
    if (const unsigned bits = info(layout_.dtype).bits; bits < 8)
        source_ = std::make_shared<UnpackingSource>(source_, bits);
}

void TensorReader::read(std::int64_t first, std::int64_t count, char* out) {
    const std::size_t size = elementBytes(layout_.dtype);
    const std::span<char> bytes(out, static_cast<std::size_t>(count) * size);
    if (count == 0)
        return;
    if (isContiguous_) {
        source_->read(static_cast<std::uint64_t>(layout_.offset + first) * size, bytes);
    } else {
        const std::vector<std::int64_t> targetStrides = rowMajorStrides(layout_.shape);
        forEachBox(layout_.shape, first, count, [&](const Box& box) {
            std::int64_t offset = layout_.offset;
            std::vector<CopyAxis> axes;
            for (std::size_t i = 0; i < box.sizes.size(); ++i) {
                offset += box.origin[i] * layout_.strides[i];
                axes.push_back({box.sizes[i], layout_.strides[i], targetStrides[i]});
            }
            gather(*source_, offset, std::move(axes), size,
                   out + static_cast<std::size_t>(box.firstElement - first) * size);
        });
    }
    if (bigEndian_) {
        const std::size_t width = elementBytes(componentType(layout_.dtype));
        for (std::size_t at = 0; at < bytes.size(); at += width)
            std::ranges::reverse(bytes.subspan(at, width));
    }
}

void TensorReader::read(std::int64_t first, std::span<double> out) {
    buffer_.resize(std::max(buffer_.size(), out.size() * elementBytes(layout_.dtype)));
    read(first, std::ssize(out), buffer_.data());
    decode(layout_.dtype, buffer_.data(), out);
}

std::optional<double> readScalar(Value value, SourceCache& cache) {
    const Tensor* tensor = value.tensor();
    if (tensor == nullptr)
        return value.number();
    if (tensor->elementCount != 1 || tensor->storage == nullptr || tensor->quantization != nullptr ||
        !tensor->isIntact())
        return std::nullopt;
    double number = 0;
    TensorReader(*tensor, ElementLayout::rowMajor(*tensor), cache).read(0, {&number, 1});
    return tensor->negated ? -number : number;
}

} // namespace cairn
