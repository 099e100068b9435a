#include "core/storage/local/staging_folder.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"

#include <unistd.h>

#include <csignal>

namespace cairn {
namespace {

/// Whether a process on another machine lives cannot be asked, so its folder is left alone for this long.
constexpr std::int64_t longestJobNs = 86400 * nanosecondsPerSecond;

/// `mark` is what follows the prefix in a staging folder's name.
bool hasEndedHere(std::string_view mark) {
    const std::string machine = machineMark();
    const auto process = mark.starts_with(machine) ? parseInteger(mark.substr(machine.size())) : std::nullopt;
    return process && *process > 0 && ::kill(static_cast<pid_t>(*process), 0) != 0 && errno == ESRCH;
}

} // namespace

StagingFolder::StagingFolder(std::string parent, std::string prefix)
    : parent_(std::move(parent)), prefix_(std::move(prefix)),
      path_(joinPath(parent_, prefix_ + machineMark() + std::to_string(::getpid()))) {
    deleteTree(path_, localOnly);
    for (const std::string& name : listNames(parent_, localOnly)) {
        if (!name.starts_with(prefix_))
            continue;
        const bool isOld = nowNs() - fileInfo(joinPath(parent_, name), localOnly).modifiedNs > longestJobNs;
        if (isOld || hasEndedHere(std::string_view(name).substr(prefix_.size())))
            discard(name);
    }
    if (!createFolder(path_, localOnly))
        throwSystemError(path_, EEXIST);
}

StagingFolder::~StagingFolder() {
    discardTree(path_, localOnly);
}

void StagingFolder::discardRivals() const {
    for (const std::string& name : listNames(parent_, localOnly)) {
        if (name.starts_with(prefix_))
            discard(name);
    }
}

/// The rival's folder is renamed first, so that one who is still alive fails, and cannot publish half of its files.
void StagingFolder::discard(const std::string& name) const try {
    moveReplacing(joinPath(parent_, name), path_, localOnly);
    deleteTree(path_, localOnly);
} catch (const Error&) {
    // It is gone already, or is another user's.
    return;
}

} // namespace cairn
