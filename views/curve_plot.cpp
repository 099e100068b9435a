#include "views/curve_plot.h"

#include "core/io/display.h"
#include "model/qt_text.h"
#include "views/item_view.h"
#include "views/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QToolTip>

#include <cmath>

namespace cairn {
namespace {

constexpr double markerRadius = 4;
constexpr std::size_t mostLegendEntries = 7;
constexpr std::size_t mostSmoothPoints = 5000;

void include(PlotScale& scale, double value) {
    if (scale.holds(value)) {
        scale.low = std::min(scale.low, value);
        scale.high = std::max(scale.high, value);
    }
}

} // namespace

CurvePlot::CurvePlot() {
    setName(*this, tr("Metric curves"));
    setMouseTracking(true);
    setMinimumHeight(110);
}

void CurvePlot::setCurves(std::vector<Curve> curves) {
    curves_ = std::move(curves);
    layOut();
}

void CurvePlot::setLogarithmic(bool logarithmic) {
    y_.isLogarithmic = logarithmic;
    layOut();
}

void CurvePlot::setSelected(const std::string& path) {
    selected_ = path;
    update();
}

void CurvePlot::resizeEvent(QResizeEvent* /*event*/) {
    layOut();
}

void CurvePlot::layOut() {
    const int line = fontMetrics().height();
    area_ = QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("0.00000") + 10, 12, -20, -(2 * line + 8));
    x_ = {HUGE_VAL, -HUGE_VAL, area_.left(), area_.right(), false};
    y_ = {HUGE_VAL, -HUGE_VAL, area_.bottom(), area_.top(), y_.isLogarithmic};
    for (const Curve& curve : curves_) {
        for (const Point& point : *curve.points) {
            include(x_, static_cast<double>(point.step));
            include(y_, point.value);
        }
        for (const Curve::Marker& marker : curve.markers)
            include(x_, marker.position.x());
    }
    if (y_.low > y_.high)
        y_.low = y_.high = 1;
    x_.pad(0.03);
    y_.pad(0.06);
    lines_.clear();
    for (const Curve& curve : curves_)
        lines_.push_back(trace(*curve.points));
    update();
}

/// Points that share a pixel column shrink to their extremes, so spikes survive any number of points.
std::vector<QPolygonF> CurvePlot::trace(const Series& points) const {
    std::vector<QPolygonF> pieces(1);
    for (auto point = points.begin(); point != points.end();) {
        const double column = x_.toPixel(static_cast<double>(point->step));
        const double end = x_.toValue(std::floor(column) + 1);
        PlotScale range{HUGE_VAL, -HUGE_VAL, 0, 0, y_.isLogarithmic};
        do
            include(range, point->value);
        while (++point != points.end() && static_cast<double>(point->step) < end);
        if (range.low <= range.high)
            pieces.back() << QPointF(column, y_.toPixel(range.high)) << QPointF(column, y_.toPixel(range.low));
        else if (!pieces.back().isEmpty())
            pieces.emplace_back();
    }
    return pieces;
}

/// A checkpoint whose score is NaN sits on the top edge.
QPointF CurvePlot::pixelOf(const Curve::Marker& marker) const {
    const double score = marker.position.y();
    return {x_.toPixel(marker.position.x()), y_.holds(score) ? y_.toPixel(score) : area_.top()};
}

const Curve::Marker* CurvePlot::markerAt(const std::string& path) const {
    for (const Curve& curve : curves_) {
        if (const auto found = std::ranges::find(curve.markers, path, &Curve::Marker::path);
            found != curve.markers.end())
            return &*found;
    }
    return nullptr;
}

std::optional<QPoint> CurvePlot::markerPosition(const std::string& path) const {
    const Curve::Marker* marker = markerAt(path);
    return marker != nullptr ? std::optional(pixelOf(*marker).toPoint()) : std::nullopt;
}

const Curve::Marker* CurvePlot::markerNear(QPointF pixel) const {
    const Curve::Marker* nearest = nullptr;
    double shortest = 2.5 * markerRadius;
    for (const Curve& curve : curves_) {
        for (const Curve::Marker& marker : curve.markers) {
            if (const double distance = QLineF(pixelOf(marker), pixel).length(); distance < shortest) {
                shortest = distance;
                nearest = &marker;
            }
        }
    }
    return nearest;
}

