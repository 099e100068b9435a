#include "core/storage/rclone/pieces.h"

#include "core/base/limits.h"
#include "core/base/threads/parallel.h"
#include "core/storage/rclone/listings.h"

namespace cairn::rclone {
namespace {

constexpr std::uint64_t keptBytes = 64 * limits::mebibyte;

} // namespace

bool Piece::mayBeStale() const {
    return isFromIndex || (isDone && std::chrono::steady_clock::now() - arrival > freshFor);
}

Pieces::~Pieces() {
    // All are told first, so that they end side by side.
    for (std::jthread& thread : threads_)
        thread.request_stop();
}

PiecePtr Pieces::find(const IndexKey& file, std::uint64_t block, bool takesStale) const {
    const auto blocks = files_.find(file);
    if (blocks == files_.end() || !blocks->second.contains(block))
        return nullptr;
    const PiecePtr& piece = blocks->second.at(block);
    return piece->failure || (!takesStale && piece->mayBeStale()) ? nullptr : piece;
}

void Pieces::add(const PiecePtr& piece) {
    for (std::uint64_t block = piece->first; block < piece->first + piece->count; ++block)
        files_[piece->file][block] = piece;
    byAge_.push_back(piece);
    blockCount_ += piece->count;
    while (blockCount_ * blockBytes > keptBytes) {
        remove(byAge_.front());
        byAge_.pop_front();
    }
}

PiecePtr Pieces::request(const RemoteAddress& address, Piece wanted, bool isUrgent) {
    PiecePtr piece = std::make_shared<Piece>(std::move(wanted));
    add(piece);
    queue_.emplace(isUrgent ? queue_.begin() : queue_.end(), address, piece);
    const std::size_t mostCalls = address.kind == RemoteAddress::Kind::Bucket ? overlappedBucketCalls : overlappedCalls;
    if (idle_ < queue_.size() && threads_.size() < std::min(mostCalls, mostWorkers()))
        threads_.emplace_back([this](const std::stop_token& stop) { work(stop); });
    changed_.notify_all();
    return piece;
}

void Pieces::await(const Piece& piece, std::unique_lock<std::mutex>& held, const Context& context) {
    if (!changed_.wait(held, context.stop, [&] { return piece.isDone; }))
        throw Cancelled();
}

void Pieces::forget(const std::string& path) {
    const std::lock_guard held(mutex_);
    std::erase_if(files_, [&](const auto& file) { return file.first.path == path; });
}

void Pieces::forgetAll() {
    const std::lock_guard held(mutex_);
    files_.clear();
}

void Pieces::remove(const PiecePtr& piece) {
    blockCount_ -= piece->count;
    const auto blocks = files_.find(piece->file);
    if (blocks == files_.end())
        return;
    std::erase_if(blocks->second, [&](const auto& block) { return block.second == piece; });
    if (blocks->second.empty())
        files_.erase(blocks);
}

/// A piece can serve several jobs, so no job's stop ends its fetching, and a failure counts for each that reads it.
void Pieces::work(const std::stop_token& stop) {
    const Context context = Context().stoppedBy(stop);
    std::unique_lock held(mutex_);
    for (;;) {
        ++idle_;
        changed_.wait(held, stop, [this] { return !queue_.empty(); });
        --idle_;
        if (stop.stop_requested())
            return;
        const RemoteAddress address = std::move(queue_.front().first);
        const PiecePtr piece = queue_.front().second.lock();
        queue_.pop_front();
        if (!piece)
            continue;
        held.unlock();
        std::exception_ptr failure;
        const IndexKey& file = piece->file;
        const std::uint64_t offset = piece->first * blockBytes;
        const std::uint64_t length = std::min(piece->count * blockBytes, file.size - offset);
        try {
            piece->bytes =
                client_.readRange(address, {FileType::Regular, file.size, file.modifiedNs}, offset, length, context);
        } catch (const std::exception&) {
            failure = std::current_exception();
        }
        held.lock();
        piece->failure = failure;
        piece->isDone = true;
        piece->arrival = std::chrono::steady_clock::now();
        changed_.notify_all();
    }
}

} // namespace cairn::rclone
