#include "core/runs/matching/log_search.h"

#include "core/base/text.h"
#include "core/base/threads/parallel.h"
#include "core/runs/logs/log_rows.h"
#include "core/runs/logs/logs.h"
#include "core/runs/matching/counted_log.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

using Entries = std::span<const FolderEntry>;

constexpr std::size_t mostFilesInFolder = 40;
constexpr std::size_t mostFolders = 60;
constexpr int deepestLogFolder = 3;
/// A log shows its counter within this much of its start, and a data set of any size costs no more.
constexpr std::uint64_t peekedBytes = 16384;
/// Without a counter, only a file this small is read.
constexpr std::uint64_t largestUncountedLog = 4'000'000;
constexpr std::uint64_t largestPrintedLog = 16'000'000;

bool holdsCheckpoints(Entries entries) {
    return std::ranges::any_of(entries, [](const FolderEntry& entry) {
        return entry.type == FileType::Regular && expectationOf(entry.name) == Expectation::Certain;
    });
}

bool namesCounter(std::string_view start) {
    const auto isCounter = [](const std::string& word) { return meansEpoch(word) || meansStep(word); };
    return std::ranges::any_of(words(start), isCounter);
}

enum class Looks : std::uint8_t { LikeNoLog, LikeLog, LikePrintedText };

Looks looksOf(const std::string& path, const Context& context) {
    const OpenFile file = openFile(path, context);
    const std::string start = normalizedText(file.source->readString(0, std::min(file.info.size, peekedBytes)));
    if (isPrintedLog(path, start))
        return file.info.size <= largestPrintedLog ? Looks::LikePrintedText : Looks::LikeNoLog;
    bool isLog = file.info.size <= largestUncountedLog || namesCounter(start);
    if (!isNamedAsLog(fileName(path))) {
        // The rows of a data set may hold any word, so only the top of the file counts.
        constexpr std::size_t topBytes = 600;
        const std::string top = start.substr(0, topBytes);
        isLog = namesCounter(top) && std::ranges::any_of(words(top), isScoreName);
    }
    return isLog ? Looks::LikeLog : Looks::LikeNoLog;
}

std::optional<FoundLog> readIf(Looks wanted, const std::string& path, const Context& context) {
    FoundLog log{.path = path};
    try {
        if (looksOf(path, context) != wanted)
            return std::nullopt;
        log.history = readTextLog(path, {}, context);
    } catch (const Error& error) {
        log.history.warnings.emplace_back(error.at(path).what());
    }
    const bool isWorthAWarning = isNamedAsLog(fileName(path)) && !isPrintedLog(path, "");
    if (log.history.curves.empty() && !isWorthAWarning)
        return std::nullopt;
    return log;
}

std::vector<std::string_view> textLogNames(Entries entries) {
    std::vector<std::string_view> names;
    for (const FolderEntry& entry : entries) {
        if (entry.type == FileType::Regular && mayBeLog(entry.name) && !isEventFile(entry.name))
            names.push_back(entry.name);
    }
    std::stable_partition(names.begin(), names.end(), isNamedAsLog);
    // So many tables are a data set, or the results of each epoch.
    if (names.size() > mostFilesInFolder)
        std::erase_if(names, [](std::string_view name) { return !isNamedAsLog(name) || !isFixedName(name); });
    names.resize(std::min(names.size(), mostFilesInFolder));
    return names;
}

class LogSearch {
public:
    explicit LogSearch(const Context& context) : context_(context) {}

    /// The folder's own logs, and those in its subfolders for logs.
    void searchHome(const std::string& folder, Entries entries, Tie tie) {
        take(folder, entries, tie);
        for (const FolderEntry& entry : entries) {
            if (entry.type == FileType::Folder && (isLogFolderName(entry.name) || isSplitName(entry.name)))
                searchBelow(joinPath(folder, entry.name), isSplitName(entry.name) ? deepestLogFolder : 1, tie);
            else if (entry.type == FileType::Folder && isScalarsFolder(entry.name))
                searchBelow(joinPath(folder, entry.name), deepestLogFolder, tie);
        }
    }

    /// A folder with checkpoints is another run's, and so are its logs.
    void searchBelow(const std::string& folder, int depth, Tie tie) {
        if (foldersSeen_ < mostFolders)
            searchListed(folder, entriesOrNone(folder, context_), depth, tie);
    }

