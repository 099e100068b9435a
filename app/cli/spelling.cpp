#include "app/cli/spelling.h"

#include "core/base/text.h"

#include <algorithm>
#include <numeric>

namespace cairn::cli {
namespace {

std::size_t editDistance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> above(b.size() + 1);
    std::iota(above.begin(), above.end(), 0);
    for (const char letter : a) {
        std::vector<std::size_t> row{above.front() + 1};
        for (std::size_t i = 0; i < b.size(); ++i)
            row.push_back(std::min({above[i + 1] + 1, row.back() + 1, above[i] + (letter == b[i] ? 0 : 1)}));
        above = std::move(row);
    }
    return above.back();
}

} // namespace

std::string nearestWord(std::string_view typed, std::span<const std::string> choices) {
    constexpr std::size_t mostEdits = 2;
    const std::string lower = lowercase(typed);
    const auto distance = [&](const std::string& choice) { return editDistance(lower, choice); };
    const auto nearest = std::ranges::min_element(choices, {}, distance);
    const bool isNear =
        nearest != choices.end() && distance(*nearest) <= mostEdits && distance(*nearest) < lower.size();
    return isNear ? *nearest : "";
}

} // namespace cairn::cli
