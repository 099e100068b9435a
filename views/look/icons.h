/// Cairn's own line icons, which take the theme's colours and are sharp at any density.
#pragma once

#include <QIcon>

class QPainter;

namespace cairn {

/// `name` is that of a file in `resources/icons`, without its suffix.
void paintIcon(QPainter& painter, const QString& name, const QRectF& area, const QColor& color);
QIcon iconNamed(const QString& name);
QIcon applicationIcon();

} // namespace cairn
