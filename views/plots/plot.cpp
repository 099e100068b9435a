#include "views/plots/plot.h"

#include "views/look/theme.h"
#include "views/shell/desktop.h"
#include "views/widgets/widgets.h"

#include <QBuffer>
#include <QClipboard>
#include <QContextMenuEvent>
#include <QGuiApplication>
#include <QMenu>
#include <QPainter>
#include <QSvgGenerator>

namespace cairn {

Plot::Plot(const QString& name) {
    setName(*this, name);
    setFont(fontOf(TypeSize::Small));
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
}

void Plot::paintWhole(QPainter& painter) const {
    painter.setFont(font());
    painter.fillRect(rect(), palette().base());
    painter.save();
    paint(painter);
    painter.restore();
}

QImage Plot::toImage() {
    const double density = std::max(2.0, devicePixelRatioF());
    QImage image(size() * density, QImage::Format_RGB32);
    image.setDevicePixelRatio(density);
    QPainter painter(&image);
    paintWhole(painter);
    painter.end();
    return image;
}

QByteArray Plot::toSvg() {
    QBuffer buffer;
    QSvgGenerator generator;
    generator.setOutputDevice(&buffer);
    generator.setSize(size());
    generator.setViewBox(rect());
    generator.setResolution(logicalDpiY());
    generator.setTitle(objectName());
    QPainter painter(&generator);
    paintWhole(painter);
    painter.end();
    return buffer.data();
}

void Plot::askToSave() {
    cairn::askToSave(*this, tr("Save Plot"), {tr("PNG image (*.png)"), tr("SVG drawing (*.svg)")},
                     [this](const QString& suffix) {
                         if (suffix == "svg")
                             return toSvg();
                         QBuffer buffer;
                         toImage().save(&buffer, "PNG");
                         return buffer.data();
                     });
}

void Plot::paintMessage(QPainter& painter, const QString& message) const {
    painter.setPen(look().faint);
    painter.drawText(rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap, message);
}

void Plot::maskOutside(QPainter& painter, const QRectF& area) const {
    for (const QRect& margin : QRegion(rect()).subtracted(area.toRect()))
        painter.fillRect(margin, palette().base());
}

void Plot::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    paintWhole(painter);
    paintOverlay(painter);
    if (hasFocus() && window()->testAttribute(Qt::WA_KeyboardFocusChange)) {
        painter.setPen(look().accent);
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(rect().adjusted(0, 0, -1, -1));
    }
}

void Plot::contextMenuEvent(QContextMenuEvent* event) {
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    menu->addActions(actions());
    menu->addSeparator();
    menu->addAction(tr("Copy &Image"), this, [this] { QGuiApplication::clipboard()->setImage(toImage()); });
    menu->addAction(tr("&Save as PNG or SVG…"), this, &Plot::askToSave);
    menu->popup(event->globalPos());
}

} // namespace cairn
