/// The three panes, and the one selection that they share.
#pragma once

#include "model/runs/run_tree_model.h"
#include "views/shell/detail_pane.h"

#include <QSplitter>
#include <QTimer>

namespace cairn {

class CheckpointPanel;
class Inspector;

class Browser : public QSplitter {
public:
    explicit Browser(Workspace& workspace);
    ~Browser() override;

    bool isRefreshing() const { return refreshTimer_.isActive(); }
    /// The folder that is selected in the tree.
    std::string folder() const;
    CheckpointPanel& checkpoints() const { return *checkpoints_; }
    DetailPane& details() const { return *details_; }
    Inspector& inspector() const { return *inspector_; }
    ItemView& runTree() const { return *runTree_; }

    void focusFilter();
    void showDetail(DetailPane::Tab tab);
    void showInspectorTab(int tab);
    /// Gives the details the whole window.
    void setEnlarged(bool isEnlarged);
    void resetLayout();

private:
    enum class Part : std::uint8_t { Tables, Details, Selection };

    void connectSession();
    void connectSelection();
    void startOver();
    void restoreSelection();
    void addRun(const RunPtr& run);
    void applyChanges(const RunChanges& changes);
    void showFolder();
    void refresh();
    /// The same over several turns of the event loop, since on a large scan the parts together would be felt.
    void refreshInTurns(int delayMs);
    void refreshNextPart();
    void refreshPart(Part part);
    void reveal(const std::string& path);
    void arrangePanes();

    Workspace& workspace_;
    std::vector<std::string> roots_;
    std::string folderBeforeRescan_;
    std::string checkpointBeforeRescan_;
    bool isEnlarged_ = false;
    bool hasGrownDetails_ = false;
    bool hasGrownInspector_ = false;
    RunTreeModel runs_;
    QTimer refreshTimer_; ///< Spares a fast scan from redrawing the curves for every run.
    Part nextPart_ = Part::Tables;
    ItemView* runTree_;
    CheckpointPanel* checkpoints_;
    DetailPane* details_;
    QSplitter* centre_;
    Inspector* inspector_;
};

} // namespace cairn
