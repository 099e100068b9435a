/// The structure of an HDF5 file as plain data, and the messages in which the worker is asked for it.
#pragma once

#include <msgpack.hpp>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace cairn::hdf5 {

struct Request {
    std::uint64_t fileBytes = 0;
    /// Unless this is empty, a file whose root has no member or attribute of such a name is not walked.
    std::vector<std::string> rootMarks;
    MSGPACK_DEFINE(fileBytes, rootMarks)
};

/// The numbers by which HDF5 knows the filters that Cairn can undo.
constexpr int deflateFilter = 1;
constexpr int shuffleFilter = 2;
constexpr int fletcherFilter = 3;

struct StoredChunk {
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
    std::uint32_t skippedFilters = 0; ///< A bit for each of the dataset's filters.
    MSGPACK_DEFINE(offset, bytes, skippedFilters)
};

/// Its values are in `chunks` where it has a `chunkShape`, else in `inlineBytes` where it has any, else at `offset`.
struct Dataset {
    std::string type; ///< Such as "float32", "text" or "opaque16". Empty for any other.
    bool isBigEndian = false;
    std::vector<std::int64_t> shape;
    std::uint64_t offset = 0;
    std::string inlineBytes;
    std::vector<std::int64_t> chunkShape;
    std::vector<StoredChunk> chunks; ///< The whole grid, in row-major order.
    std::vector<int> filters;        ///< In the order in which they were applied.
    std::string whyUnread;           ///< Set where the file does not hold its values in one of these ways.
    MSGPACK_DEFINE(type, isBigEndian, shape, offset, inlineBytes, chunkShape, chunks, filters, whyUnread)
};

struct Node {
    std::string path; ///< Such as "layers/dense/vars/0". The root's is empty.
    bool isGroup = false;
    std::map<std::string, std::vector<std::string>> attributes; ///< Those that are not text have no values.
    Dataset dataset;
    MSGPACK_DEFINE(path, isGroup, attributes, dataset)
};

struct Listing {
    std::uint64_t statedBytes = 0; ///< The length that the file gives for itself.
    std::vector<Node> nodes;       ///< Each group comes before its members. Empty where the file cannot be opened.
    bool lacksMarks = false;
    std::string damage;  ///< The first part that could not be read.
    std::string refusal; ///< Which limit the file is past.
    std::string failure; ///< Why the library did not load.
    MSGPACK_DEFINE(statedBytes, nodes, lacksMarks, damage, refusal, failure)
};

/// What the worker sends. Either it wants bytes of the file, or its packed listing follows.
struct Signal {
    std::uint64_t isListing = 0;
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
};

constexpr std::uint64_t largestMessage = std::uint64_t{256} << 20;

} // namespace cairn::hdf5
