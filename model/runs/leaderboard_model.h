/// The runs that are shown, each with its checkpoints below it. A row's key is its path.
#pragma once

#include "model/shell/roles.h"
#include "model/shell/selection.h"

#include <QAbstractItemModel>

namespace cairn {

enum class ColumnKind : std::uint8_t { Name, Score, Metric, Sketch, Setting, Epoch, Step, Parameters, Size, Saved };

class LeaderboardModel : public QAbstractItemModel {
public:
    struct Column {
        ColumnKind kind;
        std::string name;        ///< Of a metric or a hyperparameter.
        bool isOptional = false; ///< It gives way where the table is narrow.

        QString title() const;
        bool operator==(const Column&) const = default;
    };

    LeaderboardModel(const Board& board, const Selection& selection);

    const std::vector<Column>& columns() const { return columns_; }
    /// Every column that could be shown, but for the name.
    std::vector<Column> offeredColumns() const;
    /// The columns that the user wants or does not want, by title. They override the default ones.
    void setChoices(QMap<QString, bool> choices);
    /// What a click on a column's title asks for: a metric ranks the runs, and anything else sorts them.
    RunQuery queryAfterClickOn(int column) const;

    Pick pickAt(const QModelIndex& index) const;
    QModelIndex indexOf(const Pick& pick) const;

    using QObject::parent;
    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    void follow();
    std::vector<Column> chooseColumns(const Standings& standings) const;
    QString arrowOf(const Column& column) const;
    const RunEntry& entryAt(const QModelIndex& index) const;
    /// Null for a run's own row.
    const Checkpoint* checkpointAt(const QModelIndex& index) const;

    const Board& board_;
    const Selection& selection_;
    StandingsPtr standings_;
    QMap<QString, bool> choices_;
    std::vector<Column> columns_;
    std::map<std::string_view, int> rows_; ///< By the run's path.
};

} // namespace cairn
