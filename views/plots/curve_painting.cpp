#include "views/plots/curve_painting.h"

#include "views/look/style.h"
#include "views/look/theme.h"

#include <QPainter>

#include <cmath>

namespace cairn {
namespace {

/// Past this they would hide the curves, so only those that stand out are drawn until a zoom thins them.
constexpr std::ptrdiff_t mostMarkers = 200;
/// Wide antialiased pens are slow on dense zigzags.
constexpr double longestSmoothLine = 3000;
constexpr qsizetype mostWidePoints = 2500;

double climbOf(const QPolygonF& piece) {
    double total = 0;
    for (qsizetype i = 1; i < piece.size(); ++i)
        total += std::abs(piece[i].y() - piece[i - 1].y());
    return total;
}

void paintPieces(QPainter& painter, const std::vector<QPolygonF>& pieces, const QColor& color, double width,
                 bool isDashed) {
    QPen pen(color, width, Qt::SolidLine, Qt::FlatCap, Qt::BevelJoin);
    if (isDashed)
        pen.setDashPattern({4, 3});
    for (const QPolygonF& piece : pieces) {
        const bool isDense = climbOf(piece) > longestSmoothLine;
        painter.setRenderHint(QPainter::Antialiasing, !isDense);
        painter.setPen(isDense ? QPen(withAlpha(color, color.alphaF() * (isDashed ? 0.45 : 1)), 0) : pen);
        painter.drawPolyline(piece);
        if (piece.size() == 2)
            painter.drawEllipse(piece.front(), 1, 1);
    }
}

void paintLine(QPainter& painter, const CurveScene::Line& line, const QColor& color, double width) {
    const bool isDashed = line.curve.isDashed;
    if (line.curve.smooth && line.curve.color >= 0 && !isDashed)
        paintPieces(painter, line.rawPieces, withAlpha(color, 0.22), 1, false);
    paintPieces(painter, line.curve.smooth ? line.smoothPieces : line.rawPieces,
                isDashed ? withAlpha(color, 0.7) : color, isDashed ? 1 : width, isDashed);
}

void paintBand(QPainter& painter, const CurveScene& scene, const PlottedCurve& curve) {
    QPolygonF outline;
    for (const PlottedCurve::Spread& spread : curve.band) {
        if (scene.y().holds(spread.low)) {
            outline.append({scene.x().toPixel(spread.x), scene.y().toPixel(spread.high)});
            outline.prepend({scene.x().toPixel(spread.x), scene.y().toPixel(spread.low)});
        }
    }
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(withAlpha(seriesColor(curve.color), 0.13));
    painter.drawPolygon(outline);
    painter.setBrush(Qt::NoBrush);
}

void paintMarker(QPainter& painter, const PlottedCurve::Marker& marker, QPointF centre, const QColor& color) {
    if (marker.isLeaving) {
        constexpr double reach = markerRadius + 2;
        painter.setPen(look().card);
        painter.setBrush(look().faint);
        return painter.drawPolygon(
            QPolygonF({{-reach, -reach + 2}, {reach, -reach + 2}, {0, reach + 1}}).translated(centre));
    }
    if (!std::isfinite(marker.position.y())) {
        painter.setPen(QPen(look().bad, 1.6));
        for (const double slope : {-1.0, 1.0}) {
            const QPointF arm(markerRadius, slope * markerRadius);
            painter.drawLine(centre - arm, centre + arm);
        }
        return;
    }
    painter.setPen(QPen(marker.isBest ? look().card : color, 1.4));
    painter.setBrush(marker.isBest ? QColor(0xE09A10) : look().card);
    const double radius = marker.isBest ? markerRadius + 2.5 : markerRadius;
    painter.drawEllipse(centre, radius, radius);
}

/// Qt writes hairlines straight to the pixels only under an explicit rectangular clip.
void clipTo(QPainter& painter, const CurveScene& scene) {
    painter.setClipRect(scene.area().toAlignedRect().adjusted(-1, -1, 1, 1));
}

} // namespace

void paintLines(QPainter& painter, const CurveScene& scene) {
    painter.save();
    clipTo(painter, scene);
    for (const CurveScene::Line& line : scene.lines()) {
        if (!line.curve.band.empty())
            paintBand(painter, scene, line.curve);
    }
    qsizetype points = 0;
    for (const CurveScene::Line& line : scene.lines()) {
        for (const QPolygonF& piece : line.curve.smooth ? line.smoothPieces : line.rawPieces)
            points += line.curve.color >= 0 && !line.curve.isDashed ? piece.size() : 0;
    }
    for (const CurveScene::Line& line : scene.lines())
        paintLine(painter, line, seriesColor(line.curve.color),
                  line.curve.color < 0 || points > mostWidePoints ? 1 : 1.6);
    painter.restore();
}

void paintEmphasis(QPainter& painter, const CurveScene& scene, const std::string& run) {
    painter.save();
    clipTo(painter, scene);
    for (const CurveScene::Line& line : scene.lines()) {
        if (!run.empty() && line.curve.run == run)
            paintLine(painter, line, line.curve.color < 0 ? look().text : seriesColor(line.curve.color), 2.8);
    }
    painter.restore();
}

bool showsMarkersOf(const CurveScene& scene, const PlottedCurve& curve, const std::string& run) {
    return curve.run == run || scene.lines().size() == 1;
}

void paintMarkers(QPainter& painter, const CurveScene& scene, const std::string& run, const std::string& selected) {
    painter.setRenderHint(QPainter::Antialiasing);
    for (const CurveScene::Line& line : scene.lines()) {
        const auto isInView = [&](const PlottedCurve::Marker& marker) {
            return marker.position.x() >= scene.x().low && marker.position.x() <= scene.x().high;
        };
        const bool isOwn = showsMarkersOf(scene, line.curve, run);
        const bool showsAll = isOwn && std::ranges::count_if(line.curve.markers, isInView) <= mostMarkers;
        QPointF last(-markerRadius, 0);
        for (const PlottedCurve::Marker& marker : line.curve.markers) {
            const bool isSelected = !selected.empty() && marker.path == selected;
            const bool standsOut = isSelected || (isOwn && marker.isBest);
            if (!isInView(marker) || (!showsAll && !standsOut && std::isfinite(marker.position.y())))
                continue;
            const QPointF centre = scene.pixelOf(marker);
            if ((std::abs(centre.x() - last.x()) < markerRadius && !standsOut) ||
                !scene.area().adjusted(-1, -1, 1, 1).contains(centre))
                continue;
            if (isSelected) {
                painter.setPen(QPen(look().text, 1.3));
                painter.setBrush(Qt::NoBrush);
                painter.drawEllipse(centre, markerRadius + 5, markerRadius + 5);
            }
            paintMarker(painter, marker, last = centre, seriesColor(line.curve.color));
        }
    }
}

void paintLegend(QPainter& painter, const CurveScene& scene, bool namesRuns) {
    std::vector<const CurveScene::Line*> named;
    for (const CurveScene::Line& line : scene.lines()) {
        if (!line.curve.band.empty() || (namesRuns && line.curve.color >= 0 && !line.curve.isDashed))
            named.push_back(&line);
    }
    const auto endsHigh = [&](const CurveScene::Line* line) {
        return scene.y().toPixel(line->shown().curve().back().value) < scene.area().center().y();
    };
    QRectF row = scene.area();
    row.setHeight(painter.fontMetrics().height() + 1);
    if (2 * std::ranges::count_if(named, endsHigh) > std::ssize(named))
        row.moveBottom(scene.area().bottom() - row.height() * static_cast<double>(named.size() - 1));
    for (const CurveScene::Line* line : named) {
        painter.setPen(seriesColor(line->curve.color));
        if (scene.area().contains(row.center()))
            painter.drawText(row, Qt::AlignRight, line->curve.label);
        row.translate(0, row.height());
    }
}

void paintReadouts(QPainter& painter, const QRectF& area, double cursor, std::span<const Readout> readouts) {
    const QFontMetrics metrics = painter.fontMetrics();
    const double line = metrics.height() + 2;
    painter.setPen(QPen(look().faint, 1, Qt::DashLine));
    painter.drawLine(QLineF(std::round(cursor) + 0.5, area.top(), std::round(cursor) + 0.5, area.bottom()));
    if (readouts.empty())
        return;
    double width = 0;
    for (const Readout& readout : readouts) {
        width = std::max<double>(width, metrics.horizontalAdvance(readout.text));
        if (area.contains(readout.pixel))
            paintBox(painter, {readout.pixel - QPointF(3.5, 3.5), QSizeF(7, 7)}, seriesColor(readout.color),
                     look().card, 3.5);
    }
    QRectF box(cursor + 12, area.top(), std::min(width + 28, area.right()),
               line * static_cast<double>(readouts.size()) + 8);
    if (box.right() > area.right())
        box.moveLeft(std::max(0.0, cursor - 12 - box.width()));
    paintBox(painter, box, withAlpha(look().card, 0.93), look().border, 4);
    painter.setPen(look().text);
    QRectF row(box.left() + 20, box.top() + 4, box.width() - 24, line);
    for (const Readout& readout : readouts) {
        paintBox(painter, {row.left() - 13, row.center().y() - 4, 8, 8}, seriesColor(readout.color), {}, 4);
        painter.drawText(row, Qt::AlignVCenter,
                         metrics.elidedText(readout.text, Qt::ElideRight, static_cast<int>(row.width())));
        row.translate(0, line);
    }
}

} // namespace cairn
