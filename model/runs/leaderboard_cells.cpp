#include "model/runs/leaderboard_cells.h"

#include "core/base/clock.h"
#include "core/base/display.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"
#include "model/shell/advice.h"
#include "model/shell/qt_text.h"

#include <cmath>

namespace cairn {
namespace {

using Column = LeaderboardModel::Column;

QString tr(const char* text) {
    return QObject::tr(text);
}

/// One cell, before a role is asked of it.
struct Cell {
    QString text;
    std::optional<double> number;
    Tone tone = Tone::Normal;

    QVariant data(int role) const {
        if (role == Qt::DisplayRole)
            return text;
        if (role == SortRole)
            return number ? QVariant(*number) : QVariant(text);
        return role == ToneRole ? toVariant(tone) : QVariant();
    }
};

Cell scoreCell(std::optional<double> score, bool isBest) {
    if (!score)
        return {};
    if (!std::isfinite(*score))
        return {std::isnan(*score) ? tr("NaN") : tr("Inf"), score, Tone::Bad};
    return {toQt(formatBrief(*score)), score, isBest ? Tone::Best : Tone::Normal};
}

Cell countCell(std::optional<double> count) {
    if (!count)
        return {};
    const auto whole = static_cast<std::int64_t>(*count);
    return {toQt(static_cast<double>(whole) == *count ? formatCount(whole) : formatBrief(*count, 2)), count};
}

Cell bytesCell(std::uint64_t bytes, Tone tone) {
    return {toQt(formatBytes(bytes)), static_cast<double>(bytes), tone};
}

Cell ageCell(std::int64_t timeNs, Tone tone) {
    if (timeNs == 0)
        return {};
    const std::int64_t seconds = timeNs / nanosecondsPerSecond;
    return {toQt(formatAge(nowNs() / nanosecondsPerSecond - seconds)), static_cast<double>(seconds), tone};
}

Cell settingCell(const Property* property) {
    if (property == nullptr)
        return {};
    const auto* real = std::get_if<double>(&property->value);
    const bool isShort =
        real == nullptr || (formatNumber(*real).size() <= 5 && (*real == 0 || std::abs(*real) >= 0.01));
    return {toQt(isShort ? shortened(property->text(), 100) : formatBrief(*real)), property->number()};
}

Cell cellOf(const RunEntry& entry, const Checkpoint& checkpoint, const Column& column) {
    switch (column.kind) {
    case ColumnKind::Name:
        return {toQt(checkpoint.name), {}, checkpoint.status() == Status::Link ? Tone::Faint : Tone::Normal};
    case ColumnKind::Score:
        return scoreCell(checkpoint.score(entry.run().monitor), &checkpoint == entry.best);
    case ColumnKind::Metric:
        return scoreCell(checkpoint.score(column.name),
                         &checkpoint == entry.best && column.name == entry.run().monitor);
    case ColumnKind::Sketch:
        return {describeMoment(checkpoint).section(" · ", 0, 0), {}, Tone::Faint};
    case ColumnKind::Epoch:
        return countCell(checkpoint.epoch);
    case ColumnKind::Step:
        return countCell(checkpoint.step);
    case ColumnKind::Parameters:
        return countCell(checkpoint.parameters);
    case ColumnKind::Size:
        return bytesCell(checkpoint.bytes, Tone::Faint);
    case ColumnKind::Saved:
        return ageCell(checkpoint.modifiedNs, Tone::Faint);
    default:
        return {};
    }
}

Cell cellOf(const RunEntry& entry, const Column& column) {
    const LeaderboardRow& row = entry.row;
    const bool isMonitor = column.name == entry.run().monitor;
    switch (column.kind) {
    case ColumnKind::Name:
        return {toQt(entry.label), {}, entry.isTraining ? Tone::Normal : Tone::Faint};
    case ColumnKind::Score: {
        Cell cell = scoreCell(row.score, false);
        cell.text.prepend(row.score ? toQt(shortened(entry.run().monitor, 40)) + "  " : "");
        return cell;
    }
    case ColumnKind::Metric: {
        const auto found = row.metrics.find(column.name);
        const bool isKnown = found != row.metrics.end() && (row.score || !isMonitor);
        return scoreCell(isKnown ? std::optional(found->second) : std::nullopt, isMonitor && row.rank == 1);
    }
    case ColumnKind::Setting:
        return settingCell(row.hyperparameter(column.name));
    case ColumnKind::Size:
        return bytesCell(row.bytes, Tone::Normal);
    case ColumnKind::Saved:
        return ageCell(row.modifiedNs, row.state == RunState::Running ? Tone::Good : Tone::Faint);
    case ColumnKind::Sketch:
        return {};
    default:
        return entry.notable != nullptr ? cellOf(entry, *entry.notable, column) : Cell();
    }
}

QStringList badgesOf(const RunEntry& entry) {
    QStringList badges;
    if (entry.diagnosis)
        badges << toQt(nameOf(entry.diagnosis->kind));
    if (!entry.run().dumps.empty())
        badges << "dumps";
    else if (!entry.isTraining)
        badges << "files";
    else if (entry.run().modelCount() == 0)
        badges << "nothing saved";
    if (entry.run().pin)
        badges << "pinned";
    return badges;
}

QString tooltipOf(const RunEntry& entry) {
    QStringList lines{toQt(entry.path()), toQt(summarize(entry.run()))};
    if (entry.row.bestDoubt)
        lines << tr("No best is known: %1.").arg(toQt(worded(entry.row.bestDoubt->note())));
    for (const RunFinding& finding : entry.row.findings)
        lines << toQt(finding.message);
    lines << toQt(entry.row.damage) << toQt(entry.run().pin.value_or(""));
    lines.removeAll({});
    return lines.join('\n');
}

QString tooltipOf(const RunEntry& entry, const Checkpoint& checkpoint, const Column& column) {
    const auto metric = checkpoint.metrics.find(column.kind == ColumnKind::Score ? entry.run().monitor : column.name);
    if (metric != checkpoint.metrics.end() && column.kind != ColumnKind::Setting)
        return toQt(metric->first + " = " + formatNumber(metric->second.value, 9)) + '\n' +
               describeSource(metric->second.source);
    QStringList lines{toQt(checkpoint.path)};
    for (const CheckpointFile& file : checkpoint.files) {
        if (!checkpoint.isFolder && checkpoint.linkTarget.empty() && file.path != checkpoint.path)
            lines << tr("with %1").arg(toQt(fileName(file.path)));
    }
    if (checkpoint.holds != Holding::Model)
        lines << tr("It holds %1.").arg(toQt(describe(checkpoint.holds)));
    else if (checkpoint.basis == Basis::Guessed && entry.run().modelCount() > 1)
        lines << tr("Its place in the order is a guess.");
    const std::optional<Problem> fault = faultOf(checkpoint);
    lines << toQt(fault ? fault->message : checkpoint.explanation()) << toQt(checkpoint.pin.value_or(""));
    lines.removeAll({});
    return lines.join('\n');
}

} // namespace

QString describeSource(MetricSource source) {
    return QStringList{tr("stored in the checkpoint"), tr("from the best-k record"), tr("from the log"),
                       tr("from its name, so rounded")}
        .at(static_cast<int>(source));
}

QString describeMoment(const Checkpoint& checkpoint) {
    QStringList parts;
    if (checkpoint.epoch)
        parts << tr("epoch %1").arg(countCell(checkpoint.epoch).text);
    if (checkpoint.step)
        parts << tr("step %1").arg(countCell(checkpoint.step).text);
    return parts.join(" · ");
}

QStringList badgesOf(const RunEntry& entry, const Checkpoint& checkpoint) {
    QStringList badges;
    if (checkpoint.status() != Status::Ok)
        badges << toQt(nameOf(checkpoint.status()));
    else if (checkpoint.failedCheck())
        badges << (holdsNan(checkpoint) ? "NaN" : "damaged");
    if (checkpoint.holds != Holding::Model)
        badges << (checkpoint.holds == Holding::Unsure ? "unsure" : "no model");
    if (&checkpoint == entry.best)
        badges << "best";
    if (&checkpoint == entry.latest)
        badges << "latest";
    if (checkpoint.pin)
        badges << "pinned";
    return badges;
}

QVariant runCell(const RunEntry& entry, const Column& column, int role) {
    if (role == Qt::ToolTipRole) {
        const Property* setting = column.kind == ColumnKind::Setting ? entry.row.hyperparameter(column.name) : nullptr;
        if (setting != nullptr)
            return plainTooltip(toQt(setting->name + " = " + shortened(setting->text(), 1000)));
        const bool isScore = column.kind == ColumnKind::Metric && entry.notable != nullptr;
        return plainTooltip(isScore ? tooltipOf(entry, *entry.notable, column) : tooltipOf(entry));
    }
    if (column.kind == ColumnKind::Sketch && role == SparkRole)
        return QVariant::fromValue(QList<double>(entry.sketch.begin(), entry.sketch.end()));
    if (column.kind == ColumnKind::Name && role == BadgesRole)
        return badgesOf(entry);
    if (column.kind == ColumnKind::Name && role == RankRole)
        return entry.row.rank > 0 ? QString::number(entry.row.rank) : QString("");
    if (column.kind == ColumnKind::Name && role == FullTextRole)
        return toQt(entry.row.name);
    return role == Qt::DisplayRole || role == SortRole || role == ToneRole ? cellOf(entry, column).data(role)
                                                                           : QVariant();
}

QVariant checkpointCell(const RunEntry& entry, const Checkpoint& checkpoint, const Column& column, int role) {
    if (role == Qt::ToolTipRole)
        return plainTooltip(tooltipOf(entry, checkpoint, column));
    if (column.kind == ColumnKind::Name && role == BadgesRole)
        return badgesOf(entry, checkpoint);
    if (column.kind == ColumnKind::Name && role == RankRole)
        return QString("");
    const bool isPlain = role == Qt::DisplayRole || role == SortRole || role == ToneRole;
    return isPlain ? cellOf(entry, checkpoint, column).data(role) : QVariant();
}

} // namespace cairn
