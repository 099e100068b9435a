#include "views/plots/curve_plot.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/look/theme.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>
#include <utility>

namespace cairn {
namespace {

constexpr double shortestDrag = 8;

} // namespace

CurvePlot::CurvePlot(const QString& name) : Plot(name) {
    setMinimumHeight(90);
}

void CurvePlot::setCurves(std::vector<PlottedCurve> curves) {
    scene_.setCurves(std::move(curves));
    layOutArea();
    update();
}

/// The margin on the left is as wide as the labels in it.
void CurvePlot::layOutArea() {
    int widest = fontMetrics().horizontalAdvance("0.0");
    for (const double tick : scene_.y().ticks(26))
        widest = std::max(widest, fontMetrics().horizontalAdvance(scene_.y().label(tick)));
    const QRectF area = QRectF(rect()).adjusted(widest + 16, 8, -14, -(fontMetrics().height() + 6));
    if (area != scene_.area())
        scene_.setArea(area);
}

void CurvePlot::setEmptyText(const QString& text) {
    emptyText_ = text;
    update();
}

void CurvePlot::setLogarithmic(bool logarithmic) {
    scene_.setLogarithmic(logarithmic);
    layOutArea();
    update();
}

void CurvePlot::setSelected(const std::string& run, const std::string& checkpoint) {
    selectedRun_ = run;
    selected_ = checkpoint;
    update();
}

void CurvePlot::setEmphasized(const std::string& run) {
    emphasized_ = run;
    update();
}

void CurvePlot::setCursorAt(std::optional<double> step) {
    cursor_ = step;
    update();
}

void CurvePlot::setSteps(std::optional<CurveScene::Range> steps) {
    scene_.setZoom(steps);
    layOutArea();
    update();
}

void CurvePlot::fit() {
    setSteps({});
    Q_EMIT zoomed({});
}

void CurvePlot::zoomTo(double left, double right, std::optional<CurveScene::Range> values) {
    scene_.setZoom(CurveScene::Range{scene_.x().toValue(left), scene_.x().toValue(right)}, values);
    layOutArea();
    update();
    Q_EMIT zoomed(scene_.zoomedSteps());
}

void CurvePlot::zoomBy(double factor, double pixel) {
    zoomTo(pixel - (pixel - scene_.area().left()) / factor, pixel + (scene_.area().right() - pixel) / factor);
}

const PlottedCurve::Marker* CurvePlot::markerAt(const std::string& path) const {
    for (const CurveScene::Line& line : scene_.lines()) {
        const auto& markers = line.curve.markers;
        if (const auto found = std::ranges::find(markers, path, &PlottedCurve::Marker::path); found != markers.end())
            return &*found;
    }
    return nullptr;
}

std::optional<QPoint> CurvePlot::markerPosition(const std::string& path) const {
    const PlottedCurve::Marker* marker = markerAt(path);
    return marker != nullptr ? std::optional(scene_.pixelOf(*marker).toPoint()) : std::nullopt;
}

std::optional<CurvePlot::Hit> CurvePlot::markerNear(QPointF pixel) const {
    std::optional<Hit> nearest;
    double shortest = 2.5 * markerRadius;
    for (const CurveScene::Line& line : scene_.lines()) {
        if (!showsMarkersOf(scene_, line.curve, selectedRun_))
            continue;
        for (const PlottedCurve::Marker& marker : line.curve.markers) {
            if (const double distance = QLineF(scene_.pixelOf(marker), pixel).length(); distance < shortest) {
                shortest = distance;
                nearest = Hit{&marker, line.curve.color};
            }
        }
    }
    return nearest;
}

std::string CurvePlot::pathNear(QPointF pixel) const {
    const auto hit = markerNear(pixel);
    return hit ? hit->marker->path : "";
}

std::string CurvePlot::runNearPointer() const {
    const std::vector<Readout> found = readouts();
    return !found.empty() && pointer_ && std::abs(found.front().pixel.y() - pointer_->y()) < shortestDrag
               ? found.front().run
               : "";
}

std::vector<Readout> CurvePlot::readouts() const {
    if (!cursor_ || dragStart_ || *cursor_ < scene_.x().low || *cursor_ > scene_.x().high)
        return {};
    if (const auto hit = pointer_ ? markerNear(*pointer_) : std::nullopt) {
        const PlottedCurve::Marker& marker = *hit->marker;
        const QString text = toQt(formatNumber(marker.position.y(), 6)) + "  " + toQt(marker.name);
        return {Readout{text, hit->color, scene_.pixelOf(marker), selectedRun_}};
    }
    std::vector<Readout> found;
    for (const CurveScene::Line& line : scene_.lines()) {
        const PlottedCurve& curve = line.curve;
        const Point& point = *curve.raw->nearest(*cursor_);
        const double shown = line.shown().nearest(*cursor_)->value;
        const QPointF pixel(scene_.x().toPixel(static_cast<double>(point.step)),
                            scene_.y().holds(shown) ? scene_.y().toPixel(shown) : scene_.area().top());
        const bool isPointedAt = pointer_ && std::abs(pixel.y() - pointer_->y()) < shortestDrag / 2;
        if ((curve.color < 0 || (curve.isDashed && scene_.lines().size() > 2)) && !isPointedAt)
            continue;
        QString text = toQt(formatBrief(point.value, 4));
        if (pointer_) {
            text += curve.smooth ? tr(" (smoothed %1)").arg(toQt(formatBrief(shown))) : "";
            text +=
                tr(" at %1 %2").arg(curve.axis, toQt(formatNumber(static_cast<double>(point.step) * curve.unit, 4)));
            text += (curve.isDashed ? tr(", training  ") : "  ") + curve.label.left(60);
        }
        found.push_back({text, curve.color, pixel, curve.run});
    }
    std::ranges::stable_sort(
        found, {}, [&](const Readout& one) { return std::abs(one.pixel.y() - pointer_.value_or(QPointF()).y()); });
    const auto room =
        static_cast<std::size_t>(std::clamp(scene_.area().height() / fontMetrics().height() - 3, 1.0, 6.0));
    found.resize(std::min(found.size(), room));
    return found;
}

const QImage& CurvePlot::imageOfLines() const {
    const std::tuple key(scene_.revision(), palette().cacheKey(), devicePixelRatioF());
    if (std::exchange(linesKey_, key) != key) {
        lines_ = QImage(size() * devicePixelRatioF(), QImage::Format_ARGB32_Premultiplied);
        lines_.setDevicePixelRatio(devicePixelRatioF());
        lines_.fill(Qt::transparent);
        QPainter painter(&lines_);
        paintLines(painter, scene_);
    }
    return lines_;
}

void CurvePlot::paint(QPainter& painter) const {
    if (scene_.lines().empty())
        return paintMessage(painter, emptyText_);
    const QRectF& area = scene_.area();
    const PlottedCurve& first = scene_.lines().front().curve;
    paintVerticalTicks(painter, area, scene_.y());
    if (painter.device() == this) {
        painter.drawImage(0, 0, imageOfLines());
    } else {
        paintLines(painter, scene_);
        maskOutside(painter, area);
        paintVerticalTicks(painter, area, scene_.y());
    }
    const double stepPixels = scene_.x().toPixel(scene_.x().low + 1) - area.left();
    paintHorizontalTicks(painter, area, scene_.x().times(first.unit), std::max(60.0, stepPixels));
    paintEmphasis(painter, scene_, emphasized_);
    // On the screen, the window around the plot says what it shows.
    const bool isSaved = painter.device() != this;
    paintLegend(painter, scene_, isSaved);
    if (isSaved) {
        painter.setPen(look().faint);
        painter.drawText(area.adjusted(6, 0, 0, 0), Qt::AlignTop,
                         first.metric.isEmpty() ? first.axis : tr("%1 by %2").arg(first.metric, first.axis));
    }
    paintMarkers(painter, scene_, selectedRun_, selected_);
}

void CurvePlot::paintOverlay(QPainter& painter) const {
    if (dragStart_ && pointer_)
        painter.fillRect(QRectF(*dragStart_, *pointer_).normalized(), withAlpha(look().accent, 0.2));
    if (cursor_ && !scene_.lines().empty() && *cursor_ >= scene_.x().low && *cursor_ <= scene_.x().high) {
        paintReadouts(painter, scene_.area(), scene_.x().toPixel(*cursor_), readouts());
    } else if (scene_.isZoomed()) {
        painter.setPen(look().faint);
        painter.drawText(scene_.area(), Qt::AlignRight | Qt::AlignTop, tr("Double-click to show all"));
    }
}

void CurvePlot::resizeEvent(QResizeEvent* /*event*/) {
    // The ticks depend on the height, and the margin on the ticks.
    layOutArea();
    layOutArea();
}

void CurvePlot::wheelEvent(QWheelEvent* event) {
    zoomBy(std::pow(1.4, event->angleDelta().y() / 120.0), event->position().x());
}

void CurvePlot::keyPressEvent(QKeyEvent* event) {
    const QRectF& area = scene_.area();
    switch (event->key()) {
    case Qt::Key_Plus:
    case Qt::Key_Equal:
        return zoomBy(2, area.center().x());
    case Qt::Key_Minus:
        return zoomBy(0.5, area.center().x());
    case Qt::Key_F:
        return fit();
    case Qt::Key_Left:
    case Qt::Key_Right: {
        const double shift = area.width() / (event->key() == Qt::Key_Left ? -4 : 4);
        return zoomTo(area.left() + shift, area.right() + shift, scene_.zoomedValues());
    }
    default:
        return QWidget::keyPressEvent(event);
    }
}

void CurvePlot::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton)
        return;
    if (const std::string path = pathNear(event->position()); !path.empty())
        Q_EMIT pathClicked(path);
    else
        dragStart_ = event->position();
}

