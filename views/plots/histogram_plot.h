/// A tensor's distribution, with some quantiles marked.
#pragma once

#include "core/analysis/histogram.h"
#include "views/plots/plot.h"
#include "views/plots/plot_scale.h"

namespace cairn {

class HistogramPlot : public Plot {
public:
    HistogramPlot();

    void setHistogram(Histogram histogram, std::vector<double> quantiles);
    void setLogarithmic(bool logarithmic);
    const Histogram& histogram() const { return histogram_; }

protected:
    void paint(QPainter& painter) const override;
    void mouseMoveEvent(QMouseEvent* event) override;

private:
    QRectF area() const;
    PlotScale valueScale() const;

    Histogram histogram_;
    std::vector<double> quantiles_;
    bool isLogarithmic_ = false;
};

} // namespace cairn
