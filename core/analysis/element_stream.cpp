#include "core/analysis/element_stream.h"

#include "core/analysis/value_reader.h"
#include "core/base/threads/disk_pace.h"
#include "core/document/packing.h"

namespace cairn {
namespace {

constexpr std::size_t bufferBytes = std::size_t{256} * 1024;
constexpr std::int64_t chunkBytes = std::int64_t{8} << 20;

/// The part that a fast disk never uses takes no memory.
std::span<char> wholeBuffer() {
    struct alignas(64) Buffer {
        char bytes[2 * bufferBytes]; // NOLINT(modernize-avoid-c-arrays): a std::array would be zeroed.
    };
    thread_local const auto buffer = std::make_unique_for_overwrite<Buffer>();
    return buffer->bytes;
}

ElementLayout streamedLayout(const Tensor& tensor) {
    if (!tensor.hasData())
        throw Error(ErrorCode::Unsupported, whyNoData(tensor));
    if (!tensor.isIntact())
        throw Error(ErrorCode::Truncated, "the tensor's data is missing");
    if (tensor.sparse != nullptr)
        return ElementLayout::rowMajor(tensor);
    ElementLayout layout = ElementLayout::storageOrder(tensor);
    if (tensor.quantization == nullptr)
        return layout;
    // An element's scale depends on its position, so these are read in their own order.
    if (layout.repeats > 1 && tensor.elementCount > limits::overlappingElements)
        limits::throwTooMuchOverlap();
    return ElementLayout::rowMajor(tensor);
}

} // namespace

std::span<char> threadBuffer() {
    return wholeBuffer().first(bufferBytes);
}

std::span<char> readingBuffer() {
    return isDiskSlow() ? wholeBuffer() : threadBuffer();
}

ElementStream::ElementStream(const Tensor& tensor) : tensor_(&tensor), layout_(streamedLayout(tensor)) {}

std::int64_t ElementStream::chunkElements() const {
    return chunkBytes / static_cast<std::int64_t>(elementBytes(layout_.dtype));
}

std::size_t ElementStream::chunkCount() const {
    if (tensor_->sparse != nullptr || layout_.count == 0)
        return 1;
    return static_cast<std::size_t>((layout_.count - 1) / chunkElements() + 1);
}

bool ElementStream::isNegated() const {
    return tensor_->negated && info(tensor_->dtype).kind != DTypeKind::Complex;
}

std::int64_t ElementStream::readChunk(std::size_t chunk, SourceCache& cache, const Context& context,
                                      const Consumer& consume) const {
    context.throwIfStopped();
    if (tensor_->sparse != nullptr) {
        const ValueReader reader(*tensor_, cache);
        const auto values = reader.storedValues();
        consume(DType::Float64, reinterpret_cast<const char*>(values.data()), values.size());
        return layout_.count - std::ssize(values);
    }

    const std::span<char> buffer = readingBuffer();
    const auto forEachPiece = [&](DType dtype, const auto& read) {
        const std::int64_t begin = static_cast<std::int64_t>(chunk) * chunkElements();
        const std::int64_t end = std::min(layout_.count, begin + chunkElements());
        const auto piece = static_cast<std::int64_t>(buffer.size() / elementBytes(dtype));
        for (std::int64_t first = begin; first < end; first += piece) {
            context.throwIfStopped();
            const std::int64_t count = std::min(piece, end - first);
            read(first, count);
            // The pieces are the same on any disk, and so is the rounding of their sums.
            const std::size_t bytes = static_cast<std::size_t>(count) * elementBytes(dtype);
            for (std::size_t at = 0; at < bytes; at += bufferBytes)
                consume(dtype, buffer.data() + at, std::min(bufferBytes, bytes - at) / elementBytes(dtype));
        }
    };
    if (tensor_->quantization != nullptr) {
        ValueReader reader(*tensor_, cache);
        forEachPiece(DType::Float64, [&](std::int64_t first, std::int64_t count) {
            reader.read(first, {reinterpret_cast<double*>(buffer.data()), static_cast<std::size_t>(count)});
        });
    } else if (layout_.count > 0) {
        TensorReader reader(*tensor_, layout_, cache);
        forEachPiece(layout_.dtype,
                     [&](std::int64_t first, std::int64_t count) { reader.read(first, count, buffer.data()); });
    }
    return 0;
}

} // namespace cairn
