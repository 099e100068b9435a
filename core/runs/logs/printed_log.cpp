#include "core/runs/logs/logs.h"

#include "core/base/text.h"
#include "core/runs/logs/log_rows.h"
#include "core/runs/naming/metric_names.h"
#include "core/storage/text_file.h"

#include <algorithm>
#include <set>

namespace cairn {
namespace {

constexpr std::size_t longestLine = 2000;
constexpr std::size_t mostNames = 200;

bool isNamePart(char c) {
    return isLetter(c) || isDigit(c) || contains("_/@.", {&c, 1});
}

/// A terminal's colour codes and no-break spaces count as blanks too.
void skipBlanks(std::string_view& line) {
    constexpr std::string_view noBreakSpace = "\xC2\xA0";
    for (line = trimmed(line); line.starts_with(noBreakSpace) || line.starts_with("\x1B["); line = trimmed(line)) {
        const std::size_t last = line.starts_with(noBreakSpace) ? 1 : line.find_first_not_of("0123456789;", 2);
        line.remove_prefix(last < line.size() ? last + 1 : line.size());
    }
}

/// Removes and returns the next word or number. Any other character comes alone.
std::string_view takeToken(std::string_view& line) {
    std::size_t length = std::min<std::size_t>(1, line.size());
    const bool isSigned = line.size() > 1 && line[0] == '-' && isDigit(line[1]);
    const bool isNumber = isSigned || (length == 1 && isDigit(line[0]));
    if (isNumber || (length == 1 && isLetter(line[0]))) {
        const auto isExponentSign = [&](std::size_t at) {
            return isNumber && (line[at] == '-' || line[at] == '+') && (line[at - 1] == 'e' || line[at - 1] == 'E');
        };
        const auto joinsDigits = [&](std::size_t at) {
            return isNumber && line[at] == ',' && at + 1 < line.size() && isDigit(line[at + 1]);
        };
        while (length < line.size() && (isNamePart(line[length]) || isExponentSign(length) || joinsDigits(length)))
            ++length;
    }
    std::string_view token = line.substr(0, length);
    line.remove_prefix(length);
    if (token.size() > 1 && token.ends_with('.'))
        token.remove_suffix(1);
    return token;
}

/// A comma groups thousands only before a decimal point. Elsewhere it may as well be one, or part two numbers.
std::optional<double> parsePrintedNumber(std::string_view token) {
    const std::size_t lastComma = token.rfind(',');
    if (lastComma == std::string_view::npos || token.find('.') != lastComma + 4)
        return parseNumber(token);
    std::string plain(token);
    std::erase(plain, ',');
    return parseNumber(plain);
}

/// A line that starts with such a word speaks of another epoch, or of another model.
bool startsAside(std::string_view word) {
    return isOneOf(lowercase(word), {"best", "swa", "averaged", "ensemble", "final", "resuming", "resumed", "loaded",
                                     "loading", "restored", "restoring", "teacher", "baseline"});
}

struct PrintedLine {
    std::optional<double> epoch;
    std::map<std::string, double> scores;
};

class LineReader {
public:
    PrintedLine read(std::string_view line) {
        tokens_.clear();
        for (skipBlanks(line); !line.empty(); skipBlanks(line))
            tokens_.push_back(takeToken(line));
        PrintedLine printed;
        std::string_view split;
        bool splitHasScore = false;
        bool splitHasOwnCell = false; // As in "val | loss: 1 | acc: 2".
        for (std::size_t i = 0; i < tokens_.size(); ++i) {
            if (!printed.epoch && printed.scores.empty() && startsAside(tokens_[i]))
                return printed;
            if (equalsIgnoringCase(tokens_[i], "epoch") && !printed.epoch) {
                printed.epoch = epochAfter(i);
            } else if (isSplitName(tokens_[i])) {
                split = tokens_[i];
                splitHasScore = splitHasOwnCell = false;
            } else if (isOneOf(tokens_[i], {"|", ";"})) {
                splitHasOwnCell = splitHasOwnCell || !splitHasScore;
                split = splitHasOwnCell ? split : "";
            } else if (const auto value = valueAfter(i); value && isScore(tokens_[i])) {
                // In "val acc: 1, loss: 2", the loss is as likely the training's.
                const bool isOwnSplit = !splitHasScore || splitHasOwnCell || !isLossName(tokens_[i]);
                printed.scores.emplace(nameAt(i, isOwnSplit ? split : ""), *value);
                splitHasScore = true;
            }
        }
        return printed;
    }

private:
    std::string_view at(std::size_t index) const { return index < tokens_.size() ? tokens_[index] : ""; }

