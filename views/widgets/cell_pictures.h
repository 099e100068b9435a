/// The small pictures in the cells of tables.
#pragma once

#include <QColor>
#include <QRectF>
#include <QStringList>

class QPainter;

namespace cairn {

int widthOfBadges(const QStringList& badges);
/// From the left of the area, each in the colour of what it says.
void paintBadges(QPainter& painter, QRectF area, const QStringList& badges);
void paintSpark(QPainter& painter, const QRectF& area, const QList<double>& values, const QColor& color);
void paintBars(QPainter& painter, const QRectF& area, const QList<double>& counts);
/// Each is a `Block`.
void paintBlocks(QPainter& painter, const QRectF& area, const QList<int>& blocks);

} // namespace cairn
