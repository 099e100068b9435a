#include "model/runs/leaderboard_model.h"

#include "model/runs/leaderboard_cells.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

using Column = LeaderboardModel::Column;

constexpr std::size_t mostOffered = 200;
constexpr std::size_t mostSettingsShown = 10;

bool isNumeric(const Column& column, const Standings& standings) {
    if (column.kind != ColumnKind::Setting)
        return column.kind != ColumnKind::Name && column.kind != ColumnKind::Sketch;
    for (const RunEntry& entry : standings.entries) {
        if (const Property* property = entry.row.hyperparameter(column.name))
            return property->number().has_value();
    }
    return false;
}

std::string sortKeyOf(const Column& column) {
    if (column.kind == ColumnKind::Name)
        return "name";
    if (column.kind == ColumnKind::Size)
        return "bytes";
    return column.kind == ColumnKind::Saved ? "modified" : column.name;
}

bool hasSameRows(const Standings& first, const Standings& second) {
    return std::ranges::equal(first.shown, second.shown, [](const RunEntry* a, const RunEntry* b) {
        return a->path() == b->path() &&
               std::ranges::equal(a->checkpoints, b->checkpoints, {}, &Checkpoint::path, &Checkpoint::path);
    });
}

} // namespace

QString Column::title() const {
    if (kind == ColumnKind::Metric || kind == ColumnKind::Setting)
        return toQt(name);
    return QStringList{tr("Run"),  tr("Score"),      {},         tr("Curve"), {}, tr("Epoch"),
                       tr("Step"), tr("Parameters"), tr("Size"), tr("Saved")}
        .at(static_cast<int>(kind));
}

LeaderboardModel::LeaderboardModel(const Board& board, const Selection& selection)
    : board_(board), selection_(selection), standings_(board.sharedStandings()), columns_(chooseColumns(*standings_)) {
    connect(&selection, &Selection::changed, this, &LeaderboardModel::follow);
}

std::vector<Column> LeaderboardModel::offeredColumns() const {
    const Standings& standings = board_.standings();
    std::vector<Column> all;
    for (const std::string& name : std::span(standings.metrics).first(std::min(standings.metrics.size(), mostOffered)))
        all.push_back({ColumnKind::Metric, name});
    all.push_back({ColumnKind::Sketch});
    for (const std::string& name : std::span(standings.varied).first(std::min(standings.varied.size(), mostOffered)))
        all.push_back({ColumnKind::Setting, name});
    for (const ColumnKind kind :
         {ColumnKind::Epoch, ColumnKind::Step, ColumnKind::Parameters, ColumnKind::Size, ColumnKind::Saved})
        all.push_back({kind});
    return all;
}

std::vector<Column> LeaderboardModel::chooseColumns(const Standings& standings) const {
    const bool isOneRun = standings.entries.size() == 1;
    const auto hasAny = [&](auto Checkpoint::*field) {
        return isOneRun && std::ranges::any_of(standings.entries[0].run().checkpoints,
                                               [&](const Checkpoint& row) { return (row.*field).has_value(); });
    };
    std::vector<Column> chosen{{ColumnKind::Name}};
    if (standings.hasOtherMonitors)
        chosen.push_back({ColumnKind::Score});
    const std::size_t mostMetrics = isOneRun ? 4 : 2;
    std::map<ColumnKind, std::size_t> defaults;
    for (Column column : offeredColumns()) {
        bool isDefault = column.kind == ColumnKind::Size || column.kind == ColumnKind::Saved;
        if (column.kind == ColumnKind::Metric)
            isDefault = !standings.hasOtherMonitors && isScoreName(column.name) && defaults[column.kind] < mostMetrics;
        else if (column.kind == ColumnKind::Setting)
            isDefault = !standings.hasOtherMonitors && defaults[column.kind] < mostSettingsShown;
        else if (column.kind == ColumnKind::Sketch)
            isDefault = !isOneRun && !standings.metric.empty();
        else if (column.kind == ColumnKind::Epoch)
            isDefault = hasAny(&Checkpoint::epoch);
        else if (column.kind == ColumnKind::Step)
            isDefault = hasAny(&Checkpoint::step);
        else if (column.kind == ColumnKind::Parameters)
            isDefault = hasAny(&Checkpoint::parameters) || standings.hasOtherMonitors;
        defaults[column.kind] += static_cast<std::size_t>(isDefault);
        const bool ranks =
            column.kind == ColumnKind::Metric && column.name == standings.metric && !standings.hasOtherMonitors;
        column.isOptional = !ranks && !choices_.contains(column.title()) && column.kind != ColumnKind::Size;
        if (ranks || choices_.value(column.title(), isDefault))
            chosen.push_back(std::move(column));
    }
    return chosen;
}

void LeaderboardModel::setChoices(QMap<QString, bool> choices) {
    choices_ = std::move(choices);
    follow();
}

void LeaderboardModel::follow() {
    std::vector<Column> columns = chooseColumns(board_.standings());
    const bool resets = columns != columns_ ||
                        (standings_ != board_.sharedStandings() && !hasSameRows(*standings_, board_.standings()));
    if (resets)
        beginResetModel();
    if (std::exchange(standings_, board_.sharedStandings()) != standings_) {
        rows_.clear();
        for (const RunEntry* entry : standings_->shown)
            rows_.emplace(entry->path(), static_cast<int>(rows_.size()));
    }
    columns_ = std::move(columns);
    if (resets)
        return endResetModel();
    Q_EMIT headerDataChanged(Qt::Horizontal, 0, columnCount() - 1);
    if (rowCount() > 0)
        Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, columnCount() - 1));
}

