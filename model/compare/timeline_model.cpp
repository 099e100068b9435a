#include "model/compare/timeline_model.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

#include <cmath>
#include <set>

namespace cairn {
namespace {

/// In doublings. A run that barely moves stays pale, and one layer that explodes does not bleach the others.
constexpr double smallestFullDrift = 0.25;
constexpr double largestFullDrift = 3;

} // namespace

void TimelineModel::setRun(RunPtr run) {
    if (run == run_)
        return;
    lane_.cancel();
    beginResetModel();
    const RunPtr oldRun = std::exchange(run_, std::move(run));
    std::map<std::string_view, Column> old;
    for (Column& column : columns_)
        old.emplace(column.checkpoint->path, std::move(column));
    columns_.clear();
    layers_.clear();
    rowOf_.clear();
    furthest_ = {};
    if (run_)
        addColumns(old);
    endResetModel();
    Q_EMIT summaryChanged();
}

void TimelineModel::addColumns(const std::map<std::string_view, Column>& old) {
    for (const Checkpoint* checkpoint : timelineOf(*run_)) {
        columns_.push_back({checkpoint});
        const auto known = old.find(checkpoint->path);
        if (known != old.end() && known->second.snapshot &&
            known->second.checkpoint->modifiedNs == checkpoint->modifiedNs)
            place(columnCount() - 1, known->second.snapshot);
    }
}

void TimelineModel::setMeasure(Measure measure) {
    measure_ = measure;
    furthest_ = {};
    for (int column = 0; column < columnCount(); ++column)
        findFurthest(column);
    if (rowCount() > 0)
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
    Q_EMIT summaryChanged();
}

void TimelineModel::read() {
    std::vector<std::pair<int, const Checkpoint*>> wanted;
    for (int column = 0; column < columnCount(); ++column) {
        if (!columns_[column].snapshot)
            wanted.emplace_back(column, columns_[column].checkpoint);
    }
    if (wanted.empty() || lane_.isBusy())
        return;
    lane_.start([this, owner = run_, wanted](const JobLane::Job& job) {
        request::TakeSnapshots taking;
        for (const auto& [column, checkpoint] : wanted)
            taking.checkpoints.push_back(*checkpoint);
        job.ask(taking, [&](Indexed<Snapshot> row) {
            const auto snapshot = std::make_shared<const Snapshot>(std::move(row.found));
            job.deliver([this, column = wanted.at(row.index).first, snapshot] { fillColumn(column, snapshot); });
        });
    });
}

void TimelineModel::fillColumn(int column, std::shared_ptr<const Snapshot> snapshot) {
    const auto added = static_cast<int>(newLayers(*snapshot).size());
    if (added > 0)
        beginInsertRows({}, rowCount(), rowCount() + added - 1);
    place(column, std::move(snapshot));
    if (added > 0)
        endInsertRows();
    if (rowCount() > 0)
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
    Q_EMIT summaryChanged();
}

std::vector<std::string> TimelineModel::newLayers(const Snapshot& snapshot) const {
    std::vector<std::string> names;
    std::set<std::string_view> seen;
    for (const LayerSnapshot& layer : snapshot) {
        if (!rowOf_.contains(layer.name) && seen.insert(layer.name).second)
            names.push_back(layer.name);
    }
    return names;
}

void TimelineModel::place(int column, std::shared_ptr<const Snapshot> snapshot) {
    for (std::string& name : newLayers(*snapshot)) {
        rowOf_[name] = rowCount();
        layers_.push_back(std::move(name));
    }
    Column& placed = columns_[column];
    placed.snapshot = std::move(snapshot);
    placed.byRow.resize(layers_.size());
    for (const LayerSnapshot& layer : *placed.snapshot)
        placed.byRow[rowOf_[layer.name]] = &layer;
    findFurthest(column);
}

void TimelineModel::findFurthest(int column) {
    for (int row = 0; row < rowCount(); ++row) {
        if (const double size = std::abs(driftAt(row, column)); std::isfinite(size) && size > furthest_.size)
            furthest_ = {size, row, column};
    }
}

const LayerSnapshot* TimelineModel::at(int row, int column) const {
    const auto& byRow = columns_[column].byRow;
    return row < std::ssize(byRow) ? byRow[row] : nullptr;
}

double TimelineModel::driftAt(int row, int column) const {
    const LayerSnapshot* layer = at(row, column);
    for (int first = 0; layer != nullptr && first < column; ++first) {
        // A bias that starts at zero would have grown infinitely.
        if (const LayerSnapshot* earlier = at(row, first);
            earlier != nullptr && (earlier->measure(Measure::AbsMax) != 0.0 || measure_ == Measure::ZeroShare))
            return driftOf(*earlier, *layer, measure_);
    }
    return 0;
}

const TimelineModel::Column* TimelineModel::firstNonFinite() const {
    const auto found = std::ranges::find_if(columns_, [](const Column& column) {
        return column.snapshot && !std::ranges::all_of(*column.snapshot, &LayerSnapshot::isFinite);
    });
    return found == columns_.end() ? nullptr : &*found;
}

QModelIndex TimelineModel::mostTelling() const {
    const Column* bad = firstNonFinite();
    if (bad == nullptr)
        return index(furthest_.row, furthest_.column);
    const auto row = std::ranges::find_if(
        bad->byRow, [](const LayerSnapshot* layer) { return layer != nullptr && !layer->isFinite(); });
    return index(static_cast<int>(row - bad->byRow.begin()), static_cast<int>(bad - columns_.data()));
}

QString TimelineModel::summary() const {
    if (const Column* column = firstNonFinite()) {
        const Snapshot& layers = *column->snapshot;
        const auto bad = std::ranges::count_if(layers, std::not_fn(&LayerSnapshot::isFinite));
        return tr("First NaN or Inf: %1, in %2")
            .arg(toQt(column->checkpoint->name),
                 bad == 1 ? toQt(std::ranges::find_if_not(layers, &LayerSnapshot::isFinite)->name)
                          : tr("%1 of %2 layers").arg(bad).arg(layers.size()));
    }
    if (furthest_.size == 0)
        return layers_.empty() ? QString() : tr("No NaN or Inf, and no drift");
    return tr("Furthest drift: %1, at %2")
        .arg(toQt(layers_[furthest_.row]), toQt(columns_[furthest_.column].checkpoint->name));
}

int TimelineModel::sharedStart() const {
    const std::string& first = rowOf_.begin()->first;
    const std::string_view shared(first.begin(), std::ranges::mismatch(first, rowOf_.rbegin()->first).in1);
    return rowOf_.size() < 2 ? 0 : static_cast<int>(toQt(shared.substr(0, shared.rfind('.') + 1)).size());
}

bool TimelineModel::hasOneSaveAnEpoch() const {
    const auto epochOf = [](const Column& column) { return column.checkpoint->epoch; };
    const auto isFractional = [](const Column& column) { return !wholeNumber(column.checkpoint->epoch.value_or(0)); };
    return std::ranges::adjacent_find(columns_, {}, epochOf) == columns_.end() &&
           std::ranges::none_of(columns_, isFractional);
}

int TimelineModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(layers_.size());
}

int TimelineModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(columns_.size());
}

QVariant TimelineModel::data(const QModelIndex& index, int role) const {
    const LayerSnapshot* layer = index.isValid() ? at(index.row(), index.column()) : nullptr;
    if (layer == nullptr)
        return {};
    const double value = layer->measure(measure_).value_or(std::nan(""));
    const bool showsValue = layer->isFinite() || measure_ == Measure::NonFinite;
    switch (role) {
    case Qt::DisplayRole:
        if (showsValue)
            return toQt(formatBrief(value));
        return layer->statistics.nan > 0 ? tr("NaN") : tr("Inf");
    case Qt::ToolTipRole:
        return plainTooltip(QStringList{toQt(layer->name), toQt(columns_[index.column()].checkpoint->name),
                                        toQt(formatNumber(value, 6)),
                                        tr("%1 NaN, %2 Inf").arg(layer->statistics.nan).arg(layer->statistics.inf)}
                                .join('\n'));
    case Qt::TextAlignmentRole:
        return alignment(true);
    case SortRole:
        return showsValue ? value : std::nan("");
    case HeatRole:
        if (!layer->isFinite())
            return std::nan("");
        return std::clamp(driftAt(index.row(), index.column()) /
                              std::clamp(furthest_.size, smallestFullDrift, largestFullDrift),
                          -1.0, 1.0);
    default:
        return {};
    }
}

QVariant TimelineModel::headerData(int section, Qt::Orientation orientation, int role) const {
    const bool isLayer = orientation == Qt::Vertical;
    if (section < 0 || section >= (isLayer ? rowCount() : columnCount()) ||
        (role != Qt::DisplayRole && role != Qt::ToolTipRole))
        return {};
    QString name = toQt(isLayer ? layers_[section] : columns_[section].checkpoint->name);
    if (role == Qt::ToolTipRole)
        return plainTooltip(name);
    if (isLayer)
        return name.mid(sharedStart());
    const Checkpoint& checkpoint = *columns_[section].checkpoint;
    if (checkpoint.step && run_->stepsLead && !(checkpoint.epoch && hasOneSaveAnEpoch()))
        return tr("step %1").arg(*checkpoint.step);
    return checkpoint.epoch ? tr("epoch %1").arg(*checkpoint.epoch) : name;
}

} // namespace cairn
