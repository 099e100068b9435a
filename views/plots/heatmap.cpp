#include "views/plots/heatmap.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/look/theme.h"
#include "views/plots/plot_scale.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>
#include <numeric>

namespace cairn {
namespace {

constexpr double fewestCells = 1;
constexpr double widestCell = 96;
constexpr int colorBarWidth = 12;

} // namespace

Heatmap::Heatmap(TensorPreview& preview, const QString& name) : Plot(name), preview_(preview) {
    setMinimumHeight(90);
    connect(&preview, &TensorPreview::matrixChanged, this, [this] {
        tile_ = {};
        recolor();
        if (!preview_.tensor())
            return;
        const bool isSameShape = std::exchange(shape_, preview_.shape()) == preview_.shape();
        setView(isSameShape && !view_.isEmpty() ? view_ : wholeMatrix());
    });
    shape_ = preview.shape();
    view_ = wholeMatrix();
    connect(&preview, &TensorPreview::summaryChanged, this, &Heatmap::recolor);
    connect(&preview, &TensorPreview::tileReady, this, [this](const Tile& tile) {
        if (!isVisible())
            return;
        tile_ = tile;
        recolor();
    });
}

QRectF Heatmap::area() const {
    const int label = fontMetrics().horizontalAdvance("≤-0.00000");
    const int index = fontMetrics().horizontalAdvance(QString::number(std::max<std::int64_t>(shape_.rows, 100)));
    return QRectF(rect()).adjusted(index + 12, 6, -(label + colorBarWidth + 12), -fontMetrics().height() - 6);
}

QRectF Heatmap::wholeMatrix() const {
    return {0, 0, static_cast<double>(shape_.columns), static_cast<double>(shape_.rows)};
}

QPointF Heatmap::cellAt(QPointF pixel) const {
    const QPointF inside = pixel - area().topLeft();
    return view_.topLeft() +
           QPointF(inside.x() / area().width() * view_.width(), inside.y() / area().height() * view_.height());
}

QRectF Heatmap::pixelsOf(const Region& region) const {
    const double cellWidth = area().width() / view_.width();
    const double cellHeight = area().height() / view_.height();
    return {area().left() + (static_cast<double>(region.column) - view_.left()) * cellWidth,
            area().top() + (static_cast<double>(region.row) - view_.top()) * cellHeight,
            static_cast<double>(region.columns) * cellWidth, static_cast<double>(region.rows) * cellHeight};
}

void Heatmap::setView(QRectF view) {
    const QRectF whole = wholeMatrix();
    view.setSize(view.size().expandedTo({fewestCells, fewestCells}).boundedTo(whole.size()));
    view.moveTo(std::clamp(view.left(), 0.0, whole.width() - view.width()),
                std::clamp(view.top(), 0.0, whole.height() - view.height()));
    view_ = view;
    update();
    if (view.isEmpty() || area().isEmpty() || !isVisible())
        return;
    const auto row = static_cast<std::int64_t>(view.top());
    const auto column = static_cast<std::int64_t>(view.left());
    const Region region{row, column, std::min(shape_.rows, static_cast<std::int64_t>(std::ceil(view.bottom()))) - row,
                        std::min(shape_.columns, static_cast<std::int64_t>(std::ceil(view.right()))) - column};
    preview_.requestTile(region, (area().size() * devicePixelRatioF()).toSize().expandedTo({1, 1}));
}

void Heatmap::zoom(double factor, QPointF around) {
    if (view_.isEmpty())
        return;
    // The denser axis gives way first, so cells become square on the way in.
    const double cellsPerPixel = std::max(view_.width() / area().width(), view_.height() / area().height()) / factor;
    const QSizeF size = (area().size() * std::max(cellsPerPixel, 1 / widestCell)).boundedTo(wholeMatrix().size());
    const QPointF offset = around - view_.topLeft();
    setView({around - QPointF(offset.x() * size.width() / view_.width(), offset.y() * size.height() / view_.height()),
             size});
}

void Heatmap::recolor() {
    const bool hasScale = preview_.colorRange() || (preview_.statistics() && !preview_.statistics()->finite);
    image_ = hasScale ? QImage(static_cast<int>(tile_.width), static_cast<int>(tile_.height), QImage::Format_RGB32)
                      : QImage();
    colors_ = ColorMap(preview_.colorRange());
    for (int y = 0; y < image_.height(); ++y) {
        auto* line = reinterpret_cast<QRgb*>(image_.scanLine(y));
        for (int x = 0; x < image_.width(); ++x)
            line[x] = colors_(tile_.at(y, x));
    }
    update();
}

void Heatmap::resizeEvent(QResizeEvent* /*event*/) {
    setView(view_);
}

void Heatmap::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange)
        recolor();
}

