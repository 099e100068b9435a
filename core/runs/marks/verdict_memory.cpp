#include "core/runs/marks/verdict_memory.h"

#include "core/base/escaped_field.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr std::string_view signature = "cairn-verdicts 1";
constexpr std::string_view folderName = "verdicts";

/// Changes with the name, size, time or inode of any of its files.
std::string stampOf(const Checkpoint& checkpoint) {
    std::set<std::string> files;
    for (const CheckpointFile& file : checkpoint.files)
        files.insert(fmt::format("{} {} {}\n", fileName(file.path), file.bytes, file.id.inode));
    std::string all;
    for (const std::string& file : files)
        all += file;
    return fmt::format("{}-{}", checkpoint.modifiedNs, fileNameFor(all));
}

FileStatus statusOf(const Checkpoint& checkpoint) {
    FileStatus all;
    for (const CheckpointFile& file : checkpoint.files) {
        const FileStatus status = fileStatus(file.path);
        all.changedNs = std::max(all.changedNs, status.changedNs);
        all.attributes += status.attributes;
    }
    return all;
}

/// A file that is restored from a backup keeps its size and its time, and only its status shows that it was written.
bool mayHaveBeenWritten(const FileStatus& before, const FileStatus& now) {
    return now.changedNs != before.changedNs && now.attributes == before.attributes;
}

/// Where the file system records when a folder was made, the memory follows the folder when it is moved.
std::string keyOf(const std::string& folder, const Context& context) {
    const std::int64_t bornNs = fileStatus(folder).bornNs;
    return bornNs != 0 ? fmt::format("{} {}", fileInfo(folder, context).id.inode, bornNs)
                       : canonicalPath(folder, context);
}

ProblemKind kindNamed(std::string_view name) {
    for (auto kind = std::uint8_t{0}; kind <= static_cast<std::uint8_t>(ProblemKind::Unsafe); ++kind) {
        if (nameOf(static_cast<ProblemKind>(kind)) == name)
            return static_cast<ProblemKind>(kind);
    }
    return ProblemKind::Corrupt;
}

std::int64_t numberIn(std::string_view field) {
    const auto number = parseInteger(field);
    if (!number)
        throwCorrupt("it holds a malformed number");
    return *number;
}

} // namespace

bool FileDigest::isOfSameVersion(const FileDigest& other) const {
    return name == other.name && file.size == other.file.size && file.modifiedNs == other.file.modifiedNs &&
           file.id.inode == other.file.id.inode;
}

VerdictMemory::VerdictMemory(std::string folder, const Context& context) : folder_(std::move(folder)) {
    const std::string cache = cachePath();
    if (cache.empty())
        return;
    file_ = joinPath(joinPath(cache, folderName), fileNameFor(keyOf(folder_, context)));
    try {
        if (fileInfo(file_, context).type == FileType::Regular)
            parse(readTextFile(file_, limits::jsonBytes, context));
    } catch (const Error&) {
        // The next check writes it anew.
        entries_.clear();
    }
}

void VerdictMemory::parse(std::string_view text) {
    if (takeLine(text) != signature || !text.ends_with("end\n"))
        throwCorrupt("it is cut short, or of a later release");
    Entry* entry = nullptr;
    while (!text.empty()) {
        const std::vector<std::string_view> fields = split(takeLine(text), ' ');
        const auto is = [&](std::string_view kind, std::size_t count) {
            return fields.size() == count && fields[0] == kind;
        };
        if (is("checked", 3)) {
            entry = &entries_[unescapedField(fields[1])];
            entry->stamp = fields[2];
        } else if (entry != nullptr && is("fault", 6)) {
            entry->status = {.changedNs = numberIn(fields[1]), .attributes = numberIn(fields[2])};
            entry->checked.tensorCount = static_cast<std::size_t>(numberIn(fields[3]));
            entry->checked.fault = Problem{kindNamed(fields[4]), unescapedField(fields[5])};
        } else if (entry != nullptr && is("tensor", 2)) {
            entry->checked.tensors.push_back(unescapedField(fields[1]));
        } else if (entry != nullptr && is("digest", 6)) {
            const FileInfo file{.size = static_cast<std::uint64_t>(numberIn(fields[2])),
                                .modifiedNs = numberIn(fields[3]),
                                .id = {.inode = static_cast<std::uint64_t>(numberIn(fields[4]))}};
            entry->digests.push_back(
                {unescapedField(fields[1]), file, static_cast<std::uint32_t>(numberIn(fields[5]))});
        }
    }
}

