#include "core/frameworks/ray/snapshot.h"

#include "core/document/json_text.h"
#include "core/document/json_value.h"
#include "core/document/value_editing.h"

namespace cairn {
namespace {

constexpr std::string_view resultsKey = "checkpoint_results";
constexpr std::string_view indicesKey = "checkpoint_report_indices";
constexpr std::string_view latestKey = "latest_checkpoint_result";
constexpr std::string_view pendingKey = "pending_training_results";
constexpr std::string_view pendingSpecsKey = "pending_validation_specs";

using GoneTest = std::function<bool(std::string_view)>;

/// Some lists hold results, and some only their names.
std::string_view folderOf(Value result) {
    return result.kind() == Kind::String ? result.string() : result["checkpoint_dir_name"].string();
}

/// Older releases lack the second list of each pair.
Value parseChecked(std::string_view text, Arena& arena) {
    const Value root = parseJson(text, arena);
    if (root[resultsKey].kind() != Kind::List)
        throwCorrupt("it has no list of checkpoint_results");
    for (const auto& [key, parallelKey] : {std::pair(resultsKey, indicesKey), std::pair(pendingKey, pendingSpecsKey)}) {
        if (!root[parallelKey].isNone() && root[parallelKey].items().size() != root[key].items().size())
            throwCorrupt(std::string(key) + " and " + std::string(parallelKey) + " differ in length");
    }
    return root;
}

void dropFrom(Value list, Value parallel, const GoneTest& isGone) {
    for (std::size_t i = list.items().size(); i-- > 0;) {
        if (!isGone(folderOf(list.at(i))))
            continue;
        for (const Value& one : {list, parallel}) {
            if (one.kind() == Kind::List)
                one.container()->items.erase(one.container()->items.begin() + static_cast<std::ptrdiff_t>(i));
        }
    }
}

/// Without indices, the times in the names tell.
Value newestResult(Value root) {
    const auto ageOf = [&](std::size_t i) {
        return std::pair(root[indicesKey].at(i).integer(), folderOf(root[resultsKey].at(i)));
    };
    std::size_t newest = 0;
    for (std::size_t i = 1; i < root[resultsKey].items().size(); ++i) {
        if (ageOf(i) > ageOf(newest))
            newest = i;
    }
    return root[resultsKey].at(newest);
}

} // namespace

Snapshot parseSnapshot(std::string_view text) {
    Arena arena;
    const Value root = parseChecked(text, arena);
    Snapshot snapshot{.latest = std::string(folderOf(root[latestKey]))};
    for (const Value& result : root[resultsKey].items()) {
        const auto index = root[indicesKey].at(snapshot.reports.size()).number();
        Report& report = snapshot.reports.emplace_back(Report::of(result["metrics"]));
        report.folderName = folderOf(result);
        report.position = index && isCount(*index) ? static_cast<std::int64_t>(*index) + 1 : 0;
    }
    for (const Value& result : root[pendingKey].items())
        snapshot.pending.emplace_back(folderOf(result));
    return snapshot;
}

std::string snapshotWithout(std::string_view text, const GoneTest& isGone) {
    Arena arena;
    const Value root = parseChecked(text, arena);
    dropFrom(root[resultsKey], root[indicesKey], isGone);
    dropFrom(root[pendingKey], root[pendingSpecsKey], isGone);
    for (const Entry& entry : root.entries()) {
        if (entry.key.string().ends_with("_checkpoint_dir_names"))
            dropFrom(entry.value, {}, isGone);
    }
    if (isGone(folderOf(root[latestKey])))
        setMember(root, latestKey, newestResult(root));
    return jsonText(root);
}

} // namespace cairn
