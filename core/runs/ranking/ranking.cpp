#include "core/runs/ranking/ranking.h"

#include "core/base/error.h"
#include "core/base/spelling.h"
#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace cairn {
namespace {

using Rows = std::vector<const Checkpoint*>;

/// Ignite writes a loss negated into its names, since it always maximises.
bool mayBeNegated(const Run& run, const std::string& metric) {
    return modeFromName(metric) == Mode::Min && std::ranges::any_of(run.checkpoints, [&](const Checkpoint& row) {
               const auto found = row.metrics.find(metric);
               return !row.traits.namesKeepSigns && found != row.metrics.end() && found->second.value < 0 &&
                      found->second.source == MetricSource::Filename;
           });
}

bool hasScores(const Run& run) {
    return std::ranges::any_of(run.checkpoints,
                               [&](const Checkpoint& row) { return row.isWholeModel() && row.score(run.monitor); });
}

/// A spreadsheet may have recased a log's header, so another case will do where only one name has it.
std::string spelledAsIn(const std::vector<std::string>& names, const std::string& metric) {
    const auto isAlike = [&](const std::string& name) { return equalsIgnoringCase(name, metric); };
    return std::ranges::count_if(names, isAlike) == 1 ? *std::ranges::find_if(names, isAlike) : metric;
}

/// One training's log must not rank another's checkpoints just because they count alike.
void requireLogFitsOne(std::span<const RunPtr> runs, const std::string& path) {
    const auto isByCounts = [&](const RunLog& log) {
        const bool isNamed = log.path.starts_with(path) || path.starts_with(log.path);
        return isNamed && log.match && log.match->proof != Proof::SharedValue;
    };
    const auto fitting =
        std::ranges::count_if(runs, [&](const RunPtr& run) { return std::ranges::any_of(run->logs, isByCounts); });
    if (fitting > 1)
        throw Error(ErrorCode::Usage, fmt::format("it fits {} runs, and can be the log of only one", fitting), path,
                    {Remedy::NameOneRun});
}

/// The checkpoint that names and pointers call the best. Of a series of such names, it is the latest.
Best findNamedBest(const Run& run) {
    Rows named;
    for (const Mention& mention : run.mentions) {
        const Checkpoint* row = mention.role == MentionRole::Best ? run.find(mention.path) : nullptr;
        if (row != nullptr && row->isWholeModel())
            named.push_back(row);
    }
    const bool isByFileName = named.empty();
    if (isByFileName) {
        const Rows rows = latestFirst(run);
        std::ranges::copy_if(rows, std::back_inserter(named), isNamedBest, &Checkpoint::name);
    }
    std::erase_if(named, [](const Checkpoint* row) { return row->failedCheck(); });
    dropExportedGraphs(named);
    if (named.empty())
        return {};
    const Checkpoint& first = *named.front();
    for (const Checkpoint* other : named) {
        const bool isEarlierBest = isByFileName && other->series == first.series && first.basis != Basis::Guessed;
        if (other != &first && !isEarlierBest && !isCopyOf(*other, first))
            return {.doubt = Doubt{fmt::format("both {} and {} are named as the best", first.name, other->name),
                                   Remedy::NameOne}};
    }
    return {&first, true};
}

/// Whether a score of its own, or of a copy, lets the checkpoint be compared with the others.
bool isRanked(const Run& run, const Checkpoint& checkpoint) {
    return std::ranges::any_of(run.checkpoints, [&](const Checkpoint& row) {
        return row.score(run.monitor) && (&row == &checkpoint || isCopyOf(row, checkpoint));
    });
}

} // namespace

std::optional<Mode> directionOf(const Run& run, const std::string& metric) {
    if (const auto recorded = run.recordedModes.find(metric); recorded != run.recordedModes.end())
        return recorded->second;
    return mayBeNegated(run, metric) ? std::nullopt : modeFromName(metric);
}

void settleRanking(Run& run, const RankOptions& options) {
    if (!options.metric.empty() && run.dumps.empty()) {
        const std::string metric = spelledAsIn(run.metricNames(), options.metric);
        if (std::exchange(run.monitor, metric) != metric)
            run.mode.reset();
        run.monitorBasis = Basis::Labelled;
        run.isMonitorChosen = true;
    }
    // Any stored number ranks once the user asks for it.
    const bool isScore = hasScores(run);
    for (Checkpoint& row : run.checkpoints) {
        const auto number = row.numbers.find(options.metric);
        if (!isScore && number != row.numbers.end() && row.holds == Holding::Model)
            row.offerMetric(options.metric, number->second, MetricSource::Checkpoint);
    }
    if (run.monitor.empty()) {
        run.mode.reset();
    } else if (options.mode) {
        run.mode = options.mode;
        run.modeSource = ModeSource::Option;
    } else if (!run.mode) {
        run.mode = directionOf(run, run.monitor);
        run.modeSource = run.recordedModes.contains(run.monitor) ? ModeSource::Record : ModeSource::Name;
    }
}

