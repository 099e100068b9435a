/// A tensor's values as a stream, for work in which their order does not matter.
#pragma once

#include "core/base/context.h"
#include "core/document/tensor_reader.h"

namespace cairn {

/// Room for one piece of a stream. Sized to stay in the L2 cache between the read and the kernel.
std::span<char> threadBuffer();
/// The same memory, with room for two pieces where each read waits for the disk.
std::span<char> readingBuffer();

/// A tensor's values in whatever order is fastest, cut into chunks that threads can take independently.
class ElementStream {
public:
    using Consumer = std::function<void(DType dtype, const char* elements, std::size_t count)>;

    /// Throws where the tensor cannot be read.
    explicit ElementStream(const Tensor& tensor);

    std::size_t chunkCount() const;
    /// How many of the tensor's elements each streamed one stands for.
    std::int64_t repeats() const { return layout_.repeats; }
    /// Whether the tensor holds the negatives of what is streamed.
    bool isNegated() const;
    /// Returns the number of zeros that the chunk implies but did not stream.
    std::int64_t readChunk(std::size_t chunk, SourceCache& cache, const Context& context,
                           const Consumer& consume) const;

private:
    std::int64_t chunkElements() const;

    const Tensor* tensor_;
    ElementLayout layout_;
};

} // namespace cairn
