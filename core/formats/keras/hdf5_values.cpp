#include "core/formats/keras/hdf5_values.h"

#include "core/base/cursor.h"
#include "core/containers/inflate.h"
#include "core/formats/distributed/distributed_chunks.h"

namespace cairn::keras {
namespace {

/// A filtered chunk is decoded in memory.
constexpr std::uint64_t largestFilteredChunk = 64 * limits::mebibyte;
constexpr std::uint64_t largestBand = 8 * limits::mebibyte;
constexpr std::size_t checksumBytes = 4;

/// HDF5 has no bfloat16, so Keras stores one as two opaque bytes.
std::optional<DType> dtypeOf(const hdf5::Dataset& dataset) {
    return dataset.type == "opaque16" ? DType::BFloat16 : dtypeNamed(dataset.type);
}

std::uint32_t adler32Of(std::string_view bytes) {
    constexpr std::uint64_t modulus = 65521;
    constexpr std::size_t beforeOverflow = 1 << 20;
    std::uint64_t low = 1;
    std::uint64_t high = 0;
    for (std::size_t at = 0; at < bytes.size(); at += beforeOverflow, low %= modulus, high %= modulus) {
        for (const char byte : bytes.substr(at, beforeOverflow))
            high += low += static_cast<std::uint8_t>(byte);
    }
    return static_cast<std::uint32_t>(high << 16 | low);
}

/// It is compared modulo 65535, where 0 and 65535 are the same sum.
bool fitsFletcher32(std::string_view bytes, std::uint32_t recorded) {
    constexpr std::uint32_t modulus = 65535;
    std::uint32_t low = 0;
    std::uint32_t high = 0;
    for (std::size_t at = 0; at < bytes.size(); at += 2) {
        const std::uint32_t second = at + 1 < bytes.size() ? static_cast<std::uint8_t>(bytes[at + 1]) : 0U;
        low = (low + (std::uint32_t{static_cast<std::uint8_t>(bytes[at])} << 8 | second)) % modulus;
        high = (high + low) % modulus;
    }
    return low == (recorded & modulus) % modulus && high == (recorded >> 16) % modulus;
}

std::uint32_t takeChecksum(std::string& bytes) {
    if (bytes.size() < checksumBytes)
        throwCorrupt("a chunk is too short for its checksum");
    const auto checksum = loadLittle<std::uint32_t>(bytes, bytes.size() - checksumBytes);
    bytes.resize(bytes.size() - checksumBytes);
    return checksum;
}

std::string inflated(std::string bytes, std::uint64_t size) {
    constexpr std::size_t headerBytes = 2;
    const std::uint32_t checksum = __builtin_bswap32(takeChecksum(bytes));
    std::string whole =
        inflatingSource(owningSource(std::move(bytes.erase(0, headerBytes))), size)->readString(0, size);
    if (adler32Of(whole) != checksum)
        throwCorrupt("a compressed chunk fails its checksum");
    return whole;
}

/// The filter puts the first bytes of all elements together, then the second, and so on.
std::string unshuffled(const std::string& bytes, std::size_t width) {
    std::string whole = bytes;
    const std::size_t count = bytes.size() / width;
    for (std::size_t byte = 0; byte < width; ++byte) {
        for (std::size_t element = 0; element < count; ++element)
            whole[element * width + byte] = bytes[byte * count + element];
    }
    return whole;
}

class FilteredChunk final : public Storage {
public:
    FilteredChunk(const Storage& stored, std::span<const int> filters, std::size_t width, std::uint64_t size)
        : stored_(stored), filters_(filters), width_(width), size_(size) {}
    std::uint64_t size() const override { return size_; }

private:
    SourcePtr open(SourceCache& cache) const override {
        if (stored_.size() > 2 * largestFilteredChunk)
            throwCorrupt("a chunk has an impossible size");
        std::string bytes = cache.open(stored_)->readString(0, stored_.size());
        for (std::size_t i = filters_.size(); i-- > 0;) {
            if (filters_[i] == hdf5::shuffleFilter) {
                bytes = unshuffled(bytes, width_);
            } else if (filters_[i] == hdf5::deflateFilter) {
                const auto inner = std::ranges::count(filters_.first(i), hdf5::fletcherFilter);
                bytes = inflated(std::move(bytes), size_ + checksumBytes * inner);
            } else if (const std::uint32_t recorded = takeChecksum(bytes); !fitsFletcher32(bytes, recorded)) {
                throwCorrupt("a chunk fails its checksum");
            }
        }
        if (bytes.size() != size_)
            throwCorrupt("a chunk has the wrong size");
        return owningSource(std::move(bytes));
    }

    const Storage& stored_;
    std::span<const int> filters_;
    std::size_t width_;
    std::uint64_t size_;
};

/// Keeps the last row of chunks, since a small read would otherwise decode each chunk that it touches anew.
class BandedSource final : public ByteSource {
public:
    BandedSource(SourcePtr whole, std::uint64_t bandBytes)
        : ByteSource(whole->size()), whole_(std::move(whole)), bandBytes_(bandBytes) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        while (!out.empty()) {
            const std::uint64_t start = offset - offset % bandBytes_;
            if (band_.empty() || start != start_)
                band_ = whole_->readString(start, std::min(bandBytes_, size() - start));
            start_ = start;
            const std::size_t count = band_.copy(out.data(), out.size(), offset - start);
            offset += count;
            out = out.subspan(count);
        }
    }

