#pragma once

#include "model/tensor_preview.h"

#include <QWidget>

class QComboBox;
class QLabel;
class QSpinBox;
class QStackedWidget;

namespace cairn {

class HistogramPlot;

/// One tensor, large: its statistics, heatmap or values, and histogram.
class TensorPanel : public QWidget {
public:
    explicit TensorPanel(TensorPreview& preview);

private:
    QWidget* makeContent();
    void showMatrix();
    void showSummary();

    TensorPreview& preview_;
    QStackedWidget* pages_;
    QLabel* title_;
    QLabel* summary_;
    QLabel* readout_;
    QComboBox* folding_;
    QSpinBox* slice_;
    HistogramPlot* histogram_;
};

} // namespace cairn
