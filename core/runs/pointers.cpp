#include "core/runs/pointers.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/runs/frameworks.h"
#include "core/runs/naming/file_words.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

using Rows = std::vector<const Checkpoint*>;

constexpr std::uint64_t largestPointer = 65536;

/// Whole lines, and whatever stands between the quotes, blanks and brackets of JSON, YAML and protobuf text.
std::set<std::string_view> possiblePaths(std::string_view text) {
    std::set<std::string_view> found;
    while (!text.empty()) {
        const std::string_view line = trimmed(takeLine(text));
        found.insert(line);
        for (const std::string_view breaks : {"\"'", "\"' \t,[]{}"}) {
            for (std::size_t at = 0; at < line.size();) {
                const std::size_t end = std::min(line.find_first_of(breaks, at), line.size());
                found.insert(line.substr(at, end - at));
                at = end + 1;
            }
        }
        found.insert(trimmed(line.substr(line.find_first_of("=:") + 1)));
    }
    std::erase_if(found, [](std::string_view path) { return path.empty() || parseNumber(path); });
    return found;
}

/// How many of their last folders two paths have in common.
std::size_t sharedFolders(std::string_view a, std::string_view b) {
    const auto left = split(a, '/');
    const auto right = split(b, '/');
    const auto end = std::mismatch(left.rbegin() + 1, left.rend(), right.rbegin() + 1, right.rend());
    return static_cast<std::size_t>(end.first - left.rbegin()) - 1;
}

MentionRole roleOf(std::string_view name) {
    if (isNamedBest(name))
        return MentionRole::Best;
    const std::vector<std::string> parts = words(name);
    const bool meansLatest = std::ranges::any_of(parts, [](const std::string& word) {
        return isOneOf(word, {"last", "latest", "newest", "current"});
    });
    return meansLatest ? MentionRole::Latest : MentionRole::Other;
}

bool isMentioned(const Run& run, const std::string& path, const std::string& origin) {
    return std::ranges::any_of(run.mentions,
                               [&](const Mention& one) { return one.path == path && one.origin == origin; });
}

} // namespace

bool mayBePointer(std::string_view fileName, const Frameworks& frameworks) {
    if (!isOneOf(fileSuffix(fileName), {"", ".txt", ".json", ".yaml", ".yml", ".path"}) ||
        std::ranges::any_of(fileName, isDigit))
        return false;
    const auto isItsRecord = [&](const Framework& one) { return equalsIgnoringCase(fileName, one.recordName); };
    if (std::ranges::any_of(frameworks.all(), isItsRecord))
        return false;
    const std::vector<std::string> parts = words(fileName);
    const auto has = [&](std::initializer_list<std::string_view> wanted) {
        return std::ranges::any_of(parts, [&](const std::string& word) { return isOneOf(word, wanted); });
    };
    // A log names every checkpoint that was ever saved.
    return has({"last", "latest", "newest", "current", "best", "final", "resume", "checkpoint", "ckpt", "pointer"}) &&
           !has({"log", "logs", "history"});
}

void CheckpointFinder::add(const Run& run) {
    for (const Checkpoint& row : run.checkpoints) {
        const std::string_view name = fileName(row.path);
        byName_.emplace(name, &row);
        if (withoutSuffix(name) != name)
            byName_.emplace(withoutSuffix(name), &row);
        // Whoever names one rank's file, or the optimizer's, needs the whole checkpoint.
        for (const CheckpointFile& file : row.files) {
            if (!row.isFolder && file.path != row.path)
                byName_.emplace(fileName(file.path), &row);
        }
        std::set<std::optional<std::int64_t>> counters{row.step, row.nameCounter};
        if (!row.nameCounter && row.firstNumber)
            counters.insert(wholeNumber(*row.firstNumber));
        for (const auto& counter : counters) {
            if (counter)
                byCounter_.emplace(*counter, &row);
        }
    }
}

const std::string& CheckpointFinder::realPathOf(const Checkpoint& row, const Context& context) const {
    const auto [found, isNew] = realPaths_.try_emplace(&row);
    if (isNew)
        found->second = canonicalPath(row.path, context);
    return found->second;
}

