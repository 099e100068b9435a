#pragma once

#include "core/analysis/histogram.h"
#include "views/plot_scale.h"

#include <QWidget>

namespace cairn {

/// A tensor's distribution, with its quartiles marked.
class HistogramPlot : public QWidget {
public:
    HistogramPlot();

    void setHistogram(Histogram histogram);
    void setLogarithmic(bool logarithmic);
    const Histogram& histogram() const { return histogram_; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    QRectF area() const;
    PlotScale valueScale() const;

    Histogram histogram_;
    bool isLogarithmic_ = false;
};

} // namespace cairn
