#include "core/ops/journal/journal.h"

#include "core/base/checksum.h"
#include "core/base/error.h"
#include "core/base/escaped_field.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/storage/file_system.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace cairn {
namespace {

constexpr std::string_view signature = "cairn-journal ";
constexpr std::array<std::string_view, 3> stepNames{"remove", "replace", "create"};
constexpr std::array<std::string_view, 3> entryNames{"file", "folder", "link"};

std::string lastLineFor(std::string_view body) {
    return fmt::format("end {:08x}\n", crc32Of(body));
}

void readLine(std::string_view line, std::int64_t version, Journal& journal) {
    const auto fields = split(line, ' ');
    const auto number = [&](std::size_t index) {
        const auto value = parseInteger(fields[index]);
        if (!value || *value < 0)
            throwCorrupt("the journal holds a malformed number");
        return *value;
    };
    const auto path = [&] {
        std::string relative = unescapedField(fields.back());
        if (!staysInside(relative))
            throwCorrupt("the journal names a path outside its folder");
        return relative;
    };
    const auto* step = std::ranges::find(stepNames, fields[0]);
    const auto* entry = fields.size() > 1 ? std::ranges::find(entryNames, fields[1]) : entryNames.end();
    const bool hasChecksums = version >= 2;
    if (fields[0] == "change" && fields.size() == 3) {
        journal.timeNs = number(1);
        journal.title = unescapedField(fields[2]);
    } else if (fields[0] == "scope" && fields.size() == 2) {
        journal.scope = path();
    } else if (fields[0] == "folder" && fields.size() == 3) {
        journal.folders.push_back({path(), number(1)});
    } else if (step != stepNames.end() && fields.size() == (hasChecksums ? 5 : 4)) {
        journal.steps.push_back({static_cast<StepKind>(step - stepNames.begin()), path(),
                                 static_cast<std::uint64_t>(number(1)), number(2)});
        if (hasChecksums)
            journal.steps.back().newChecksum = static_cast<std::uint32_t>(number(3));
    } else if (fields[0] == "old" && fields.size() == 5 && entry != entryNames.end() && !journal.steps.empty()) {
        journal.steps.back().oldEntries.push_back({static_cast<EntryKind>(entry - entryNames.begin()), path(),
                                                   static_cast<std::uint64_t>(number(2)), number(3)});
    } else {
        throwCorrupt("the journal holds a line that Cairn does not know");
    }
}

} // namespace

std::string_view pastTenseOf(StepKind kind) {
    constexpr std::array<std::string_view, 3> verbs{"removed", "replaced", "created"};
    return verbs.at(static_cast<std::size_t>(kind));
}

std::string Journal::text() const {
    std::string out = fmt::format("{}{}\nchange {} {}\n", signature, currentVersion, timeNs, escapedField(title));
    out += fmt::format("scope {}\n", escapedField(scope));
    for (const FolderTime& folder : folders)
        out += fmt::format("folder {} {}\n", folder.modifiedNs, escapedField(folder.path));
    for (const JournalStep& step : steps) {
        out += fmt::format("{} {} {} {} {}\n", stepNames.at(static_cast<std::size_t>(step.kind)), step.newSize,
                           step.newModifiedNs, step.newChecksum.value_or(0), escapedField(step.path));
        for (const OldEntry& entry : step.oldEntries)
            out += fmt::format("old {} {} {} {}\n", entryNames.at(static_cast<std::size_t>(entry.kind)), entry.size,
                               entry.modifiedNs, escapedField(entry.path));
    }
    return out + lastLineFor(out);
}

Journal Journal::read(const std::string& path) try {
    const OpenFile file = openFile(path, localOnly);
    const std::string text = file.source->readString(0, std::min(file.info.size, limits::jsonBytes));
    const auto lines = split(text, '\n');
    if (!text.starts_with(signature) || lines.size() < 3)
        throwCorrupt("the journal is damaged; the files beside it can be moved back by hand");
    const std::int64_t version = parseInteger(lines[0].substr(signature.size())).value_or(0);
    if (version < 1 || version > currentVersion)
        throw Error(ErrorCode::Unsupported, "a newer Cairn wrote this journal; use that one");
    // The last line has the checksum of all before it.
    const std::string_view body =
        std::string_view(text).substr(0, text.size() - lines.back().size() - lines[lines.size() - 2].size() - 1);
    if (text.substr(body.size()) != lastLineFor(body))
        throwCorrupt("the journal fails its checksum; the files beside it can be moved back by hand");
    Journal journal;
    for (const std::string_view line : std::span(lines).subspan(1, lines.size() - 3))
        readLine(line, version, journal);
    return journal;
} catch (const Error& error) {
    throw error.at(path);
}

std::uint32_t contentChecksum(const std::string& path, const Context& context) {
    if (const auto text = linkTarget(path))
        return crc32Of(*text);
    const OpenFile file = openFile(path, localOnly);
    std::uint32_t checksum = 0;
    for (std::uint64_t offset = 0; offset < file.info.size; offset += limits::mebibyte) {
        context.throwIfStopped();
        const std::uint64_t count = std::min(limits::mebibyte, file.info.size - offset);
        checksum = crc32Of(file.source->readString(offset, count), checksum);
    }
    return checksum;
}

} // namespace cairn
