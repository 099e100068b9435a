/// Reading a tensor's elements as numbers, however they are stored.
#pragma once

#include "core/document/tensor_reader.h"
#include "core/torch/api.h"

namespace cairn {

/// Reads what any tensor's elements mean, in row-major order: quantized ones dequantized, sparse ones with their
/// zeros, complex ones as magnitudes. Quantized and sparse tensors load LibTorch.
class ValueReader {
public:
    ValueReader(const Tensor& tensor, SourceCache& cache);

    void read(std::int64_t first, std::span<double> out);
    /// Of a sparse tensor: the values that are not implicit zeros.
    std::span<const double> storedValues() const { return sparse_.values; }

private:
    const Tensor& tensor_;
    std::optional<TensorReader> dense_;
    torchlib::SparseElements sparse_;
    std::vector<double> scales_;
    std::vector<double> zeroPoints_;
};

} // namespace cairn
