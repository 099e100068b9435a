#include "model/shell/qt_text.h"

#include "core/base/display.h"

namespace cairn {

QString toQt(std::string_view text) {
    return QString::fromStdString(printable(text));
}

QString plainTooltip(const QString& text) {
    return text.isEmpty() ? QString() : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

} // namespace cairn