    SourcePtr whole_;
    std::uint64_t bandBytes_;
    std::uint64_t start_ = 0;
    std::string band_;
};

class BandedStorage final : public Storage {
public:
    BandedStorage(const Storage& whole, std::uint64_t bandBytes) : whole_(whole), bandBytes_(bandBytes) {}
    std::uint64_t size() const override { return whole_.size(); }
    std::uint64_t available() const override { return whole_.available(); }

private:
    SourcePtr open(SourceCache& cache) const override {
        return std::make_shared<BandedSource>(cache.open(whole_), bandBytes_);
    }

    const Storage& whole_;
    std::uint64_t bandBytes_;
};

std::vector<int> filtersOf(const hdf5::StoredChunk& chunk, const hdf5::Dataset& dataset) {
    constexpr std::size_t mostFilters = 32;
    std::vector<int> applied;
    for (std::size_t i = 0; i < std::min(dataset.filters.size(), mostFilters); ++i) {
        if ((chunk.skippedFilters >> i & 1) == 0)
            applied.push_back(dataset.filters[i]);
    }
    return applied;
}

/// The part of the dataset that the chunk at this place of the grid covers. One at an edge is stored whole.
Chunk boxOf(std::int64_t place, const hdf5::Dataset& dataset, Arena& arena) {
    const std::span<std::int64_t> origin = arena.array<std::int64_t>(dataset.shape.size());
    const std::span<std::int64_t> sizes = arena.array<std::int64_t>(dataset.shape.size());
    for (std::size_t axis = dataset.shape.size(); axis-- > 0;) {
        const std::int64_t extent = dataset.chunkShape[axis];
        const std::int64_t along = (dataset.shape[axis] + extent - 1) / extent;
        origin[axis] = place % along * extent;
        sizes[axis] = std::min(extent, dataset.shape[axis] - origin[axis]);
        place /= along;
    }
    return {origin, sizes};
}

const Storage* joinStoredChunks(const hdf5::Dataset& dataset, DType dtype, const Storage& file, Arena& arena) {
    const std::uint64_t size = bytesFor(dtype, elementCount(dataset.chunkShape));
    if (size == 0 || dataset.chunkShape.size() != dataset.shape.size())
        throwCorrupt("a dataset's chunks have an impossible shape");
    const std::vector<std::int64_t> strides = rowMajorStrides(dataset.chunkShape);
    std::vector<Chunk> chunks;
    chunks.reserve(dataset.chunks.size());
    bool isWhole = true;
    for (const hdf5::StoredChunk& stored : dataset.chunks) {
        const std::vector<int> filters = filtersOf(stored, dataset);
        const Storage* bytes = arena.make<RangeStorage>(file, stored.offset, filters.empty() ? size : stored.bytes);
        isWhole = isWhole && bytes->available() == bytes->size();
        if (!filters.empty())
            bytes = arena.make<FilteredChunk>(*bytes, arena.copyOf<int>(filters), elementBytes(dtype), size);
        Chunk chunk = boxOf(std::ssize(chunks), dataset, arena);
        chunk.stored = makeView(arena, dtype, chunk.sizes, strides, 0, bytes);
        chunks.push_back(chunk);
    }
    const Storage* whole = joinChunks(arena, dtype, arena.copyOf<std::int64_t>(dataset.shape), chunks, isWhole);
    if (dataset.filters.empty())
        return whole;
    const std::uint64_t band = whole->size() / dataset.shape[0] * std::min(dataset.chunkShape[0], dataset.shape[0]);
    return arena.make<BandedStorage>(*whole, std::min(band, largestBand));
}

} // namespace

std::string whyUnread(const hdf5::Dataset& dataset) {
    if (!dataset.whyUnread.empty())
        return dataset.whyUnread;
    const std::optional<DType> dtype = dtypeOf(dataset);
    if (!dtype)
        return "Cairn does not read its HDF5 type";
    if (!dataset.filters.empty() && bytesFor(*dtype, elementCount(dataset.chunkShape)) > largestFilteredChunk)
        return "its compressed chunks are larger than the limit of 64 MiB";
    return {};
}

const Tensor* makeTensor(const hdf5::Dataset& dataset, const Storage& file, Arena& arena) {
    const DType dtype = dtypeOf(dataset).value_or(DType::UInt8);
    const std::uint64_t size = bytesFor(dtype, elementCount(dataset.shape));
    const Storage* bytes = nullptr;
    if (size == 0 || !dataset.inlineBytes.empty())
        bytes = arena.make<MemoryStorage>(arena.copy(dataset.inlineBytes));
    else if (dataset.chunkShape.empty())
        bytes = arena.make<RangeStorage>(file, dataset.offset, size);
    else
        bytes = joinStoredChunks(dataset, dtype, file, arena);
    Tensor* tensor = makeRowMajor(arena, dtype, dataset.shape, bytes);
    tensor->bigEndian = dataset.isBigEndian;
    return tensor;
}

} // namespace cairn::keras
