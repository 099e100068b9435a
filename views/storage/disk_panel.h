/// The runs or checkpoints by size, each split into its sections, with the way to prune them.
#pragma once

#include "core/runs/run.h"
#include "model/shell/outline_model.h"
#include "model/shell/sort_filter_model.h"

#include <QWidget>

namespace cairn {

class ItemView;
class SectionBar;

class DiskPanel : public QWidget {
    Q_OBJECT

public:
    DiskPanel();
    ~DiskPanel() override;

    void setRuns(std::vector<RunPtr> runs, const std::string& folder);

Q_SIGNALS:
    void checkpointChosen(const std::string& path);
    void pruneRequested(const std::string& folder);

protected:
    void showEvent(QShowEvent* event) override;

private:
    /// The selected row's run, or else the whole folder.
    std::string target() const;
    void showSizes();

    std::vector<RunPtr> runs_;
    std::string folder_;
    OutlineModel sizes_;
    SortFilterModel sorted_;
    SectionBar* total_;
    ItemView* view_;
};

} // namespace cairn