void CurvePlot::mousePressEvent(QMouseEvent* event) {
    if (const Curve::Marker* marker = markerNear(event->position()))
        Q_EMIT checkpointClicked(std::string(marker->path));
}

void CurvePlot::mouseMoveEvent(QMouseEvent* event) {
    const Curve::Marker* marker = markerNear(event->position());
    setCursor(marker != nullptr ? Qt::PointingHandCursor : Qt::ArrowCursor);
    const QString text =
        marker != nullptr ? marker->name + "\n" + toQt(formatNumber(marker->position.y(), 6)) : QString();
    QToolTip::showText(event->globalPosition().toPoint(), plainTooltip(text), this);
}

void CurvePlot::paintMarker(QPainter& painter, const Curve::Marker& marker, const QColor& color) const {
    const QPointF centre = pixelOf(marker);
    if (marker.path == selected_) {
        painter.setPen(QPen(palette().text().color(), 1.5));
        painter.setBrush(Qt::NoBrush);
        painter.drawEllipse(centre, markerRadius + 5, markerRadius + 5);
    }
    if (marker.isLeaving) {
        constexpr double reach = markerRadius + 2;
        painter.setPen(palette().base().color());
        painter.setBrush(toneColor(Tone::Bad, palette()));
        return painter.drawPolygon(
            QPolygonF({{-reach, -reach + 2}, {reach, -reach + 2}, {0, reach + 1}}).translated(centre));
    }
    if (!std::isfinite(marker.position.y())) {
        painter.setPen(QPen(color, 2));
        for (const double slope : {-1.0, 1.0}) {
            const QPointF arm(markerRadius, slope * markerRadius);
            painter.drawLine(centre - arm, centre + arm);
        }
        return;
    }
    painter.setPen(QPen(color, 1.8));
    painter.setBrush(marker.isBest ? color : palette().base().color());
    painter.drawEllipse(centre, markerRadius + (marker.isBest ? 1 : 0), markerRadius + (marker.isBest ? 1 : 0));
}

void CurvePlot::paintLegend(QPainter& painter) const {
    const int line = fontMetrics().height();
    QRectF row(area_.left(), height() - line - 3, area_.width(), line);
    painter.setPen(toneColor(Tone::Faint, palette()));
    painter.drawText(row, Qt::AlignRight, curves_.front().axis);
    if (curves_.size() == 1 || curves_.size() > mostLegendEntries)
        return;
    const double room = (area_.width() - 50) / static_cast<double>(curves_.size());
    for (std::size_t i = 0; i < curves_.size(); ++i) {
        const QString label = fontMetrics().elidedText(curves_[i].label, Qt::ElideRight, static_cast<int>(room) - 22);
        painter.fillRect(QRectF(row.left(), row.center().y() - 4, 9, 9), seriesColor(i, palette()));
        painter.drawText(row.adjusted(13, 0, 0, 0), Qt::AlignLeft, label);
        row.setLeft(row.left() + fontMetrics().horizontalAdvance(label) + 22);
    }
}

void CurvePlot::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    if (curves_.empty()) {
        painter.setPen(toneColor(Tone::Faint, palette()));
        painter.drawText(rect(), Qt::AlignCenter, tr("No logs or scores were found here."));
        return;
    }
    paintHorizontalTicks(painter, palette(), area_, x_);
    paintVerticalTicks(painter, palette(), area_, y_);
    paintLegend(painter);
    for (std::size_t i = 0; i < curves_.size(); ++i) {
        // Wide antialiased pens are slow on dense zigzags.
        const bool isDense = curves_[i].points->size() > mostSmoothPoints;
        painter.setRenderHint(QPainter::Antialiasing, !isDense);
        painter.setPen(QPen(seriesColor(i, palette()), isDense ? 1 : 1.8));
        for (const QPolygonF& piece : lines_[i])
            painter.drawPolyline(piece);
    }
    painter.setRenderHint(QPainter::Antialiasing);
    for (std::size_t i = 0; i < curves_.size(); ++i) {
        for (const Curve::Marker& marker : curves_[i].markers)
            paintMarker(painter, marker, seriesColor(i, palette()));
    }
}

} // namespace cairn
