#include "model/runs/run_filter.h"

#include "core/base/text.h"

namespace cairn {
namespace {

constexpr std::string_view operators = "=!<>";

/// Joins "lr < 0.1" into one word.
std::vector<std::string> termsOf(std::string_view text) {
    std::vector<std::string> terms;
    for (const std::string_view word : split(text, ' ')) {
        if (word.empty())
            continue;
        const bool continues = !terms.empty() && (contains(operators, word.substr(0, 1)) ||
                                                  operators.find(terms.back().back()) != std::string_view::npos);
        if (continues)
            terms.back() += word;
        else
            terms.emplace_back(word);
    }
    return terms;
}

bool describes(const LeaderboardRow& row, const std::string& word) {
    const auto hasValue = [&](const Property& property) {
        const auto* text = std::get_if<std::string>(&property.value);
        return text != nullptr && equalsIgnoringCase(*text, word);
    };
    return contains(lowercase(row.name), word) || nameOf(row.state) == word || row.run->layout == word ||
           (word == "pinned" && row.run->pin) || std::ranges::any_of(row.hyperparameters, hasValue);
}

} // namespace

RunFilter::RunFilter(std::string_view text, const Leaderboard& board) {
    for (const std::string& term : termsOf(text)) {
        if (term.find_first_of(operators) == std::string::npos) {
            words_.push_back(lowercase(term));
            continue;
        }
        if (operators.find(term.back()) != std::string_view::npos)
            continue;
        try {
            Condition condition = parseCondition(term);
            condition.name = resolveKey(board, condition.name);
            conditions_.push_back(std::move(condition));
        } catch (const Error&) {
            // Many checkpoints have names such as "epoch=3.ckpt".
            if (term.find_first_of("<>!") != std::string::npos)
                throw;
            words_.push_back(lowercase(term));
        }
    }
}

bool RunFilter::admits(const LeaderboardRow& row, std::vector<const Checkpoint*>& checkpoints) const {
    if (!std::ranges::all_of(conditions_, [&](const Condition& condition) { return meets(row, condition); }))
        return false;
    std::vector<std::string> left = words_;
    std::erase_if(left, [&](const std::string& word) { return describes(row, word); });
    for (const Checkpoint& checkpoint : row.run->checkpoints) {
        const auto fits = [&](const std::string& word) {
            return contains(lowercase(checkpoint.name), word) || (word == "pinned" && checkpoint.pin);
        };
        if (std::ranges::all_of(left, fits))
            checkpoints.push_back(&checkpoint);
    }
    return left.empty() || !checkpoints.empty();
}

} // namespace cairn