std::string VerdictMemory::text() const {
    std::string text = std::string(signature) + '\n';
    for (const auto& [name, entry] : entries_) {
        text += fmt::format("checked {} {}\n", escapedField(name), entry.stamp);
        if (const auto& fault = entry.checked.fault)
            text += fmt::format("fault {} {} {} {} {}\n", entry.status.changedNs, entry.status.attributes,
                                entry.checked.tensorCount, nameOf(fault->kind), escapedField(fault->message));
        for (const std::string& tensor : entry.checked.tensors)
            text += fmt::format("tensor {}\n", escapedField(tensor));
        for (const FileDigest& digest : entry.digests)
            text += fmt::format("digest {} {} {} {} {}\n", escapedField(digest.name), digest.file.size,
                                digest.file.modifiedNs, static_cast<std::int64_t>(digest.file.id.inode), digest.crc);
    }
    return text + "end\n";
}

std::optional<Checked> VerdictMemory::recall(const Checkpoint& checkpoint) const {
    const auto found = entries_.find(fileName(checkpoint.path));
    if (found == entries_.end() || found->second.stamp != stampOf(checkpoint))
        return std::nullopt;
    const Entry& entry = found->second;
    const bool mayBeMended = entry.checked.fault && mayHaveBeenWritten(entry.status, statusOf(checkpoint));
    return mayBeMended ? std::nullopt : std::optional(entry.checked);
}

std::vector<FileDigest> VerdictMemory::digestsOf(const Checkpoint& checkpoint) const {
    const auto found = entries_.find(fileName(checkpoint.path));
    return found != entries_.end() ? found->second.digests : std::vector<FileDigest>();
}

void VerdictMemory::note(const Checkpoint& checkpoint, Checked checked, std::vector<FileDigest> digests) {
    Entry& entry = entries_[std::string(fileName(checkpoint.path))];
    // Only sound bytes are a measure for later ones, so a file that has rotted stays damaged until those are back.
    if (checked.fault)
        digests = std::move(entry.digests);
    const FileStatus status = checked.fault ? statusOf(checkpoint) : FileStatus();
    entry = {stampOf(checkpoint), status, std::move(checked), std::move(digests)};
}

void VerdictMemory::save(const Context& context) {
    const std::vector<std::string> names = listNames(folder_, context);
    const std::set<std::string_view> present(names.begin(), names.end());
    std::erase_if(entries_, [&](const auto& named) { return !present.contains(named.first); });
    const std::string folder = joinPath(cacheFolder(), folderName);
    createFolder(folder, localOnly);
    // It is not synced, since a memory that is lost only costs another check.
    const WorkPath draft(cacheFolder());
    appendToFile(draft.path(), text());
    moveReplacing(draft.path(), file_, localOnly);
}

void markChecked(Run& run, const Context& context) {
    std::map<std::string, VerdictMemory> memories;
    for (Checkpoint& row : run.checkpoints) {
        if (!row.linkTarget.empty())
            continue;
        const std::string folder = parentPath(row.path);
        row.checked = memories.try_emplace(folder, folder, context).first->second.recall(row);
    }
    for (Checkpoint& alias : run.checkpoints) {
        if (const Checkpoint* target = alias.linkTarget.empty() ? nullptr : run.find(alias.linkTarget))
            alias.checked = target->checked;
    }
}

} // namespace cairn
