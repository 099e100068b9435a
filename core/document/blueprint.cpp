#include "core/document/blueprint.h"

#include "core/base/checksum.h"
#include "core/base/threads/parallel.h"
#include "core/storage/local/file_changes.h"

#include <atomic>

namespace cairn {
namespace {

/// Stays in a core's cache from reading to writing.
constexpr std::uint64_t chunkBytes = 512 * 1024;
/// A reader of computed bytes holds megabytes, so a slow disk gets no more of them than this, or than there are cores.
constexpr std::size_t mostReaders = 8;

using Piece = Blueprint::Piece;
using ChunkHandler = std::function<void(std::uint64_t offset, std::string_view bytes)>;

/// Reads every piece that has a storage, and sets its checksum.
void stream(std::span<Piece> pieces, const Context& context, const ChunkHandler& onChunk) {
    struct Chunk {
        Piece* piece;
        std::uint64_t offset;
        std::uint32_t crc;

        std::uint64_t size() const { return std::min(chunkBytes, piece->size - offset); }
    };
    std::vector<Chunk> chunks;
    for (Piece& piece : pieces) {
        if (piece.bytes == nullptr)
            continue;
        for (std::uint64_t offset = 0; offset < piece.size; offset += chunkBytes)
            chunks.push_back({&piece, offset, 0});
    }
    std::atomic<std::size_t> next = 0;
    const auto readChunks = [&] {
        SourceCache cache(context);
        std::string buffer;
        for (std::size_t index = next++; index < chunks.size(); index = next++) {
            context.throwIfStopped();
            Chunk& chunk = chunks[index];
            buffer.resize(std::max(buffer.size(), chunk.size()));
            const std::span<char> bytes(buffer.data(), chunk.size());
            cache.open(*chunk.piece->bytes)->read(chunk.offset, bytes);
            chunk.crc = crc32Of({bytes.data(), bytes.size()});
            onChunk(chunk.piece->offset + chunk.offset, {bytes.data(), bytes.size()});
        }
    };
    parallelFor(std::min(chunks.size(), std::max(mostReaders, workerCount())), [&](std::size_t, std::size_t) {
        try {
            readChunks();
        } catch (...) {
            next = chunks.size();
            throw;
        }
    });
    for (const Chunk& chunk : chunks)
        chunk.piece->crc = chunk.offset == 0 ? chunk.crc : joinCrc32(chunk.piece->crc, chunk.crc, chunk.size());
}

} // namespace

void Blueprint::add(const Storage& bytes) {
    if (bytes.available() < bytes.size())
        throw Error(ErrorCode::Truncated, "some of its data is missing");
    pieces_.push_back({size_, bytes.size(), &bytes, {}});
    size_ += bytes.size();
    if (size_ > limits::outputBytes)
        throw Error(ErrorCode::Limit, "the result would be larger than the limit of 4 TiB in one file");
}

void Blueprint::add(std::uint64_t size, Maker make) {
    pieces_.push_back({size_, size, nullptr, std::move(make)});
    size_ += size;
}

void Blueprint::write(const std::string& path, const Context& context) const {
    std::vector<Piece> pieces = pieces_;
    std::atomic<std::uint64_t> done = 0;
    const NewFile file(path);
    stream(pieces, context, [&](std::uint64_t offset, std::string_view bytes) {
        file.write(offset, bytes);
        context.report(done += bytes.size(), size_);
    });
    for (Piece& piece : pieces) {
        if (piece.make) {
            const std::string bytes = piece.make(pieces, context);
            piece.crc = crc32Of(bytes);
            file.write(piece.offset, bytes);
        }
    }
    file.sync();
    requireReadsBack(path, size_, checksumOf(pieces), context);
}

void requireReadsBack(const std::string& path, std::uint64_t size, std::uint32_t crc, const Context& context) {
    const FileStorage written(path, fileInfo(path, context));
    Piece whole{0, written.size(), &written, {}};
    stream({&whole, 1}, context, [](std::uint64_t, std::string_view) {});
    if (whole.size != size || whole.crc != crc)
        throw Error(ErrorCode::Io, "it did not read back as it was written", path);
}

std::uint32_t checksumOf(std::span<const Piece> pieces) {
    std::uint32_t crc = 0;
    for (const Piece& piece : pieces)
        crc = joinCrc32(crc, piece.crc, piece.size);
    return crc;
}

} // namespace cairn
