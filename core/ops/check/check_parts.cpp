#include "core/ops/check/check_parts.h"

#include "core/base/display.h"
#include "core/base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <queue>

namespace cairn {
namespace {

constexpr std::int64_t mostParts = 1'000'000;

struct Item {
    std::uint64_t bytes;
    std::string path;
};

/// In the order of a run's verdicts.
std::vector<Item> itemsOf(const Run& run) {
    std::vector<Item> items;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (isCheckedItself(checkpoint))
            items.push_back({checkpoint.bytes, checkpoint.path});
    }
    for (const Dump& dump : run.dumps)
        items.push_back({dump.bytes, dump.path});
    return items;
}

/// The largest first, each to the part that has the least so far.
std::set<std::string> pathsOfPart(std::span<const RunPtr> runs, CheckPart part) {
    std::vector<Item> items;
    for (const RunPtr& run : runs)
        std::ranges::move(itemsOf(*run), std::back_inserter(items));
    std::ranges::sort(
        items, [](const Item& a, const Item& b) { return std::tie(b.bytes, a.path) < std::tie(a.bytes, b.path); });
    using Load = std::pair<std::uint64_t, std::size_t>;
    std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
    for (std::size_t index = 0; index < std::min(part.count, items.size()); ++index)
        loads.emplace(0, index);
    std::set<std::string> own;
    for (Item& item : items) {
        const auto [bytes, index] = loads.top();
        loads.pop();
        loads.emplace(bytes + item.bytes + 1, index);
        if (index == part.index)
            own.insert(std::move(item.path));
    }
    return own;
}

void requireEachOnce(std::span<const PartialCheck> parts, std::span<const std::string> names) {
    const std::size_t count = parts.front().part.count;
    std::set<std::size_t> seen;
    for (std::size_t i = 0; i < parts.size(); ++i) {
        if (parts[i].part.count != count || parts[i].part.index >= count || parts[i].scanned != parts.front().scanned)
            throw Error(ErrorCode::Usage, "it is a part of another check than " + names.front(), names[i]);
        if (!seen.insert(parts[i].part.index).second)
            throw Error(ErrorCode::Usage, fmt::format("part {} is there twice", parts[i].part.index), names[i]);
    }
    constexpr std::size_t mostNamed = 20;
    std::vector<std::size_t> missing;
    for (std::size_t index = 0; index < count && missing.size() < mostNamed; ++index) {
        if (!seen.contains(index))
            missing.push_back(index);
    }
    if (!missing.empty())
        throw Error(ErrorCode::NotFound,
                    fmt::format("it takes all {} parts, and these are missing: {}{}", count, fmt::join(missing, ", "),
                                seen.size() + missing.size() < count ? ", …" : ""));
}

} // namespace

CheckPart parseCheckPart(std::string_view text) {
    const std::vector<std::string_view> numbers = split(text, '/');
    const std::int64_t index = numbers.size() == 2 ? parseInteger(numbers[0]).value_or(-1) : -1;
    const std::int64_t count = numbers.size() == 2 ? parseInteger(numbers[1]).value_or(0) : 0;
    if (index < 0 || index >= count || count > mostParts)
        throw Error(ErrorCode::Usage, fmt::format("\"{}\" is not a part such as 0/8, where the last is 7/8", text));
    return {static_cast<std::size_t>(index), static_cast<std::size_t>(count)};
}

std::vector<RunCheck> checkPartOf(std::span<const RunPtr> runs, CheckPart part, const Context& context) {
    const std::set<std::string> own = pathsOfPart(runs, part);
    std::vector<RunCheck> checks = checkRuns(runs, context, &own);
    for (RunCheck& check : checks) {
        if (check.verdicts.size() == itemsOf(*check.run).size())
            continue;
        check.divergence.reset();
        check.resumeFrom.clear();
        check.resumeDoubt = {"this is only one part of the check"};
    }
    return checks;
}

PartialCheck joinParts(std::vector<PartialCheck> parts, std::span<const std::string> names) {
    requireEachOnce(parts, names);
    std::ranges::sort(parts, {}, [](const PartialCheck& one) { return one.part.index; });
    PartialCheck whole{.scanned = parts.front().scanned};
    std::map<std::string, Verdict> verdicts;
    std::set<std::string> runs;
    std::set<std::string> errors;
    std::set<std::string> listed;
    for (PartialCheck& part : parts) {
        for (RunCheck& check : part.checks) {
            for (Verdict& verdict : check.verdicts)
                verdicts.try_emplace(verdict.path, verdict);
            std::ranges::transform(itemsOf(*check.run), std::inserter(listed, listed.end()), &Item::path);
            if (runs.insert(check.run->path).second)
                whole.checks.push_back({.run = check.run, .whyForgotten = check.whyForgotten});
        }
        std::ranges::copy_if(part.errors, std::back_inserter(whole.errors),
                             [&](const Error& error) { return errors.insert(error.what()).second; });
    }
    for (const std::string& path : listed) {
        if (!verdicts.contains(path))
            throw Error(ErrorCode::Changed, "no part checked it, since the folder changed between the tasks", path);
    }
    for (RunCheck& check : whole.checks) {
        for (const Item& item : itemsOf(*check.run)) {
            if (const auto verdict = verdicts.extract(item.path))
                check.verdicts.push_back(verdict.mapped());
        }
        conclude(check);
    }
    if (!verdicts.empty())
        throw Error(ErrorCode::Changed, "only some parts saw it, since the folder changed between the tasks",
                    verdicts.begin()->first);
    return whole;
}

} // namespace cairn
