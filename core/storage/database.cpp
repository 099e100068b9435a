#include "core/storage/database.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/storage/file_system.h"

#include <fmt/format.h>
#include <sqlite3.h>

namespace cairn {
namespace {

constexpr std::uint64_t mostFetchedBytes = 256 * limits::mebibyte;
constexpr std::size_t mostRows = 50'000'000;
constexpr int longestValue = 16 * limits::mebibyte;
constexpr int waitForWriterMs = 3000;
constexpr int instructionsBetweenStops = 10'000;
/// The two bytes of the header that are 2 in a database with a write-ahead log, and 1 in any other.
constexpr std::size_t journalModeOffset = 18;

std::string addressOf(const std::string& path, std::string_view options) {
    std::string address = "file:";
    for (const char c : path)
        address += contains("%?#", {&c, 1}) ? fmt::format("%{:02X}", c) : std::string(1, c);
    return address.append("?").append(options);
}

bool usesWriteAheadLog(const std::string& path, const Context& context) {
    const OpenFile file = openFile(path, context);
    // SQLite would take it for a new database, and delete a log that lies beside it.
    if (file.info.size <= journalModeOffset)
        throw Error(ErrorCode::Truncated, "truncated: it is too short to be a database", path);
    return file.source->readString(journalModeOffset, 1) == "\2";
}

/// Refuses a pipe of that name, on which SQLite would wait for ever.
std::uint64_t sizeOfSideFile(const std::string& path, const Context& context) {
    const FileInfo info = fileInfo(path, context);
    if (info.type != FileType::Regular && info.type != FileType::Missing)
        throw Error(ErrorCode::Unsupported, "not a regular file", path);
    return info.size;
}

} // namespace

std::string_view DatabaseRow::text(int column) const {
    const auto* start = static_cast<const char*>(sqlite3_column_blob(statement_, column));
    return {start, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

std::int64_t DatabaseRow::integer(int column) const {
    return sqlite3_column_int64(statement_, column);
}

double DatabaseRow::number(int column) const {
    return sqlite3_column_double(statement_, column);
}

Database::Database(const std::string& path, const Context& context)
    : path_(path), stop_(context.stop), connection_(nullptr, sqlite3_close) {
    const bool isLogged = usesWriteAheadLog(path, context);
    const std::string real = canonicalPath(path, context);
    sizeOfSideFile(real + "-journal", context);
    // Left to itself, even a reader makes the log and its index, and marks its place in the index.
    if (sizeOfSideFile(real + "-wal", context) == 0) {
        open(addressOf(real, isLogged ? "immutable=1" : "mode=ro"), nullptr);
    } else if (sizeOfSideFile(real + "-shm", context) > 0) {
        open(addressOf(real, "readonly_shm=1"), nullptr);
    } else {
        // No program has a log without an index open. In this mode SQLite keeps the index in memory.
        open(addressOf(real, "mode=ro"), "unix-none");
        forEachRow("PRAGMA locking_mode = EXCLUSIVE", {}, [](const DatabaseRow&) {});
    }
}

Database::Database(std::string_view bytes, std::string path, const Context& context)
    : path_(std::move(path)), stop_(context.stop), connection_(nullptr, sqlite3_close) {
    open(":memory:", nullptr);
    const auto size = static_cast<sqlite3_int64>(bytes.size());
    // SQLite writes nothing to an image that is marked as read-only.
    auto* start = reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data()));
    require(sqlite3_deserialize(connection_.get(), "main", start, size, size, SQLITE_DESERIALIZE_READONLY));
}

void Database::open(const std::string& address, const char* fileLayer) {
    sqlite3* raw = nullptr;
    const int code = sqlite3_open_v2(address.c_str(), &raw, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, fileLayer);
    connection_.reset(raw);
    require(code);
    for (const int option : {SQLITE_DBCONFIG_DEFENSIVE, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE})
        require(sqlite3_db_config(raw, option, 1, nullptr));
    for (const int option : {SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_TRUSTED_SCHEMA})
        require(sqlite3_db_config(raw, option, 0, nullptr));
    require(sqlite3_drop_modules(raw, nullptr));
    require(sqlite3_exec(raw, "PRAGMA cell_size_check = ON", nullptr, nullptr, nullptr));
    sqlite3_limit(raw, SQLITE_LIMIT_LENGTH, longestValue);
    sqlite3_busy_timeout(raw, waitForWriterMs);
    const auto isStopped = [](void* stop) { return static_cast<std::stop_token*>(stop)->stop_requested() ? 1 : 0; };
    sqlite3_progress_handler(raw, instructionsBetweenStops, isStopped, &stop_);
}

void Database::require(int code) const {
    switch (code) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE:
        return;
    case SQLITE_INTERRUPT:
        throw Cancelled();
    case SQLITE_BUSY:
        throw Error(ErrorCode::Busy, "the database is locked by the program that writes it", path_);
    case SQLITE_READONLY:
        throw Error(ErrorCode::Unsupported, "a write was cut short, and its own program has to open it first", path_);
    default:
        throw Error(ErrorCode::Corrupt, sqlite3_errmsg(connection_.get()), path_);
    }
}

void Database::forEachRow(const char* query, std::optional<std::string_view> parameter,
                          const std::function<void(const DatabaseRow&)>& onRow) {
    sqlite3_stmt* raw = nullptr;
    require(sqlite3_prepare_v2(connection_.get(), query, -1, &raw, nullptr));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement(raw, sqlite3_finalize);
    if (parameter)
        require(sqlite3_bind_text64(raw, 1, parameter->data(), parameter->size(), nullptr, SQLITE_UTF8));
    for (std::size_t rows = 0; rows < mostRows; ++rows) {
        if (const int code = sqlite3_step(raw); code != SQLITE_ROW)
            return require(code);
        onRow(DatabaseRow(raw));
    }
    throw Error(ErrorCode::Limit, "a table has more than the limit of 50,000,000 rows", path_);
}

std::string fetchDatabase(const std::string& path, const Context& context) {
    const OpenFile file = openFile(path, context);
    if (file.info.size > mostFetchedBytes)
        throw Error(ErrorCode::Limit, "a database on remote storage is read only up to the limit of 256 MiB", path);
    std::string bytes = file.source->readString(0, file.info.size);
    // An image in memory can have no write-ahead log.
    if (bytes.size() > journalModeOffset + 1)
        bytes.replace(journalModeOffset, 2, "\1\1");
    return bytes;
}

bool hasPendingChanges(const std::string& path, const Context& context) {
    return fileInfo(path + "-wal", context).size > 0;
}

} // namespace cairn
