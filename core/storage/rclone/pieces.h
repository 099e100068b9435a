/// The bytes of remote files that were asked for lately, and the threads that fetch them.
#pragma once

#include "core/storage/rclone/client.h"
#include "core/storage/rclone/index.h"

#include <condition_variable>
#include <deque>
#include <thread>

namespace cairn::rclone {

constexpr std::uint64_t blockBytes = 65536;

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
    bool mayBeStale() const;
};
using PiecePtr = std::shared_ptr<Piece>;

class Pieces {
public:
    explicit Pieces(Client& client) : client_(client) {}
    Pieces(const Pieces&) = delete;
    Pieces& operator=(const Pieces&) = delete;
    ~Pieces();

    /// To be held for the next four calls.
    std::unique_lock<std::mutex> lock() { return std::unique_lock(mutex_); }
    PiecePtr find(const IndexKey& file, std::uint64_t block, bool takesStale) const;
    void add(const PiecePtr& piece);
    PiecePtr request(const RemoteAddress& address, Piece wanted, bool isUrgent);
    void await(const Piece& piece, std::unique_lock<std::mutex>& held, const Context& context);

    void forget(const std::string& path);
    void forgetAll();

private:
    void remove(const PiecePtr& piece);
    void work(const std::stop_token& stop);

    Client& client_;
    std::mutex mutex_;
    std::map<IndexKey, std::map<std::uint64_t, PiecePtr>> files_;
    std::deque<PiecePtr> byAge_;
    std::uint64_t blockCount_ = 0;
    std::deque<std::pair<RemoteAddress, std::weak_ptr<Piece>>> queue_;
    std::condition_variable_any changed_;
    std::size_t idle_ = 0;
    std::vector<std::jthread> threads_;
};

} // namespace cairn::rclone
