/// The protobuf messages in a bundle's index.
#pragma once

#include "core/document/tensor.h"

#include <vector>

namespace cairn::bundle {

struct Header {
    std::uint64_t shards = 0;
    bool isBigEndian = false;
};

/// One box of a tensor that was saved in parts. A size of -1 stands for the whole axis.
struct Slice {
    std::vector<std::int64_t> origin;
    std::vector<std::int64_t> sizes;
};

struct IndexEntry {
    std::uint64_t type = 0; ///< A number of TensorFlow's `DataType`.
    std::vector<std::int64_t> shape;
    std::uint64_t shard = 0;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    std::uint32_t crc32c = 0;
    std::vector<Slice> slices; ///< Where there are any, each has an entry of its own that holds its bytes.

    /// Nothing for a type that is no number, or that Cairn lacks.
    std::optional<DType> dtype() const;
    bool isText() const;
    /// Whether it is an object's serialized state, such as an iterator's.
    bool isObject() const;
};

Header parseHeader(std::string_view message);
IndexEntry parseEntry(std::string_view message);
/// The key of the entry that holds one slice of the tensor with this key.
std::string keyOfSlice(std::string_view key, const Slice& slice);

} // namespace cairn::bundle
