#include "core/ops/journal.h"

#include "core/io/checksum.h"
#include "core/io/error.h"
#include "core/io/file_changes.h"
#include "core/io/limits.h"
#include "core/io/path.h"
#include "core/io/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace cairn {
namespace {

constexpr std::string_view signature = "cairn-journal ";
constexpr int version = 1;
constexpr std::string_view changePrefix = "change-";
constexpr std::string_view stagedPrefix = "new-";
constexpr std::array<std::string_view, 3> stepNames{"remove", "replace", "create"};

/// File names are any bytes, which JSON cannot hold.
std::string escaped(std::string_view text) {
    std::string out;
    for (const char byte : text) {
        if (byte > ' ' && byte < 0x7F && byte != '%')
            out += byte;
        else
            out += fmt::format("%{:02X}", static_cast<unsigned char>(byte));
    }
    return out;
}

std::string unescaped(std::string_view text) {
    std::string out;
    for (std::size_t i = 0; i < text.size(); ++i) {
        auto byte = static_cast<unsigned char>(text[i]);
        if (byte == '%' && i + 2 < text.size()) {
            std::from_chars(&text[i + 1], &text[i + 2] + 1, byte, 16);
            i += 2;
        }
        out += static_cast<char>(byte);
    }
    return out;
}

std::string lastLineFor(std::string_view body) {
    return fmt::format("end {:08x}\n", crc32Of(body));
}

void readLine(std::string_view line, Journal& journal) {
    const auto fields = split(line, ' ');
    const auto number = [&](std::size_t index) {
        const auto value = parseInteger(fields[index]);
        if (!value || *value < 0)
            throwCorrupt("the journal holds a malformed number");
        return *value;
    };
    const auto path = [&] {
        std::string relative = unescaped(fields.back());
        if (!staysInside(relative))
            throwCorrupt("the journal names a path outside its folder");
        return relative;
    };
    const auto* step = std::ranges::find(stepNames, fields[0]);
    if (fields[0] == "change" && fields.size() == 3) {
        journal.timeNs = number(1);
        journal.title = unescaped(fields[2]);
    } else if (fields[0] == "folder" && fields.size() == 3) {
        journal.folders.push_back({path(), number(1)});
    } else if (step != stepNames.end() && fields.size() == 4) {
        journal.steps.push_back({static_cast<StepKind>(step - stepNames.begin()), path(),
                                 static_cast<std::uint64_t>(number(1)), number(2)});
    } else {
        throwCorrupt("the journal holds a line that Cairn does not know");
    }
}

bool isRealFolder(const std::string& path) {
    const auto entry = entryInfo(path);
    return entry && entry->file.type == FileType::Folder;
}

} // namespace

std::string_view pastTenseOf(StepKind kind) {
    constexpr std::array<std::string_view, 3> verbs{"removed", "replaced", "created"};
    return verbs.at(static_cast<std::size_t>(kind));
}

std::string Journal::text() const {
    std::string out = fmt::format("{}{}\nchange {} {}\n", signature, version, timeNs, escaped(title));
    for (const FolderTime& folder : folders)
        out += fmt::format("folder {} {}\n", folder.modifiedNs, escaped(folder.path));
    for (const JournalStep& step : steps)
        out += fmt::format("{} {} {} {}\n", stepNames.at(static_cast<std::size_t>(step.kind)), step.newSize,
                           step.newModifiedNs, escaped(step.path));
    return out + lastLineFor(out);
}

Journal Journal::read(const std::string& path) try {
    const OpenFile file = openFile(path);
    const std::string text = file.source->readString(0, std::min(file.info.size, limits::jsonBytes));
    const auto lines = split(text, '\n');
    if (!text.starts_with(signature) || lines.size() < 3)
        throwCorrupt("the journal is damaged; the files beside it can be moved back by hand");
    if (parseInteger(lines[0].substr(signature.size())) != version)
        throw Error(ErrorCode::Unsupported, "a newer Cairn wrote this journal; use that one");
    const std::string_view body(text.data(), lines[lines.size() - 2].data());
    if (text.substr(body.size()) != lastLineFor(body))
        throwCorrupt("the journal fails its checksum; the files beside it can be moved back by hand");
    Journal journal;
    for (const std::string_view line : std::span(lines).subspan(1, lines.size() - 3))
        readLine(line, journal);
    return journal;
} catch (const Error& error) {
    throw error.at(path);
}

