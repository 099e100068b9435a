/// One plane of a tensor as colours. The wheel and +/- zoom, dragging and arrows pan, and F or a double click fits.
#pragma once

#include "model/tensors/tensor_preview.h"
#include "views/plots/color_map.h"
#include "views/plots/plot.h"

#include <QImage>

namespace cairn {

class Heatmap : public Plot {
public:
    Heatmap(TensorPreview& preview, const QString& name);

    /// The cells on show.
    const Tile& tile() const { return tile_; }
    const ColorMap& colors() const { return colors_; }
    /// The index and value under the pointer, if it is on a cell.
    QString readout() const;

protected:
    void paint(QPainter& painter) const override;
    void paintOverlay(QPainter& painter) const override;
    void showEvent(QShowEvent* event) override;
    void changeEvent(QEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    QRectF area() const;
    QRectF wholeMatrix() const;
    QPointF cellAt(QPointF pixel) const;
    QRectF pixelsOf(const Region& region) const;
    void setView(QRectF view);
    void zoom(double factor, QPointF around);
    void recolor();
    void paintValues(QPainter& painter) const;
    void paintAxes(QPainter& painter) const;
    void paintColorBar(QPainter& painter) const;

    TensorPreview& preview_;
    MatrixShape shape_;
    QRectF view_; ///< In columns and rows.
    Tile tile_;
    QImage image_;
    ColorMap colors_;
    QPointF grabbedCell_;
    std::optional<QPointF> pointer_;
};

} // namespace cairn
