/// A tensor's distribution, with two handles at the ends of the colour range. They are dragged, or moved by the arrows.
#pragma once

#include "model/tensors/tensor_preview.h"
#include "views/plots/plot.h"
#include "views/plots/plot_scale.h"

namespace cairn {

class HistogramPlot : public Plot {
public:
    explicit HistogramPlot(TensorPreview& preview);

    void setLogarithmic(bool logarithmic);
    const Histogram& histogram() const { return preview_.histogram(); }
    PlotScale valueScale() const;

protected:
    void paint(QPainter& painter) const override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    QRectF area() const;
    double pixelOf(double value) const;
    void moveHandle(double pixel);
    void paintHandles(QPainter& painter) const;

    TensorPreview& preview_;
    bool isLogarithmic_ = false;
    bool holdsHigh_ = true;
};

} // namespace cairn
