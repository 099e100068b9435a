#include "views/plots/curve_plot.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/shell/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QTimer>

#include <cmath>
#include <utility>

namespace cairn {
namespace {

constexpr double shortestDrag = 8;

} // namespace

CurvePlot::CurvePlot(const QString& name) : Plot(name) {
    setMinimumHeight(110);
}

void CurvePlot::setCurves(std::vector<PlottedCurve> curves) {
    scene_.setCurves(std::move(curves));
    // Making many curves and drawing them each take a frame or so, which should not add up.
    QTimer::singleShot(1, this, [this] { update(); });
}

void CurvePlot::setEmptyText(const QString& text) {
    emptyText_ = text;
    update();
}

void CurvePlot::setLogarithmic(bool logarithmic) {
    scene_.setLogarithmic(logarithmic);
    update();
}

void CurvePlot::setSmoothing(double weight) {
    scene_.setSmoothing(weight);
    update();
}

void CurvePlot::setSelected(const std::string& path) {
    selected_ = path;
    update();
}

void CurvePlot::fit() {
    scene_.setZoom({});
    update();
}

void CurvePlot::zoomTo(double left, double right, std::optional<CurveScene::Range> values) {
    scene_.setZoom(CurveScene::Range{scene_.x().toValue(left), scene_.x().toValue(right)}, values);
    update();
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

std::vector<Readout> CurvePlot::readouts() const {
    if (!pointer_ || dragStart_ || !scene_.area().adjusted(0, -8, 0, 8).contains(*pointer_))
        return {};
    if (const auto hit = markerNear(*pointer_)) {
        const PlottedCurve::Marker& marker = *hit->marker;
        const QString text = toQt(marker.name) + ": " + toQt(formatNumber(marker.position.y(), 6));
        return {Readout{text, hit->color, scene_.pixelOf(marker)}};
    }
    const double step = scene_.x().toValue(pointer_->x());
    std::vector<Readout> found;
    for (const CurveScene::Line& line : scene_.lines()) {
        const Point& point = *line.raw->nearest(step);
        const double shown = line.shown().nearest(step)->value;
        const QString label = scene_.lines().size() > 1 ? line.curve.label.left(60) + ", " : "";
        const QString smooth = line.smooth ? tr(" (smoothed %1)").arg(toQt(formatNumber(shown, 4))) : "";
        found.push_back({label + line.curve.axis + ' ' + toQt(formatCount(point.step)) + ": " +
                             toQt(formatNumber(point.value)) + smooth,
                         line.curve.color,
                         {scene_.x().toPixel(static_cast<double>(point.step)),
                          scene_.y().holds(shown) ? scene_.y().toPixel(shown) : scene_.area().top()}});
    }
    std::ranges::stable_sort(found, {}, [&](const Readout& one) { return QLineF(one.pixel, *pointer_).length(); });
    const auto room =
        static_cast<std::size_t>(std::clamp(scene_.area().height() / fontMetrics().height() - 1, 1.0, 8.0));
    found.resize(std::min(found.size(), room));
    return found;
}

const QImage& CurvePlot::imageOfLines() const {
    const std::tuple key(scene_.revision(), palette().cacheKey(), devicePixelRatioF());
    if (std::exchange(linesKey_, key) != key) {
        lines_ = QImage(size() * devicePixelRatioF(), QImage::Format_RGB32);
        lines_.setDevicePixelRatio(devicePixelRatioF());
        lines_.fill(palette().base().color());
        QPainter painter(&lines_);
        paintLines(painter, palette(), scene_);
    }
    return lines_;
}

void CurvePlot::paint(QPainter& painter) const {
    if (scene_.lines().empty())
        return paintMessage(painter, emptyText_);
    const QRectF& area = scene_.area();
    const int line = fontMetrics().height();
    if (painter.device() == this)
        painter.drawImage(0, 0, imageOfLines());
    else
        paintLines(painter, palette(), scene_);
    maskOutside(painter, area);
    paintHorizontalTicks(painter, palette(), area, scene_.x(),
                         std::max(80.0, scene_.x().toPixel(scene_.x().low + 1) - area.left()));
    paintVerticalTicks(painter, palette(), area, scene_.y());
    paintLegend(painter, palette(), scene_, QRectF(area.left(), height() - line - 3, area.width(), line));
    paintMarkers(painter, palette(), scene_, selected_);
}

void CurvePlot::paintOverlay(QPainter& painter) const {
    if (dragStart_ && pointer_)
        painter.fillRect(QRectF(*dragStart_, *pointer_).normalized(), withAlpha(palette().highlight().color(), 0.25));
    if (const std::vector<Readout> found = readouts(); !found.empty()) {
        paintReadouts(painter, palette(), scene_.area(), *pointer_, found);
    } else if (scene_.isZoomed()) {
        painter.setPen(toneColor(Tone::Faint, palette()));
        painter.drawText(scene_.area(), Qt::AlignRight | Qt::AlignTop, tr("Double-click to show all"));
    }
}

void CurvePlot::resizeEvent(QResizeEvent* /*event*/) {
    scene_.setArea(QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("0.00000") + 10, 12, -24,
                                           -(2 * fontMetrics().height() + 12)));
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
        Q_EMIT checkpointClicked(path);
    else
        dragStart_ = event->position();
}

void CurvePlot::mouseMoveEvent(QMouseEvent* event) {
    pointer_ = event->position();
    setCursor(pathNear(*pointer_).empty() ? Qt::ArrowCursor : Qt::PointingHandCursor);
    update();
}

void CurvePlot::mouseReleaseEvent(QMouseEvent* event) {
    const QRectF box = QRectF(dragStart_.value_or(event->position()), event->position()).normalized();
    dragStart_.reset();
    std::optional<CurveScene::Range> values;
    if (box.height() >= shortestDrag)
        values = {scene_.y().toValue(box.bottom()), scene_.y().toValue(box.top())};
    if (box.width() >= shortestDrag)
        zoomTo(box.left(), box.right(), values);
    update();
}

void CurvePlot::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    fit();
}

void CurvePlot::leaveEvent(QEvent* /*event*/) {
    pointer_.reset();
    update();
}

} // namespace cairn