RunQuery LeaderboardModel::queryAfterClickOn(int column) const {
    const Column& clicked = columns_.at(static_cast<std::size_t>(column));
    RunQuery query = board_.query();
    if (clicked.kind == ColumnKind::Score ||
        (clicked.kind == ColumnKind::Metric && clicked.name == standings_->metric && !standings_->hasOtherMonitors)) {
        query.sortKey = query.sortKey.empty() ? "-rank" : "";
    } else if (clicked.kind == ColumnKind::Metric && modeFromName(clicked.name)) {
        query.metric = clicked.name;
        query.sortKey.clear();
    } else if (const std::string key = sortKeyOf(clicked); !key.empty()) {
        // A third click goes back to the ranking.
        query.sortKey = query.sortKey == key ? '-' + key : query.sortKey == '-' + key ? "" : key;
    }
    return query;
}

QString LeaderboardModel::arrowOf(const Column& column) const {
    const std::string& key = standings_->query.sortKey;
    const bool isReversed = key.starts_with('-');
    const auto arrow = [&](bool falls) { return QString(falls != isReversed ? " ↓" : " ↑"); };
    if (key.empty() || key == "-rank")
        return column.kind == ColumnKind::Metric && column.name == standings_->metric && standings_->mode
                   ? arrow(standings_->mode == Mode::Max)
                   : "";
    return key.substr(isReversed ? 1 : 0) == sortKeyOf(column)
               ? arrow(column.kind == ColumnKind::Size || column.kind == ColumnKind::Saved)
               : "";
}

// A checkpoint's index carries the row of its run, counted from 1.
const RunEntry& LeaderboardModel::entryAt(const QModelIndex& index) const {
    return *standings_->shown.at(index.internalId() > 0 ? index.internalId() - 1
                                                        : static_cast<std::size_t>(index.row()));
}

const Checkpoint* LeaderboardModel::checkpointAt(const QModelIndex& index) const {
    return index.internalId() > 0 ? entryAt(index).checkpoints.at(static_cast<std::size_t>(index.row())) : nullptr;
}

Pick LeaderboardModel::pickAt(const QModelIndex& index) const {
    const Checkpoint* checkpoint = checkpointAt(index);
    return {entryAt(index).path(), checkpoint != nullptr ? checkpoint->path : ""};
}

QModelIndex LeaderboardModel::indexOf(const Pick& pick) const {
    const auto row = rows_.find(pick.run);
    if (row == rows_.end())
        return {};
    const QModelIndex run = index(row->second, 0);
    if (pick.checkpoint.empty())
        return run;
    const auto place = entryAt(run).places.find(pick.checkpoint);
    return place != entryAt(run).places.end() ? index(place->second, 0, run) : QModelIndex();
}

QModelIndex LeaderboardModel::index(int row, int column, const QModelIndex& parent) const {
    if (!hasIndex(row, column, parent))
        return {};
    return createIndex(row, column, static_cast<quintptr>(parent.isValid() ? parent.row() + 1 : 0));
}

QModelIndex LeaderboardModel::parent(const QModelIndex& child) const {
    return child.internalId() > 0 ? createIndex(static_cast<int>(child.internalId()) - 1, 0, quintptr{0})
                                  : QModelIndex();
}

int LeaderboardModel::rowCount(const QModelIndex& parent) const {
    if (!parent.isValid())
        return static_cast<int>(standings_->shown.size());
    return parent.internalId() > 0 || parent.column() > 0 ? 0 : static_cast<int>(entryAt(parent).checkpoints.size());
}

int LeaderboardModel::columnCount(const QModelIndex& /*parent*/) const {
    return static_cast<int>(columns_.size());
}

QVariant LeaderboardModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Column& column = columns_.at(static_cast<std::size_t>(index.column()));
    if (role == Qt::TextAlignmentRole)
        return alignment(isNumeric(column, *standings_));
    if (role == KeyRole)
        return QByteArray::fromStdString(pickAt(index).path());
    if (const Checkpoint* checkpoint = checkpointAt(index))
        return checkpointCell(entryAt(index), *checkpoint, column, role);
    if (role == SeriesRole && (column.kind == ColumnKind::Name || column.kind == ColumnKind::Sketch))
        return selection_.colorOf(entryAt(index).path());
    return runCell(entryAt(index), column, role);
}

QVariant LeaderboardModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    const Column& column = columns_[static_cast<std::size_t>(section)];
    switch (role) {
    case Qt::DisplayRole:
        return column.title();
    case FullTextRole:
        return column.title() + arrowOf(column);
    case Qt::TextAlignmentRole:
        return alignment(isNumeric(column, *standings_));
    case Qt::ToolTipRole:
        if (column.kind == ColumnKind::Metric && modeFromName(column.name))
            return plainTooltip(tr("Click to rank the runs by their best %1").arg(column.title()));
        return sortKeyOf(column).empty() ? QString() : plainTooltip(tr("Click to sort by %1").arg(column.title()));
    default:
        return {};
    }
}

} // namespace cairn