    std::optional<double> epochAfter(std::size_t index) const {
        do
            ++index;
        while (isOneOf(at(index), {":", "=", "[", "#"}));
        const std::optional<double> count = parseCounter(at(index));
        return count && wholeNumber(*count) ? count : std::nullopt;
    }

    std::optional<double> valueAfter(std::size_t index) const {
        // In "Acc: 912/1000", the first number is no score.
        const bool isPair = isOneOf(at(index + 1), {":", "="}) && at(index + 3) != "/";
        return isPair ? parsePrintedNumber(at(index + 2)) : std::nullopt;
    }

    bool isScore(std::string_view word) {
        if (const auto known = isScoreByWord_.find(word); known != isScoreByWord_.end())
            return known->second;
        const bool isOne = isLetter(word.front()) && modeFromName(word).has_value();
        if (isScoreByWord_.size() < mostNames)
            isScoreByWord_.emplace(word, isOne);
        return isOne;
    }

    /// The word before can make another metric of it, as in "aux loss" and "best acc".
    std::string nameAt(std::size_t index, std::string_view split) const {
        std::string name(tokens_[index]);
        for (std::size_t back = 1; back <= std::min<std::size_t>(index, 2); ++back) {
            const std::size_t i = index - back;
            if (!isLetter(tokens_[i].front()))
                break;
            if (!isSplitName(tokens_[i]) && !equalsIgnoringCase(tokens_[i], "epoch"))
                name.insert(0, std::string(tokens_[i]) + ' ');
        }
        const bool hasOwnSplit = std::ranges::any_of(words(name), isSplitName);
        return split.empty() || hasOwnSplit ? name : std::string(split) + ' ' + name;
    }

    std::vector<std::string_view> tokens_;
    std::map<std::string, bool, std::less<>> isScoreByWord_;
};

class PrintedLog {
public:
    void add(const PrintedLine& line) {
        if (line.epoch && line.epoch != epoch_)
            startEpoch(*line.epoch);
        if (line.epoch)
            sinceEpochLine_.clear();
        // Scores before the first epoch's number may mean that each number follows its scores.
        scoresFollowEpoch_ =
            scoresFollowEpoch_ &&
            (epoch_ || std::ranges::none_of(line.scores, [](const auto& named) { return isHeldOut(named.first); }));
        if (line.scores.empty() || !epoch_ || (!line.epoch && !scoresFollowEpoch_))
            return;
        rows_.startRow(std::nullopt, epoch_);
        for (const auto& [name, value] : line.scores) {
            const auto [earlier, isFirst] = ofThisEpoch_.emplace(name, value);
            ++prints_[name];
            if (!isFirst && !sameScore(earlier->second, value))
                ++repeats_[name];
            // A second value below one heading is of something else, such as an average of weights.
            if (sinceEpochLine_.insert(name).second)
                rows_.add(rows_.curveNamed(name), value);
        }
    }

    /// The last batch's value says little of its epoch, and a score that is printed once may be of any model.
    History finish() {
        History history = rows_.finish();
        std::erase_if(history.curves, [&](const auto& named) {
            return named.second.size() < 2 || 4 * repeats_[named.first] > prints_[named.first];
        });
        return history;
    }

private:
    void startEpoch(double epoch) {
        // A first number that the next one falls short of was a setting, and the scores below it had no heading.
        if (epochsSeen_ == 1 && epoch < epoch_) {
            const bool hadScores = std::ranges::any_of(prints_, [](const auto& one) { return isHeldOut(one.first); });
            *this = PrintedLog();
            scoresFollowEpoch_ = !hadScores;
        }
        ++epochsSeen_;
        epoch_ = epoch;
        ofThisEpoch_.clear();
    }

    LogRows rows_{LogColumns()};
    std::size_t epochsSeen_ = 0;
    std::set<std::string> sinceEpochLine_;
    std::optional<double> epoch_;
    std::map<std::string, double> ofThisEpoch_;
    std::map<std::string, std::size_t> prints_;
    std::map<std::string, std::size_t> repeats_; ///< Within an epoch. A few come from jobs that were started again.
    bool scoresFollowEpoch_ = true;
};

} // namespace

History parsePrintedLog(std::string_view text, const Context& context) {
    LineReader reader;
    PrintedLog log;
    const bool endsLine = text.ends_with('\n');
    std::size_t lengthBefore = 0;
    while (!text.empty()) {
        context.throwIfStopped();
        const std::string_view line = takeLine(text);
        // The last line may still be being written.
        const bool isCutShort = text.empty() && !endsLine && line.size() < lengthBefore;
        if (!isCutShort && line.size() <= longestLine)
            log.add(reader.read(line));
        lengthBefore = line.size();
    }
    return log.finish();
}

} // namespace cairn
