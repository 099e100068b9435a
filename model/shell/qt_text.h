/// Turns text from files into Qt's, so that it stays text.
#pragma once

#include <QString>

#include <string>

namespace cairn {

/// Any bytes, as one visible line.
QString toQt(std::string_view text);
/// The same for text with lines.
QString toQtLines(std::string_view text);
/// Qt guesses whether a tooltip is HTML. This one is, and shows exactly `text`.
QString plainTooltip(const QString& text);

} // namespace cairn
