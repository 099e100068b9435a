#include "views/plots/histogram_plot.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/look/style.h"
#include "views/look/theme.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>
#include <numeric>

namespace cairn {

HistogramPlot::HistogramPlot(TensorPreview& preview) : Plot(tr("Histogram")), preview_(preview) {
    setFixedHeight(6 * fontMetrics().height());
    setCursor(Qt::SizeHorCursor);
    setToolTip(tr("Drag the ends of the colour range. A double click goes back to 1–99%."));
    connect(&preview, &TensorPreview::summaryChanged, this, [this] { update(); });
}

void HistogramPlot::setLogarithmic(bool logarithmic) {
    isLogarithmic_ = logarithmic;
    update();
}

QRectF HistogramPlot::area() const {
    return QRectF(rect()).adjusted(16, 10, -16, -fontMetrics().height() - 6);
}

PlotScale HistogramPlot::valueScale() const {
    return {histogram().low, histogram().high, area().left(), area().right(), false};
}

double HistogramPlot::pixelOf(double value) const {
    return std::clamp(valueScale().toPixel(value), area().left(), area().right());
}

void HistogramPlot::paint(QPainter& painter) const {
    const std::vector<std::int64_t>& counts = histogram().counts;
    if (counts.empty())
        return;
    const QRectF bounds = area();
    const double tallest = std::max(2.0, static_cast<double>(std::ranges::max(counts)));
    const PlotScale y{isLogarithmic_ ? 0.5 : 0, tallest, bounds.bottom(), bounds.top(), isLogarithmic_};
    const ColorRange range = preview_.colorRange().value_or(ColorRange{histogram().low, histogram().high});
    const double width = bounds.width() / static_cast<double>(counts.size());
    painter.fillRect(QRectF(bounds.left(), bounds.bottom(), bounds.width(), 1), look().border);
    for (std::size_t bin = 0; bin < counts.size(); ++bin) {
        if (counts[bin] == 0)
            continue;
        // Even a single outlier gets a visible bar.
        const double top = std::min(y.toPixel(static_cast<double>(counts[bin])), bounds.bottom() - 2);
        const double left = std::round(bounds.left() + width * static_cast<double>(bin));
        const double right = std::round(bounds.left() + width * static_cast<double>(bin + 1)) - (width > 4 ? 1 : 0);
        const bool isInside = histogram().edge(bin + 1) >= range.low && histogram().edge(bin) <= range.high;
        painter.fillRect(QRectF(QPointF(left, top), QPointF(std::max(right, left + 1), bounds.bottom())),
                         isInside ? look().accent : look().quiet);
    }
    paintHandles(painter);
}

void HistogramPlot::paintHandles(QPainter& painter) const {
    const std::optional<ColorRange>& range = preview_.colorRange();
    if (!range)
        return;
    const std::vector<double>& quantiles = preview_.quantiles();
    const bool isPercentiles = !quantiles.empty() && *range == ColorRange{quantiles.front(), quantiles.back()};
    const double middle = std::midpoint(pixelOf(range->low), pixelOf(range->high));
    for (const bool isHigh : {false, true}) {
        const double value = isHigh ? range->high : range->low;
        const double x = std::round(pixelOf(value));
        painter.fillRect(QRectF(x - 0.5, 6, 1.5, area().bottom() - 4), look().text);
        paintBox(painter, {x - 4, 2, 8, 8}, hasFocus() && isHigh == holdsHigh_ ? look().accent : look().text, {}, 4);
        const QString text = toQt(formatBrief(value)) + (!isPercentiles ? "" : isHigh ? " (99%)" : " (1%)");
        const double room = fontMetrics().horizontalAdvance(text);
        const double border = std::clamp(middle, room + 8, std::max(room + 8, width() - room - 8));
        const double left = isHigh ? std::max(std::min(x - room / 2, width() - room - 2), border + 4)
                                   : std::min(std::max(x - room / 2, 2.0), border - room - 4);
        painter.setPen(look().faint);
        painter.drawText(QRectF(left, area().bottom() + 4, room + 2, fontMetrics().height()), text);
    }
}

void HistogramPlot::moveHandle(double pixel) {
    std::optional<ColorRange> range = preview_.colorRange();
    if (!range || histogram().counts.empty())
        return;
    const double value = valueScale().toValue(std::clamp(pixel, area().left(), area().right()));
    (holdsHigh_ ? range->high : range->low) = value;
    if (range->low < range->high)
        preview_.setColorRange(*range);
}

void HistogramPlot::mousePressEvent(QMouseEvent* event) {
    const ColorRange range = preview_.colorRange().value_or(ColorRange());
    holdsHigh_ = event->position().x() > std::midpoint(pixelOf(range.low), pixelOf(range.high));
    if (event->button() == Qt::LeftButton)
        moveHandle(event->position().x());
}

void HistogramPlot::mouseMoveEvent(QMouseEvent* event) {
    if (event->buttons().testFlag(Qt::LeftButton))
        moveHandle(event->position().x());
}

void HistogramPlot::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    preview_.fitColors();
}

void HistogramPlot::keyPressEvent(QKeyEvent* event) {
    const ColorRange range = preview_.colorRange().value_or(ColorRange());
    const double pixel = pixelOf(holdsHigh_ ? range.high : range.low);
    if (event->key() == Qt::Key_Left || event->key() == Qt::Key_Right)
        moveHandle(pixel + (event->key() == Qt::Key_Left ? -6 : 6));
    else if (event->key() == Qt::Key_Space)
        holdsHigh_ = !holdsHigh_;
    else
        QWidget::keyPressEvent(event);
    update();
}

} // namespace cairn
