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

} // namespace

SeriesPlace placeOf(const Checkpoint& checkpoint, std::string_view layout) {
    std::string name = lowercase(checkpoint.name);
    for (const std::string_view score : {"=nan", "=inf", "_nan.", "_inf."}) {
        if (const std::size_t at = name.find(score); at != std::string::npos)
            name.replace(at + 1, 3, "0");
    }
    SeriesPlace place;
    std::string identity;
    for (std::size_t at = 0, end = 0; at < name.size(); at = end) {
        end = isDigit(name[at]) ? std::min(name.find_first_not_of("0123456789", at), name.size()) : at + 1;
        const std::string token = name.substr(at, end - at);
        const std::string_view word = wordBefore(std::string_view(name).substr(0, at));
        const auto number = parseInteger(token);
        const bool isGlued = at > 0 && isLetter(name[at - 1]);
        if (!isDigit(name[at]) || identifies(word) ||
            (isGlued && !counts(word) && !isOwnCounter(checkpoint, static_cast<double>(number.value_or(-99))))) {
            place.series += token;
            identity += isDigit(name[at]) && identifies(word) ? std::string(word) + token : "";
        } else if (place.series.ends_with("#.")) {
            place.series.pop_back();
        } else {
            place.series += '#';
            place.number = place.number ? place.number : number;
        }
    }
    // A framework's own names vary by callback or rerun, so only the user's additions count.
    if (layout == "mindspore")
        place.series =
            identity + name.substr(0, name.substr(0, name.find_first_of("0123456789")).find_last_not_of("-_") + 1);
    else if (layout != "plain" && (checkpoint.epoch || checkpoint.step))
        place.series = identity;
    return place;
}

} // namespace cairn
