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

/// A file that is restored from a backup keeps its size and its time, but not this.
std::int64_t lastTouchOf(const Checkpoint& checkpoint) {
    std::int64_t latest = 0;
    for (const CheckpointFile& file : checkpoint.files)
        latest = std::max(latest, statusChangedNs(file.path));
    return latest;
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
    file_ = joinPath(joinPath(cache, folderName), fileNameFor(canonicalPath(folder_, context)));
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
        } else if (entry != nullptr && is("fault", 5)) {
            entry->touchedNs = numberIn(fields[1]);
            entry->checked.tensorCount = static_cast<std::size_t>(numberIn(fields[2]));
            entry->checked.fault = Problem{kindNamed(fields[3]), unescapedField(fields[4])};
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
            text += fmt::format("fault {} {} {} {}\n", entry.touchedNs, entry.checked.tensorCount, nameOf(fault->kind),
                                escapedField(fault->message));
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
    const bool mayBeMended = entry.checked.fault && entry.checked.fault->kind != ProblemKind::NonFinite &&
                             entry.touchedNs != lastTouchOf(checkpoint);
    return mayBeMended ? std::nullopt : std::optional(entry.checked);
}

std::vector<FileDigest> VerdictMemory::digestsOf(const Checkpoint& checkpoint) const {
    const auto found = entries_.find(fileName(checkpoint.path));
    return found != entries_.end() ? found->second.digests : std::vector<FileDigest>();
}

void VerdictMemory::note(const Checkpoint& checkpoint, Checked checked, std::vector<FileDigest> digests) {
    Entry& entry = entries_[std::string(fileName(checkpoint.path))];
    // A file that has rotted stays damaged until its first bytes are back.
    for (FileDigest& digest : digests) {
        const auto isEarlier = [&](const FileDigest& old) { return old.isOfSameVersion(digest); };
        if (const auto earlier = std::ranges::find_if(entry.digests, isEarlier); earlier != entry.digests.end())
            digest.crc = earlier->crc;
    }
    const std::int64_t touchedNs = checked.fault ? lastTouchOf(checkpoint) : 0;
    entry = {stampOf(checkpoint), touchedNs, std::move(checked), std::move(digests)};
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
