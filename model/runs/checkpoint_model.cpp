#include "model/runs/checkpoint_model.h"

#include "core/base/display.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "model/shell/session.h"

#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t mostMetricColumns = 500;

QString describeSource(MetricSource source) {
    switch (source) {
    case MetricSource::Checkpoint:
        return QObject::tr("Stored in the checkpoint");
    case MetricSource::BestK:
        return QObject::tr("From the best-k record");
    case MetricSource::Log:
        return QObject::tr("From the run's log");
    default:
        return QObject::tr("From the file's name, so rounded");
    }
}

} // namespace

CheckpointModel::CheckpointModel(const Session& session) : session_(session) {
    connect(&session, &Session::checked, this, [this] {
        if (!rows_.empty())
            Q_EMIT dataChanged(index(0, StatusColumn), index(rowCount() - 1, StatusColumn));
    });
}

std::vector<CheckpointModel::Row> CheckpointModel::rowsOf(const RunPtr& run) {
    const Checkpoint* best = run->isComplete ? bestOf(*run) : nullptr;
    const Checkpoint* latest = run->isComplete ? latestOf(*run) : nullptr;
    std::vector<Row> rows;
    for (const Checkpoint& checkpoint : run->checkpoints) {
        rows.push_back({run, &checkpoint, &checkpoint == best, &checkpoint == latest});
        largest_ = std::max(largest_, checkpoint.bytes);
    }
    return rows;
}

std::vector<std::string> CheckpointModel::newMetrics(const Run& run) const {
    std::vector<std::string> names = run.metricNames();
    std::erase_if(names, [&](const std::string& name) { return std::ranges::find(metrics_, name) != metrics_.end(); });
    names.resize(std::min(names.size(), mostMetricColumns - metrics_.size()));
    return names;
}

void CheckpointModel::reset(const std::vector<RunPtr>& runs, const std::string& folder) {
    beginResetModel();
    folder_ = folder;
    rows_.clear();
    metrics_.clear();
    largest_ = 1;
    for (const RunPtr& run : runs) {
        std::ranges::move(rowsOf(run), std::back_inserter(rows_));
        std::ranges::move(newMetrics(*run), std::back_inserter(metrics_));
    }
    endResetModel();
}

void CheckpointModel::append(const RunPtr& run) {
    if (const auto names = newMetrics(*run); !names.empty()) {
        const int first = columnCount() - 1;
        beginInsertColumns({}, first, first + static_cast<int>(names.size()) - 1);
        metrics_.insert(metrics_.end(), names.begin(), names.end());
        endInsertColumns();
    }
    const int first = rowCount();
    if (const auto rows = rowsOf(run); !rows.empty()) {
        beginInsertRows({}, first, first + static_cast<int>(rows.size()) - 1);
        rows_.insert(rows_.end(), rows.begin(), rows.end());
        endInsertRows();
    }
}

void CheckpointModel::removeLast(const Run& run) {
    if (run.checkpoints.empty())
        return;
    beginRemoveRows({}, rowCount() - static_cast<int>(run.checkpoints.size()), rowCount() - 1);
    rows_.resize(rows_.size() - run.checkpoints.size());
    endRemoveRows();
}

int CheckpointModel::rowOf(std::string_view path) const {
    const auto found = std::ranges::find_if(rows_, [&](const Row& row) { return row.checkpoint->path == path; });
    return found == rows_.end() ? -1 : static_cast<int>(found - rows_.begin());
}

int CheckpointModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(rows_.size());
}

int CheckpointModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : FirstMetricColumn + static_cast<int>(metrics_.size()) + 1;
}

const std::string* CheckpointModel::metricAt(int column) const {
    const auto index = static_cast<std::size_t>(column - FirstMetricColumn);
    return index < metrics_.size() ? &metrics_[index] : nullptr;
}

const std::string* CheckpointModel::metricAt(const Row& row, int column) const {
    return column == ScoreColumn ? &row.run->monitor : metricAt(column);
}

std::optional<double> CheckpointModel::numberAt(const Row& row, int column) const {
    const Checkpoint& checkpoint = *row.checkpoint;
    if (const std::string* metric = metricAt(row, column))
        return checkpoint.score(*metric);
    if (column == EpochColumn)
        return checkpoint.epoch;
    if (column == SizeColumn)
        return static_cast<double>(checkpoint.bytes);
    const auto count = column == StepColumn ? checkpoint.step : checkpoint.parameters;
    return count ? std::optional(static_cast<double>(*count)) : std::nullopt;
}

