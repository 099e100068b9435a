/// A dump folder's layers by their quantization error, with the chosen one's input channels. It reads while it shows.
#pragma once

#include "model/shell/sort_filter_model.h"
#include "model/tensors/quant_model.h"

#include <QWidget>

class QLabel;

namespace cairn {

class CurvePlot;
class ItemView;

class QuantPanel : public QWidget {
    Q_OBJECT

public:
    explicit QuantPanel(QuantModel& model);

    void setRun(RunPtr run);

Q_SIGNALS:
    void dumpChosen(const std::string& path);

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    void showReport();
    void showLayer();

    QuantModel& model_;
    SortFilterModel* sorted_;
    ItemView* layers_;
    QLabel* title_;
    QLabel* remarks_;
    CurvePlot* channels_;
};

} // namespace cairn
