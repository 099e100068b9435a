/// Reading another program's SQLite database, which that program may be writing.
#pragma once

#include "core/base/context.h"

#include <optional>
#include <string>

struct sqlite3;
struct sqlite3_stmt;

namespace cairn {

/// One row of a query's result. Its texts last until the next row.
class DatabaseRow {
public:
    explicit DatabaseRow(sqlite3_stmt* statement) : statement_(statement) {}

    std::string_view text(int column) const;
    std::int64_t integer(int column) const;
    double number(int column) const;

private:
    sqlite3_stmt* statement_;
};

/// It creates and changes no file, and runs none of the views, triggers or virtual tables of a schema.
/// An instance belongs to one thread at a time. Errors name the file.
class Database {
public:
    /// A file of this machine, together with what its write-ahead log has committed.
    Database(const std::string& path, const Context& context);
    /// The bytes of a main file, which must outlive it. `path` is for messages.
    Database(std::string_view bytes, std::string path, const Context& context);

    /// `parameter` is bound to the query's one `?`, where it has one.
    void forEachRow(const char* query, std::optional<std::string_view> parameter,
                    const std::function<void(const DatabaseRow&)>& onRow);

private:
    void open(const std::string& address, const char* fileLayer);
    void require(int code) const;

    std::string path_;
    std::stop_token stop_;
    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
};

/// Reads a whole main file for `Database`, where SQLite cannot open the file itself.
std::string fetchDatabase(const std::string& path, const Context& context);
/// Whether a write-ahead log beside the file may hold changes that the file itself lacks.
bool hasPendingChanges(const std::string& path, const Context& context);

} // namespace cairn
