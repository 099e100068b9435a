#include "core/runs/ranking.h"

#include "core/io/path.h"
#include "core/io/text.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

bool hasWord(const std::vector<std::string>& found, std::initializer_list<std::string_view> wanted) {
    return std::ranges::any_of(found, [&](const std::string& word) { return isOneOf(word, wanted); });
}

bool hasWordStarting(const std::vector<std::string>& found, std::initializer_list<std::string_view> starts) {
    return std::ranges::any_of(found, [&](const std::string& word) {
        return std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
    });
}

/// Held-out metrics beat the rest, and among those the loss leads. An unqualified loss is usually the training one.
int monitorRank(const std::string& metric) {
    const auto parts = words(metric);
    const bool isLoss = contains(lowercase(metric), "loss");
    const int isOwn = hasWord(parts, {"best"}) ? 0 : 1;
    if (!modeFromName(metric))
        return 0;
    if (hasWordStarting(parts, {"val", "dev", "eval"}))
        return 6 + 2 * isOwn + (isLoss ? 1 : 0);
    return hasWord(parts, {"train"}) ? 1 : 2 + (isLoss ? 0 : 2) + isOwn;
}

/// A checkpoint with a finite score, which is negated where higher is better.
struct Contender {
    double cost;
    const Checkpoint* checkpoint;

    bool operator<(const Contender& other) const {
        if (cost != other.cost || checkpoint->step != other.checkpoint->step)
            return std::tie(cost, checkpoint->step) < std::tie(other.cost, other.checkpoint->step);
        return !isRollingName(checkpoint->name) && isRollingName(other.checkpoint->name);
    }
};

std::vector<Contender> contendersOf(const Run& run, const std::string& metric, std::optional<Mode> mode) {
    std::vector<Contender> found;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const double score = checkpoint.score(metric).value_or(NAN);
        if (mode && checkpoint.status() == Status::Ok && std::isfinite(score))
            found.push_back({mode == Mode::Max ? -score : score, &checkpoint});
    }
    return found;
}

} // namespace

std::optional<Mode> modeFromName(std::string_view metric) {
    const auto parts = words(metric);
    if (contains(lowercase(metric), "loss") ||
        hasWord(parts, {"err", "error", "mse", "rmse", "mae", "mape", "nll", "ppl", "perplexity", "wer", "cer", "eer",
                        "fid", "bpc", "bpd", "cost", "lpips"}))
        return Mode::Min;
    if (hasWord(parts,
                {"acc", "accu", "f", "ap", "map", "em", "r2", "mcc", "mrr", "score", "reward", "top1", "top5"}) ||
        hasWordStarting(parts, {"acc1",  "acc5",  "accura", "f1",        "fmeasure", "fscore", "bleu",    "auc",
                                "auroc", "auprc", "rouge",  "prec",      "recall",   "iou",    "miou",    "dice",
                                "psnr",  "ssim",  "ndcg",   "sacrebleu", "valacc",   "map5",   "pearson", "spearman"}))
        return Mode::Max;
    return std::nullopt;
}

std::string likeliestMonitor(const Run& run) {
    const auto names = run.metricNames();
    const auto found = std::ranges::max_element(names, {}, monitorRank);
    return found != names.end() && monitorRank(*found) > 0 ? *found : "";
}

void settleRanking(Run& run, const RankOptions& options) {
    if (!options.metric.empty() && options.metric != run.monitor && run.dumps.empty()) {
        run.monitor = options.metric;
        run.mode.reset();
    }
    if (run.monitor.empty()) {
        run.mode.reset();
    } else if (options.mode) {
        run.mode = options.mode;
        run.modeSource = ModeSource::Option;
    } else if (!run.mode) {
        run.mode = modeFromName(run.monitor);
        run.modeSource = ModeSource::Name;
    }
}

bool isBetter(double score, double than, Mode mode) {
    return mode == Mode::Min ? score < than : score > than;
}

bool isRollingName(std::string_view name) {
    const auto parts = words(fileStem(name));
    return hasWord(parts, {"last", "latest", "earlystop", "best", "bestmodel"}) && !contains(name, "=");
}

void sortByAge(Run& run) {
    auto& checkpoints = run.checkpoints;
    const bool hasCounters = std::ranges::any_of(checkpoints, [](const Checkpoint& c) { return c.epoch || c.step; });
    // Steps and epochs can be compared only among checkpoints that all have them, so the commoner counter leads.
    const auto having = [&](auto counter) {
        return std::ranges::count_if(checkpoints, [&](const Checkpoint& c) { return (c.*counter).has_value(); });
    };
    const bool stepsLead = run.stepsLead && having(&Checkpoint::step) >= having(&Checkpoint::epoch);
    const auto age = [&](const Checkpoint& checkpoint) {
        const double step = checkpoint.step ? static_cast<double>(*checkpoint.step) : -1;
        const double epoch = checkpoint.epoch.value_or(-1);
        return std::tuple(checkpoint.generation, stepsLead ? step : epoch, stepsLead ? epoch : step,
                          hasCounters ? 0 : checkpoint.modifiedNs);
    };
    std::ranges::stable_sort(checkpoints, [&](const Checkpoint& a, const Checkpoint& b) {
        return age(a) != age(b) ? age(a) < age(b) : naturalLess(a.name, b.name);
    });
}

const Checkpoint* bestOf(const Run& run) {
    const std::vector<Contender> all = contendersOf(run, run.monitor, run.mode);
    return all.empty() ? nullptr : std::min_element(all.begin(), all.end())->checkpoint;
}

const Checkpoint* latestOf(const Run& run) {
    const Checkpoint* latest = nullptr;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        if (checkpoint.status() != Status::Ok)
            continue;
        const bool isTwin = latest != nullptr && (checkpoint.step || checkpoint.epoch) &&
                            checkpoint.step == latest->step && checkpoint.epoch == latest->epoch;
        const auto worth = [](const Checkpoint& c) { return std::pair(c.resumable, !isRollingName(c.name)); };
        if (!isTwin || worth(checkpoint) >= worth(*latest))
            latest = &checkpoint;
    }
    return latest;
}

const Checkpoint* mostNotableOf(const Run& run) {
    for (const Checkpoint* checkpoint : {bestOf(run), latestOf(run)}) {
        if (checkpoint != nullptr)
            return checkpoint;
    }
    return run.checkpoints.empty() ? nullptr : &run.checkpoints.back();
}

std::vector<const Checkpoint*> rankedBy(const Run& run, const std::string& metric, std::optional<Mode> mode) {
    std::vector<Contender> all = contendersOf(run, metric, mode);
    std::stable_sort(all.begin(), all.end());
    std::vector<const Checkpoint*> rows(all.size());
    std::ranges::transform(all, rows.begin(), &Contender::checkpoint);
    return rows;
}

bool isCopyOf(const Checkpoint& rolling, const Checkpoint& other) {
    return (rolling.epoch || rolling.step) && rolling.epoch == other.epoch && rolling.step == other.step &&
           isRollingName(rolling.name);
}

} // namespace cairn