void requireOptionsFit(std::span<const RunPtr> runs, const RankOptions& options) {
    if (std::ranges::all_of(runs, [](const RunPtr& run) { return run->checkpoints.empty(); }))
        return;
    if (!options.log.empty())
        requireLogFitsOne(runs, options.log);
    const std::vector<std::string> metrics = metricsOf(runs);
    const auto isAsked = [&](const std::string& name) { return equalsIgnoringCase(name, options.metric); };
    if (!options.metric.empty() && std::ranges::none_of(metrics, isAsked)) {
        for (const RunPtr& run : runs) {
            if (run->logDoubt && (run->history->curves.empty() || run->history->find(options.metric) != nullptr))
                throw run->logDoubt->refusalAt(run->path);
        }
        const std::string others =
            metrics.empty() ? "they have no metrics" : fmt::format("there is {}", fmt::join(metrics, ", "));
        const std::string nearest = nearestWord(options.metric, metrics);
        const std::string hint = nearest.empty() || metrics.size() == 1 ? "" : " (did you mean " + nearest + "?)";
        throw Error(ErrorCode::Usage,
                    fmt::format("no checkpoint has the metric {}{}; {}", options.metric, hint, others));
    }
    for (const NamePattern& pattern : options.patterns) {
        const auto fits = [&](const Checkpoint& row) { return pattern.match(row.name).has_value(); };
        if (std::ranges::none_of(runs, [&](const RunPtr& run) { return std::ranges::any_of(run->checkpoints, fits); }))
            throw Error(ErrorCode::Usage,
                        fmt::format("the pattern \"{}\" fits no checkpoint's whole name", pattern.text()));
    }
}

void dropExportedGraphs(std::vector<const Checkpoint*>& rows) {
    const auto isGraph = [](const Checkpoint* row) { return formatNamed(row->format).holdsGraph(); };
    if (!std::ranges::all_of(rows, isGraph))
        std::erase_if(rows, isGraph);
}

bool isBetter(double score, double than, Mode mode) {
    return mode == Mode::Min ? score < than : score > than;
}

std::vector<const Checkpoint*> rankedBy(const Run& run, const std::string& metric, std::optional<Mode> mode) {
    // A visitor comes last. Of a save and its copies, the one that can resume and that keeps its name comes first.
    using Place = std::tuple<bool, double, bool, double, double, bool, bool>;
    std::vector<std::pair<Place, const Checkpoint*>> places;
    for (const Checkpoint& row : run.checkpoints) {
        const auto found = row.metrics.find(metric);
        if (!mode || !row.isWholeModel() || row.failedCheck() || found == row.metrics.end() ||
            !std::isfinite(found->second.value))
            continue;
        const double cost = mode == Mode::Max ? -found->second.value : found->second.value;
        const Moment moment = momentOf(row, run);
        const double sign = run.laterWinsTie ? -1 : 1;
        places.push_back({{row.isVisitor, cost, found->second.isGuessed, sign * std::get<1>(moment),
                           sign * std::get<2>(moment), !row.resumable, isRollingName(row.name)},
                          &row});
    }
    std::ranges::stable_sort(places, {}, [](const auto& place) { return place.first; });
    Rows rows;
    rows.reserve(places.size());
    for (const auto& [place, row] : places)
        rows.push_back(row);
    return rows;
}

std::optional<Doubt> doubtOfRanking(const Run& run) {
    if (!hasScores(run))
        return std::nullopt;
    if (run.monitorBasis == Basis::Guessed) {
        std::string_view cause = "is one of several metrics that could rank the run";
        if (splitOf(run.monitor) == Split::Training)
            cause = "is measured on the training data, which says little of which is best";
        else if (run.logDoubt)
            cause = "may be measured on the training data";
        return Doubt{fmt::format("{} {}", run.monitor, cause), Remedy::Metric, run.monitor};
    }
    if (run.modeBasis() == Basis::Guessed)
        return Doubt{"whether a lower or a higher " + run.monitor + " is better is unknown", Remedy::Mode};
    return std::nullopt;
}

std::optional<Doubt> doubtOfScore(const Run& run, const Checkpoint& checkpoint) {
    const auto found = checkpoint.metrics.find(run.monitor);
    if (run.isMonitorChosen || found == checkpoint.metrics.end() || !found->second.isGuessed)
        return std::nullopt;
    return Doubt{run.monitor + " is the best so far, which an epoch that was not saved may have set", Remedy::Metric,
                 run.monitor};
}

Best findBestScore(const Run& run) {
    std::optional<Doubt> doubt = doubtOfRanking(run);
    const bool isTrainingLoss = run.monitorBasis == Basis::Guessed && splitOf(run.monitor) == Split::Training;
    if (run.logDoubt && !hasScores(run))
        return {.doubt = run.logDoubt};
    if (doubt && run.logDoubt && run.monitorBasis == Basis::Guessed) {
        doubt->cause += ", and " + run.logDoubt->cause;
        if (run.logDoubt->remedy != Remedy::None)
            doubt = Doubt{doubt->cause, run.logDoubt->remedy, run.logDoubt->example};
    } else if (doubt && isTrainingLoss && run.modeBasis() != Basis::Guessed) {
        doubt.reset();
    }
    const Rows ranked = rankedBy(run, run.monitor, run.mode);
    if (!doubt && !ranked.empty())
        doubt = doubtOfScore(run, *ranked.front());
    if (doubt || ranked.empty())
        return {.doubt = doubt};
    return {ranked.front()};
}

Best findBest(const Run& run) {
    Best scored = findBestScore(run);
    const bool scoresAreTrusted = scored.checkpoint != nullptr && run.monitorBasis != Basis::Guessed;
    if (run.isMonitorChosen || (scoresAreTrusted && run.monitorBasis == Basis::Stored))
        return scored;
    Best named = findNamedBest(run);
    if (named.checkpoint != nullptr)
        return scoresAreTrusted && isRanked(run, *named.checkpoint) ? scored : named;
    return named.doubt && !scoresAreTrusted ? named : scored;
}

const Checkpoint* bestOf(const Run& run) {
    return findBest(run).checkpoint;
}

const Checkpoint* mostNotableOf(const Run& run) {
    if (const Checkpoint* best = bestOf(run))
        return best;
    if (const Rows rows = latestFirst(run); !rows.empty())
        return rows.front();
    return run.checkpoints.empty() ? nullptr : &run.checkpoints.back();
}

} // namespace cairn
