/// The insides of the selected checkpoint: Overview, Tensors, Best-k and Raw.
#pragma once

#include "model/runs/inspection.h"
#include "model/shell/sort_filter_model.h"

#include <QTabWidget>

class QLabel;
class QLineEdit;

namespace cairn {

class ItemView;
class SectionBar;

class Inspector : public QTabWidget {
    Q_OBJECT

public:
    enum Tab : std::uint8_t { OverviewTab, TensorsTab, BestKTab, RawTab };

    explicit Inspector(Inspection& inspection);
    ~Inspector() override;

    /// Returns false where the current tab has no filter.
    bool focusFilter();
    /// In this checkpoint and those that follow.
    void chooseTensor(const std::string& name);
    /// For the context menu of the tensors.
    void addTensorActions(const QList<QAction*>& actions);

Q_SIGNALS:
    /// Empty when the checkpoint has none to show. `byUser` is false where it follows a change of checkpoint.
    void tensorChosen(const std::optional<cairn::ShownTensor>& tensor, bool byUser);
    void checkpointChosen(const std::string& path);

private:
    QWidget* makeOverview();
    QWidget* makeTensors();
    void showInspection();
    void showHeading();
    void showEmptyTexts();
    void showTensors();
    void fitTensors();
    void restoreTensor();
    void readStatisticsIfVisible();

    Inspection& inspection_;
    SortFilterModel sortedTensors_;
    std::string tensorName_;
    bool isRestoring_ = false;
    QLabel* title_;
    QLabel* facts_;
    QLabel* problem_;
    QLabel* notes_;
    SectionBar* sections_;
    ItemView* overview_;
    QLineEdit* tensorFilter_;
    ItemView* tensors_;
    ItemView* bestK_;
    ItemView* raw_;
};

} // namespace cairn
