#include "core/storage/rclone/index.h"

#include "core/base/checksum.h"
#include "core/base/error.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/path.h"

#include <sqlite3.h>

namespace cairn::rclone {
namespace {

/// The version is in the name, so that releases can share a cache.
constexpr std::string_view indexName = "remote-index-1.sqlite";
/// Of up to 64 KiB each, so a gibibyte in all. The oldest go first.
constexpr std::int64_t mostBlocks = 16384;

class Failure : public std::exception {
public:
    explicit Failure(int code) : code_(code) {}
    bool isDamage() const { return code_ == SQLITE_CORRUPT || code_ == SQLITE_NOTADB || code_ == SQLITE_ERROR; }

private:
    int code_;
};

void require(int code) {
    if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
        throw Failure(code);
}

} // namespace

void Index::use(const std::function<void()>& action) {
    const std::lock_guard lock(mutex_);
    for (int attempt = 0; attempt < 2; ++attempt) {
        try {
            open();
            return action();
        } catch (const Failure& failure) {
            database_.reset();
            if (!failure.isDamage())
                return;
            discardTree(path_, localOnly);
            discardTree(path_ + "-journal", localOnly);
        } catch (const Error&) {
            return;
        }
    }
}

void Index::run(const char* sql, std::initializer_list<Parameter> parameters, const RowHandler& onRow) {
    sqlite3_stmt* raw = nullptr;
    require(sqlite3_prepare_v2(database_.get(), sql, -1, &raw, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(raw, sqlite3_finalize);
    int position = 0;
    for (const Parameter& parameter : parameters) {
        const auto* bytes = std::get_if<std::string_view>(&parameter);
        require(bytes != nullptr ? sqlite3_bind_blob64(raw, ++position, bytes->data(), bytes->size(), nullptr)
                                 : sqlite3_bind_int64(raw, ++position, std::get<std::int64_t>(parameter)));
    }
    const int code = sqlite3_step(raw);
    require(code);
    if (code == SQLITE_ROW && onRow)
        onRow(raw);
}

void Index::open() {
    if (database_ && fileInfo(path_, localOnly).id == id_)
        return;
    path_ = joinPath(cacheFolder(), indexName);
    createPrivateFile(path_);
    id_ = fileInfo(path_, localOnly).id;
    sqlite3* raw = nullptr;
    const int code = sqlite3_open_v2(path_.c_str(), &raw, SQLITE_OPEN_READWRITE, nullptr);
    database_.reset(raw, sqlite3_close);
    require(code);
    sqlite3_busy_timeout(raw, 200);
    run("PRAGMA synchronous = OFF");
    run("CREATE TABLE IF NOT EXISTS blocks (path BLOB, size INTEGER, modified INTEGER, block INTEGER, crc INTEGER, "
        "bytes BLOB, UNIQUE (path, block))");
}

std::optional<std::string> Index::find(const IndexKey& file, std::uint64_t block) {
    std::optional<std::string> found;
    use([&] {
        run("SELECT crc, bytes FROM blocks WHERE path = ? AND size = ? AND modified = ? AND block = ?",
            {file.path, static_cast<std::int64_t>(file.size), file.modifiedNs, static_cast<std::int64_t>(block)},
            [&](sqlite3_stmt* row) {
                const auto* start = static_cast<const char*>(sqlite3_column_blob(row, 1));
                const std::string_view bytes(start, static_cast<std::size_t>(sqlite3_column_bytes(row, 1)));
                if (crc32Of(bytes) == sqlite3_column_int64(row, 0))
                    found = bytes;
            });
    });
    return found;
}

void Index::add(const IndexKey& file, std::uint64_t block, std::string_view bytes) {
    const auto size = static_cast<std::int64_t>(file.size);
    const auto number = static_cast<std::int64_t>(block);
    const std::int64_t crc = crc32Of(bytes);
    use([&] {
        run("BEGIN IMMEDIATE");
        run("DELETE FROM blocks WHERE path = ? AND (size != ? OR modified != ?)", {file.path, size, file.modifiedNs});
        run("DELETE FROM blocks WHERE path = ?1 AND "
            "EXISTS (SELECT 1 FROM blocks WHERE path = ?1 AND block = ?2 AND crc != ?3)",
            {file.path, number, crc});
        run("DELETE FROM blocks WHERE rowid <= (SELECT max(rowid) FROM blocks) - ?", {mostBlocks});
        run("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?)",
            {file.path, size, file.modifiedNs, number, crc, bytes});
        run("COMMIT");
    });
}

void Index::drop(const std::string& path) {
    use([&] { run("DELETE FROM blocks WHERE path = ?", {path}); });
}

} // namespace cairn::rclone
