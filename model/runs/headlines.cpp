#include "model/runs/headlines.h"

#include "core/base/display.h"
#include "model/runs/health.h"
#include "model/runs/leaderboard_cells.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

QString tr(const char* text) {
    return QObject::tr(text);
}

} // namespace

const RunEntry* leaderOf(const Standings& standings) {
    for (const RunEntry* entry : standings.trainings()) {
        if (entry->row.score && entry->run().find(entry->row.best) != nullptr)
            return entry;
    }
    return nullptr;
}

Headline bestHeadline(const Standings& standings) {
    const std::vector<const RunEntry*> trainings = standings.trainings();
    const RunEntry* leader = leaderOf(standings);
    if (leader == nullptr) {
        const auto doubted =
            std::ranges::find_if(trainings, [](const RunEntry* entry) { return entry->row.bestDoubt.has_value(); });
        if (doubted != trainings.end())
            return {tr("Best"), tr("Not certain"), toQt((*doubted)->row.bestDoubt.value_or(Doubt()).cause),
                    Tone::Faint};
        return {tr("Best"), tr("No scores"), tr("No checkpoint here has a metric to rank by"), Tone::Faint};
    }
    const Run& run = leader->run();
    const Checkpoint& best = *run.find(leader->row.best);
    const auto rivals = static_cast<std::size_t>(std::ranges::count_if(
        trainings, [&](const RunEntry* entry) { return entry->row.score && entry->run().monitor == run.monitor; }));
    const QString moment = describeMoment(best).section(" · ", 0, 0);
    const QString which = toQt(standings.entries.size() > 1 ? leader->label : best.name);
    const QString topic =
        tr("Best of %1")
            .arg(toQt(rivals > 1 ? formatCount(rivals, "run") : formatCount(leader->row.checkpoints, "checkpoint")));
    return {moment.isEmpty() ? topic : topic + " · " + moment,
            toQt(shortened(run.monitor, 60) + ' ' + formatBrief(leader->row.score.value_or(0))), which, Tone::Best};
}

Headline healthHeadline(const Standings& standings) {
    const std::vector<const RunEntry*> cases = casesIn(standings);
    const auto diverged = std::ranges::count_if(
        cases, [](const RunEntry* entry) { return entry->diagnosis && entry->diagnosis->kind == RunState::Diverged; });
    const std::uint64_t unchecked = uncheckedBytesIn(standings);
    QStringList parts;
    if (diverged > 0)
        parts << tr("%1 diverged").arg(diverged);
    if (std::ssize(cases) > diverged)
        parts << tr("%1 damaged").arg(std::ssize(cases) - diverged);
    if (unchecked > 0)
        parts << tr("%1 not checked").arg(toQt(formatBytes(unchecked)));
    if (!cases.empty()) {
        const QString figure = cases.size() == 1 ? tr("%1 needs attention") : tr("%1 need attention");
        return {tr("Health"), figure.arg(cases.size()), parts.join(", "), Tone::Bad};
    }
    const bool hasCheckpoints =
        std::ranges::any_of(standings.shown, [](const RunEntry* entry) { return !entry->run().checkpoints.empty(); });
    if (unchecked > 0 || !hasCheckpoints)
        return {tr("Health"), tr("No known faults"), parts.join(", ")};
    return {tr("Health"), tr("All sound"), tr("Every checkpoint has been read in full"), Tone::Good};
}

Headline storageHeadline(const Standings& standings, const StorageUseModel& storage) {
    std::uint64_t spare = 0;
    for (const RunEntry* entry : standings.shown)
        spare += entry->row.spareBytes;
    QString detail;
    if (spare > 0)
        detail = tr("About %1 can go; best and newest stay").arg(toQt(formatBytes(spare)));
    else if (standings.isInspected && !standings.shown.empty())
        detail = tr("Nothing is spare");
    return {tr("Storage"), storage.use() ? toQt(formatBytes(storage.total())) : "…", detail};
}

} // namespace cairn