    void searchListed(const std::string& folder, Entries entries, int depth, Tie tie) {
        if (++foldersSeen_ > mostFolders)
            return;
        const auto isForSaves = [](const FolderEntry& one) {
            return one.type == FileType::Folder && isSaveFolderName(one.name);
        };
        if (tie != Tie::Named && (holdsCheckpoints(entries) || std::ranges::any_of(entries, isForSaves)))
            return;
        take(folder, entries, tie);
        std::vector<std::string> inner;
        for (const FolderEntry& entry : entries) {
            const bool hasRoom = foldersSeen_ + inner.size() < mostFolders;
            if (entry.type == FileType::Folder && !entry.isLink && depth < deepestLogFolder && hasRoom)
                inner.push_back(joinPath(folder, entry.name));
        }
        std::vector<std::vector<FolderEntry>> listings(inner.size());
        overlapWaits(inner.size(), [&](std::size_t i) { listings[i] = entriesOrNone(inner[i], context_); });
        for (std::size_t i = 0; i < inner.size(); ++i)
            searchListed(inner[i], listings[i], depth + 1, tie);
    }

    /// For "checkpoints/first", these are "logs/first" and "logs/first.csv".
    void searchNamesakes(const std::string& project, const std::string& name) {
        for (const std::string_view logs : {"logs", "log", "runs", "tb", "tb_logs", "tensorboard", "results"}) {
            const std::string folder = joinPath(project, logs);
            if (typeOf(folder) != FileType::Folder)
                continue;
            if (typeOf(joinPath(folder, name)) == FileType::Folder)
                searchBelow(joinPath(folder, name), 2, Tie::Beside);
            for (const std::string_view ending : {".csv", ".jsonl", ".json", "_log.csv", "_metrics.csv"}) {
                const std::string path = joinPath(folder, name + std::string(ending));
                if (typeOf(path) == FileType::Regular)
                    found_.push_back({.path = path, .history = readTextLog(path, {}, context_)});
            }
        }
    }

    std::vector<FoundLog> finish() {
        // What a loop prints is rounded, so it counts only where nothing else has its validation scores.
        if (std::ranges::none_of(found_, hasHeldOutScore, &FoundLog::history))
            takePrinted();
        // The logs that were not reached may include the run's own.
        for (FoundLog& log : found_) {
            if (foldersSeen_ > mostFolders && log.tie == Tie::Beside && isBelow_.contains(log.path))
                log.tie = Tie::Nearby;
        }
        return std::move(found_);
    }

private:
    /// `add_scalars` makes a folder such as "Loss_val" for each line of a chart.
    static bool isScalarsFolder(std::string_view name) {
        const std::vector<std::string> parts = words(name);
        return parts.size() > 1 && isSplitName(parts.back()) && isScoreName(parts.front());
    }

    FileType typeOf(const std::string& path) const {
        try {
            return fileInfo(path, context_).type;
        } catch (const Error&) {
            return FileType::Missing;
        }
    }

    void take(const std::string& folder, Entries entries, Tie tie) {
        for (FoundLog& log : readLogsIn(folder, entries, context_)) {
            log.tie = tie;
            if (foldersSeen_ > 1)
                isBelow_.insert(log.path);
            found_.push_back(std::move(log));
        }
        for (const std::string_view name : textLogNames(entries)) {
            if (isPrintedLog(name, "") && printed_.size() < mostFilesInFolder)
                printed_.emplace_back(joinPath(folder, name), tie);
        }
    }

    void takePrinted() {
        for (const auto& [path, tie] : printed_) {
            std::optional<FoundLog> log = readIf(Looks::LikePrintedText, path, context_);
            if (!log)
                continue;
            log->tie = tie;
            found_.push_back(std::move(*log));
        }
    }

    const Context& context_;
    std::vector<std::pair<std::string, Tie>> printed_;
    std::vector<FoundLog> found_;
    std::set<std::string> isBelow_; ///< The logs that were found after the first folder for logs.
    std::size_t foldersSeen_ = 0;
};

/// Whether the logs of a home could as well be those of other checkpoints than the ones in `own`.
bool isShared(const std::string& home, Entries entries, std::string_view own, const Context& context) {
    return holdsCheckpoints(entries) || std::ranges::any_of(entries, [&](const FolderEntry& entry) {
               return entry.type == FileType::Folder && entry.name != own && isSaveFolderName(entry.name) &&
                      holdsCheckpoints(entriesOrNone(joinPath(home, entry.name), context));
           });
}

bool hasNumberedCheckpoints(Entries entries) {
    return std::ranges::any_of(entries, [](const FolderEntry& entry) {
        return expectationOf(entry.name) == Expectation::Certain && !isFixedName(entry.name);
    });
}

} // namespace

bool isNamedAsLog(std::string_view fileName) {
    return std::ranges::any_of(words(withoutSuffix(fileName)), [](const std::string& word) {
        return isOneOf(word, {"log", "logs", "trainlog", "metrics", "history", "hist", "results", "stats", "progress",
                              "scalars", "scores", "loss", "losses", "curves", "summary"});
    });
}

bool mayBeLog(std::string_view fileName) {
    const std::string suffix = fileSuffix(fileName);
    if (isEventFile(fileName) || isOneOf(suffix, {".csv", ".tsv", ".jsonl", ".ndjson"}))
        return !fileName.starts_with('.');
    return suffix == ".log" || (isOneOf(suffix, {".json", ".txt"}) && isNamedAsLog(fileName));
}

