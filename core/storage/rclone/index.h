/// A SQLite file in the user's cache that keeps the bytes which listings have read, by path, size and time. It is only
/// ever a short cut: where it is missing, damaged, busy or unwritable, it is rebuilt or done without.
#pragma once

#include "core/storage/file_system.h"

#include <mutex>
#include <variant>

struct sqlite3;
struct sqlite3_stmt;

namespace cairn::rclone {

struct IndexKey {
    std::string path;
    std::uint64_t size;
    std::int64_t modifiedNs;
    auto operator<=>(const IndexKey&) const = default;
};

/// Safe from several threads at once.
class Index {
public:
    std::optional<std::string> find(const IndexKey& file, std::uint64_t block);
    /// Also drops what it held of other versions of the file, which a block with other bytes reveals too.
    void add(const IndexKey& file, std::uint64_t block, std::string_view bytes);
    void drop(const std::string& path);

private:
    using Parameter = std::variant<std::int64_t, std::string_view>;
    using RowHandler = std::function<void(sqlite3_stmt*)>;

    void use(const std::function<void()>& action);
    void open();
    void run(const char* sql, std::initializer_list<Parameter> parameters = {}, const RowHandler& onRow = {});

    std::mutex mutex_;
    std::string path_;
    FileId id_;
    std::shared_ptr<sqlite3> database_;
};

} // namespace cairn::rclone
