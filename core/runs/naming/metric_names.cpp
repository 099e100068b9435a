#include "core/runs/naming/metric_names.h"

#include "core/base/text.h"

#include <algorithm>

namespace cairn {
namespace {

using Words = std::vector<std::string>;
using List = std::initializer_list<std::string_view>;

const List validationWords{"val", "valid", "validation", "dev", "eval", "evaluation", "holdout", "heldout"};
const List trainingWords{"train", "training", "trn", "tr", "batch", "running"};

const List fallingWords{"err", "error", "mse",        "rmse", "mae",  "mape",         "smape",    "rmsle",
                        "nll", "ppl",   "perplexity", "wer",  "cer",  "eer",          "der",      "fid",
                        "kid", "fvd",   "bpc",        "bpd",  "cost", "lpips",        "ece",      "brier",
                        "epe", "mpjpe", "crps",       "bce",  "xent", "crossentropy", "hausdorff"};
const List risingWords{"acc",     "accu",    "accuracy", "f",      "fmeasure",  "fscore",    "ap",        "map",
                       "em",      "mcc",     "mrr",      "reward", "bleu",      "auc",       "auroc",     "auprc",
                       "aupr",    "rouge",   "rougel",   "prec",   "precision", "recall",    "sacrebleu", "iou",
                       "miou",    "dice",    "mdice",    "psnr",   "ssim",      "ndcg",      "pearson",   "pearsonr",
                       "kappa",   "jaccard", "spearman", "cider",  "meteor",    "spearmanr", "rougelsum", "macc",
                       "success", "return",  "returns"};
/// These are scores only with their digits.
const List risingCodes{"r2", "top1", "top5"};
/// Scores whose direction their name does not give.
const List neutralWords{"score", "metric", "fitness"};

/// These turn a measure round.
const List negatingWords{"neg", "negative", "negated", "minus", "inv", "inverse"};
/// These make something else of a measure.
const List derivingWords{"gap",  "diff",   "delta",     "drop",        "std",  "var",
                         "gain", "change", "reduction", "improvement", "ratio"};
const List settingWords{"scale",   "scaler",   "weight",   "weights", "coef",      "lambda",   "size",
                        "split",   "interval", "freq",     "every",   "frequency", "patience", "time",
                        "steps",   "iters",    "epochs",   "count",   "counter",   "num",      "threshold",
                        "grad",    "seed",     "fraction", "frac",    "idx",       "index",    "samples",
                        "runtime", "second",   "factor",   "decay",   "target",    "accum",    "accumulation"};

bool hasWord(const Words& found, List wanted) {
    return std::ranges::any_of(found, [&](const std::string& word) { return isOneOf(word, wanted); });
}

/// As `words`, but "mIoU" stays whole.
Words splitName(std::string_view metric) {
    std::string name(metric);
    for (const std::string_view known : {"mIoU", "IoU", "mAP", "mDice", "mAcc"}) {
        if (const std::size_t at = name.find(known); at != std::string::npos)
            name.replace(at, known.size(), "_" + lowercase(known));
    }
    return words(name);
}

/// A list of each epoch's values is often named in the plural, as `val_losses` is.
std::string singularOf(const std::string& word) {
    if (word == "losses")
        return "loss";
    if (word == "accuracies")
        return "accuracy";
    if (word == "perplexities")
        return "perplexity";
    const bool isPlural = isOneOf(word, {"accs", "aucs", "errors", "ious", "dices", "psnrs", "ssims", "maes", "mses",
                                         "rmses", "rewards", "recalls", "precisions", "scores"});
    return isPlural ? word.substr(0, word.size() - 1) : word;
}

/// Splits "valacc" in two, and takes the digits off "acc1" and "map50".
Words wordsOf(std::string_view metric) {
    Words found;
    for (std::string word : splitName(metric)) {
        if (!isOneOf(word, risingCodes))
            word.resize(std::min(word.find_first_of("0123456789"), word.size()));
        for (const std::string_view split : {"val", "test", "train", "best"}) {
            const std::string rest = word.starts_with(split) ? word.substr(split.size()) : "";
            if (rest == "loss" || isOneOf(rest, risingWords) || isOneOf(rest, fallingWords)) {
                found.emplace_back(split);
                word = rest;
            }
        }
        if (word == "vacc") {
            found.emplace_back("val");
            word = "acc";
        }
        found.push_back(singularOf(word));
    }
    return found;
}

bool isLossWord(const std::string& word) {
    return word.ends_with("loss") && word != "gloss";
}

bool hasLoss(const Words& found) {
    return std::ranges::any_of(found, isLossWord);
}

/// The last word says what a thing is, so `size_loss` is a loss and `loss_scale` is not.
bool endsWithMeasure(const Words& found) {
    return !found.empty() && (isLossWord(found.back()) || isOneOf(found.back(), {"mae", "mse", "rmse", "accuracy"}));
}

bool isSetting(const Words& found) {
    if (endsWithMeasure(found) || hasWord(found, {"dataloader"}))
        return false;
    // `val_loss_epoch` is a score, but `best_loss_epoch` says when one was reached.
    const bool isMoment = hasWord(found, {"epoch", "step", "iter", "iteration"}) && hasWord(found, {"best", "last"});
    return isMoment || hasWord(found, settingWords);
}

} // namespace

std::optional<Mode> modeFromName(std::string_view metric) {
    const Words found = wordsOf(metric);
    if (contains(metric, "_1-") || metric.starts_with("1-"))
        return std::nullopt;
    if (isSetting(found) || hasWord(found, negatingWords) || (hasWord(found, derivingWords) && !endsWithMeasure(found)))
        return std::nullopt;
    // A `dice_loss` is a loss, whatever it is made from.
    if (hasLoss(found))
        return Mode::Min;
    const bool falls = hasWord(found, fallingWords);
    // A `top1` is an accuracy, unless it is a `top1_error`.
    const bool rises =
        hasWord(found, risingWords) || (hasWord(found, risingCodes) && !hasWord(found, {"err", "error"}));
    if (falls == rises)
        return std::nullopt;
    return falls ? Mode::Min : Mode::Max;
}

bool isScoreName(std::string_view name) {
    const Words found = wordsOf(name);
    if (isSetting(found))
        return false;
    if (hasLoss(found) || hasWord(found, fallingWords) || hasWord(found, risingWords) || hasWord(found, risingCodes) ||
        hasWord(found, neutralWords))
        return true;
    const bool isCounter = hasWord(found, {"epoch", "step", "iter", "iteration", "batch"});
    return found.size() > 1 && !isCounter && hasWord(found, validationWords);
}

bool isLossName(std::string_view metric) {
    return hasLoss(wordsOf(metric));
}

bool isWholeLossName(std::string_view metric) {
    const Words found = wordsOf(metric);
    return hasLoss(found) && std::ranges::all_of(found, [](const std::string& word) {
               return isOneOf(word, validationWords) || isOneOf(word, trainingWords) ||
                      isOneOf(word,
                              {"loss", "vloss", "test", "total", "avg", "mean", "epoch", "best", "min", "metrics"});
           });
}

Split splitOf(std::string_view metric) {
    const Words found = wordsOf(metric);
    if (hasWord(found, validationWords) || hasWord(found, {"vloss"}))
        return Split::Validation;
    if (hasWord(found, {"test"}))
        return Split::Test;
    if (hasWord(found, trainingWords) || hasLoss(found) || hasWord(found, {"cost"}))
        return Split::Training;
    return Split::Unstated;
}

bool isHeldOut(std::string_view metric) {
    const Split split = splitOf(metric);
    return split == Split::Validation || split == Split::Test;
}

bool isRunningBestName(std::string_view metric) {
    const Words found = wordsOf(metric);
    // A `max_error` is the worst error of one validation, but a `min_error` is the best of all.
    const bool isLowest = hasWord(found, {"min", "lowest"}) && modeFromName(metric) != Mode::Max;
    const bool isHighest = hasWord(found, {"max", "highest"}) && modeFromName(metric) != Mode::Min;
    return hasWord(found, {"best"}) || isLowest || isHighest;
}

bool qualifiesMetric(std::string_view word) {
    return isOneOf(word, validationWords) || isOneOf(word, {"test", "train", "training", "mean", "avg", "log"}) ||
           isOneOf(word, negatingWords) || isOneOf(word, derivingWords) || isScoreName(word);
}

} // namespace cairn
