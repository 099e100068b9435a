#include "views/plots/histogram_plot.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/shell/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace cairn {

HistogramPlot::HistogramPlot() : Plot(tr("Histogram")) {
    setFixedHeight(5 * fontMetrics().height());
}

void HistogramPlot::setHistogram(Histogram histogram, std::vector<double> quantiles) {
    quantiles_ = std::move(quantiles);
    histogram_ = std::move(histogram);
    update();
}

void HistogramPlot::setLogarithmic(bool logarithmic) {
    isLogarithmic_ = logarithmic;
    update();
}

QRectF HistogramPlot::area() const {
    return QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("00000000") + 6, 8, -24,
                                   -fontMetrics().height() - 6);
}

PlotScale HistogramPlot::valueScale() const {
    return {histogram_.low, histogram_.high, area().left(), area().right(), false};
}

void HistogramPlot::paint(QPainter& painter) const {
    if (histogram_.counts.empty())
        return;
    const QRectF bounds = area();
    const PlotScale x = valueScale();
    const double tallest = std::max(2.0, static_cast<double>(std::ranges::max(histogram_.counts)));
    const PlotScale y{isLogarithmic_ ? 0.5 : 0, tallest, bounds.bottom(), bounds.top(), isLogarithmic_};
    paintHorizontalTicks(painter, palette(), bounds, x);
    paintVerticalTicks(painter, palette(), bounds, y, fontMetrics().height());

    const double width = bounds.width() / static_cast<double>(histogram_.counts.size());
    for (std::size_t bin = 0; bin < histogram_.counts.size(); ++bin) {
        if (histogram_.counts[bin] == 0)
            continue;
        // Even a single outlier gets a visible bar.
        const double top = std::min(y.toPixel(static_cast<double>(histogram_.counts[bin])), bounds.bottom() - 2);
        const double left = std::round(bounds.left() + width * static_cast<double>(bin));
        const double right = std::round(bounds.left() + width * static_cast<double>(bin + 1)) - (width > 5 ? 1 : 0);
        painter.fillRect(QRectF(QPointF(left, top), QPointF(std::max(right, left + 1), bounds.bottom())),
                         seriesColor(0, palette()));
    }
    for (std::size_t i = 0; i < quantiles_.size(); ++i) {
        const double pixel = std::round(x.toPixel(quantiles_[i])) + 0.5;
        painter.setPen(QPen(seriesColor(1, palette()), 1, i == quantiles_.size() / 2 ? Qt::SolidLine : Qt::DashLine));
        painter.drawLine(QLineF(pixel, bounds.top(), pixel, bounds.bottom()));
    }
}

void HistogramPlot::mouseMoveEvent(QMouseEvent* event) {
    const double share = (event->position().x() - area().left()) / area().width();
    QString text;
    if (share >= 0 && share < 1 && !histogram_.counts.empty()) {
        const auto bin = static_cast<std::size_t>(share * static_cast<double>(histogram_.counts.size()));
        text = tr("%1 from %2 to %3")
                   .arg(toQt(formatCount(static_cast<std::size_t>(histogram_.counts[bin]), "value")),
                        valueScale().label(histogram_.edge(bin)), valueScale().label(histogram_.edge(bin + 1)));
    }
    QToolTip::showText(event->globalPosition().toPoint(), plainTooltip(text), this);
}

} // namespace cairn
