/// Reading a dense tensor's elements as they are stored.
#pragma once

#include "core/document/value.h"

namespace cairn {

/// Which elements of a storage are read, and in what order.
struct ElementLayout {
    DType dtype;
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
    std::int64_t offset = 0;
    std::int64_t count = 0;
    std::int64_t repeats = 1; ///< How many of the tensor's elements each one stands for.

    /// In the tensor's own order. Pairs of float4 count as two elements, along the last dimension.
    static ElementLayout rowMajor(const Tensor& tensor);
    /// In the order of the storage and without broadcast repeats, for work where order does not matter.
    /// Refuses a view that overlaps itself past the limit.
    static ElementLayout storageOrder(const Tensor& tensor);
};

/// Reads a dense tensor's stored elements in this machine's byte order. Negation is left to the caller.
class TensorReader {
public:
    TensorReader(const Tensor& tensor, ElementLayout layout, SourceCache& cache);

    const ElementLayout& layout() const { return layout_; }
    /// `out` takes `count * elementBytes(layout().dtype)` bytes.
    void read(std::int64_t first, std::int64_t count, char* out);
    /// As `decode` gives them.
    void read(std::int64_t first, std::span<double> out);

private:
    ElementLayout layout_;
    bool bigEndian_;
    bool isContiguous_;
    SourcePtr source_;
    std::vector<char> buffer_;
};

/// Of a number, or of a dense tensor with one element whose bytes exist.
std::optional<double> readScalar(Value value, SourceCache& cache);

} // namespace cairn
