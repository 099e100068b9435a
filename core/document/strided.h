/// Copying the elements of a view whose strides are not row-major.
#pragma once

#include "core/document/tensor.h"

#include <functional>

namespace cairn {

/// One dimension of a copy between two layouts, in elements.
struct CopyAxis {
    std::int64_t size;
    std::int64_t sourceStride;
    std::int64_t targetStride;
};

/// A box of a row-major array.
struct Box {
    std::vector<std::int64_t> origin;
    std::vector<std::int64_t> sizes;
    std::int64_t firstElement; ///< The row-major index of its origin.
};

/// Covers the row-major elements [first, first + count) with at most two boxes per dimension.
void forEachBox(Dims shape, std::int64_t first, std::int64_t count, const std::function<void(const Box&)>& visit);

/// Copies a strided box out of `source`. Reads go in storage order and in few large pieces, whatever the strides.
void gather(ByteSource& source, std::int64_t sourceOffset, std::vector<CopyAxis> axes, std::size_t elementBytes,
            char* target);

} // namespace cairn
