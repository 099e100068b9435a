#include "core/formats/orbax/zarr_chunks.h"

#include "core/base/checksum.h"
#include "core/base/cursor.h"
#include "core/base/display.h"
#include "core/document/strided.h"
#include "core/formats/numpy/named_dtype.h"
#include "core/formats/orbax/zstd_stream.h"

#include <map>
#include <utility>

namespace cairn {
namespace {

using Place = std::vector<std::int64_t>;

/// Each takes about 1 MB. A row of the tensor crosses one for each device that shared it.
constexpr std::size_t mostOpenChunks = 64;
/// Where a row crosses more than that, each chunk has to be started anew for each read, so reads are made this large.
constexpr std::uint64_t bandBytes = 32 * limits::mebibyte;
constexpr std::int64_t mostChunksInShard = std::int64_t{1} << 20;
constexpr std::size_t indexRowBytes = 16;

/// Part of a file, which it asks the cache for at each read, so that open chunks hold no descriptors.
class ValueSource final : public ByteSource {
public:
    ValueSource(const StoredValue& value, SourceCache& cache) : ByteSource(value.size), value_(value), cache_(cache) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        cache_.open(*value_.file)->read(value_.offset + offset, out, {offset, size() - offset - out.size()});
    }

    StoredValue value_;
    SourceCache& cache_;
};

/// Steps through a box of places in row-major order. Returns false after the last.
bool advance(Place& place, const Place& first, const Place& last) {
    for (std::size_t axis = place.size(); axis-- > 0;) {
        if (++place[axis] <= last[axis])
            return true;
        place[axis] = first[axis];
    }
    return false;
}

/// How many chunks are partly read at once, when the tensor is read from start to end.
std::int64_t chunksAcross(const ZarrLayout& layout) {
    std::int64_t count = 1;
    bool isInner = false;
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
        if (isInner)
            count *= (layout.shape[axis] + layout.chunkShape[axis] - 1) / layout.chunkShape[axis];
        isInner = isInner || layout.chunkShape[axis] > 1;
    }
    return count;
}