void CurvePlot::mouseMoveEvent(QMouseEvent* event) {
    pointer_ = event->position();
    setCursorAt(scene_.x().toValue(pointer_->x()));
    const std::string run = runNearPointer();
    setCursor(pathNear(*pointer_).empty() && run.empty() ? Qt::ArrowCursor : Qt::PointingHandCursor);
    Q_EMIT cursorMoved(cursor_);
    Q_EMIT runHovered(run);
}

void CurvePlot::mouseReleaseEvent(QMouseEvent* event) {
    if (!dragStart_)
        return;
    const QRectF box = QRectF(*std::exchange(dragStart_, std::nullopt), event->position()).normalized();
    std::optional<CurveScene::Range> values;
    if (box.height() >= shortestDrag)
        values = {scene_.y().toValue(box.bottom()), scene_.y().toValue(box.top())};
    if (box.width() >= shortestDrag)
        zoomTo(box.left(), box.right(), values);
    else if (const std::string run = runNearPointer(); !run.empty())
        Q_EMIT pathClicked(run);
    update();
}

void CurvePlot::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    fit();
}

void CurvePlot::leaveEvent(QEvent* /*event*/) {
    pointer_.reset();
    setCursorAt({});
    Q_EMIT cursorMoved({});
    Q_EMIT runHovered({});
}

} // namespace cairn
