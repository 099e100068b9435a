/// The table of runs and their checkpoints. It shows the one selection, and changes it.
#pragma once

#include "model/shell/workspace.h"
#include "views/widgets/item_view.h"

namespace cairn {

class LeaderboardView : public ItemView {
public:
    explicit LeaderboardView(Workspace& workspace);

protected:
    bool isLit(const QModelIndex& row) const override;
    bool viewportEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void showEvent(QShowEvent* event) override;

private:
    void readSelection();
    void showSelection();
    void showCurrent();
    void showStandings();
    void fit();
    void offerColumns();
    QString whyEmpty() const;

    Workspace& workspace_;
    LeaderboardModel& model_;
    QPushButton* more_;
    bool isSyncing_ = false;
    bool opensLeader_ = true; ///< Until the first standings of a folder are in.
};

} // namespace cairn
