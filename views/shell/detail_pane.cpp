#include "views/shell/detail_pane.h"

#include "model/shell/outlines.h"
#include "views/compare/compare_panel.h"
#include "views/compare/timeline_panel.h"
#include "views/runs/curve_panel.h"
#include "views/storage/disk_panel.h"
#include "views/tensors/quant_panel.h"
#include "views/tensors/tensor_panel.h"
#include "views/widgets/item_view.h"

namespace cairn {

DetailPane::DetailPane(Workspace& workspace)
    : findings_({tr("Findings")}), curves_(new CurvePanel), disk_(new DiskPanel),
      timeline_(new TimelinePanel(workspace.timeline)), quantization_(new QuantPanel(workspace.quantization)),
      findingsView_(new ItemView(findings_, tr("Findings"))) {
    findingsView_->setHeaderHidden(true);
    findingsView_->wrapRows();
    findingsView_->setEmptyText(tr("Check (Ctrl+K) reads every byte of the selected runs, and reports truncation, "
                                   "wrong checksums, NaN and missing shards."));
    setName(*this, tr("Details"));
    setDocumentMode(true);
    addTab(curves_, tr("Curves"));
    addTab(disk_, tr("Disk"));
    addTab(new TensorPanel(workspace.preview), tr("Tensor"));
    addTab(new ComparePanel(workspace.comparison), tr("Compare"));
    addTab(timeline_, tr("Timeline"));
    addTab(quantization_, tr("Quantization"));
    addTab(findingsView_, tr("Check"));

    connect(&curves_->plot(), &CurvePlot::checkpointClicked, this, &DetailPane::pathChosen);
    connect(disk_, &DiskPanel::checkpointChosen, this, &DetailPane::pathChosen);
    connect(disk_, &DiskPanel::pruneRequested, this, &DetailPane::pruneRequested);
    connect(quantization_, &QuantPanel::dumpChosen, this, &DetailPane::pathChosen);
    connect(timeline_, &TimelinePanel::cellChosen, this,
            [this](const std::string& checkpoint, const std::string& tensor, bool isActivated) {
                Q_EMIT pathChosen(checkpoint);
                Q_EMIT tensorChosen(tensor, isActivated);
            });
    findingsView_->onCurrentRow(this, [this](const QModelIndex&) { Q_EMIT pathChosen(findingsView_->currentKey()); });
    connect(&workspace.session, &Session::checked, this, [this](const std::vector<RunCheck>& checks) {
        findings_.setOutline(checkOutline(checks, folder_));
        findingsView_->expandToDepth(0);
        setCurrentIndex(CheckTab);
    });
}

DetailPane::~DetailPane() {
    // It refers to this object's model, which would otherwise go first.
    blockSignals(true);
    delete findingsView_;
}

void DetailPane::setRuns(const std::vector<RunPtr>& runs, const std::string& folder) {
    runs_ = runs;
    folder_ = folder;
    curves_->setRuns(runs, folder);
    disk_->setRuns(runs, folder);
    if (std::ranges::none_of(runs, [this](const RunPtr& run) { return run->path == followedRun_; }))
        timeline_->setRun(nullptr);
    chooseDumps();
}

void DetailPane::showOnly(std::set<std::string> runs) {
    curves_->showOnly(std::move(runs));
}

void DetailPane::follow(const RunPtr& run, const Checkpoint* checkpoint) {
    followedRun_ = run->path;
    if (checkpoint != nullptr)
        curves_->follow(*run, checkpoint->path);
    timeline_->setRun(run->isComplete ? run : nullptr);
    chooseDumps();
}

void DetailPane::chooseDumps() {
    RunPtr chosen;
    for (const RunPtr& run : runs_) {
        if (!run->dumps.empty() && (!chosen || run->path == followedRun_))
            chosen = run;
    }
    if (!chosen && currentIndex() == QuantizationTab)
        setCurrentIndex(CurvesTab);
    setTabVisible(QuantizationTab, chosen != nullptr);
    quantization_->setRun(chosen);
}

} // namespace cairn
