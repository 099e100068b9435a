/// What the metadata of a zarr array says, in versions 2 and 3.
#pragma once

#include "core/document/tensor.h"

#include <string>

namespace cairn {

/// An array is a grid of blocks, each of which is one value of the store. A block is one chunk, or in a sharded array
/// a grid of chunks with an index. Those at the edges are padded to the full size.
struct ZarrLayout {
    DType dtype = DType::Float32;
    bool isBigEndian = false;
    Dims shape;
    Dims blockShape;
    Dims chunkShape;
    bool isCompressed = false;
    bool isSharded = false;
    bool indexComesFirst = false;
    bool indexHasChecksum = false;
    bool fillsWithZeros = false; ///< A chunk that was not stored stands for zeros.
    bool keysStartWithC = false;
    char keySeparator = '.';

    /// How many blocks there are along each axis.
    std::vector<std::int64_t> grid() const;
    /// The key of the block that has this row-major place in the grid, without the array's name.
    std::string keyOfBlock(std::int64_t index) const;
};

/// The text is that of `.zarray` or `zarr.json`. Throws `Unsupported` for a type or a codec that Cairn lacks.
ZarrLayout parseZarrLayout(std::string_view json, Arena& arena);

} // namespace cairn