class ZarrSource final : public ByteSource, public std::enable_shared_from_this<ZarrSource> {
public:
    ZarrSource(const Storage& storage, const ZarrLayout& layout, std::span<const StoredValue> blocks,
               SourceCache& cache)
        : ByteSource(storage.size()), storage_(storage), layout_(layout), blocks_(blocks), cache_(cache),
          elementBytes_(elementBytes(layout.dtype)), strides_(rowMajorStrides(layout.shape)),
          chunkStrides_(rowMajorStrides(layout.chunkShape)), gridStrides_(rowMajorStrides(layout.grid())),
          readsInBands_(layout.isCompressed && chunksAcross(layout) > std::int64_t{mostOpenChunks}) {}

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds /*bounds*/) override {
        if (!readsInBands_ && offset % elementBytes_ == 0 && out.size() % elementBytes_ == 0) {
            readElements(offset, out);
        } else {
            if (offset < bandStart_ || offset + out.size() > bandStart_ + band_.size())
                readBand(offset, std::max<std::uint64_t>(out.size(), readsInBands_ ? bandBytes : 0));
            band_.copy(out.data(), out.size(), offset - bandStart_);
        }
        // Opening the chunks' files may have pushed this source out of the cache, and with it every open chunk.
        cache_.adopt(storage_, shared_from_this());
    }

    void readBand(std::uint64_t offset, std::uint64_t length) {
        const std::uint64_t end = (offset + length + elementBytes_ - 1) / elementBytes_ * elementBytes_;
        std::string band = std::exchange(band_, {});
        bandStart_ = offset / elementBytes_ * elementBytes_;
        band.resize(std::min(end, size()) - bandStart_);
        readElements(bandStart_, band);
        band_ = std::move(band);
    }

    void readElements(std::uint64_t offset, std::span<char> out) {
        const auto firstElement = static_cast<std::int64_t>(offset / elementBytes_);
        const auto count = static_cast<std::int64_t>(out.size() / elementBytes_);
        if (layout_.fillsWithZeros)
            std::ranges::fill(out, '\0');
        forEachBox(layout_.shape, firstElement, count, [&](const Box& box) {
            Place first = box.origin;
            Place last = box.origin;
            for (std::size_t axis = 0; axis < first.size(); ++axis) {
                first[axis] = box.origin[axis] / layout_.chunkShape[axis];
                last[axis] = (box.origin[axis] + box.sizes[axis] - 1) / layout_.chunkShape[axis];
            }
            Place chunk = first;
            for (bool hasMore = true; hasMore; hasMore = advance(chunk, first, last))
                copyOverlap(chunk, box, firstElement, out.data());
        });
    }

    void copyOverlap(const Place& chunk, const Box& box, std::int64_t firstElement, char* out) try {
        cache_.context().throwIfStopped();
        const SourcePtr source = open(chunk);
        if (!source)
            return;
        std::int64_t from = 0;
        std::int64_t to = -firstElement;
        bool isFinished = true;
        std::vector<CopyAxis> axes;
        axes.reserve(chunk.size());
        for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
            const std::int64_t origin = chunk[axis] * layout_.chunkShape[axis];
            const std::int64_t chunkEnd = std::min(origin + layout_.chunkShape[axis], layout_.shape[axis]);
            const std::int64_t begin = std::max(origin, box.origin[axis]);
            const std::int64_t end = std::min(chunkEnd, box.origin[axis] + box.sizes[axis]);
            from += (begin - origin) * chunkStrides_[axis];
            to += begin * strides_[axis];
            isFinished = isFinished && end == chunkEnd;
            axes.push_back({end - begin, chunkStrides_[axis], strides_[axis]});
        }
        gather(*source, from, std::move(axes), elementBytes_, out + static_cast<std::size_t>(to) * elementBytes_);
        if (isFinished)
            open_.erase(chunk);
    } catch (const Error& error) {
        const std::size_t block = blockOf(chunk);
        const std::string_view file = blocks_[block].fileName;
        throw Error(error.code(),
                    "chunk " + layout_.keyOfBlock(static_cast<std::int64_t>(block)) +
                        (file.empty() ? "" : " in " + shortened(file, 200)) + ": " + error.cause(),
                    error.path());
    }

    std::size_t blockOf(const Place& chunk) const {
        std::int64_t index = 0;
        for (std::size_t axis = 0; axis < chunk.size(); ++axis)
            index += chunk[axis] * layout_.chunkShape[axis] / layout_.blockShape[axis] * gridStrides_[axis];
        return static_cast<std::size_t>(index);
    }

    /// Null for a chunk of zeros.
    SourcePtr open(const Place& chunk) {
        if (const auto found = open_.find(chunk); found != open_.end())
            return found->second;
        StoredValue value = blocks_[blockOf(chunk)];
        if (layout_.isSharded && value.file != nullptr)
            value = findInShard(chunk);
        if (value.file == nullptr && !layout_.fillsWithZeros)
            throwCorrupt("its data was never written");
        if (value.file == nullptr)
            return nullptr;
        const std::uint64_t size = static_cast<std::uint64_t>(elementCount(layout_.chunkShape)) * elementBytes_;
        SourcePtr source = std::make_shared<ValueSource>(value, cache_);
        if (!layout_.isCompressed && value.size != size)
            throwCorrupt("its bytes do not fit its shape");
        if (!layout_.isCompressed)
            return source;
        // The earlier ones stay, since a row that crosses too many would otherwise find none of them open.
        if (open_.size() == mostOpenChunks)
            open_.erase(readsInBands_ ? std::prev(open_.end()) : open_.begin());
        return open_[chunk] = zstdSource(std::move(source), size);
    }

    StoredValue findInShard(const Place& chunk) {
        std::int64_t row = 0;
        std::int64_t rows = 1;
        for (std::size_t axis = 0; axis < chunk.size(); ++axis) {
            const std::int64_t count = layout_.blockShape[axis] / layout_.chunkShape[axis];
            row = row * count + chunk[axis] % count;
            rows *= count;
        }
        const StoredValue& shard = blocks_[blockOf(chunk)];
        if (indexed_ != &shard) {
            index_ = readIndex(shard, rows);
            indexed_ = &shard;
        }
        const std::size_t at = static_cast<std::size_t>(row) * indexRowBytes;
        const auto offset = loadLittle<std::uint64_t>(index_, at);
        const auto size = loadLittle<std::uint64_t>(index_, at + sizeof offset);
        if (offset == UINT64_MAX && size == UINT64_MAX)
            return {};
        if (!rangeFits(offset, size, shard.size))
            throwCorrupt("its index points past its end");
        return {shard.file, shard.offset + offset, size, shard.fileName};
    }

    std::string readIndex(const StoredValue& shard, std::int64_t rows) const {
        if (rows > mostChunksInShard)
            throw Error(ErrorCode::Limit, "a shard has more than the limit of 1,048,576 chunks");
        const std::size_t tableBytes = static_cast<std::size_t>(rows) * indexRowBytes;
        const std::size_t size = tableBytes + (layout_.indexHasChecksum ? sizeof(std::uint32_t) : 0);
        if (size > shard.size)
            throwTruncated();
        std::string index =
            ValueSource(shard, cache_).readString(layout_.indexComesFirst ? 0 : shard.size - size, size);
        const std::string_view table = std::string_view(index).substr(0, tableBytes);
        if (layout_.indexHasChecksum && crc32cOf(table) != loadLittle<std::uint32_t>(index, tableBytes))
            throwCorrupt("its index fails its checksum");
        return index;
    }

    const Storage& storage_;
    const ZarrLayout& layout_;
    std::span<const StoredValue> blocks_;
    SourceCache& cache_;
    std::size_t elementBytes_;
    Place strides_;
    Place chunkStrides_;
    Place gridStrides_;
    bool readsInBands_;
    std::map<Place, SourcePtr> open_;      ///< The compressed chunks that are partly read.
    const StoredValue* indexed_ = nullptr; ///< The shard that `index_` is of.
    std::string index_;
    std::string band_;
    std::uint64_t bandStart_ = 0;
};

class ZarrStorage final : public Storage {
public:
    ZarrStorage(const ZarrLayout& layout, std::span<const StoredValue> blocks)
        : layout_(layout), blocks_(blocks), isWhole_(std::ranges::all_of(blocks, [&](const StoredValue& block) {
              return block.isWhole() || (block.file == nullptr && layout.fillsWithZeros);
          })) {}
    std::uint64_t size() const override {
        return static_cast<std::uint64_t>(elementCount(layout_.shape)) * elementBytes(layout_.dtype);
    }
    std::uint64_t available() const override { return isWhole_ ? size() : 0; }

private:
    SourcePtr open(SourceCache& cache) const override {
        if (!isWhole_)
            return memorySource({});
        return std::make_shared<ZarrSource>(*this, layout_, blocks_, cache);
    }

    ZarrLayout layout_;
    std::span<const StoredValue> blocks_;
    bool isWhole_;
};

} // namespace

const Tensor* makeZarrTensor(Arena& arena, const ZarrLayout& layout, std::span<const StoredValue> blocks) {
    Tensor* tensor = makeUnpackedArray(arena, layout.dtype, layout.shape, arena.make<ZarrStorage>(layout, blocks));
    tensor->bigEndian = layout.isBigEndian;
    return tensor;
}

} // namespace cairn
