#include "core/storage/rclone/source.h"

#include "core/base/checksum.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/storage/local/process.h"
#include "core/storage/network.h"

#include <utility>

namespace cairn::rclone {
namespace {

constexpr std::uint64_t blocksPerRequest = 64;
constexpr std::uint64_t mostBlocksAhead = 512;
/// A run this long is a stream, and no longer a header.
constexpr std::uint64_t shortestStream = 4;
constexpr std::uint64_t largestIndexedRead = 32 * limits::mebibyte;

class RemoteSource final : public ByteSource {
public:
    RemoteSource(RemoteAddress address, const FileInfo& info, Pieces& pieces, Index& index,
                 std::function<void()> onChanged, Context context)
        : ByteSource(info.size), context_(std::move(context)), pieces_(pieces), index_(index),
          onChanged_(std::move(onChanged)),
          address_(std::move(address)), file_{identityOf(address_), info.size, info.modifiedNs} {}

    void serve(const Context& context) override { context_ = context; }

private:
    void readInBounds(std::uint64_t offset, std::span<char> out, ReadAheadBounds bounds) override try {
        // A file that was written this very moment can change again, and keep its time.
        fillsIndex_ = context_.isListing && out.size() <= largestIndexedRead &&
                      std::abs(nowNs() - file_.modifiedNs) > 2 * nanosecondsPerSecond;
        usesIndex_ = fillsIndex_ && context_.trustsIndex;
        const std::uint64_t end = offset + out.size();
        const std::uint64_t recordStart = offset - std::min(offset, bounds.before);
        const std::uint64_t recordEnd = end + std::min(size() - end, bounds.after);
        while (!out.empty()) {
            const std::size_t length = std::min<std::uint64_t>(out.size(), mostBlocksAhead / 2 * blockBytes);
            readPart(offset, out.first(length), recordStart / blockBytes, blocksUpTo(recordEnd));
            offset += length;
            out = out.subspan(length);
        }
    } catch (const Error& error) {
        NetworkFailures::note(error, context_);
        if (error.code() == ErrorCode::Changed)
            onChanged_();
        throw;
    }

    static std::uint64_t blocksUpTo(std::uint64_t end) { return (end + blockBytes - 1) / blockBytes; }

    void readPart(std::uint64_t offset, std::span<char> out, std::uint64_t recordFirst, std::uint64_t recordEnd) {
        const std::uint64_t first = offset / blockBytes;
        const std::uint64_t end = blocksUpTo(offset + out.size());
        if (usesIndex_) {
            for (std::uint64_t block = first; block < end; ++block)
                loadFromIndex(block);
        }
        std::unique_lock lock = pieces_.lock();
        // A zip's directory lies just before its end, and is always wanted next.
        const bool isTail = first > 1 && end == blocksUpTo(size()) && context_.isListing && !has(end - 1);
        const std::vector<PiecePtr> needed = require(isTail ? first - 1 : first, end, true);
        if (!context_.isListing)
            readAhead(first, end, recordFirst, recordEnd);
        for (const PiecePtr& piece : needed) {
            pieces_.await(*piece, lock, context_);
            if (piece->failure)
                std::rethrow_exception(piece->failure);
            const bool isNew = fillsIndex_ && !piece->isFromIndex && !std::exchange(piece->isIndexed, true);
            lock.unlock();
            const std::uint64_t start = piece->first * blockBytes;
            if (const std::uint64_t from = std::max(start, offset); from < start + piece->bytes.size())
                piece->bytes.copy(out.data() + (from - offset), out.size() - (from - offset), from - start);
            if (isNew)
                addToIndex(*piece);
            lock.lock();
        }
    }

    bool has(std::uint64_t block) const { return pieces_.find(file_, block, usesIndex_) != nullptr; }

    void addToIndex(const Piece& piece) {
        for (std::uint64_t i = 0; i < piece.count; ++i)
            index_.add(file_, piece.first + i, std::string_view(piece.bytes).substr(i * blockBytes, blockBytes));
    }

    void loadFromIndex(std::uint64_t block) {
        std::unique_lock lock = pieces_.lock();
        if (has(block))
            return;
        lock.unlock();
        std::optional<std::string> bytes = index_.find(file_, block);
        lock.lock();
        if (bytes && bytes->size() == std::min(blockBytes, size() - block * blockBytes))
            pieces_.add(std::make_shared<Piece>(Piece{.file = file_,
                                                      .first = block,
                                                      .count = 1,
                                                      .isFromIndex = true,
                                                      .isDone = true,
                                                      .isIndexed = true,
                                                      .bytes = std::move(*bytes)}));
    }

    /// The pieces that cover some blocks, once the missing ones have been asked for.
    std::vector<PiecePtr> require(std::uint64_t block, std::uint64_t end, bool isUrgent) {
        std::vector<PiecePtr> found;
        while (block < end) {
            PiecePtr piece = pieces_.find(file_, block, usesIndex_);
            if (!piece) {
                std::uint64_t count = 1;
                while (count < blocksPerRequest && block + count < end && !has(block + count))
                    ++count;
                piece = pieces_.request(address_, {file_, block, count}, isUrgent);
            }
            block = piece->first + piece->count;
            found.push_back(std::move(piece));
        }
        return found;
    }

    /// The longer the run of blocks that were read just before, the further ahead. It stays within the record, unless
    /// that run began well before it.
    void readAhead(std::uint64_t first, std::uint64_t end, std::uint64_t recordFirst, std::uint64_t recordEnd) {
        std::uint64_t start = first;
        while (start > 0 && first - start < mostBlocksAhead / 4 && has(start - 1))
            --start;
        if (end - start < shortestStream)
            return;
        const std::uint64_t window = std::min(4 * (end - start), mostBlocksAhead);
        const bool spansRecords = start + 2 * shortestStream <= recordFirst;
        const std::uint64_t limit = std::min(end + window, spansRecords ? blocksUpTo(size()) : recordEnd);
        std::uint64_t missing = end;
        while (missing < limit && has(missing))
            ++missing;
        // Topping up a little at a time would cost a request for each read.
        if (missing - end <= window / 2 || limit - missing >= blocksPerRequest)
            require(missing, limit, false);
    }

    Context context_; ///< It keeps the owner of the next two alive.
    Pieces& pieces_;
    Index& index_;
    std::function<void()> onChanged_;
    RemoteAddress address_;
    IndexKey file_;
    bool fillsIndex_ = false;
    bool usesIndex_ = false;
};

} // namespace

SourcePtr openSource(const RemoteAddress& address, const FileInfo& info, Pieces& pieces, Index& index,
                     std::function<void()> onChanged, const Context& context) {
    return std::make_shared<RemoteSource>(address, info, pieces, index, std::move(onChanged), context);
}

std::string identityOf(const RemoteAddress& address) {
    if (!address.root.starts_with("s3:"))
        return address.canonical();
    // Two S3 providers can each have a bucket of one name.
    const std::string endpoints = environmentValue("AWS_ENDPOINT_URL_S3") + environmentValue("AWS_ENDPOINT_URL");
    return address.canonical() + '\n' + std::to_string(crc32Of(endpoints));
}

} // namespace cairn::rclone