void Heatmap::showEvent(QShowEvent* /*event*/) {
    setView(view_);
}

void Heatmap::wheelEvent(QWheelEvent* event) {
    zoom(std::pow(1.4, event->angleDelta().y() / 120.0), cellAt(event->position()));
}

void Heatmap::keyPressEvent(QKeyEvent* event) {
    const auto pan = [this](double x, double y) {
        setView(view_.translated(x * view_.width() / 4, y * view_.height() / 4));
    };
    switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal:
        return zoom(2, view_.center());
    case Qt::Key_Minus:
        return zoom(0.5, view_.center());
    case Qt::Key_F:
        return setView(wholeMatrix());
    case Qt::Key_N:
        return preview_.fitColors();
    case Qt::Key_Left:
        return pan(-1, 0);
    case Qt::Key_Right:
        return pan(1, 0);
    case Qt::Key_Up:
        return pan(0, -1);
    case Qt::Key_Down:
        return pan(0, 1);
    default:
        return QWidget::keyPressEvent(event);
    }
}

void Heatmap::mousePressEvent(QMouseEvent* event) {
    grabbedCell_ = cellAt(event->position());
}

void Heatmap::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    setView(wholeMatrix());
}

void Heatmap::mouseMoveEvent(QMouseEvent* event) {
    pointer_ = event->position();
    if (event->buttons().testFlag(Qt::LeftButton) && !view_.isEmpty())
        setView(view_.translated(grabbedCell_ - cellAt(event->position())));
    update();
}

void Heatmap::leaveEvent(QEvent* /*event*/) {
    pointer_.reset();
    update();
}

QString Heatmap::readout() const {
    if (!pointer_ || image_.isNull() || !area().contains(*pointer_))
        return {};
    const Region& region = tile_.region;
    const QPointF cell = cellAt(*pointer_);
    const double x = (cell.x() - static_cast<double>(region.column)) / static_cast<double>(region.columns);
    const double y = (cell.y() - static_cast<double>(region.row)) / static_cast<double>(region.rows);
    if (!(x >= 0 && x < 1 && y >= 0 && y < 1))
        return {};
    const double value = tile_.at(static_cast<int>(y * image_.height()), static_cast<int>(x * image_.width()));
    const bool isExact = tile_.width == region.columns && tile_.height == region.rows;
    const std::string index = preview_.tensor()->info.cellIndexText(
        preview_.plane(), static_cast<std::int64_t>(cell.y()), static_cast<std::int64_t>(cell.x()));
    return (isExact ? tr("%1 = %2") : tr("Largest near %1: %2")).arg(toQt(index), toQt(formatNumber(value, 7)));
}

void Heatmap::paintValues(QPainter& painter) const {
    const QRectF all = pixelsOf(tile_.region);
    const QSizeF cell(all.width() / image_.width(), all.height() / image_.height());
    if (tile_.width != tile_.region.columns || tile_.height != tile_.region.rows ||
        cell.width() < fontMetrics().horizontalAdvance("-0.0000") || cell.height() < fontMetrics().height())
        return;
    for (int y = 0; y < image_.height(); ++y) {
        for (int x = 0; x < image_.width(); ++x) {
            painter.setPen(qGray(image_.pixel(x, y)) < 130 ? Qt::white : Qt::black);
            painter.drawText(QRectF(all.topLeft() + QPointF(x * cell.width(), y * cell.height()), cell),
                             Qt::AlignCenter, toQt(formatNumber(tile_.at(y, x), cell.width() > 80 ? 4 : 2)));
        }
    }
}

