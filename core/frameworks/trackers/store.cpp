#include "core/frameworks/trackers/store.h"

#include "core/base/clock.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

constexpr int deepestKey = 8;
constexpr std::size_t mostKeys = 20'000;

void addFilesBelow(const std::string& folder, const std::string& prefix, int depth, std::vector<std::string>& files,
                   const Context& context) {
    for (const FolderEntry& entry : entriesOrNone(folder, context)) {
        if (entry.name.starts_with('.') || files.size() == mostKeys)
            continue;
        if (entry.type == FileType::Regular)
            files.push_back(prefix + entry.name);
        else if (entry.type == FileType::Folder && !entry.isLink && depth < deepestKey)
            addFilesBelow(joinPath(folder, entry.name), prefix + entry.name + '/', depth + 1, files, context);
    }
}

} // namespace

std::vector<RecordHead> Store::readHeads(const Context& context) const {
    std::vector<RecordHead> heads(records_.size());
    for (std::size_t i = 0; i < records_.size(); ++i) {
        context.throwIfStopped();
        try {
            heads[i] = readHead(records_[i], context);
        } catch (const Error&) {
            // Whoever reads the whole record reports the fault.
        }
    }
    return heads;
}

FileType typeOf(const std::string& path, const Context& context) {
    try {
        return fileInfo(path, context).type;
    } catch (const Error&) {
        return FileType::Missing;
    }
}

std::vector<std::string> filesBelow(const std::string& folder, const Context& context) {
    std::vector<std::string> files;
    // A listing that fails is not noted, so a folder that appears later would go unseen.
    if (typeOf(folder, context) == FileType::Folder)
        addFilesBelow(folder, "", 0, files, context);
    return files;
}

bool isRecent(std::int64_t writtenNs) {
    constexpr std::int64_t anHour = 3600 * nanosecondsPerSecond;
    return writtenNs > nowNs() - anHour;
}

void setHistory(FoundLog& log, History history) {
    for (const std::string& warning : history.warnings)
        log.history.warnings.push_back(log.path + ": " + warning);
    history.warnings = std::move(log.history.warnings);
    log.history = std::move(history);
}

void warnOnFailure(std::vector<std::string>& warnings, const std::string& path, const std::function<void()>& step) {
    try {
        step();
    } catch (const Error& error) {
        warnings.emplace_back(error.at(path).what());
    }
}

} // namespace cairn
