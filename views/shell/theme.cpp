#include "views/shell/theme.h"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>
#include <QSvgRenderer>

#include <array>

namespace cairn {
namespace {

/// Fusion, which by itself draws a dark palette's tick boxes with an outline that cannot be seen.
class ThemeStyle : public QProxyStyle {
public:
    ThemeStyle() : QProxyStyle("fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        if (element == PE_IndicatorCheckBox && isDark(option->palette)) {
            painter->save();
            painter->setPen(option->palette.placeholderText().color());
            painter->setBrush(Qt::NoBrush);
            painter->drawRect(option->rect.adjusted(0, 0, -1, -1));
            painter->restore();
        }
    }
};

QPalette paletteOf(Theme theme) {
    const auto pick = [theme](QRgb light, QRgb dark) { return QColor(theme == Theme::Dark ? dark : light); };
    QPalette palette(pick(0xEFEFEF, 0x3A3E44), pick(0xEFEFEF, 0x2B2E33));
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, pick(0x000000, 0xE6E8EB));
        palette.setColor(QPalette::Disabled, role, pick(0xA0A0A0, 0x7A7F87));
    }
    palette.setColor(QPalette::Base, pick(0xFFFFFF, 0x1D1F23));
    palette.setColor(QPalette::AlternateBase, pick(0xF6F7F8, 0x24272C));
    palette.setColor(QPalette::ToolTipBase, pick(0xFFFFDC, 0x3A3E44));
    palette.setColor(QPalette::PlaceholderText, pick(0x767A80, 0x9094A0));
    palette.setColor(QPalette::Highlight, pick(0x2673B8, 0x2A5F94));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    return palette;
}

} // namespace

QString nameOf(Theme theme) {
    if (theme == Theme::Dark)
        return "dark";
    return theme == Theme::Light ? "light" : "system";
}

Theme themeNamed(const QString& name) {
    if (name == nameOf(Theme::Dark))
        return Theme::Dark;
    return name == nameOf(Theme::Light) ? Theme::Light : Theme::System;
}

void applyTheme(Theme theme) {
    static const QString systemStyle = QApplication::style()->name();
    static Theme applied = Theme::System;
    if (std::exchange(applied, theme) == theme)
        return;
    // Other styles may ignore a palette.
    if (theme == Theme::System)
        QApplication::setStyle(systemStyle);
    else
        QApplication::setStyle(new ThemeStyle);
    QApplication::setPalette(theme == Theme::System ? QPalette() : paletteOf(theme));
}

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
    constexpr std::array<QRgb, seriesColorCount> colors{0x0072B2, 0xE69F00, 0x009E73, 0xCC79A7,
                                                        0x56B4E9, 0xD55E00, 0x888888};
    const QColor color(colors.at(index % colors.size()));
    return isDark(palette) ? color.lighter(120) : color;
}

QColor sectionColor(std::size_t section, const QPalette& palette) {
    constexpr std::array<std::size_t, sectionCount> series{0, 1, 2, 6};
    return seriesColor(series.at(section), palette);
}

QColor withAlpha(QColor color, double alpha) {
    color.setAlphaF(static_cast<float>(alpha));
    return color;
}

QIcon applicationIcon() {
    // Drawn here, since an SVG in a QIcon needs a plugin that may not be installed.
    QPixmap pixmap(256, 256);
    pixmap.fill(Qt::transparent);
    QPainter painter(&pixmap);
    QSvgRenderer(QStringLiteral(":/icon.svg")).render(&painter);
    painter.end();
    return QIcon(pixmap);
}

} // namespace cairn