std::vector<const Checkpoint*> CheckpointFinder::namedBy(std::string_view recordedPath, const std::string& folder,
                                                         Reach reach, const Context& context) const {
    std::string path = portablePath(recordedPath);
    while (path.ends_with('/'))
        path.pop_back();
    // The path may lead to a file inside a checkpoint's folder.
    if (!byName_.contains(fileName(path)) && contains(path, "/"))
        path.resize(path.rfind('/'));
    const auto [first, last] = byName_.equal_range(fileName(path));
    if (first == last)
        return {};
    const std::string exact = canonicalPath(path.starts_with('/') ? path : joinPath(folder, path), context);
    const std::string below = joinPath(canonicalPath(folder, context), "");
    Rows found;
    std::map<std::pair<bool, std::size_t>, Rows> byFit;
    for (auto named = first; named != last; ++named) {
        const std::string real = realPathOf(*named->second, context);
        const bool isBelow = reach == Reach::Below && real.starts_with(below);
        if (real == exact || (!named->second->isFolder && parentPath(real) == parentPath(exact)))
            found.push_back(named->second);
        else
            byFit[{isBelow, sharedFolders(real, path)}].push_back(named->second);
    }
    if (byFit.empty())
        return found;
    // After a copy, an absolute path still leads into the original.
    const auto& [fit, likeliest] = *byFit.rbegin();
    const auto [isBelow, folders] = fit;
    const bool isLikely =
        found.empty() ? isBelow || folders > 0 || reach == Reach::Anywhere : isBelow && !exact.starts_with(below);
    if (isLikely)
        found.insert(found.end(), likeliest.begin(), likeliest.end());
    return found;
}

std::vector<const Checkpoint*> CheckpointFinder::targetsOf(const std::string& pointerPath,
                                                           const Context& context) const {
    if (const FileInfo file = fileInfo(pointerPath, context);
        file.type != FileType::Regular || file.size > largestPointer)
        return {};
    const std::string text = readTextFile(pointerPath, largestPointer, context);
    const std::string folder = parentPath(pointerPath);
    std::set<const Checkpoint*> targets;
    if (const auto counter = parseInteger(trimmed(text))) {
        const std::string below = joinPath(canonicalPath(folder, context), "");
        const auto [first, last] = byCounter_.equal_range(*counter);
        for (auto counted = first; counted != last; ++counted) {
            if (realPathOf(*counted->second, context).starts_with(below))
                targets.insert(counted->second);
        }
    }
    for (const std::string_view path : possiblePaths(text))
        std::ranges::copy(namedBy(path, folder, Reach::Below, context), std::inserter(targets, targets.end()));
    return {targets.begin(), targets.end()};
}

std::vector<std::string> recordsKeptTrue(const Run& run, const Framework& framework, const Context& context) {
    if (framework.recordFiles == nullptr || framework.recordWithout == nullptr)
        return {};
    return framework.recordFiles(run, context);
}

void readPointers(Run& run, const Framework& framework, const Context& context) {
    for (const Checkpoint& row : run.checkpoints) {
        if (!row.linkTarget.empty() && !row.traits.linksMayLag && roleOf(row.name) != MentionRole::Other)
            run.mentions.push_back({row.linkTarget, row.name, roleOf(row.name)});
    }
    if (run.pointerFiles.empty())
        return;
    CheckpointFinder finder;
    finder.add(run);
    const std::vector<std::string> records = recordsKeptTrue(run, framework, context);
    for (const std::string& path : run.pointerFiles) {
        if (std::ranges::count(records, path) > 0)
            continue;
        try {
            const std::string name(fileName(path));
            for (const Checkpoint* target : finder.targetsOf(path, context)) {
                const std::string& named = target->linkTarget.empty() ? target->path : target->linkTarget;
                // What its framework says of a pointer outranks what the pointer's name suggests.
                if (!isMentioned(run, named, name))
                    run.mentions.push_back({named, name, roleOf(name)});
            }
        } catch (const Error& error) {
            run.warnings.emplace_back(error.what());
        }
    }
}

} // namespace cairn
