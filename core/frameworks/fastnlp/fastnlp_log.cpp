#include "core/frameworks/fastnlp/fastnlp_log.h"

#include "core/base/text.h"
#include "core/storage/text_file.h"

#include <algorithm>
#include <charconv>
#include <set>
#include <utility>

namespace cairn {
namespace {

constexpr std::size_t longestLine = 16384;

/// Reads the number at the start of `text`, through any `tensor(` around it.
std::optional<double> takeNumber(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t:="), text.size()));
    for (const std::string_view wrapper : {"tensor(", "np.float64(", "np.float32("}) {
        if (text.starts_with(wrapper))
            text.remove_prefix(wrapper.size());
    }
    std::string digits(text.substr(0, 40));
    const std::size_t comma = digits.find_first_not_of("-0123456789");
    if (comma != std::string::npos && digits[comma] == ',' && isDigit(digits[comma + 1]))
        digits[comma] = '.';
    double value = 0;
    const auto parsed = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    text.remove_prefix(static_cast<std::size_t>(parsed.ptr - digits.data()));
    return parsed.ec == std::errc() ? std::optional(value) : std::nullopt;
}

std::optional<double> numberAfter(std::string_view line, std::string_view label) {
    const std::size_t at = line.find(label);
    if (at == std::string_view::npos)
        return std::nullopt;
    line.remove_prefix(at + label.size());
    return takeNumber(line);
}

std::optional<std::int64_t> integerAfter(std::string_view line, std::string_view label) {
    const auto number = numberAfter(line, label);
    return number ? wholeNumber(*number) : std::nullopt;
}

using Scores = std::vector<std::pair<std::string, double>>;

/// "loss=tensor(-1.5), rouge-1={'f': 0.8}" and "{'loss': tensor(-1.5)}" alike. Nested names are joined by a slash.
Scores parseScores(std::string_view text) {
    Scores scores;
    std::string group;
    for (std::size_t mark = text.find_first_of("=:"); mark != std::string_view::npos; mark = text.find_first_of("=:")) {
        std::string_view key = text.substr(0, mark);
        if (contains(key, "}"))
            group.clear();
        key = key.substr(0, key.find_last_not_of("'\" ") + 1);
        key = key.substr(key.find_last_of("'\" ,;{") + 1);
        text = trimmed(text.substr(mark + 1));
        if (text.starts_with('{'))
            group = std::string(key.substr(0, 200)) + "/";
        else if (const auto value = takeNumber(text); value && !key.empty() && isLetter(key[0]))
            scores.emplace_back(group + std::string(key), *value);
    }
    return scores;
}

/// Drops "2023/01/02 03:04:05 - trainer - [INFO] - ", "2023-01-02 03:04:05,678 INFO    : " and the like.
std::string_view messageOf(std::string_view line) {
    if (line.size() > 1 && line[0] == '[' && isDigit(line[1]))
        return trimmed(line.substr(line.find(']') + 1));
    if (line.empty() || !isDigit(line[0]))
        return line;
    for (const std::string_view end : {"] - ", "] -", ": "}) {
        if (const std::size_t at = line.substr(0, 80).find(end); at != std::string_view::npos)
            return trimmed(line.substr(at + end.size()));
    }
    return line;
}

class LogParser {
public:
    explicit LogParser(FastNlpLog& log) : log_(log) {}

    void addLine(std::string_view message) {
        const std::string line = lowercase(message);
        if (inEvaluation_ && isMetricLine(message))
            return addScores(parseScores(message.substr(message.find(':') + 1)));
        inEvaluation_ = false;
        if (message.starts_with("{'") && pending_.size() < 1000) {
            const Scores scores = parseScores(message);
            pending_.insert(pending_.end(), scores.begin(), scores.end());
        } else if (!readEpochLine(line, message)) {
            readEventLine(line);
        }
    }

private:
    using StopReason = FastNlpLog::StopReason;

