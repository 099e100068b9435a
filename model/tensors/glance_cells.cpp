#include "model/tensors/glance_cells.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

#include <QObject>

namespace cairn {

QStringList tensorColumnTitles() {
    return {QObject::tr("Name"), QObject::tr("Shape"),  QObject::tr("Mean"), QObject::tr("Std"), QObject::tr("Min"),
            QObject::tr("Max"),  QObject::tr("Values"), QObject::tr("NaN"),  QObject::tr("Inf"), QObject::tr("Zeros"),
            QObject::tr("Type"), QObject::tr("Count"),  QObject::tr("File")};
}

bool showsStatistics(int column) {
    return column >= MeanColumn && column <= ZerosColumn && column != ValuesColumn;
}

bool isNumericColumn(int column) {
    return showsStatistics(column) || column == ShapeColumn || column == ElementsColumn;
}

QVariant statisticsCell(const Statistics& statistics, int column, int role) {
    if (column >= NanColumn) {
        const std::int64_t count = std::array{statistics.nan, statistics.inf, statistics.zeros}.at(column - NanColumn);
        return role == SortRole ? QVariant(static_cast<double>(count)) : QVariant(toQt(formatCount(count)));
    }
    if (!statistics.finite)
        return {};
    const Statistics::Finite& finite = *statistics.finite;
    const double value = std::array{finite.mean, finite.std, finite.min, finite.max}.at(column - MeanColumn);
    return role == SortRole ? QVariant(value) : QVariant(toQt(formatBrief(value)));
}

QVariant barsOf(const Histogram& histogram) {
    QList<double> bars;
    for (const std::int64_t count : histogram.counts)
        bars << static_cast<double>(count);
    return QVariant::fromValue(bars);
}

QString compactShape(std::span<const std::int64_t> shape) {
    return toQt(formatShape(shape)).remove(' ');
}

} // namespace cairn
