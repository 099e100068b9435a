/// The columns that the tables of tensors and of dumps share.
#pragma once

#include "core/engine/engine.h"

#include <QStringList>
#include <QVariant>

namespace cairn {

// clang-format off
enum TensorColumn : std::uint8_t {
    NameColumn, ShapeColumn, MeanColumn, StdColumn, MinColumn, MaxColumn, ValuesColumn, NanColumn, InfColumn,
    ZerosColumn, TypeColumn, ElementsColumn, FileColumn, TensorColumnCount,
};
// clang-format on

QStringList tensorColumnTitles();
bool isNumericColumn(int column);
bool showsStatistics(int column);
/// For the roles of display and sorting. Invalid where there is nothing to show.
QVariant statisticsCell(const Statistics& statistics, int column, int role);
QVariant barsOf(const Histogram& histogram);
/// "64×256", or "scalar".
QString compactShape(std::span<const std::int64_t> shape);

} // namespace cairn
