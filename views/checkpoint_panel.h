#pragma once

#include "model/checkpoint_model.h"
#include "model/outline_model.h"
#include "model/proposal.h"
#include "model/sort_filter_model.h"

#include <QWidget>

class QLabel;
class QLineEdit;
class QTabWidget;

namespace cairn {

class ItemView;

/// The checkpoints and dumps of the selected runs.
class CheckpointPanel : public QWidget {
    Q_OBJECT

public:
    explicit CheckpointPanel(const Session& session);

    void setRuns(std::vector<RunPtr> runs, const std::string& folder);
    /// Adds a run, or replaces the last one, and keeps the selection.
    void put(const RunPtr& run);
    /// Brings what `put` leaves for later up to date.
    void refresh();
    /// Returns false where no checkpoint or dump on show has that path.
    bool select(const std::string& path);
    /// Selects the first run's best or latest checkpoint, unless something is selected.
    void selectDefault();
    void focusFilter();
    /// For the table's context menu.
    void addRowActions(const QList<QAction*>& actions);
    void setEmptyText(const QString& text);
    /// In the order on show.
    std::vector<Selected> selection() const;
    const std::vector<RunPtr>& runs() const { return runs_; }

Q_SIGNALS:
    void checkpointSelected(const cairn::RunPtr& run, const cairn::Checkpoint& checkpoint);
    void dumpSelected(const cairn::RunPtr& run, const cairn::Dump& dump);

private:
    void fitTable();
    void announceDump();

    std::vector<RunPtr> runs_;
    std::string folder_;
    bool dumpsAreStale_ = false;
    bool isReplacing_ = false;
    CheckpointModel checkpoints_;
    OutlineModel dumps_;
    SortFilterModel sortedCheckpoints_;
    SortFilterModel filteredDumps_;
    QLabel* summary_;
    QLineEdit* filter_;
    QTabWidget* tabs_;
    ItemView* table_;
    ItemView* dumpTree_;
};

} // namespace cairn
