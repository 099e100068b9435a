#include "model/runs/charts.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/ops/leaderboard/influence.h"
#include "model/shell/qt_text.h"

#include <cmath>
#include <set>

namespace cairn {
namespace {

using Entries = std::vector<const RunEntry*>;

/// More would only darken the background.
constexpr std::size_t mostFaintCurves = 60;
constexpr std::size_t mostColoredCurves = 40;
constexpr std::size_t quantityGroups = 4;
/// Unasked, smoothing averages over about one part in this many of a curve.
constexpr double pointsLeftRough = 60;

/// "loss" for "val/loss", "train_loss_epoch" and "Loss/train".
std::string withoutSplit(const std::string& name) {
    std::string rest;
    for (const std::string& word : words(name)) {
        if (!isOneOf(word, {"train", "training", "val", "valid", "validation", "eval", "dev", "test", "epoch", "step",
                            "metrics"}))
            rest += (rest.empty() ? "" : "_") + word;
    }
    return rest;
}

/// The runs by their value of a hyperparameter. A quantity with many values is cut into ranges of equally many runs.
std::vector<std::pair<QString, Entries>> groupsOf(const Entries& entries, const std::string& name) {
    std::vector<const LeaderboardRow*> rows;
    for (const RunEntry* entry : entries)
        rows.push_back(&entry->row);
    const SettingAxis axis = axisOf(rows, name);
    std::map<double, Entries> levels;
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (!std::isnan(axis.positions[i]))
            levels[axis.positions[i]].push_back(entries[i]);
    }
    const auto textOf = [&](double position) {
        if (!axis.labels.empty())
            return toQt(shortened(axis.labels.at(static_cast<std::size_t>(position)), 30));
        return toQt(formatBrief(axis.isLogarithmic ? std::pow(10.0, position) : position));
    };
    const bool isCut = axis.labels.empty() && levels.size() > Selection::colorCount;
    const std::size_t share = isCut ? (entries.size() + quantityGroups - 1) / quantityGroups : 1;
    std::vector<std::pair<QString, Entries>> groups;
    QString start;
    for (const auto& [position, members] : levels) {
        if (groups.empty() || groups.back().second.size() >= share) {
            start = textOf(position);
            groups.emplace_back(start, members);
        } else {
            groups.back().first = start + " – " + textOf(position);
            std::ranges::copy(members, std::back_inserter(groups.back().second));
        }
    }
    groups.resize(std::min(groups.size(), mostColoredCurves));
    return groups;
}

class ChartMaker {
public:
    ChartMaker(const Standings& standings, const ChartOptions& options, const std::map<std::string, int>& colors,
               std::string focus, const Context& context)
        : standings_(standings), options_(options), colors_(colors), focus_(std::move(focus)), context_(context),
          entries_(standings.trainings()) {}

    Charts::Made make() {
        made_.topics = pairMetrics(curvesInOrder());
        std::ranges::stable_partition(made_.topics, [&](const ChartTopic& topic) { return isOfFocus(topic.metric); });
        std::vector<ChartTopic> shown(made_.topics.begin(),
                                      made_.topics.begin() +
                                          static_cast<std::ptrdiff_t>(std::min(options_.count, made_.topics.size())));
        for (const auto& [position, metric] : options_.metrics) {
            const auto chosen = std::ranges::find(made_.topics, metric, &ChartTopic::metric);
            if (position < shown.size() && chosen != made_.topics.end())
                shown[position] = *chosen;
        }
        chooseAxis(shown);
        for (const ChartTopic& topic : shown) {
            Chart& chart = made_.charts.emplace_back(Chart{topic});
            if (options_.groupBy.empty())
                addRuns(chart);
            else
                addGroups(chart);
        }
        return std::move(made_);
    }

private:
    /// Where runs log different things, those of the one in focus are charted.
    std::vector<std::string> curvesInOrder() const {
        std::vector<std::string> names = standings_.curves;
        const RunEntry* entry = standings_.find(focus_);
        if (entry == nullptr)
            return names;
        std::ranges::stable_partition(names, [&](const std::string& name) { return isOfFocus(name); });
        std::ranges::stable_partition(names, [&](const std::string& name) { return name == entry->run().monitor; });
        return names;
    }

    bool isOfFocus(const std::string& name) const {
        const RunEntry* entry = standings_.find(focus_);
        return entry == nullptr || entry->run().history->find(name) != nullptr || entry->row.metrics.contains(name);
    }

    void chooseAxis(const std::vector<ChartTopic>& topics) {
        for (const ChartAxis axis : {ChartAxis::Step, ChartAxis::Epoch, ChartAxis::Time}) {
            std::size_t& count = made_.runsByAxis.at(static_cast<std::size_t>(axis));
            for (const RunEntry* entry : entries_)
                count += std::ranges::count_if(
                    topics, [&](const ChartTopic& topic) { return hasAxis(entry->run(), topic.metric, axis); });
        }
        const auto fullest = std::ranges::max_element(made_.runsByAxis);
        const bool isPossible = options_.axis && made_.runsByAxis.at(static_cast<std::size_t>(*options_.axis)) > 0;
        made_.axis = isPossible ? *options_.axis : static_cast<ChartAxis>(fullest - made_.runsByAxis.begin());
    }

