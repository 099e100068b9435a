/// Reading the parts of a packed weight, and decoding a matrix a band of rows at a time.
#pragma once

#include "core/document/computed.h"

namespace cairn {

struct Range {
    std::int64_t first = 0;
    std::int64_t count = 0;
};

/// Successive elements of a dense tensor, in row-major order.
std::vector<float> readFloats(const Tensor& tensor, Range elements, SourceCache& cache);
/// Successive bytes of a row-major tensor, whatever its dtype.
std::string readBytes(const Tensor& tensor, Range bytes, SourceCache& cache);
/// Some columns of a matrix, row by row.
std::vector<float> readFloatColumns(const Tensor& matrix, Range columns, SourceCache& cache);
/// The same for a matrix of 32-bit integers.
std::vector<std::uint32_t> readWordColumns(const Tensor& matrix, Range columns, SourceCache& cache);

/// Writes whole rows of one of the matrices in a tensor's last two axes. The first row is a multiple of 32.
using BandDecoder = std::function<void(std::int64_t matrix, Range rows, float* out)>;
/// Keeps one band of a few megabytes. A row that lies in a column of its file would otherwise cost a read of it all.
ElementReader bandReader(Dims shape, BandDecoder decodeBand);

/// A float32 tensor with the same values, which reads as quickly in its own order. The tensor is dense and has data.
Tensor* withLastAxesSwapped(Arena& arena, const Tensor& tensor);

} // namespace cairn
