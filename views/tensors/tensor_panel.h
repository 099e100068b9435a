/// One tensor, large: its statistics and histogram, with its heatmap, values, channels or singular values.
#pragma once

#include "model/tensors/tensor_preview.h"

#include <QWidget>

class QLabel;
class QPushButton;
class QStackedWidget;

namespace cairn {

class HistogramPlot;

class TensorPanel : public QWidget {
public:
    explicit TensorPanel(TensorPreview& preview);

private:
    QWidget* makeContent();
    QWidget* makeDistribution();
    void showTitle();
    void showSummary();

    TensorPreview& preview_;
    QStackedWidget* pages_;
    QLabel* title_;
    QLabel* summary_;
    QLabel* quantiles_;
    QPushButton* fitColors_;
    HistogramPlot* histogram_;
};

} // namespace cairn
