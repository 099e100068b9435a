#include "views/theme.h"

#include <QPainter>

#include <array>

namespace cairn {

bool isDark(const QPalette& palette) {
    return palette.base().color().lightness() < 128;
}

QColor toneColor(Tone tone, const QPalette& palette) {
    switch (tone) {
    case Tone::Faint:
        return isDark(palette) ? QColor(0xA0A4AA) : QColor(0x666A70);
    case Tone::Good:
        return isDark(palette) ? QColor(0x4FD1A5) : QColor(0x00795A);
    case Tone::Bad:
        return isDark(palette) ? QColor(0xFF8A65) : QColor(0xC23B00);
    default:
        return palette.text().color();
    }
}

QColor seriesColor(std::size_t index, const QPalette& palette) {
    // Okabe and Ito's palette.
    constexpr std::array<QRgb, 7> colors{0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0x888888};
    const QColor color(colors.at(index % colors.size()));
    return isDark(palette) ? color.lighter(120) : color;
}

QColor withAlpha(QColor color, double alpha) {
    color.setAlphaF(static_cast<float>(alpha));
    return color;
}

QIcon applicationIcon() {
    QPixmap pixmap(256, 256);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    const std::array<std::pair<QRectF, QRgb>, 4> stones{{{{20, 178, 216, 66}, 0x56616E},
                                                         {{50, 120, 166, 56}, 0x718090},
                                                         {{68, 70, 116, 48}, 0x93A2B2},
                                                         {{98, 22, 68, 46}, 0xE69F00}}};
    for (const auto& [bounds, color] : stones) {
        painter.setBrush(QColor(color));
        painter.drawRoundedRect(bounds, bounds.height() * 0.7, bounds.height() / 2);
    }
    painter.end();
    return QIcon(pixmap);
}

} // namespace cairn
