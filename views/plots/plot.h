/// A widget that draws itself the same way on the screen, in an image and in SVG.
#pragma once

#include <QWidget>

namespace cairn {

class Plot : public QWidget {
public:
    explicit Plot(const QString& name);

    /// At twice the widget's size, or at the screen's density where that is higher.
    QImage toImage();
    QByteArray toSvg();
    void askToSave();

protected:
    /// On a background that is already filled.
    virtual void paint(QPainter& painter) const = 0;
    /// What follows the pointer, and is not saved.
    virtual void paintOverlay(QPainter& /*painter*/) const {}

    void paintMessage(QPainter& painter, const QString& message) const;
    /// Covers what was drawn outside an area, since Qt's SVG writer cannot clip before 6.7.
    void maskOutside(QPainter& painter, const QRectF& area) const;

    void paintEvent(QPaintEvent* event) override;
    void contextMenuEvent(QContextMenuEvent* event) override;

private:
    void paintWhole(QPainter& painter) const;
};

} // namespace cairn
