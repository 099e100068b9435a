/// The Compare page: what differs between two checkpoints or dump folders, the settings first and then the worst
/// tensors.
#pragma once

#include "model/compare/comparables.h"
#include "model/shell/sort_filter_model.h"
#include "model/shell/workspace.h"

#include <QWidget>

class QComboBox;
class QLabel;

namespace cairn {

struct Actions;
class ItemView;

class ComparePage : public QWidget {
public:
    ComparePage(Workspace& workspace, const Actions& actions);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QWidget* makeHeading(const Actions& actions);
    QWidget* makeDifference();
    void offerSides();
    void compareChosen();
    void showSides();
    void showComparison();
    void showTensor();

    Workspace& workspace_;
    ComparisonModel& model_;
    Comparables offered_;
    std::array<QComboBox*, 2> sides_;
    QLabel* summary_;
    ItemView* settings_;
    SortFilterModel* sorted_;
    ItemView* tensors_;
    QLabel* differenceTitle_;
    std::string tensorName_; ///< It stays chosen from one pair to the next.
};

} // namespace cairn
