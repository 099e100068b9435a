/// What differs between two checkpoints or dump folders, with the chosen tensor's difference as a heatmap.
#pragma once

#include "model/compare/comparison_model.h"
#include "model/shell/sort_filter_model.h"

#include <QWidget>

class QLabel;
class QTabWidget;

namespace cairn {

class ItemView;

class ComparePanel : public QWidget {
public:
    explicit ComparePanel(ComparisonModel& model);
    ~ComparePanel() override;

private:
    QWidget* makeDifference();
    void showComparison();
    void showTensor();

    ComparisonModel& model_;
    SortFilterModel sorted_;
    std::string tensorName_;
    QWidget* heading_;
    QLabel* title_;
    QLabel* summary_;
    QTabWidget* tabs_;
    ItemView* tensors_;
    ItemView* settings_;
    QLabel* differenceTitle_;
    QWidget* difference_;
};

} // namespace cairn