QStringList CheckpointModel::badgesOf(const Row& row) const {
    QStringList badges;
    const Verdict* verdict = session_.verdictOf(*row.checkpoint);
    if (row.checkpoint->status() != Status::Ok)
        badges << toQt(nameOf(row.checkpoint->status()));
    else if (verdict != nullptr && verdict->isFaulty())
        badges << (verdict->findings.front().kind == ProblemKind::NonFinite ? "NaN" : "damaged");
    if (row.checkpoint->holds != Holding::Model)
        badges << (row.checkpoint->holds == Holding::Unsure ? "unsure" : "no model");
    // A file that was opened alone has not been compared with the rest of its run.
    if (const auto& roots = session_.roots(); roots.size() == 1 && roots.front() == row.checkpoint->path)
        return badges;
    if (row.isBest)
        badges << "best";
    if (row.isLatest)
        badges << "latest";
    return badges;
}

QString CheckpointModel::textAt(const Row& row, int column) const {
    if (column == RunColumn)
        return toQt(shortLabel(*row.run, folder_));
    if (column == NameColumn)
        return toQt(row.checkpoint->name);
    if (column == StatusColumn)
        return badgesOf(row).join(", ");
    if (column == SizeColumn)
        return toQt(formatBytes(row.checkpoint->bytes));
    if (column == columnCount() - 1)
        return row.checkpoint->parameters ? toQt(formatCount(*row.checkpoint->parameters)) : QString();
    const auto number = numberAt(row, column);
    return number ? toQt(formatNumber(*number, 4)) : QString();
}

QString CheckpointModel::tooltipAt(const Row& row, int column) const {
    const Checkpoint& checkpoint = *row.checkpoint;
    if (const std::string* name = metricAt(row, column)) {
        const auto metric = checkpoint.metrics.find(*name);
        return metric == checkpoint.metrics.end() ? QString()
                                                  : toQt(*name + " = " + formatNumber(metric->second.value, 9)) + "\n" +
                                                        describeSource(metric->second.source);
    }
    QStringList lines{toQt(checkpoint.path)};
    for (const CheckpointFile& file : checkpoint.files) {
        if (!checkpoint.isFolder && checkpoint.linkTarget.empty() && file.path != checkpoint.path)
            lines << tr("with %1").arg(toQt(fileName(file.path)));
    }
    if (checkpoint.holds != Holding::Model)
        lines << tr("It holds %1.").arg(toQt(describe(checkpoint.holds)));
    else if (checkpoint.basis == Basis::Guessed && row.run->modelCount() > 1)
        lines << tr("Its place in the order is a guess.");
    lines << toQt(checkpoint.explanation());
    return lines.join('\n').trimmed();
}

Tone CheckpointModel::toneAt(const Row& row, int column) const {
    const std::string* metric = metricAt(row, column);
    if (metric != nullptr && !std::isfinite(row.checkpoint->score(*metric).value_or(0)))
        return Tone::Bad;
    if (metric != nullptr && row.isBest && *metric == row.run->monitor)
        return Tone::Good;
    return column == RunColumn || row.checkpoint->status() == Status::Link ? Tone::Faint : Tone::Normal;
}

QVariant CheckpointModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Row& item = row(index.row());
    const int column = index.column();
    switch (role) {
    case Qt::DisplayRole:
        return textAt(item, column);
    case Qt::ToolTipRole:
        return plainTooltip(tooltipAt(item, column));
    case Qt::TextAlignmentRole:
        return alignment(column >= ScoreColumn);
    case SortRole:
        if (column < ScoreColumn)
            return textAt(item, column);
        if (const auto number = numberAt(item, column))
            return *number;
        return {};
    case ToneRole:
        return toVariant(toneAt(item, column));
    case KeyRole:
        return QByteArray::fromStdString(item.checkpoint->path);
    case SectionsRole:
        return column == SizeColumn ? sharesOf(item.checkpoint->sectionBytes, largest_) : QVariant();
    case BadgesRole:
        return column == StatusColumn ? badgesOf(item) : QVariant();
    default:
        return {};
    }
}

QVariant CheckpointModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::TextAlignmentRole)
        return alignment(section >= ScoreColumn);
    if (orientation != Qt::Horizontal || role != Qt::DisplayRole)
        return {};
    if (const std::string* metric = metricAt(section))
        return toQt(*metric);
    return QStringList{tr("Run"), tr("Checkpoint"), tr("Status"), tr("Score"), tr("Epoch"), tr("Step"), tr("Size")}
        .value(section, tr("Parameters"));
}

} // namespace cairn