bool isLogFolderName(std::string_view name) {
    const std::vector<std::string> parts = words(name);
    const auto isForLogs = [](const std::string& word) {
        return isOneOf(word, {"log", "logs", "logdir", "tb", "tblogs", "tensorboard", "board", "runs", "events",
                              "summary", "summaries", "metrics", "results", "history", "stats", "curves"});
    };
    const auto isFiller = [&](const std::string& word) {
        return isForLogs(word) || isOneOf(word, {"train", "training", "csv", "tf", "tensor", "dir"});
    };
    return std::ranges::any_of(parts, isForLogs) && std::ranges::all_of(parts, isFiller);
}

bool isSaveFolderName(std::string_view name) {
    const std::vector<std::string> parts = words(name);
    const auto isForSaves = [](const std::string& word) {
        return meansModel(word) || isOneOf(word, {"checkpoints", "ckpts", "chkpts", "models", "weight", "save", "saves",
                                                  "saved", "snapshots", "snapshot", "trained", "pth", "dir"});
    };
    const auto isFiller = [&](const std::string& word) {
        return isForSaves(word) || isOneOf(word, {"tf", "training"});
    };
    return std::ranges::any_of(parts, isForSaves) && std::ranges::all_of(parts, isFiller);
}

std::string homeOf(const std::string& runFolder, const Context& context) {
    return isSaveFolderName(realName(runFolder, context)) ? parentPath(runFolder) : runFolder;
}

std::vector<FoundLog> readLogsIn(const std::string& folder, Entries entries, const Context& context) {
    std::vector<FoundLog> logs;
    for (const std::string_view name : textLogNames(entries)) {
        if (auto log = readIf(Looks::LikeLog, joinPath(folder, name), context))
            logs.push_back(std::move(*log));
    }
    if (std::ranges::any_of(entries, isEventFile, &FolderEntry::name))
        logs.push_back(
            {.path = joinPath(folder, eventFiles), .history = readLogs(folder, entries, {eventFiles}, {}, context)});
    return logs;
}

std::vector<FoundLog> findLogs(const Run& run, const Context& context) {
    LogSearch search(context);
    const std::vector<FolderEntry> entries = entriesOrNone(run.path, context);
    search.searchHome(run.path, entries, Tie::Beside);
    const auto isInCheckpoints = [](const Checkpoint& row) { return fileName(parentPath(row.path)) == "checkpoints"; };
    const auto inner = std::ranges::find_if(run.checkpoints, isInCheckpoints);
    if (inner != run.checkpoints.end() && fileName(run.path) != "checkpoints") {
        const std::string folder = parentPath(inner->path);
        search.searchHome(folder, entriesOrNone(folder, context), Tie::Beside);
    }
    if (const std::string home = run.home != run.path ? run.home : homeOf(run.path, context); home != run.path) {
        std::vector<FolderEntry> above = entriesOrNone(home, context);
        std::vector<FolderEntry> rivals = above;
        // A final model or a teacher at the top of a project leaves its log to the numbered saves.
        if (!hasNumberedCheckpoints(above))
            std::erase_if(rivals, [](const FolderEntry& entry) { return entry.type != FileType::Folder; });
        const bool mayBeOfOthers = isShared(home, rivals, realName(run.path, context), context);
        search.searchHome(home, above, mayBeOfOthers ? Tie::Nearby : Tie::Beside);
    } else if (const std::string parent = parentPath(run.path); isSaveFolderName(realName(parent, context))) {
        search.searchNamesakes(parentPath(parent), realName(run.path, context));
    }
    return search.finish();
}

std::vector<FoundLog> readLogsAt(const std::string& path, const Context& context) {
    const FileType type = fileInfo(path, context).type;
    if (type == FileType::Missing)
        throw notFound(path, context);
    std::vector<FoundLog> logs;
    if (type == FileType::Folder) {
        LogSearch search(context);
        search.searchBelow(path, 1, Tie::Named);
        logs = search.finish();
    } else if (isEventFile(fileName(path))) {
        const FolderEntry only{.name = std::string(fileName(path)), .type = FileType::Regular};
        logs.push_back({path, "", Tie::Named, readLogs(parentPath(path), {&only, 1}, {eventFiles}, {}, context)});
    } else {
        logs.push_back({path, "", Tie::Named, readTextLog(path, {}, context)});
    }
    if (std::ranges::any_of(logs, [](const FoundLog& log) { return !log.history.curves.empty(); }))
        return logs;
    if (!logs.empty() && !logs.front().history.warnings.empty())
        throw Error(ErrorCode::Corrupt, logs.front().history.warnings.front());
    throw Error(ErrorCode::Usage, "no table, JSON or TensorBoard events with numbers were found there", path);
}

} // namespace cairn
