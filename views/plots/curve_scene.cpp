#include "views/plots/curve_scene.h"

#include <cmath>
#include <numeric>

namespace cairn {
namespace {

constexpr double fewestSteps = 2;
constexpr double mostBackgroundReach = 1;

void include(PlotScale& scale, double value) {
    if (scale.holds(value)) {
        scale.low = std::min(scale.low, value);
        scale.high = std::max(scale.high, value);
    }
}

} // namespace

void CurveScene::setCurves(std::vector<PlottedCurve> curves) {
    lines_.clear();
    for (PlottedCurve& curve : curves)
        lines_.push_back({std::move(curve)});
    layOut();
}

void CurveScene::setLogarithmic(bool isLogarithmic) {
    y_.isLogarithmic = isLogarithmic;
    setZoom(steps_);
}

void CurveScene::setArea(const QRectF& area) {
    area_ = area;
    layOut();
}

void CurveScene::setZoom(std::optional<Range> steps, std::optional<Range> values) {
    steps_ = steps;
    values_ = values;
    layOut();
}

void CurveScene::fitSteps() {
    x_ = {HUGE_VAL, -HUGE_VAL, area_.left(), area_.right(), false, false};
    for (const Line& line : lines_) {
        include(x_, static_cast<double>(line.curve.raw->curve().front().step));
        include(x_, static_cast<double>(line.curve.raw->curve().back().step));
        for (const PlottedCurve::Marker& marker : line.curve.markers)
            include(x_, marker.position.x());
    }
    if (x_.low > x_.high)
        x_.low = x_.high = 0;
    x_.pad(0.03);
    const double width = steps_ ? std::max(steps_->high - steps_->low, fewestSteps) : HUGE_VAL;
    if (width >= x_.high - x_.low)
        return steps_.reset();
    x_.low = std::clamp((steps_->low + steps_->high - width) / 2, x_.low, x_.high - width);
    x_.high = x_.low + width;
}

void CurveScene::fitValues() {
    y_ = {HUGE_VAL, -HUGE_VAL, area_.bottom(), area_.top(), y_.isLogarithmic};
    if (values_) {
        y_.low = values_->low;
        y_.high = values_->high;
        return;
    }
    PlotScale front = y_;
    for (const Line& line : lines_) {
        for (const PlottedCurve::Spread& spread : line.curve.band) {
            include(y_, spread.low);
            include(y_, spread.high);
        }
        const CurveIndex& index = *line.curve.raw;
        std::size_t first = index.find(x_.low);
        std::size_t end = index.find(x_.high);
        // Between two points, the line that joins them is all there is to see.
        if (end - first < 2 && end > 0 && first < index.curve().size()) {
            first -= first > 0 ? 1 : 0;
            end = std::min(end + 1, index.curve().size());
        }
        for (const CurveIndex* source : {&index, &line.shown()}) {
            const CurveIndex::Extremes found = source->extremes(first, end);
            for (const double value : {found.low, found.lowestPositive, found.high}) {
                include(y_, value);
                include(front, line.curve.color >= 0 ? value : NAN);
            }
        }
    }
    // One run in the background that blew up must not flatten those in colour.
    if (front.low < front.high && !y_.isLogarithmic) {
        const double reach = mostBackgroundReach * (front.high - front.low);
        y_.low = std::max(y_.low, front.low - reach);
        y_.high = std::min(y_.high, front.high + reach);
    }
    if (y_.low > y_.high)
        y_.low = y_.high = 1;
    y_.pad(0.06);
}

void CurveScene::layOut() {
    ++revision_;
    fitSteps();
    fitValues();
    for (Line& line : lines_) {
        line.rawPieces = trace(*line.curve.raw);
        line.smoothPieces = line.curve.smooth ? trace(*line.curve.smooth) : std::vector<QPolygonF>();
    }
}

/// Points that share a pixel column shrink to their extremes, so spikes survive any number of points.
std::vector<QPolygonF> CurveScene::trace(const CurveIndex& index) const {
    const Curve& points = index.curve();
    std::vector<QPolygonF> pieces(1);
    const std::size_t end = area_.isEmpty() ? 0 : std::min(index.find(x_.high) + 1, points.size());
    for (std::size_t first = std::max<std::size_t>(index.find(x_.low), 1) - 1; first < end;) {
        const double column = x_.toPixel(static_cast<double>(points[first].step));
        const bool isInside = column >= area_.left() && column < area_.right();
        const std::size_t next =
            std::clamp(isInside ? index.find(x_.toValue(std::floor(column) + 1)) : 0, first + 1, end);
        const CurveIndex::Extremes found = index.extremes(first, next);
        const double low = y_.isLogarithmic ? found.lowestPositive : found.low;
        QPolygonF& piece = pieces.back();
        if (low <= found.high) {
            std::array ends{y_.toPixel(found.high), y_.toPixel(low)};
            // Going to the nearer end first halves what there is to draw.
            if (!piece.isEmpty() && piece.back().y() > std::midpoint(ends[0], ends[1]))
                std::swap(ends[0], ends[1]);
            piece << QPointF(column, ends[0]) << QPointF(column, ends[1]);
        } else if (!piece.isEmpty()) {
            pieces.emplace_back();
        }
        first = next;
    }
    return pieces;
}

QPointF CurveScene::pixelOf(const PlottedCurve::Marker& marker) const {
    const double score = marker.position.y();
    return {x_.toPixel(marker.position.x()), y_.holds(score) ? y_.toPixel(score) : area_.top()};
}

} // namespace cairn
