#include "views/widgets/cell_pictures.h"

#include "views/look/style.h"
#include "views/look/theme.h"

#include <QPainter>

#include <cmath>

namespace cairn {
namespace {

constexpr int badgePadding = 7;
constexpr int badgeGap = 5;

std::pair<QColor, QColor> colorsOf(const QString& badge) {
    static const QStringList harms{"damaged", "diverged", "NaN", "unreadable", "missing", "misnamed"};
    if (badge == "best")
        return {look().best, look().bestSoft};
    if (harms.contains(badge))
        return {look().bad, look().badSoft};
    if (badge == "pinned")
        return {look().accent, withAlpha(look().accent, 0.16)};
    return {look().faint, withAlpha(look().faint, 0.14)};
}

} // namespace

int widthOfBadges(const QStringList& badges) {
    int width = 0;
    for (const QString& badge : badges)
        width += QFontMetrics(fontOf(TypeSize::Small)).horizontalAdvance(badge) + 2 * badgePadding + badgeGap;
    return width;
}

void paintBadges(QPainter& painter, QRectF area, const QStringList& badges) {
    painter.setFont(fontOf(TypeSize::Small));
    const double height = painter.fontMetrics().height() + 3;
    area = {area.left() + badgeGap, std::round(area.center().y() - height / 2), 0, height};
    for (const QString& badge : badges) {
        const auto [text, fill] = colorsOf(badge);
        area.setWidth(widthOfBadges({badge}) - badgeGap);
        paintBox(painter, area, fill, {}, height / 2);
        painter.setPen(text);
        painter.drawText(area, Qt::AlignCenter, badge);
        area.moveLeft(area.right() + badgeGap);
    }
}

void paintSpark(QPainter& painter, const QRectF& area, const QList<double>& values, const QColor& color) {
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const double value : values) {
        low = std::isfinite(value) ? std::min(low, value / 2) : low;
        high = std::isfinite(value) ? std::max(high, value / 2) : high;
    }
    QPolygonF line;
    for (qsizetype i = 0; i < values.size() && values.size() > 1; ++i) {
        const double share = high > low ? (values[i] / 2 - low) / (high - low) : 0.5;
        if (std::isfinite(values[i]))
            line << QPointF(area.left() +
                                area.width() * static_cast<double>(i) / static_cast<double>(values.size() - 1),
                            area.bottom() - share * area.height());
    }
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(color, 1.3));
    painter.drawPolyline(line);
}

void paintBars(QPainter& painter, const QRectF& area, const QList<double>& counts) {
    const double tallest = counts.isEmpty() ? 0 : std::ranges::max(counts);
    const double step = std::min(4.0, area.width() / static_cast<double>(std::max<qsizetype>(counts.size(), 1)));
    double left = std::round(area.center().x() - step * static_cast<double>(counts.size()) / 2);
    for (const double count : counts) {
        const double height = count > 0 ? std::max(1.0, std::round(area.height() * count / tallest)) : 0;
        painter.fillRect(QRectF(left, area.bottom() - height, std::max(1.0, step - 1), height),
                         withAlpha(look().faint, 0.8));
        left += step;
    }
}

void paintBlocks(QPainter& painter, const QRectF& area, const QList<int>& blocks) {
    const double step = std::min(19.0, area.width() / static_cast<double>(std::max<qsizetype>(blocks.size(), 1)));
    const std::array colors{withAlpha(storageColor(1), 0.25), storageColor(0), look().bad};
    // Where they are thinner than a pixel, those that stay are drawn over those that go.
    if (step < 4)
        painter.fillRect(area, colors[0]);
    for (qsizetype i = 0; i < blocks.size(); ++i) {
        const QRectF block(area.left() + step * static_cast<double>(i), area.top(), std::max(1.0, step - 2),
                           area.height());
        if (step >= 4)
            paintBox(painter, block, colors.at(blocks[i]), {}, 2);
        else if (blocks[i] != static_cast<int>(Block::Goes))
            painter.fillRect(block, colors.at(blocks[i]));
    }
}

} // namespace cairn
