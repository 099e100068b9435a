#pragma once

#include "model/inspection.h"
#include "model/run_tree_model.h"
#include "model/session.h"
#include "model/tensor_preview.h"

#include <QSplitter>
#include <QTimer>

class QTabWidget;

namespace cairn {

class CheckpointPanel;
class CurvePanel;
class Inspector;
class ItemView;

/// The three panes, and the one selection that they share.
class Browser : public QSplitter {
public:
    enum DetailTab : std::uint8_t { CurvesTab, TensorTab, CheckTab };

    Browser(Session& session, Inspection& inspection, TensorPreview& preview);
    ~Browser() override;

    /// The folder that is selected in the tree.
    std::string folder() const;
    const CheckpointPanel& checkpoints() const { return *checkpoints_; }
    void addContextActions(const QList<QAction*>& forFolders, const QList<QAction*>& forCheckpoints);
    void checkSelectedRuns();
    void focusFilter();
    void showInspectorTab(int tab);

private:
    void connectSession();
    void connectSelection();
    void startOver();
    void restoreSelection();
    void addRun(const RunPtr& run);
    void showFolder(const QModelIndex& index);
    void refresh();
    void reveal(const std::string& path);
    void showDetail(DetailTab tab);

    Session& session_;
    Inspection& inspection_;
    TensorPreview& preview_;
    std::vector<std::string> roots_;
    std::string folderBeforeRescan_;
    std::string checkpointBeforeRescan_;
    RunTreeModel runs_;
    OutlineModel findings_;
    QTimer refreshTimer_; ///< Spares a fast scan from redrawing the curves for every run.
    ItemView* runTree_;
    CheckpointPanel* checkpoints_;
    CurvePanel* curves_;
    ItemView* findingsView_;
    QTabWidget* details_;
    QSplitter* centre_;
    Inspector* inspector_;
};

} // namespace cairn
