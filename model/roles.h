#pragma once

#include <QVariant>

namespace cairn {

/// What a cell means, for the views to colour.
enum class Tone : std::uint8_t { Normal, Faint, Good, Bad, Heading };

enum Role : std::uint16_t {
    SortRole = Qt::UserRole, ///< A double or a string; invalid where the cell is empty.
    ToneRole,
    KeyRole,   ///< A QByteArray: the path that the row stands for.
    ShareRole, ///< From 0 to 1, for a bar behind the text.
    BadgesRole ///< A QStringList.
};

inline QVariant toVariant(Tone tone) {
    return static_cast<int>(tone);
}

inline QVariant alignment(bool isNumeric) {
    return static_cast<int>((isNumeric ? Qt::AlignRight : Qt::AlignLeft) | Qt::AlignVCenter);
}

} // namespace cairn
