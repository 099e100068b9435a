#include "core/storage/rclone/index.h"

#include "core/base/checksum.h"
#include "core/base/error.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/path.h"

#include <sqlite3.h>

#include <functional>
#include <mutex>
#include <variant>

namespace cairn::remote {
namespace {

/// The version is in the name, so that releases can share a cache.
constexpr std::string_view indexName = "remote-index-1.sqlite";
/// Of up to 64 KiB each, so a gibibyte in all. The oldest go first.
constexpr std::int64_t mostBlocks = 16384;

using Parameter = std::variant<std::int64_t, std::string_view>;

struct Failure {
    int code;
};

class Index {
public:
    using RowHandler = std::function<void(sqlite3_stmt*)>;

    static void use(const std::function<void(Index&)>& action) {
        // Threads that fetch can outlive `main`.
        static auto* const index = new Index;
        const std::lock_guard lock(index->mutex_);
        for (int attempt = 0; attempt < 2; ++attempt) {
            try {
                index->open();
                return action(*index);
            } catch (const Failure& failure) {
                index->database_.reset();
                if (failure.code != SQLITE_CORRUPT && failure.code != SQLITE_NOTADB && failure.code != SQLITE_ERROR)
                    return;
                discardTree(index->path_);
                discardTree(index->path_ + "-journal");
            } catch (const Error&) {
                return;
            }
        }
    }

    void run(const char* sql, std::initializer_list<Parameter> parameters = {}, const RowHandler& onRow = {}) {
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

private:
    static void require(int code) {
        if (code != SQLITE_OK && code != SQLITE_ROW && code != SQLITE_DONE)
            throw Failure{code};
    }

    void open() {
        if (database_ && cairn::fileInfo(path_).id == id_)
            return;
        path_ = joinPath(cacheFolder(), indexName);
        createPrivateFile(path_);
        id_ = cairn::fileInfo(path_).id;
        sqlite3* raw = nullptr;
        const int code = sqlite3_open_v2(path_.c_str(), &raw, SQLITE_OPEN_READWRITE, nullptr);
        database_.reset(raw);
        require(code);
        sqlite3_busy_timeout(raw, 200);
        run("PRAGMA synchronous = OFF");
        run("CREATE TABLE IF NOT EXISTS blocks (path BLOB, size INTEGER, modified INTEGER, block INTEGER, crc INTEGER, "
            "bytes BLOB, UNIQUE (path, block))");
    }

    std::mutex mutex_;
    std::string path_;
    FileId id_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
};

} // namespace

std::optional<std::string> findInIndex(const IndexKey& file, std::uint64_t block) {
    std::optional<std::string> found;
    Index::use([&](Index& index) {
        index.run("SELECT crc, bytes FROM blocks WHERE path = ? AND size = ? AND modified = ? AND block = ?",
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

void addToIndex(const IndexKey& file, std::uint64_t block, std::string_view bytes) {
    const auto size = static_cast<std::int64_t>(file.size);
    const auto number = static_cast<std::int64_t>(block);
    const std::int64_t crc = crc32Of(bytes);
    Index::use([&](Index& index) {
        index.run("BEGIN IMMEDIATE");
        index.run("DELETE FROM blocks WHERE path = ? AND (size != ? OR modified != ?)",
                  {file.path, size, file.modifiedNs});
        index.run("DELETE FROM blocks WHERE path = ?1 AND "
                  "EXISTS (SELECT 1 FROM blocks WHERE path = ?1 AND block = ?2 AND crc != ?3)",
                  {file.path, number, crc});
        index.run("DELETE FROM blocks WHERE rowid <= (SELECT max(rowid) FROM blocks) - ?", {mostBlocks});
        index.run("INSERT OR REPLACE INTO blocks VALUES (?, ?, ?, ?, ?, ?)",
                  {file.path, size, file.modifiedNs, number, crc, bytes});
        index.run("COMMIT");
    });
}

void dropFromIndex(const std::string& path) {
    Index::use([&](Index& index) { index.run("DELETE FROM blocks WHERE path = ?", {path}); });
}

} // namespace cairn::remote
