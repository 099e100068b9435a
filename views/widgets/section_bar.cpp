#include "views/widgets/section_bar.h"

#include "core/base/display.h"
#include "core/runs/disk_use.h"
#include "model/shell/qt_text.h"
#include "views/shell/theme.h"
#include "views/widgets/widgets.h"

#include <QPainter>

namespace cairn {
namespace {

constexpr int barHeight = 10;
constexpr int gap = 4;

} // namespace

SectionBar::SectionBar(const QString& name, bool isWide) : entriesPerLine_(isWide ? 4 : 2) {
    setName(*this, name);
    setFixedHeight(barHeight + gap + (isWide ? 1 : 2) * fontMetrics().height());
}

QString SectionBar::labelOf(std::size_t section) const {
    return toQt(nameOf(static_cast<Section>(section))) + " " + toQt(formatBytes(bytes_.at(section)));
}

void SectionBar::setBytes(const SectionBytes& bytes) {
    bytes_ = bytes;
    QStringList labels;
    for (std::size_t section = 0; section < sectionCount; ++section)
        labels << labelOf(section);
    setAccessibleDescription(labels.join(", "));
    update();
}

void SectionBar::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    const auto total = static_cast<double>(sumOf(bytes_));
    const int line = fontMetrics().height();
    double left = 0;
    int shown = 0;
    for (std::size_t section = 0; section < sectionCount; ++section) {
        if (bytes_.at(section) == 0)
            continue;
        const QColor color = sectionColor(section, palette());
        const double length = width() * static_cast<double>(bytes_.at(section)) / total;
        painter.fillRect(QRectF(left, 0, length, barHeight), color);
        left += length;
        const int room = width() / entriesPerLine_;
        const QRect entry(shown % entriesPerLine_ * room, barHeight + gap + shown / entriesPerLine_ * line, room, line);
        painter.fillRect(entry.left(), entry.center().y() - 4, 9, 9, color);
        painter.drawText(entry.adjusted(14, 0, 0, 0), Qt::AlignVCenter, labelOf(section));
        ++shown;
    }
}

} // namespace cairn