void Heatmap::paintAxes(QPainter& painter) const {
    // An index labels the middle of its cell.
    const PlotScale x{view_.left() - 0.5, view_.right() - 0.5, area().left(), area().right(), false, false};
    const PlotScale y{view_.top() - 0.5, view_.bottom() - 0.5, area().top(), area().bottom(), false, false};
    paintHorizontalTicks(painter, area(), x, std::max(60.0, area().width() / view_.width()));
    paintVerticalTicks(painter, area(), y, std::max(28.0, area().height() / view_.height()));
}

void Heatmap::paintColorBar(QPainter& painter) const {
    const int line = fontMetrics().height();
    QRectF bar(area().right() + 10, area().top(), colorBarWidth, area().height());
    const auto label = [&](double top, const QString& text) {
        painter.drawText(QRectF(bar.right() + 4, top, width(), line), Qt::AlignLeft | Qt::AlignVCenter, text);
    };
    painter.setPen(look().faint);
    const Statistics statistics = preview_.statistics().value_or(Statistics());
    const auto addSwatch = [&](QRgb color, const QString& text) {
        bar.setBottom(bar.bottom() - line - 2);
        painter.fillRect(QRectF(bar.left(), bar.bottom() + 4, colorBarWidth, colorBarWidth), QColor(color));
        label(bar.bottom() + 2, text);
    };
    if (statistics.inf > 0)
        addSwatch(ColorMap::infinityColor, tr("Inf"));
    if (statistics.nan > 0)
        addSwatch(ColorMap::nanColor, tr("NaN"));
    if (!preview_.colorRange())
        return;
    for (int y = 0; y < bar.height(); ++y)
        painter.fillRect(QRectF(bar.left(), bar.top() + y, bar.width(), 1),
                         QColor(colors_(std::lerp(colors_.high(), colors_.low(), y / bar.height()))));
    const PlotScale scale{colors_.low(), colors_.high(), 0, 1, false};
    const auto& values = statistics.finite;
    label(bar.top(), (values && values->max > scale.high ? "≥" : "") + scale.label(scale.high));
    label(bar.bottom() - line, (values && values->min < scale.low ? "≤" : "") + scale.label(scale.low));
    const double middle = scale.low < 0 && scale.high > 0 ? 0 : std::midpoint(scale.low, scale.high);
    const double top = bar.top() + bar.height() * (scale.high - middle) / (scale.high - scale.low) - line / 2.0;
    if (top > bar.top() + line && top < bar.bottom() - 2 * line)
        label(top, scale.label(middle));
}

void Heatmap::paint(QPainter& painter) const {
    if (!preview_.tensor())
        return;
    if (image_.isNull() || view_.isEmpty()) {
        const QString waiting = wholeMatrix().isEmpty() ? tr("It has no elements.") : tr("Reading…");
        return paintMessage(painter, preview_.problem().isEmpty() ? waiting : preview_.problem());
    }
    painter.drawImage(pixelsOf(tile_.region), image_);
    paintValues(painter);
    maskOutside(painter, area());
    paintAxes(painter);
    paintColorBar(painter);
}

void Heatmap::paintOverlay(QPainter& painter) const {
    const QString text = readout();
    if (text.isEmpty())
        return;
    QRectF box(*pointer_ + QPointF(14, 14), QSizeF(fontMetrics().size(0, text)) + QSizeF(12, 6));
    box.moveTo(std::max(0.0, std::min(box.left(), width() - box.width() - 1)),
               std::min(box.top(), height() - box.height() - 1));
    painter.setPen(withAlpha(palette().text().color(), 0.3));
    painter.setBrush(palette().base());
    painter.drawRect(box);
    painter.setPen(palette().text().color());
    painter.drawText(box, Qt::AlignCenter, text);
}

} // namespace cairn
