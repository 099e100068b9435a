#include "core/storage/rclone/source.h"

#include "core/base/checksum.h"
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/read_context.h"
#include "core/storage/file_system.h"
#include "core/storage/local/process.h"
#include "core/storage/rclone/calls.h"
#include "core/storage/rclone/index.h"
#include "core/storage/rclone/listings.h"
#include "core/storage/rclone/tree.h"

#include <condition_variable>
#include <deque>
#include <thread>
#include <utility>

namespace cairn::remote {
namespace {

constexpr std::uint64_t blockBytes = 65536;
constexpr std::uint64_t blocksPerRequest = 64;
constexpr std::uint64_t mostBlocksAhead = 512;
/// A run this long is a stream, and no longer a header.
constexpr std::uint64_t shortestStream = 4;
constexpr std::uint64_t keptBytes = 64 * limits::mebibyte;
constexpr std::uint64_t largestIndexedRead = 32 * limits::mebibyte;

/// Two S3 providers can each have a bucket of one name.
std::string identityOf(const RemoteAddress& address) {
    const std::string endpoints = environmentValue("AWS_ENDPOINT_URL_S3") + environmentValue("AWS_ENDPOINT_URL");
    return address.canonical() + (address.root.starts_with("s3:") ? '\n' + std::to_string(crc32Of(endpoints)) : "");
}

/// Consecutive blocks of one file, which one request brings.
struct Piece {
    IndexKey file;
    std::uint64_t first = 0;
    std::uint64_t count = 0;
    bool isFromIndex = false;
    bool isDone = false;
    bool isIndexed = false;
    std::string bytes;
    std::exception_ptr failure;
    std::chrono::steady_clock::time_point arrival;

    /// Whether its bytes can be older than a listing would be.
    bool mayBeStale() const { return isFromIndex || (isDone && std::chrono::steady_clock::now() - arrival > freshFor); }
};
using PiecePtr = std::shared_ptr<Piece>;

/// The pieces that were asked for lately, and the threads that fetch them.
class Pieces {
public:
    static Pieces& instance() {
        // Its threads outlive `main`.
        static auto* const pieces = new Pieces;
        return *pieces;
    }

    std::mutex mutex; ///< Held for every call.

    PiecePtr find(const IndexKey& file, std::uint64_t block, bool takesStale) const {
        const auto blocks = files_.find(file);
        if (blocks == files_.end() || !blocks->second.contains(block))
            return nullptr;
        const PiecePtr& piece = blocks->second.at(block);
        return piece->failure || (!takesStale && piece->mayBeStale()) ? nullptr : piece;
    }

    void add(const PiecePtr& piece) {
        for (std::uint64_t block = piece->first; block < piece->first + piece->count; ++block)
            files_[piece->file][block] = piece;
        byAge_.push_back(piece);
        for (blockCount_ += piece->count; blockCount_ * blockBytes > keptBytes; byAge_.pop_front())
            remove(byAge_.front());
    }

    PiecePtr request(const RemoteAddress& address, Piece wanted, bool isUrgent) {
        PiecePtr piece = std::make_shared<Piece>(std::move(wanted));
        add(piece);
        queue_.emplace(isUrgent ? queue_.begin() : queue_.end(), address, piece);
        if (idle_ < queue_.size() && threads_ < overlappedCalls) {
            std::thread(&Pieces::work, this).detach();
            ++threads_;
        }
        changed_.notify_all();
        return piece;
    }

    void await(const Piece& piece, std::unique_lock<std::mutex>& lock) {
        if (!changed_.wait(lock, ReadContext::current().stop, [&] { return piece.isDone; }))
            throw Cancelled();
    }

    void forget(const std::string& path) {
        std::erase_if(files_, [&](const auto& file) { return file.first.path == path; });
    }

    void forgetAll() { files_.clear(); }

private:
    void remove(const PiecePtr& piece) {
        blockCount_ -= piece->count;
        const auto blocks = files_.find(piece->file);
        if (blocks == files_.end())
            return;
        std::erase_if(blocks->second, [&](const auto& block) { return block.second == piece; });
        if (blocks->second.empty())
            files_.erase(blocks);
    }

    void work() {
        for (std::unique_lock lock(mutex);;) {
            ++idle_;
            changed_.wait(lock, [this] { return !queue_.empty(); });
            --idle_;
            const RemoteAddress address = std::move(queue_.front().first);
            const PiecePtr piece = queue_.front().second.lock();
            queue_.pop_front();
            if (!piece)
                continue;
            lock.unlock();
            std::exception_ptr failure;
            const IndexKey& file = piece->file;
            const std::uint64_t offset = piece->first * blockBytes;
            try {
                piece->bytes = rclone::readRange(address, {FileType::Regular, file.size, file.modifiedNs}, offset,
                                                 std::min(piece->count * blockBytes, file.size - offset));
            } catch (const std::exception&) {
                failure = std::current_exception();
            }
            lock.lock();
            piece->failure = failure;
            piece->isDone = true;
            piece->arrival = std::chrono::steady_clock::now();
            changed_.notify_all();
        }
    }

