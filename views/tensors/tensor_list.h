/// The tensors of a checkpoint, or the dumps of a folder. Statistics are read for the rows that come into view.
#pragma once

#include "model/shell/sort_filter_model.h"
#include "model/shell/workspace.h"
#include "views/widgets/widgets.h"

#include <QTimer>

namespace cairn {

struct Actions;
class ItemView;

class TensorList : public Card {
public:
    TensorList(Workspace& workspace, const Actions& actions);

    /// The scope and the grouping, for the caller to place.
    QWidget* controls() const { return controls_; }

protected:
    void showEvent(QShowEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    QWidget* makeControls();
    ItemView& shownView() const { return browser_.showsDumps() ? *dumps_ : *tensors_; }
    void showList();
    void showChosen();
    void applyFilter();
    void readRowsInView();
    void fit();
    QString whyEmpty() const;

    Workspace& workspace_;
    TensorBrowser& browser_;
    SortFilterModel* sorted_;
    ItemView* tensors_;
    ItemView* dumps_;
    QTabBar* scope_;
    QCheckBox* grouped_;
    QWidget* controls_;
    bool isSyncing_ = false;
    QTimer reading_;
};

} // namespace cairn
