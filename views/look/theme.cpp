#include "views/look/theme.h"

#include "views/look/style.h"

#include <QApplication>

#include <array>

namespace cairn {
namespace {

Theme applied = Theme::System;

QPalette paletteOf(const Look& colors) {
    QPalette palette(colors.card, colors.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText,
                            QPalette::HighlightedText}) {
        palette.setColor(role, colors.text);
        palette.setColor(QPalette::Disabled, role, withAlpha(colors.faint, 0.6));
    }
    for (const auto role : {QPalette::Base, QPalette::AlternateBase, QPalette::ToolTipBase})
        palette.setColor(role, colors.card);
    palette.setColor(QPalette::PlaceholderText, colors.faint);
    palette.setColor(QPalette::Highlight, colors.accentSoft);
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
    static const bool isSystemDark = QApplication::palette().window().color().lightness() < 128;
    if (applied == Theme::System) {
        QApplication::setStyle(new Style);
#if QT_VERSION >= QT_VERSION_CHECK(6, 7, 0)
        QFont font = QApplication::font();
        font.setFeature("tnum", 1);
        QApplication::setFont(font);
#endif
    }
    if (theme == Theme::System)
        theme = isSystemDark ? Theme::Dark : Theme::Light;
    if (std::exchange(applied, theme) != theme)
        QApplication::setPalette(paletteOf(look()));
}

bool isDark() {
    return applied == Theme::Dark;
}

const Look& look() {
    static const Look light{0xF4F5F7, 0xFFFFFF, 0xE0E3E9, 0x1F2733, 0x636D7D, 0xC9CFD8, 0x2563B0,
                            0xE4EDFA, 0xA36500, 0xFDF0D5, 0xBE352B, 0xFBE7E4, 0x08805C};
    static const Look dark{0x14181E, 0x1D232B, 0x2F3742, 0xE4E8EE, 0x98A2B0, 0x434D5A, 0x6CA6F0,
                           0x243753, 0xF0B43C, 0x3F3420, 0xFF8070, 0x472826, 0x3FC79A};
    return isDark() ? dark : light;
}

QFont fontOf(TypeSize size, bool isBold) {
    QFont font = QApplication::font();
    font.setPointSizeF(font.pointSizeF() * std::array{0.9, 1.0, 1.6}.at(static_cast<std::size_t>(size)));
    font.setWeight(isBold ? QFont::DemiBold : QFont::Normal);
    return font;
}

QColor toneColor(Tone tone) {
    const Look& colors = look();
    return std::array{colors.text, colors.faint, colors.good, colors.bad, colors.text, colors.best}.at(
        static_cast<std::size_t>(tone));
}

QColor seriesColor(int number) {
    constexpr std::array<QRgb, 8> onLight{0x0072B2, 0x009E73, 0xCC5FA0, 0x7A5CD0,
                                          0x3FB0E5, 0x8C6D46, 0x7C9A1E, 0x0B5F66};
    constexpr std::array<QRgb, 8> onDark{0x4A9BF0, 0x2FC596, 0xE884C0, 0xA48CF5,
                                         0x8ADBF5, 0xBE9E78, 0xB0CC50, 0xD5DDE8};
    return number < 0 ? look().quiet
                      : QColor((isDark() ? onDark : onLight).at(static_cast<std::size_t>(number) % onLight.size()));
}

QColor storageColor(std::size_t part) {
    constexpr std::array<QRgb, 4> onLight{0x1E4C88, 0x5A8FD0, 0xA8C5E8, 0xC9CFD8};
    constexpr std::array<QRgb, 4> onDark{0x8DBBF5, 0x4F84C8, 0x33547F, 0x4A5461};
    return (isDark() ? onDark : onLight).at(part);
}

QColor withAlpha(QColor color, double alpha) {
    color.setAlphaF(static_cast<float>(alpha));
    return color;
}

} // namespace cairn
