#pragma once

#include "model/roles.h"

#include <QColor>
#include <QIcon>
#include <QPalette>

/// Colours that read on light and dark palettes, and to people with colour blindness.
namespace cairn {

bool isDark(const QPalette& palette);
QColor toneColor(Tone tone, const QPalette& palette);
QColor seriesColor(std::size_t index, const QPalette& palette);
QColor withAlpha(QColor color, double alpha);
QIcon applicationIcon();

} // namespace cairn
