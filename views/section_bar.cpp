#include "views/section_bar.h"

#include "core/io/display.h"
#include "model/qt_text.h"
#include "views/item_view.h"
#include "views/theme.h"

#include <QPainter>

#include <numeric>

namespace cairn {
namespace {

constexpr int barHeight = 10;
constexpr int gap = 4;

} // namespace

SectionBar::SectionBar() {
    setName(*this, tr("Size by section"));
    setFixedHeight(barHeight + gap + 2 * fontMetrics().height());
}

QString SectionBar::labelOf(std::size_t section) const {
    return toQt(nameOf(static_cast<Section>(section))) + " " + toQt(formatBytes(bytes_.at(section)));
}

void SectionBar::setBytes(const std::array<std::uint64_t, sectionCount>& bytes) {
    bytes_ = bytes;
    QStringList labels;
    for (std::size_t section = 0; section < sectionCount; ++section)
        labels << labelOf(section);
    setAccessibleDescription(labels.join(", "));
    update();
}

void SectionBar::paintEvent(QPaintEvent* /*event*/) {
    constexpr std::array<std::size_t, sectionCount> colorIndex{0, 1, 2, 6};
    QPainter painter(this);
    const auto total = static_cast<double>(std::accumulate(bytes_.begin(), bytes_.end(), std::uint64_t{0}));
    const int line = fontMetrics().height();
    double left = 0;
    int shown = 0;
    for (std::size_t section = 0; section < sectionCount; ++section) {
        if (bytes_.at(section) == 0)
            continue;
        const QColor color = seriesColor(colorIndex.at(section), palette());
        const double length = width() * static_cast<double>(bytes_.at(section)) / total;
        painter.fillRect(QRectF(left, 0, length, barHeight), color);
        left += length;
        const QRect entry(shown % 2 * width() / 2, barHeight + gap + shown / 2 * line, width() / 2, line);
        painter.fillRect(entry.left(), entry.center().y() - 4, 9, 9, color);
        painter.drawText(entry.adjusted(14, 0, 0, 0), Qt::AlignVCenter, labelOf(section));
        ++shown;
    }
}

} // namespace cairn