    static bool isMetricLine(std::string_view message) {
        return message.find(": ") < message.find(' ') && contains(message, "=");
    }

    FastNlpLog::Epoch& enter(std::int64_t epoch) {
        epoch_ = epoch;
        if (seen_.insert(epoch).second)
            log_.epochs[epoch] = {};
        return log_.epochs[epoch];
    }

    void addScores(const Scores& scores) {
        for (const auto& [name, value] : scores) {
            // The baseline's LossMetric negates the loss, so that higher is better.
            const bool isNegated = name == "loss" && value < 0;
            log_.negatedLoss = log_.negatedLoss || isNegated;
            enter(epoch_).metrics[name] = isNegated ? -value : value;
            if (log_.firstMetric.empty())
                log_.firstMetric = name;
        }
    }

    bool readEpochLine(const std::string& line, std::string_view message) {
        if (const auto valid = integerAfter(line, "end of valid")) {
            enter(*valid);
            // The metrics print themselves just before this, which is all that an epoch stopped by patience leaves.
            addScores(std::exchange(pending_, {}));
            cause_ = StopReason::Patience;
        } else if (const auto evaluated = integerAfter(line, "at epoch"); evaluated && contains(line, "evaluation")) {
            enter(*evaluated).step = integerAfter(line, "step");
            inEvaluation_ = true;
        } else if (const auto trained = integerAfter(line, "training epoch")) {
            enter(*trained);
        } else if (const auto loss = numberAfter(line, "train loss")) {
            if (!contains(line, "step") && !contains(line, "iter")) {
                const auto epoch = integerAfter(line, "end of epoch");
                enter(epoch.value_or(integerAfter(line, "epoch").value_or(epoch_))).metrics["train_loss"] = *loss;
                cause_ = StopReason::RisingLoss;
            }
        } else if (const auto reported = integerAfter(line, "[epoch"); reported && line.starts_with("[epoch")) {
            enter(*reported);
            addScores(parseScores(message.substr(message.find(']') + 1)));
        } else {
            return false;
        }
        return true;
    }

    void readEventLine(const std::string& line) {
        constexpr std::string_view started = "training epochs started";
        if (const std::size_t at = line.find(started); at != std::string::npos) {
            startTime_ = trimmed(std::string_view(line).substr(at + started.size()));
            seen_.clear();
            pending_.clear();
            log_.lastBestEpoch.reset();
            epoch_ = 0;
        } else if (const auto rate = numberAfter(line, "learning rate now is")) {
            enter(epoch_).metrics["lr"] = *rate;
        } else if (contains(line, "keyboard interrupt") || contains(line, "keyboardinterrupt")) {
            cause_ = StopReason::Interrupt;
        } else if (contains(line, "saving model to") && contains(line, "earlystop")) {
            log_.earlyStop = {cause_, epoch_};
        } else if (contains(line, "saving model to")) {
            cause_ = StopReason::Unknown;
        } else if (const auto best = integerAfter(line, "in epoch"); best && contains(line, "got best dev")) {
            log_.lastBestEpoch = log_.bestEpochs[startTime_] = *best;
        }
    }

    FastNlpLog& log_;
    std::set<std::int64_t> seen_;
    std::int64_t epoch_ = 0;
    std::string startTime_;
    Scores pending_;
    bool inEvaluation_ = false;
    StopReason cause_ = StopReason::Unknown; ///< What a save of `earlystop.pkl` right now would be for.
};

} // namespace

void FastNlpLog::parse(std::string_view text, const Context& context) {
    // A last line without its end may have lost digits.
    if (const std::size_t end = text.rfind('\n') + 1; !text.empty() && isDigit(text.back()) && end > 0)
        text = text.substr(0, end);
    LogParser parser(*this);
    while (!text.empty()) {
        context.throwIfStopped();
        if (const std::string_view message = messageOf(trimmed(takeLine(text).substr(0, longestLine)));
            !message.empty())
            parser.addLine(message);
    }
}

} // namespace cairn
