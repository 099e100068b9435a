/// The roles through which item models tell views what a cell means.
#pragma once

#include <QModelIndex>
#include <QVariant>

#include <string>

namespace cairn {

/// What a cell means, for the views to colour.
enum class Tone : std::uint8_t { Normal, Faint, Good, Bad, Heading, Best };

enum Role : std::uint16_t {
    SortRole = Qt::UserRole, ///< A double or a string; invalid where the cell is empty.
    ToneRole,
    KeyRole,      ///< A QByteArray: the path or name that the row stands for.
    FullTextRole, ///< Where the cell shows only the last part of a name.
    ShareRole,    ///< From 0 to 1, for a bar behind the text.
    SeriesRole,   ///< The number of the row's colour in plots, or -1 for a faint one.
    HeatRole,     ///< From -1 to 1, or NaN, for the cell's background.
    BadgesRole,   ///< A QStringList, drawn after the text.
    RankRole,     ///< A short text before the row's colour. An empty one only takes its room.
    SparkRole,    ///< A QList<double>, drawn as a small curve.
    BarsRole,     ///< A QList<double>, drawn as a small histogram.
    BlocksRole,   ///< A QList<int> of `Block`.
    IconRole      ///< The name of an icon to draw before the text.
};

/// One checkpoint in a plan's picture of a run.
enum class Block : std::uint8_t { Goes, Stays, Damaged };

inline std::string rowKey(const QModelIndex& index) {
    return index.data(KeyRole).toByteArray().toStdString();
}

inline QVariant toVariant(Tone tone) {
    return static_cast<int>(tone);
}

inline QVariant alignment(bool isNumeric) {
    return static_cast<int>((isNumeric ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

} // namespace cairn