std::string ChangeFolder::path() const {
    return joinPath(homeOf(root), fmt::format("{}{:06}", changePrefix, number));
}

std::string ChangeFolder::journal(Phase phase) const {
    constexpr std::array names{"journal.draft", "journal.open", "journal.done", "journal.purging"};
    return joinPath(path(), names.at(static_cast<std::size_t>(phase)));
}

Phase ChangeFolder::phase() const {
    for (const Phase phase : {Phase::Open, Phase::Done, Phase::Purging}) {
        if (entryInfo(journal(phase)))
            return phase;
    }
    return Phase::Staging;
}

void ChangeFolder::advance(Phase from, Phase to) const {
    moveReplacing(journal(from), journal(to));
    syncFolder(path());
}

std::string ChangeFolder::trashed(std::size_t index, const JournalStep& step) const {
    return joinPath(path(), fmt::format("{}-{}", index, fileName(step.path).substr(0, 200)));
}

std::string ChangeFolder::staged(std::size_t index) const {
    return joinPath(path(), fmt::format("{}{}", stagedPrefix, index));
}

void ChangeFolder::clearLitter() const {
    for (const std::string& name : isRealFolder(path()) ? listNames(path()) : std::vector<std::string>()) {
        if (name.starts_with(stagedPrefix))
            deleteTree(joinPath(path(), name));
    }
    deleteTree(journal(Phase::Staging));
    if (!deleteEmptyFolder(path()))
        throw Error(ErrorCode::Corrupt, "it holds files but no journal; move them back by hand, or purge them", path());
    deleteEmptyFolder(homeOf(root));
}

void ChangeFolder::purge() const try {
    if (phase() == Phase::Done)
        advance(Phase::Done, Phase::Purging);
    for (const std::string& name : listNames(path())) {
        if (const std::string inner = joinPath(path(), name); inner != journal(Phase::Purging))
            deleteTree(inner);
    }
    deleteTree(path());
    deleteEmptyFolder(homeOf(root));
} catch (const Error& error) {
    throw Error(error.code(),
                error.cause() + "; the change stands, and `cairn purge` frees the rest once this can be deleted",
                error.path());
}

std::string homeOf(const std::string& root) {
    return joinPath(root, ".cairn");
}

std::vector<ChangeFolder> changesIn(const std::string& root) {
    std::vector<ChangeFolder> changes;
    const std::string home = homeOf(root);
    if (!entryInfo(home))
        return changes;
    if (!isRealFolder(home))
        throw Error(ErrorCode::Exists, "Cairn keeps its trash here, but this is not a folder; move it away", home);
    for (const std::string& name : listNames(home)) {
        const auto number =
            name.starts_with(changePrefix) ? parseInteger(name.substr(changePrefix.size())) : std::nullopt;
        if (const ChangeFolder change{root, number.value_or(0)};
            number && fileName(change.path()) == name && isRealFolder(change.path()))
            changes.push_back(change);
    }
    std::ranges::sort(changes, {}, &ChangeFolder::number);
    return changes;
}

void requireInside(const std::string& root, const std::string& relative) {
    const std::string path = joinPath(root, relative);
    bool isInside = staysInside(relative);
    for (std::size_t slash = relative.find('/'); isInside && slash != std::string::npos;
         slash = relative.find('/', slash + 1))
        isInside = !linkTarget(joinPath(root, relative.substr(0, slash)));
    if (!isInside)
        throw Error(ErrorCode::Denied, "a link leads it out of " + root + ", so Cairn will not touch it", path);
}

} // namespace cairn
