#include "model/runs/leaderboard_model.h"

#include "core/base/display.h"
#include "core/runs/disk_use.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/summary.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

constexpr std::size_t mostVariations = 50;

void addValue(OutlineRow& row, const Property* property) {
    if (property == nullptr)
        row.add("");
    else if (const auto number = property->number())
        row.add(*number, property->text());
    else
        row.add(shortened(property->text(), 200));
}

} // namespace

void LeaderboardModel::setRuns(std::vector<RunPtr> runs, const std::string& folder) {
    runs_ = runs.size() > 1 ? std::move(runs) : std::vector<RunPtr>();
    folder_ = folder;
    show();
    std::vector<RunPtr> unread;
    std::ranges::copy_if(runs_, std::back_inserter(unread),
                         [this](const RunPtr& run) { return run->isComplete && known_[run->path].run.lock() != run; });
    if (unread.empty())
        return lane_.cancel();
    lane_.start([this, unread](const JobLane::Job& job) {
        request::ReadHyperparameters reading;
        for (const RunPtr& run : unread) {
            if (const Checkpoint* notable = mostNotableOf(*run))
                reading.subjects.push_back({run, notable});
            else
                job.deliver([this, run] { known_[run->path] = {run}; });
        }
        job.ask(reading, [&](Indexed<Properties> row) {
            job.deliver([this, run = reading.subjects.at(row.index).run, found = std::move(row.found)] {
                known_[run->path] = {run, found};
            });
        });
        job.deliver([this] { show(); });
    });
}

void LeaderboardModel::show() {
    const std::vector<Standing> standings = rankRuns(runs_);
    std::vector<Configuration> configurations;
    std::uint64_t largest = 0;
    for (const Standing& standing : standings) {
        configurations.push_back({standing.run->layout, &known_[standing.run->path].hyperparameters});
        largest = std::max(largest, standing.run->bytes());
    }
    std::vector<Variation> variations = findVariations(configurations);
    variations.resize(std::min(variations.size(), mostVariations));
    std::map<const Run*, int> colors;
    for (const RunPtr& run : runs_)
        colors.emplace(run.get(), static_cast<int>(colors.size()));

    const std::vector<std::string> monitors = monitorsOf(runs_);
    QStringList names{tr("Run"), tr("Rank"), monitors.size() == 1 ? toQt(monitors.front()) : tr("Score")};
    if (monitors.size() > 1)
        names << tr("Metric");
    names << tr("Size");
    for (const Variation& variation : variations)
        names << toQt(variation.name);
    names << tr("Best checkpoint");

    Outline outline;
    for (const auto& [run, best, score, place] : standings) {
        OutlineRow row = textRow({shortLabel(*run, folder_)}, Tone::Normal, run->path);
        row.with(SeriesRole, colors[run.get()]).with(Qt::ToolTipRole, plainTooltip(toQt(summarize(*run))));
        row.add(best != nullptr ? std::optional(static_cast<double>(place)) : std::nullopt);
        row.add(best != nullptr ? std::optional(score) : std::nullopt);
        row.with(ToneRole, toVariant(place == 1 ? Tone::Good : Tone::Normal));
        if (monitors.size() > 1)
            row.add(run->monitor);
        row.addBytes(run->bytes()).with(SectionsRole, sharesOf(sectionBytesOf(*run), largest));
        for (const Variation& variation : variations)
            addValue(row, variation.values[outline.size()]);
        outline.push_back(std::move(row.add(best != nullptr ? best->name : "")));
    }
    setOutline(std::move(outline), names);
}

} // namespace cairn
