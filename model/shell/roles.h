/// The roles through which item models tell views what a cell means.
#pragma once

#include "core/runs/checkpoint.h"

#include <QModelIndex>
#include <QVariant>

namespace cairn {

/// What a cell means, for the views to colour.
enum class Tone : std::uint8_t { Normal, Faint, Good, Bad, Heading };

enum Role : std::uint16_t {
    SortRole = Qt::UserRole, ///< A double or a string; invalid where the cell is empty.
    ToneRole,
    KeyRole,      ///< A QByteArray: the path or name that the row stands for.
    FullTextRole, ///< Where the cell shows only the last part of a name.
    ShareRole,    ///< From 0 to 1, for a bar behind the text.
    SectionsRole, ///< A QList<double>: the share of a bar that each `Section` takes.
    SeriesRole,   ///< The number of the row's colour in plots.
    HeatRole,     ///< From -1 to 1, or NaN, for the cell's background.
    BadgesRole    ///< A QStringList.
};

inline std::string rowKey(const QModelIndex& index) {
    return index.data(KeyRole).toByteArray().toStdString();
}

inline QVariant toVariant(Tone tone) {
    return static_cast<int>(tone);
}

inline QVariant sharesOf(const SectionBytes& bytes, std::uint64_t fullBar) {
    QList<double> shares;
    for (const std::uint64_t part : bytes)
        shares << static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(fullBar, 1));
    return QVariant::fromValue(shares);
}

inline QVariant alignment(bool isNumeric) {
    return static_cast<int>((isNumeric ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

} // namespace cairn
