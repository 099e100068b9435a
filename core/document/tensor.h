/// The description of a tensor: its dtype, shape, strides and storage.
#pragma once

#include "core/document/arena.h"
#include "core/document/dtype.h"
#include "core/document/storage.h"

namespace cairn {

using Dims = std::span<const std::int64_t>;

struct Tensor;

struct Quantization {
    double scale = 1;
    double zeroPoint = 0;
    const Tensor* channelScales = nullptr; ///< With `channelZeroPoints` and `axis`, replaces the two above.
    const Tensor* channelZeroPoints = nullptr;
    std::size_t axis = 0;
};

enum class SparseLayout : std::uint8_t { Coo, Csr, Csc, Bsr, Bsc };

struct SparseParts {
    SparseLayout layout = SparseLayout::Coo;
    const Tensor* compressedIndices = nullptr; ///< Absent for COO.
    const Tensor* indices = nullptr;
    const Tensor* values = nullptr;
};

/// How a file holds a tensor whose values have to be decoded, as in quantized blocks.
struct Packing {
    std::string_view type;                  ///< Such as "q4_0". It is shown in the place of the dtype.
    std::span<const Storage* const> stored; ///< The bytes that the values are decoded from.
};

/// Describes a tensor; never its data. Made by the functions below, which rule out overflow in its arithmetic.
struct Tensor {
    DType dtype = DType::Float32;
    bool bigEndian = false;
    bool negated = false;
    bool conjugated = false;
    Dims shape;
    Dims strides; ///< In elements, like `offset`.
    std::int64_t offset = 0;
    std::int64_t elementCount = 0;
    std::uint64_t bytesReached = 0;   ///< How far into the storage its last element ends.
    const Storage* storage = nullptr; ///< Absent for sparse tensors, and for those saved without data.
    std::string_view device;
    const Quantization* quantization = nullptr;
    const SparseParts* sparse = nullptr;
    /// With this, `storage` gives the decoded values, or is absent for a type that Cairn cannot decode.
    const Packing* packing = nullptr;

    bool hasData() const { return storage != nullptr || sparse != nullptr; }
    /// Whether every byte that it needs exists.
    bool isIntact() const;
    /// The dense tensors whose bytes make up this one, itself included.
    std::vector<const Tensor*> denseParts() const;
};

/// Throws on negative sizes and on overflow.
std::int64_t elementCount(Dims shape);
std::uint64_t bytesFor(DType dtype, std::int64_t elements);
std::vector<std::int64_t> rowMajorStrides(Dims shape);
/// Whether a tensor's elements follow one another in its own order. Axes of one element may have any stride.
bool isRowMajor(Dims shape, Dims strides);

Tensor* makeView(Arena& arena, DType dtype, Dims shape, Dims strides, std::int64_t offset, const Storage* storage);
Tensor* makeRowMajor(Arena& arena, DType dtype, Dims shape, const Storage* storage);

} // namespace cairn
