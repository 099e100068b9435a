#include "core/frameworks/hub/trainer_state.h"

#include "core/base/text.h"
#include "core/document/json_value.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::uint64_t firstEndBytes = 2048;
constexpr std::string_view gapRow = R"({"cairn_gap":1},)";

/// The place of each "{" that follows a "}" and a comma, and so seems to start a row.
std::vector<std::size_t> rowStartsIn(std::string_view text) {
    constexpr std::string_view blanks = " \t\r\n";
    std::vector<std::size_t> starts;
    for (std::size_t at = text.find("},"); at != std::string_view::npos; at = text.find("},", at + 1)) {
        if (const std::size_t next = text.find_first_not_of(blanks, at + 2); next < text.size() && text[next] == '{')
            starts.push_back(next);
    }
    return starts;
}

/// Whether the gap lies among the history's rows, with the steps at both ends complete.
bool hasBothEnds(Value state) {
    const std::span<const Value> rows = state["log_history"].items();
    const auto gap = std::ranges::find_if(rows, [](Value row) { return !row["cairn_gap"].isNone(); });
    if (gap == rows.begin() || rows.end() - gap < 2 || std::ranges::any_of(rows, isTrainingSummary))
        return false;
    const auto isBefore = [](Value step, Value other) {
        return jsonInteger(step) && jsonInteger(step) < jsonInteger(other);
    };
    return isBefore(rows.front()["step"], gap[-1]["step"]) && isBefore(gap[1]["step"], state["global_step"]);
}

/// Null where that many bytes at each end are too few, or were cut in the wrong place.
DocumentPtr readEnds(ByteSource& file, std::uint64_t bytes) {
    const std::string head = file.readString(0, bytes);
    const std::string tail = file.readString(file.size() - bytes, bytes);
    const std::vector<std::size_t> inHead = rowStartsIn(head);
    const std::vector<std::size_t> inTail = rowStartsIn(tail);
    if (inHead.empty() || inTail.empty())
        return nullptr;
    const auto document = std::make_shared<Document>();
    try {
        document->root =
            parseJson(head.substr(0, inHead.back()).append(gapRow).append(tail, inTail.front()), document->arena);
    } catch (const Error&) {
        return nullptr;
    }
    return hasBothEnds(document->root) ? document : nullptr;
}

} // namespace

bool isTrainingSummary(Value row) {
    return !row["train_runtime"].isNone();
}

DocumentPtr readStateWithEndsOfHistory(const std::string& path, const Context& context) {
    const OpenFile file = openFile(path, context);
    for (std::uint64_t bytes = firstEndBytes; 4 * bytes < std::min(file.info.size, limits::jsonBytes); bytes *= 8) {
        if (DocumentPtr state = readEnds(*file.source, bytes))
            return state;
    }
    return readJsonFile(path, context);
}

} // namespace cairn
