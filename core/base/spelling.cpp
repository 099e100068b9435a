#include "core/base/spelling.h"

#include "core/base/text.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace cairn {
namespace {

constexpr std::size_t mostEdits = 2;
/// Choices can come from files, and the distance takes the product of two lengths.
constexpr std::size_t longestWord = 200;

/// Two letters that have changed places count as one edit.
std::size_t editDistance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> twoAbove;
    std::vector<std::size_t> above(b.size() + 1);
    std::iota(above.begin(), above.end(), 0);
    for (std::size_t i = 0; i < a.size(); ++i) {
        std::vector<std::size_t> row{i + 1};
        for (std::size_t j = 0; j < b.size(); ++j) {
            row.push_back(std::min({above[j + 1] + 1, row.back() + 1, above[j] + (a[i] == b[j] ? 0 : 1)}));
            if (i > 0 && j > 0 && a[i] == b[j - 1] && a[i - 1] == b[j])
                row.back() = std::min(row.back(), twoAbove[j - 1] + 1);
        }
        twoAbove = std::exchange(above, std::move(row));
    }
    return above.back();
}

/// Lower is nearer. Nothing where the two are not alike.
std::optional<std::size_t> remoteness(const std::string& typed, const std::string& choice) {
    if (typed.size() > longestWord || choice.size() > longestWord)
        return std::nullopt;
    const std::size_t edits = editDistance(typed, choice);
    const std::size_t allowed = typed.size() < 5 ? 1 : mostEdits;
    if (edits <= allowed && edits < typed.size())
        return edits;
    const bool isPart =
        (typed.size() > 2 && contains(choice, typed)) || (choice.size() > 3 && typed.starts_with(choice));
    return isPart ? std::optional(mostEdits + edits) : std::nullopt;
}

} // namespace

std::string nearestWord(std::string_view typed, std::span<const std::string> choices) {
    const std::string lower = lowercase(typed);
    std::string nearest;
    std::optional<std::size_t> least;
    for (const std::string& choice : choices) {
        const std::optional<std::size_t> found = remoteness(lower, lowercase(choice));
        if (found && (!least || *found < *least)) {
            least = found;
            nearest = choice;
        }
    }
    return nearest;
}

} // namespace cairn
