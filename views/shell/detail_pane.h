/// The tabs below the table, one for each question about what is selected.
#pragma once

#include "model/shell/workspace.h"

#include <QTabWidget>

namespace cairn {

class CurvePanel;
class DiskPanel;
class ItemView;
class QuantPanel;
class TimelinePanel;

class DetailPane : public QTabWidget {
    Q_OBJECT

public:
    enum Tab : std::uint8_t { CurvesTab, DiskTab, TensorTab, CompareTab, TimelineTab, QuantizationTab, CheckTab };

    explicit DetailPane(Workspace& workspace);
    ~DetailPane() override;

    void setRuns(const std::vector<RunPtr>& runs, const std::string& folder);
    /// By path; none for all.
    void showOnly(std::set<std::string> runs);
    /// Null for a dump, or for a run that has only dumps.
    void follow(const RunPtr& run, const Checkpoint* checkpoint);
    void forgetFindings() { findings_.setOutline({}); }

Q_SIGNALS:
    /// Of a checkpoint or a dump.
    void pathChosen(const std::string& path);
    void tensorChosen(const std::string& name, bool opens);
    void pruneRequested(const std::string& folder);

private:
    void chooseDumps();

    std::vector<RunPtr> runs_;
    std::string folder_;
    std::string followedRun_;
    OutlineModel findings_;
    CurvePanel* curves_;
    DiskPanel* disk_;
    TimelinePanel* timeline_;
    QuantPanel* quantization_;
    ItemView* findingsView_;
};

} // namespace cairn
