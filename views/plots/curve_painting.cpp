#include "views/plots/curve_painting.h"

#include "views/shell/theme.h"

#include <QPainter>

#include <array>
#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t mostLegendEntries = 7;
/// Past this they would hide the curves, so only those that stand out are drawn until a zoom thins them.
constexpr std::ptrdiff_t mostMarkers = 500;
/// Wide antialiased pens are slow on dense zigzags.
constexpr double longestSmoothLine = 4000;

double climbOf(const QPolygonF& piece) {
    double total = 0;
    for (qsizetype i = 1; i < piece.size(); ++i)
        total += std::abs(piece[i].y() - piece[i - 1].y());
    return total;
}

/// Tells apart the curves that share a colour.
Qt::PenStyle styleOf(const PlottedCurve& curve, const CurveScene& scene) {
    constexpr std::array styles{Qt::SolidLine, Qt::DashLine, Qt::DotLine, Qt::DashDotLine};
    const auto repeats = std::ranges::count_if(scene.lines(), [&](const CurveScene::Line& other) {
        return other.curve.color < curve.color && (curve.color - other.curve.color) % seriesColorCount == 0;
    });
    return styles.at(repeats % styles.size());
}

void paintPieces(QPainter& painter, const std::vector<QPolygonF>& pieces, const QColor& color, Qt::PenStyle style) {
    // Round caps would close the gaps between dashes.
    const QPen widePen(color, 1.8, style, style == Qt::SolidLine ? Qt::RoundCap : Qt::FlatCap);
    for (const QPolygonF& piece : pieces) {
        const bool isDense = climbOf(piece) > longestSmoothLine;
        painter.setRenderHint(QPainter::Antialiasing, !isDense);
        painter.setPen(isDense ? QPen(color, 0, Qt::SolidLine, Qt::RoundCap) : widePen);
        painter.drawPolyline(piece);
        if (piece.size() == 2)
            painter.drawEllipse(piece.front(), 1, 1);
    }
}

void paintMarker(QPainter& painter, const QPalette& palette, const PlottedCurve::Marker& marker, QPointF centre,
                 const QColor& color) {
    if (marker.isLeaving) {
        constexpr double reach = markerRadius + 2;
        painter.setPen(palette.base().color());
        painter.setBrush(toneColor(Tone::Bad, palette));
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
    painter.setBrush(marker.isBest ? color : palette.base().color());
    const double radius = marker.isBest ? markerRadius + 1 : markerRadius;
    painter.drawEllipse(centre, radius, radius);
}

} // namespace

void paintLines(QPainter& painter, const QPalette& palette, const CurveScene& scene) {
    painter.save();
    // Qt writes hairlines straight to the pixels only under an explicit rectangular clip.
    painter.setClipRect(scene.area().toAlignedRect().adjusted(-1, -1, 1, 1));
    for (const CurveScene::Line& line : scene.lines())
        paintPieces(painter, line.rawPieces, withAlpha(seriesColor(line.curve.color, palette), line.smooth ? 0.25 : 1),
                    styleOf(line.curve, scene));
    for (const CurveScene::Line& line : scene.lines())
        paintPieces(painter, line.smoothPieces, seriesColor(line.curve.color, palette), styleOf(line.curve, scene));
    painter.restore();
}

void paintMarkers(QPainter& painter, const QPalette& palette, const CurveScene& scene, const std::string& selected) {
    std::ptrdiff_t inView = 0;
    for (const CurveScene::Line& line : scene.lines())
        inView += std::ranges::count_if(line.curve.markers, [&](const PlottedCurve::Marker& marker) {
            return marker.position.x() >= scene.x().low && marker.position.x() <= scene.x().high;
        });
    painter.setRenderHint(QPainter::Antialiasing);
    for (const CurveScene::Line& line : scene.lines()) {
        QPointF last(-markerRadius, 0);
        for (const PlottedCurve::Marker& marker : line.curve.markers) {
            const bool isSelected = !selected.empty() && marker.path == selected;
            if (inView > mostMarkers && !isSelected && !marker.isBest && std::isfinite(marker.position.y()))
                continue;
            const QPointF centre = scene.pixelOf(marker);
            const bool isCovered = std::abs(centre.x() - last.x()) < markerRadius && !marker.isBest && !isSelected;
            if (isCovered || !scene.area().adjusted(-1, -1, 1, 1).contains(centre))
                continue;
            if (isSelected) {
                painter.setPen(QPen(palette.text().color(), 1.5));
                painter.setBrush(Qt::NoBrush);
                painter.drawEllipse(centre, markerRadius + 5, markerRadius + 5);
            }
            paintMarker(painter, palette, marker, last = centre, seriesColor(line.curve.color, palette));
        }
    }
}

void paintLegend(QPainter& painter, const QPalette& palette, const CurveScene& scene, QRectF row) {
    const auto& lines = scene.lines();
    const QFontMetrics metrics = painter.fontMetrics();
    painter.setPen(toneColor(Tone::Faint, palette));
    painter.drawText(row, Qt::AlignRight, lines.front().curve.axis);
    if (lines.size() == 1 || lines.size() > mostLegendEntries)
        return;
    const double room = (row.width() - 50) / static_cast<double>(lines.size());
    for (const CurveScene::Line& line : lines) {
        const QString label = metrics.elidedText(line.curve.label, Qt::ElideLeft, static_cast<int>(room) - 22);
        painter.fillRect(QRectF(row.left(), row.center().y() - 4, 9, 9), seriesColor(line.curve.color, palette));
        painter.drawText(row.adjusted(13, 0, 0, 0), Qt::AlignLeft, label);
        row.setLeft(row.left() + metrics.horizontalAdvance(label) + 22);
    }
}

void paintReadouts(QPainter& painter, const QPalette& palette, const QRectF& area, QPointF pointer,
                   std::span<const Readout> readouts) {
    const QFontMetrics metrics = painter.fontMetrics();
    const double line = metrics.height() + 2;
    double width = 0;
    painter.setRenderHint(QPainter::Antialiasing);
    for (const Readout& readout : readouts) {
        width = std::max<double>(width, metrics.horizontalAdvance(readout.text));
        painter.setPen(palette.base().color());
        painter.setBrush(seriesColor(readout.color, palette));
        if (area.contains(readout.pixel))
            painter.drawEllipse(readout.pixel, 3.5, 3.5);
    }
    QRectF box(pointer.x() + 14, area.top(), width + 28, line * static_cast<double>(readouts.size()) + 8);
    if (box.right() > area.right())
        box.moveLeft(std::max(0.0, pointer.x() - 14 - box.width()));
    painter.setPen(withAlpha(palette.text().color(), 0.25));
    painter.drawLine(QLineF(pointer.x(), area.top(), pointer.x(), area.bottom()));
    painter.setBrush(withAlpha(palette.base().color(), 0.92));
    painter.drawRoundedRect(box, 3, 3);
    painter.setPen(palette.text().color());
    QRectF row(box.left() + 21, box.top() + 4, width + 4, line);
    for (const Readout& readout : readouts) {
        painter.fillRect(QRectF(row.left() - 14, row.center().y() - 4, 9, 9), seriesColor(readout.color, palette));
        painter.drawText(row, Qt::AlignVCenter, readout.text);
        row.translate(0, line);
    }
}

} // namespace cairn
