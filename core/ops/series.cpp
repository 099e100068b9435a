#include "core/ops/series.h"

#include "core/io/text.h"
#include "core/runs/ranking.h"

#include <cmath>

namespace cairn {
namespace {

/// The number after such a word says which model a file is, and not when it was saved.
bool identifies(std::string_view word) {
    return isOneOf(word, {"fold", "seed", "rank", "shard", "part", "split", "run", "trial", "client", "task", "layer",
                          "chunk", "consolidated", "train", "test", "data", "of", "exp", "stage"});
}

bool counts(std::string_view word) {
    return isOneOf(word, {"e", "ep", "epoch", "epochs", "s", "step", "steps", "it", "iter", "iteration", "ckpt",
                          "checkpoint", "model", "batch", "update"}) ||
           modeFromName(word);
}

std::string_view wordBefore(std::string_view text) {
    text.remove_suffix(!text.empty() && !isLetter(text.back()) ? 1 : 0);
    std::size_t start = text.size();
    while (start > 0 && isLetter(text[start - 1]))
        --start;
    return text.substr(start);
}

bool isOwnCounter(const Checkpoint& checkpoint, double number) {
    return std::abs(checkpoint.epoch.value_or(-9) - number) <= 1 ||
           std::abs(static_cast<double>(checkpoint.step.value_or(-9)) - number) <= 1;
}

/// In lower case. A score that is not finite becomes a number, so that its file stays in the series of the others.
std::string comparableName(const Checkpoint& checkpoint) {
    std::string name = lowercase(checkpoint.name);
    for (const std::string_view score : {"=nan", "=inf", "_nan.", "_inf."}) {
        if (const std::size_t at = name.find(score); at != std::string::npos)
            name.replace(at + 1, 3, "0");
    }
    return name;
}

struct NamePattern {
    std::string text;     ///< With a "#" for each number that changes from save to save: "resnet18_epoch#.pt".
    std::string identity; ///< The numbers that say which model it is, each after its word: "fold1seed7".
    std::optional<std::int64_t> firstCounter;
};

NamePattern patternOf(std::string_view name, const Checkpoint& checkpoint) {
    NamePattern pattern;
    for (std::size_t at = 0; at < name.size();) {
        if (!isDigit(name[at])) {
            pattern.text += name[at++];
            continue;
        }
        const std::string_view digits = name.substr(at, name.find_first_not_of("0123456789", at) - at);
        const std::string_view word = wordBefore(name.substr(0, at));
        const auto number = parseInteger(digits);
        const bool isGlued = at > 0 && isLetter(name[at - 1]);
        at += digits.size();
        if (identifies(word)) {
            pattern.text += digits;
            pattern.identity.append(word).append(digits);
        } else if (isGlued && !counts(word) && !(number && isOwnCounter(checkpoint, static_cast<double>(*number)))) {
            // Part of a word, as in "resnet18".
            pattern.text += digits;
        } else if (pattern.text.ends_with("#.")) {
            // The decimals of the number before.
            pattern.text.pop_back();
        } else {
            pattern.text += '#';
            if (!pattern.firstCounter)
                pattern.firstCounter = number;
        }
    }
    return pattern;
}

/// "lenet" of "lenet_1-8_25.ckpt".
std::string prefixOf(const std::string& name) {
    const std::string start = name.substr(0, name.find_first_of("0123456789"));
    return start.substr(0, start.find_last_not_of("-_") + 1);
}

} // namespace

SeriesPlace placeOf(const Checkpoint& checkpoint, std::string_view layout) {
    const std::string name = comparableName(checkpoint);
    const NamePattern pattern = patternOf(name, checkpoint);
    // A framework's own names vary by callback or rerun, so only the user's additions count.
    if (layout == "mindspore")
        return {pattern.identity + prefixOf(name), pattern.firstCounter};
    const bool isFrameworkName = layout != "plain" && (checkpoint.epoch || checkpoint.step);
    return {isFrameworkName ? pattern.identity : pattern.text, pattern.firstCounter};
}

} // namespace cairn
