#include "core/ops/remove/run_contents.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/frameworks/registry.h"
#include "core/storage/ancestors.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

/// A larger file that Cairn does not know as a log may be a data set.
constexpr std::uint64_t largestLooseFile = 50'000'000;
constexpr std::size_t mostLooseFiles = 200;
constexpr int timestampDigits = 14;
constexpr std::uint64_t largestMarker = 64;

/// Logs, settings, plots, small states, and markers such as "done".
bool isLikeOutput(std::string_view name, const FileInfo& file) {
    if (name.starts_with("requirements") || name.starts_with('.') || file.size > largestLooseFile)
        return false;
    if (fileSuffix(name).empty())
        return file.size <= largestMarker;
    return isOneOf(fileSuffix(name), {".csv", ".tsv", ".json", ".jsonl", ".yaml", ".yml",    ".txt",  ".log",
                                      ".out", ".err", ".png",  ".jpg",   ".svg",  ".gif",    ".html", ".pkl",
                                      ".npy", ".npz", ".pt",   ".pth",   ".bin",  ".states", ".md5"});
}

/// Trainers put their logs and pictures in these, but so may people their own files.
bool isOutputFolder(std::string_view name) {
    const bool isTimestamp = std::ranges::count_if(name, isDigit) >= timestampDigits && isDigit(name.front());
    return isTimestamp || isOneOf(lowercase(name), {"log", "logs", "train_logs", "tb", "tb_logs", "tensorboard", "eval",
                                                    "samples", "sample", "plots", "vis_data"});
}

/// Some trainers name a log by its time alone, and some copy their configuration, which is Python, beside it.
bool isLikeLogOrItsSettings(const std::string& path) {
    const std::string_view name = fileName(path);
    return (fileSuffix(name).empty() && std::ranges::count_if(name, isDigit) >= timestampDigits) ||
           path.ends_with("/vis_data/config.py");
}

/// Only a tracker or Cairn itself writes in these.
bool isProgramsFolder(std::string_view name) {
    return name == trashName || allFrameworks().anyLists(&Framework::logFolders, name);
}

class RunContents {
public:
    explicit RunContents(const NamedTarget& target) : target_(target), run_(*target.run) {
        known_ = {run_.hyperparameterFile};
        known_.insert(run_.pointerFiles.begin(), run_.pointerFiles.end());
        for (const RunLog& log : run_.logs) {
            if (log.id.empty() && log.path != run_.path && log.path != run_.home)
                known_.insert(log.path);
        }
        for (const Dump& dump : run_.dumps)
            own_.insert(dump.path);
        topFolders_ = {target.path, run_.home, run_.path};
        for (const Checkpoint& row : run_.checkpoints)
            add(row);
    }

    bool isOwn(const std::string& path) const { return own_.contains(path); }

    bool isOutput(const std::string& path, const FileInfo& file) {
        const std::string_view name = fileName(path);
        if (known_.contains(path) || contains(name, "tfevents"))
            return true;
        bool isInOutputFolder = false;
        for (const std::string& folder : leadingFolders(path)) {
            if (folder.size() <= target_.path.size() || topFolders_.contains(folder))
                continue;
            if (known_.contains(folder) || isProgramsFolder(fileName(folder)))
                return true;
            isInOutputFolder = isInOutputFolder || isOutputFolder(fileName(folder));
        }
        if (isInOutputFolder)
            return isLikeOutput(name, file) || isLikeLogOrItsSettings(path);
        return topFolders_.contains(parentPath(path)) && isLikeOutput(name, file) && !foreign_.contains(path) &&
               ++looseFiles_ <= mostLooseFiles;
    }

private:
    void add(const Checkpoint& row) {
        if (row.path != run_.path)
            topFolders_.insert(parentPath(row.path));
        if (row.holds != Holding::Model && row.holds != Holding::Optimizer)
            return;
        for (const CheckpointFile& file : row.files)
            (row.isVisitor ? foreign_ : own_).insert(file.path);
    }

    const NamedTarget& target_;
    const Run& run_;
    std::set<std::string> own_;
    std::set<std::string> foreign_; ///< Models from elsewhere, such as a teacher.
    std::set<std::string> known_;
    std::set<std::string> topFolders_;
    std::size_t looseFiles_ = 0;
};

/// One model that nothing ties to a training may lie in any folder, such as that of downloads.
bool showsTraining(const Run& run) {
    return !run.logs.empty() || !run.dumps.empty() || run.modelCount() > 1 ||
           std::ranges::any_of(run.checkpoints, &Checkpoint::hasCounter);
}

} // namespace

std::vector<std::string> requireOnlyRunFiles(const NamedTarget& target, const Stamp& stamp) {
    RunContents contents(target);
    std::vector<std::string> others;
    for (const auto& [path, entry] : stamp.entries()) {
        if (entry.file.type != FileType::Regular || contents.isOwn(path))
            continue;
        if (!contents.isOutput(path, entry.file) || (!showsTraining(*target.run) && !contains(path, trashName)))
            throw Error(ErrorCode::Denied,
                        fmt::format("it holds {}, which is not known to be the run's", relativePath(path, target.path)),
                        target.path, {Remedy::NameCheckpoints});
        others.push_back(path);
    }
    std::ranges::stable_sort(others, std::greater(),
                             [&](const std::string& path) { return stamp.entries().at(path).file.size; });
    return others;
}

} // namespace cairn