    std::optional<PlottedCurve> curveOf(const RunEntry& entry, const std::string& metric) const {
        context_.throwIfStopped();
        std::optional<PlottedCurve> curve = makeCurve(entry.row.run, metric, made_.axis);
        if (!curve)
            return curve;
        curve->label = toQt(shortened(entry.label, 200));
        curve->metric = toQt(shortened(metric, 200));
        const auto points = static_cast<double>(curve->raw->curve().size());
        const double fitting = points > 2 * pointsLeftRough ? std::min(1 - pointsLeftRough / points, 0.999) : 0;
        if (const double weight = options_.smoothing.value_or(fitting); weight > 0)
            curve->smooth = std::make_shared<const CurveIndex>(
                std::make_shared<const Curve>(smoothed(curve->raw->curve(), weight)));
        return curve;
    }

    void addRuns(Chart& chart) const {
        std::vector<PlottedCurve> colored;
        std::size_t coloredRuns = 0;
        for (const RunEntry* entry : entries_) {
            const auto color = colors_.find(entry->path());
            const bool isFaint = color == colors_.end() || coloredRuns == mostColoredCurves;
            const Run& run = entry->run();
            std::optional<PlottedCurve> curve;
            if (!isFaint || chart.curves.size() < mostFaintCurves)
                curve = curveOf(*entry, chart.topic.metric);
            if (!curve &&
                (run.history->find(chart.topic.metric) != nullptr || entry->row.metrics.contains(chart.topic.metric)))
                ++chart.omitted;
            if (curve && isFaint) {
                curve->color = Selection::faint;
                curve->markers.clear();
                chart.curves.push_back(std::move(*curve));
            }
            if (isFaint)
                continue;
            ++coloredRuns;
            if (curve) {
                curve->color = color->second;
                colored.push_back(std::move(*curve));
            }
            if (auto training =
                    chart.topic.trainingMetric.empty() ? std::nullopt : curveOf(*entry, chart.topic.trainingMetric)) {
                training->color = color->second;
                training->isDashed = true;
                training->markers.clear();
                colored.push_back(std::move(*training));
            }
        }
        // The best is drawn last, and so on top.
        std::move(colored.rbegin(), colored.rend(), std::back_inserter(chart.curves));
    }

    void addGroups(Chart& chart) const {
        int color = 0;
        for (const auto& [label, members] : groupsOf(entries_, options_.groupBy)) {
            std::vector<PlottedCurve> curves;
            for (const RunEntry* entry : members) {
                if (auto curve = curveOf(*entry, chart.topic.metric))
                    curves.push_back(std::move(*curve));
            }
            PlottedCurve mean = curves.empty() ? PlottedCurve() : meanOf(curves);
            mean.label = QString("%1 (%2)").arg(label).arg(members.size());
            mean.color = color++;
            if (!mean.band.empty())
                chart.curves.push_back(std::move(mean));
        }
    }

    const Standings& standings_;
    const ChartOptions& options_;
    const std::map<std::string, int>& colors_;
    std::string focus_;
    const Context& context_;
    Entries entries_;
    Charts::Made made_;
};

} // namespace

std::vector<ChartTopic> pairMetrics(std::span<const std::string> names) {
    std::map<std::string, std::string> training;
    for (const std::string& name : names) {
        const std::vector<std::string> parts = words(name);
        if (!isHeldOut(name) && (splitOf(name) == Split::Training || parts.size() == 1))
            training.emplace(withoutSplit(name), name);
    }
    std::vector<ChartTopic> topics;
    std::set<std::string> paired;
    for (const std::string& name : names) {
        const auto partner = isHeldOut(name) ? training.find(withoutSplit(name)) : training.end();
        if (partner != training.end() && paired.insert(partner->second).second)
            topics.push_back({partner->first, name, partner->second});
        else
            topics.push_back({name, name});
    }
    std::erase_if(topics, [&](const ChartTopic& topic) { return paired.contains(topic.metric); });
    // After the ranking metric come the pairs, and then what shows how the training went.
    const auto interest = [](const ChartTopic& topic) {
        return std::tuple(topic.trainingMetric.empty(), !contains(lowercase(topic.metric), "grad"));
    };
    if (!topics.empty())
        std::ranges::stable_sort(topics.begin() + 1, topics.end(), {}, interest);
    return topics;
}

Charts::Charts(const Board& board, const Selection& selection)
    : board_(board), selection_(selection), lane_(board.readingLane().engine()) {
    connect(&selection, &Selection::changed, this, [this] {
        std::map<std::string, int> colors;
        for (const std::string& run : selection_.colored())
            colors[run] = selection_.colorOf(run);
        const RunEntry* focus = board_.standings().hasOtherMonitors ? selection_.focusRun() : nullptr;
        const std::string path = focus != nullptr ? focus->path() : "";
        const bool isOtherFocus = std::exchange(focus_, path) != path;
        if (std::exchange(colors_, colors) != colors || isOtherFocus || drawn_ != board_.sharedStandings())
            remake();
    });
}

void Charts::setOptions(ChartOptions options) {
    if (std::exchange(options_, std::move(options)) != options_)
        remake();
}

void Charts::remake() {
    drawn_ = board_.sharedStandings();
    lane_.start([this, standings = drawn_, options = options_, colors = colors_,
                 focus = focus_](const JobLane::Job& job) {
        const auto made = std::make_shared<Made>(ChartMaker(*standings, options, colors, focus, job.context).make());
        job.deliver([this, made] {
            made_ = std::move(*made);
            Q_EMIT changed();
        });
    });
}

} // namespace cairn
