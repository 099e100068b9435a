/// The selected folder's leaderboard, checkpoints and dumps.
#pragma once

#include "model/runs/checkpoint_model.h"
#include "model/shell/sort_filter_model.h"
#include "model/shell/workspace.h"
#include "model/tensors/dump_model.h"

#include <QWidget>

class QLabel;
class QLineEdit;
class QTabWidget;

namespace cairn {

class ItemView;

class CheckpointPanel : public QWidget {
    Q_OBJECT

public:
    explicit CheckpointPanel(Workspace& workspace);
    ~CheckpointPanel() override;

    /// Keeps the selection and the scroll position, as far as their rows remain.
    void setRuns(std::vector<RunPtr> runs, const std::string& folder);
    /// Adds a run, or replaces the last one.
    void put(const RunPtr& run);
    /// Brings what `put` leaves for later up to date.
    void refresh();
    /// Returns false where no checkpoint or dump on show has that path.
    bool select(const std::string& path, bool turnsToIt = true);
    /// Announces the current row again, or else selects the leading run's best. Returns false where there is nothing.
    bool announce();
    /// To the next or previous checkpoint, in the order on show.
    void step(int rows);
    void focusFilter();
    /// For the context menus of the checkpoints and the leaderboard.
    void addRowActions(const QList<QAction*>& actions);
    void setEmptyText(const QString& text);

    /// In the order on show. A run on the leaderboard stands for its best checkpoint, or for its dumps.
    std::vector<Subject> selection() const;
    const std::vector<RunPtr>& runs() const { return runs_; }

Q_SIGNALS:
    void checkpointSelected(const cairn::RunPtr& run, const cairn::Checkpoint& checkpoint);
    /// `byUser` is false where it is only announced again.
    void dumpSelected(const cairn::RunPtr& run, const cairn::Dump& dump, bool byUser);
    /// The paths of those that are selected on the leaderboard.
    void runsSelected(const std::set<std::string>& runs);

private:
    enum Tab : std::uint8_t { LeaderboardTab, CheckpointsTab, DumpsTab };

    void connectViews();
    void showTabs();
    void fitTable();
    const CheckpointModel::Row& rowAt(const QModelIndex& index) const;
    RunPtr runAt(const QModelIndex& index) const;
    bool announceDump(bool byUser);
    void announceRuns();

    LeaderboardModel& leaderboard_;
    std::vector<RunPtr> runs_;
    std::string folder_;
    bool isTabChosen_ = false;
    bool followsDump_ = false;
    CheckpointModel checkpoints_;
    DumpModel dumps_;
    SortFilterModel sortedRuns_;
    SortFilterModel sortedCheckpoints_;
    SortFilterModel filteredDumps_;
    QLabel* summary_;
    QLineEdit* filter_;
    QTabWidget* tabs_;
    ItemView* board_;
    ItemView* table_;
    ItemView* dumpTree_;
};

} // namespace cairn
