/// A place where a tracker keeps the records of a project's runs.
#pragma once

#include "core/runs/matching/found_log.h"
#include "core/storage/file_info.h"

namespace cairn {

/// What a listing of a store says of one record.
struct ListedRecord {
    std::string id;
    std::vector<std::string> paths; ///< The oldest first, where a run that was resumed has several.
};

/// What can be learnt of a record without reading its history.
struct RecordHead {
    std::string name;
    std::string project; ///< What the tracker files it under, or "".
    Properties settings;
    std::vector<std::string> linkedFolders; ///< Those of the checkpoints that it has links to.
    std::int64_t writtenNs = 0;             ///< When it was last written to.
    std::uint64_t bytes = 0;
    bool isDeleted = false;
    /// The file to watch, for a record that is so new that its settings may be yet to come.
    std::string unfinishedFile;
};

/// One scan lists a store once, and then asks it from several threads at once.
class Store {
public:
    virtual ~Store() = default;

    const std::vector<ListedRecord>& records() const { return records_; }
    /// One for each of `records`. That of a record which cannot be read is empty.
    virtual std::vector<RecordHead> readHeads(const Context& context) const;
    /// What cannot be read becomes a warning in the history.
    virtual FoundLog read(const ListedRecord& record, const Context& context) const = 0;

protected:
    virtual RecordHead readHead(const ListedRecord& /*record*/, const Context& /*context*/) const { return {}; }
    void add(ListedRecord record) { records_.push_back(std::move(record)); }

private:
    std::vector<ListedRecord> records_;
};

using StorePtr = std::shared_ptr<const Store>;

/// How the stores of one tracker are found.
struct StoreKind {
    std::string_view name;
    /// The paths of those that serve the project in this folder. It is asked for each folder around each run.
    std::vector<std::string> (*findIn)(const std::string& folder, const Context& context) = nullptr;
    /// Throws where the store cannot be listed.
    StorePtr (*open)(const std::string& path, const Context& context) = nullptr;
    /// Without a history, a record is a run's only where one names the other.
    bool hasHistories = true;
};

/// Missing also where that cannot be known, as above the folders that may be read.
FileType typeOf(const std::string& path, const Context& context);
/// The files below a folder, relative to it. Neither links to folders nor hidden entries are among them.
std::vector<std::string> filesBelow(const std::string& folder, const Context& context);
/// Whether a file was written so lately that more may follow.
bool isRecent(std::int64_t writtenNs);
/// Adds a history's own warnings to the record's, each naming the record.
void setHistory(FoundLog& log, History history);
/// Runs a step of reading a record, and turns its failure into a warning that names the file.
void warnOnFailure(std::vector<std::string>& warnings, const std::string& path, const std::function<void()>& step);

} // namespace cairn
