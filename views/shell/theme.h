/// Colours that read on light and dark palettes, and to people with colour blindness.
#pragma once

#include "model/shell/roles.h"

#include <QColor>
#include <QIcon>
#include <QPalette>

namespace cairn {

enum class Theme : std::uint8_t { System, Light, Dark };

/// As the settings spell it. An unknown name is the system's theme.
QString nameOf(Theme theme);
Theme themeNamed(const QString& name);
void applyTheme(Theme theme);

bool isDark(const QPalette& palette);
QColor toneColor(Tone tone, const QPalette& palette);
constexpr std::size_t seriesColorCount = 7;
QColor seriesColor(std::size_t index, const QPalette& palette);
QColor sectionColor(std::size_t section, const QPalette& palette);
QColor withAlpha(QColor color, double alpha);
QIcon applicationIcon();

} // namespace cairn