    std::map<IndexKey, std::map<std::uint64_t, PiecePtr>> files_;
    std::deque<PiecePtr> byAge_;
    std::uint64_t blockCount_ = 0;
    std::deque<std::pair<RemoteAddress, std::weak_ptr<Piece>>> queue_;
    std::condition_variable_any changed_;
    std::size_t threads_ = 0;
    std::size_t idle_ = 0;
};

class RemoteSource final : public ByteSource {
public:
    RemoteSource(RemoteAddress address, const FileInfo& info)
        : ByteSource(info.size), address_(std::move(address)), file_{identityOf(address_), info.size, info.modifiedNs} {
    }

private:
    void readInBounds(std::uint64_t offset, std::span<char> out) override try {
        // A file that was written this very moment can change again, and keep its time.
        fillsIndex_ = ReadContext::current().isListing && out.size() <= largestIndexedRead &&
                      std::abs(nowNs() - file_.modifiedNs) > 2 * nanosecondsPerSecond;
        usesIndex_ = fillsIndex_ && ReadContext::current().trustsIndex;
        const ReadAheadBounds around = ReadAheadBounds::current();
        const std::uint64_t end = offset + out.size();
        const std::uint64_t recordStart = offset - std::min(offset, around.before);
        const std::uint64_t recordEnd = end + std::min(size() - end, around.after);
        while (!out.empty()) {
            const std::size_t length = std::min<std::uint64_t>(out.size(), mostBlocksAhead / 2 * blockBytes);
            readPart(offset, out.first(length), recordStart / blockBytes, blocksUpTo(recordEnd));
            offset += length;
            out = out.subspan(length);
        }
    } catch (const Error& error) {
        if (error.code() == ErrorCode::Changed)
            forget(address_.typed);
        throw;
    }

    static std::uint64_t blocksUpTo(std::uint64_t end) { return (end + blockBytes - 1) / blockBytes; }

    void readPart(std::uint64_t offset, std::span<char> out, std::uint64_t recordFirst, std::uint64_t recordEnd) {
        const std::uint64_t first = offset / blockBytes;
        const std::uint64_t end = blocksUpTo(offset + out.size());
        for (std::uint64_t block = first; usesIndex_ && block < end; ++block)
            loadFromIndex(block);
        std::unique_lock lock(pieces_.mutex);
        // A zip's directory lies just before its end, and is always wanted next.
        const bool isTail = first > 1 && end == blocksUpTo(size()) && ReadContext::current().isListing && !has(end - 1);
        const std::vector<PiecePtr> needed = require(isTail ? first - 1 : first, end, true);
        if (!ReadContext::current().isListing)
            readAhead(first, end, recordFirst, recordEnd);
        for (const PiecePtr& piece : needed) {
            pieces_.await(*piece, lock);
            if (piece->failure)
                std::rethrow_exception(piece->failure);
            const bool isNew = fillsIndex_ && !piece->isFromIndex && !std::exchange(piece->isIndexed, true);
            lock.unlock();
            const std::uint64_t start = piece->first * blockBytes;
            if (const std::uint64_t from = std::max(start, offset); from < start + piece->bytes.size())
                piece->bytes.copy(out.data() + (from - offset), out.size() - (from - offset), from - start);
            for (std::uint64_t i = 0; isNew && i < piece->count; ++i)
                addToIndex(file_, piece->first + i, std::string_view(piece->bytes).substr(i * blockBytes, blockBytes));
            lock.lock();
        }
    }

    bool has(std::uint64_t block) const { return pieces_.find(file_, block, usesIndex_) != nullptr; }

    void loadFromIndex(std::uint64_t block) {
        std::unique_lock lock(pieces_.mutex);
        if (has(block))
            return;
        lock.unlock();
        std::optional<std::string> bytes = findInIndex(file_, block);
        lock.lock();
        if (bytes && bytes->size() == std::min(blockBytes, size() - block * blockBytes))
            pieces_.add(std::make_shared<Piece>(Piece{file_, block, 1, true, true, true, std::move(*bytes), nullptr}));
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

    Pieces& pieces_ = Pieces::instance();
    RemoteAddress address_;
    IndexKey file_;
    bool fillsIndex_ = false;
    bool usesIndex_ = false;
};

} // namespace

SourcePtr openSource(const RemoteAddress& address, const FileInfo& info) {
    return std::make_shared<RemoteSource>(address, info);
}

void forgetBytes(const RemoteAddress& address) {
    dropFromIndex(identityOf(address));
    const std::lock_guard lock(Pieces::instance().mutex);
    Pieces::instance().forget(identityOf(address));
}

void forgetFetchedBytes() {
    const std::lock_guard lock(Pieces::instance().mutex);
    Pieces::instance().forgetAll();
}

} // namespace cairn::remote
