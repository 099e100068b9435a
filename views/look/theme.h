/// The colours and type sizes of both themes. They read on either, and to people with colour blindness.
#pragma once

#include "model/shell/roles.h"

#include <QColor>
#include <QFont>
#include <QPalette>

namespace cairn {

enum class Theme : std::uint8_t { System, Light, Dark };

/// Amber is only for the best and red only for damage, so neither is the colour of a run.
struct Look {
    QColor window;
    QColor card;
    QColor border;
    QColor text;
    QColor faint;
    QColor quiet; ///< For lines that stay in the background.
    QColor accent;
    QColor accentSoft;
    QColor best;
    QColor bestSoft;
    QColor bad;
    QColor badSoft;
    QColor good;
};

enum class TypeSize : std::uint8_t { Small, Normal, Large };

/// As the settings spell it. An unknown name is the system's theme.
QString nameOf(Theme theme);
Theme themeNamed(const QString& name);
void applyTheme(Theme theme);

bool isDark();
const Look& look();
QFont fontOf(TypeSize size, bool isBold = false);
QColor toneColor(Tone tone);
/// A negative number gives the colour of the runs in the background.
QColor seriesColor(int number);
/// Shades of one hue for the weights, the optimizers and the rest, and grey for the trash.
QColor storageColor(std::size_t part);
QColor withAlpha(QColor color, double alpha);

} // namespace cairn
