#include "core/ops/journal/change_folder.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/storage/ancestors.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace cairn {
namespace {

constexpr std::string_view changePrefix = "change-";
constexpr std::string_view stagedPrefix = "new-";

bool isRealFolder(const std::string& path) {
    const auto entry = entryInfo(path, localOnly);
    return entry && entry->file.type == FileType::Folder;
}

std::string trashOf(const std::string& root) {
    return joinPath(root, trashName);
}

/// ".git" is the one name that git and the Hugging Face Hub's uploads pass over at any depth, whatever their settings.
/// With no HEAD in it, git does not take it for a repository.
std::string folderOfChanges(const std::string& root, int version) {
    return version == 1 ? trashOf(root) : joinPath(trashOf(root), ".git");
}

void addChanges(const std::string& root, int version, std::vector<ChangeFolder>& changes) {
    const std::string folder = folderOfChanges(root, version);
    if (!entryInfo(folder, localOnly))
        return;
    if (!isRealFolder(folder))
        throw Error(ErrorCode::Exists, "Cairn keeps its trash here, but this is not a folder; move it away", folder);
    for (const std::string& name : listNames(folder, localOnly)) {
        const auto number =
            name.starts_with(changePrefix) ? parseInteger(name.substr(changePrefix.size())) : std::nullopt;
        const ChangeFolder change{root, number.value_or(0), version};
        if (number && fileName(change.path()) == name && isRealFolder(change.path()))
            changes.push_back(change);
    }
}

} // namespace

std::string ChangeFolder::path() const {
    return joinPath(folderOfChanges(root, version), fmt::format("{}{:06}", changePrefix, number));
}

std::string ChangeFolder::journal(Phase phase) const {
    constexpr std::array names{"journal.draft", "journal.open", "journal.done", "journal.blocked", "journal.purging"};
    return joinPath(path(), names.at(static_cast<std::size_t>(phase)));
}

Phase ChangeFolder::phase() const {
    for (const Phase phase : {Phase::Open, Phase::Done, Phase::Blocked, Phase::Purging}) {
        if (entryInfo(journal(phase), localOnly))
            return phase;
    }
    return Phase::Staging;
}

void ChangeFolder::advance(Phase from, Phase to) const {
    moveReplacing(journal(from), journal(to), localOnly);
    syncFolder(path(), localOnly);
}

std::string ChangeFolder::trashed(std::size_t index, const JournalStep& step) const {
    if (version == 1)
        return joinPath(path(), fmt::format("{}-{}", index, fileName(step.path).substr(0, 200)));
    return joinPath(path(), fmt::format("old-{}", index));
}

std::string ChangeFolder::staged(std::size_t index) const {
    return joinPath(path(), fmt::format("{}{}", stagedPrefix, index));
}

bool ChangeFolder::create() const {
    if (!entryInfo(trashOf(root), localOnly))
        keepingTimeOf(root, [&] { createFolder(trashOf(root), localOnly); });
    createFolder(folderOfChanges(root, version), localOnly);
    return createFolder(path(), localOnly);
}

void ChangeFolder::clearLitter() const {
    if (isRealFolder(path())) {
        for (const std::string& name : listNames(path(), localOnly)) {
            if (name.starts_with(stagedPrefix))
                deleteTree(joinPath(path(), name), localOnly);
        }
    }
    deleteTree(journal(Phase::Staging), localOnly);
    if (!deleteEmptyFolder(path(), localOnly))
        throw Error(ErrorCode::Corrupt, "it holds files but no journal; move them back by hand, or purge them", path());
    deleteEmptyTrash(root);
}

void ChangeFolder::purge() const try {
    if (const Phase now = phase(); now == Phase::Done || now == Phase::Blocked)
        advance(now, Phase::Purging);
    for (const std::string& name : listNames(path(), localOnly)) {
        if (const std::string inner = joinPath(path(), name); inner != journal(Phase::Purging))
            deleteTree(inner, localOnly);
    }
    deleteTree(path(), localOnly);
    deleteEmptyTrash(root);
} catch (const Error& error) {
    throw Error(error.code(), error.cause() + "; the change stands", error.path(), {Remedy::Purge});
}

std::vector<ChangeFolder> changesIn(const std::string& root) {
    std::vector<ChangeFolder> changes;
    for (int version = 1; version <= Journal::currentVersion; ++version)
        addChanges(root, version, changes);
    std::ranges::stable_sort(changes, {}, &ChangeFolder::number);
    return changes;
}

std::vector<ChangeFolder> changesAbove(const std::string& folder, const Context& context) {
    std::vector<ChangeFolder> changes;
    for (const std::string& above : foldersAbove(folder, context)) {
        try {
            std::ranges::move(changesIn(above), std::back_inserter(changes));
        } catch (const Error&) {
            // A trash that this user cannot read belongs to another.
            continue;
        }
    }
    return changes;
}

void deleteEmptyTrash(const std::string& root) {
    if (!isRealFolder(trashOf(root)))
        return;
    if (deleteEmptyFolder(folderOfChanges(root, Journal::currentVersion), localOnly) &&
        listNames(trashOf(root), localOnly).empty())
        keepingTimeOf(root, [&] { deleteEmptyFolder(trashOf(root), localOnly); });
}

void requireFinished(const ChangeFolder& change) {
    if (change.phase() == Phase::Open)
        throw Error(ErrorCode::Busy, "an earlier change here was interrupted", change.root, {Remedy::Undo});
}

bool isInside(const std::string& root, const std::string& relative) {
    const auto isLink = [&](const std::string& folder) { return linkTarget(joinPath(root, folder)).has_value(); };
    return staysInside(relative) && std::ranges::none_of(leadingFolders(relative), isLink);
}

void requireInside(const std::string& root, const std::string& relative) {
    if (!isInside(root, relative))
        throw Error(ErrorCode::Denied, "a link leads it out of " + root + ", so Cairn will not touch it",
                    joinPath(root, relative));
}

void keepingTimeOf(const std::string& folder, const std::function<void()>& change) {
    const std::int64_t time = fileInfo(folder, localOnly).modifiedNs;
    change();
    // The dot makes a link to the folder stand for the folder.
    setModified(joinPath(folder, "."), time);
}

} // namespace cairn
