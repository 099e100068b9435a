#include "model/shell/qt_text.h"

#include "core/base/display.h"
#include "core/base/text.h"

#include <QStringList>

namespace cairn {

QString toQt(std::string_view text) {
    return QString::fromStdString(printable(text));
}

QString toQtLines(std::string_view text) {
    QStringList lines;
    for (const std::string_view line : split(text, '\n'))
        lines << toQt(line);
    return lines.join('\n');
}

QString plainTooltip(const QString& text) {
    return text.isEmpty() ? QString() : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

} // namespace cairn
