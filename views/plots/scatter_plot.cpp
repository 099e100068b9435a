#include "views/plots/scatter_plot.h"

#include "model/shell/qt_text.h"
#include "views/look/style.h"
#include "views/look/theme.h"

#include <QMouseEvent>
#include <QPainter>

#include <cmath>

namespace cairn {

RankedRuns::RankedRuns(StandingsPtr all) : standings(std::move(all)) {
    for (const RunEntry* entry : standings->trainings()) {
        if (entry->row.score && entry->run().monitor == standings->metric && entry->run().mode == standings->mode) {
            rows.push_back(&entry->row);
            scores.positions.push_back(*entry->row.score);
        }
    }
}

ScatterPlot::ScatterPlot(Selection& selection) : Plot(tr("Score against a hyperparameter")), selection_(selection) {
    connect(&selection, &Selection::changed, this, [this] { update(); });
    connect(&selection, &Selection::hoverChanged, this, [this] { update(); });
}

void ScatterPlot::setRuns(RankedRuns runs, const std::string& setting) {
    runs_ = std::move(runs);
    axis_ = axisOf(runs_.rows, setting);
    update();
}

QRectF ScatterPlot::area() const {
    return QRectF(rect()).adjusted(fontMetrics().horizontalAdvance("0.000") + 14, 4, -12,
                                   -(fontMetrics().height() + 6));
}

std::vector<QPointF> ScatterPlot::pixels() const {
    const SettingScale x(axis_, area().left(), area().right());
    const SettingScale y(runs_.scores, area().bottom(), area().top());
    std::vector<QPointF> all;
    for (std::size_t i = 0; i < runs_.rows.size(); ++i) {
        // Runs with one label are spread a little, always in the same way, so that they do not hide each other.
        const double spread = axis_.labels.empty() ? 0 : static_cast<double>(i * 7 % 11) / 30 - 0.17;
        const double position = axis_.positions[i] + spread;
        all.emplace_back(std::isnan(position) ? position : x.scale.toPixel(position),
                         y.scale.toPixel(runs_.scores.positions[i]));
    }
    return all;
}

void ScatterPlot::paint(QPainter& painter) const {
    paintVerticalTicks(painter, area(), SettingScale(runs_.scores, area().bottom(), area().top()).scale);
    const auto ticks = SettingScale(axis_, area().left(), area().right()).ticks(50);
    const double room = area().width() / static_cast<double>(std::max<std::size_t>(ticks.size(), 1));
    painter.setPen(look().faint);
    for (const auto& [pixel, label] : ticks) {
        const QString text =
            axis_.labels.empty() ? label : fontMetrics().elidedText(label, Qt::ElideRight, static_cast<int>(room) - 4);
        painter.drawText(QRectF(pixel - 100, area().bottom() + 3, 200, 30), Qt::AlignHCenter | Qt::AlignTop, text);
    }
    const std::vector<QPointF> points = pixels();
    for (std::size_t i = points.size(); i-- > 0;) {
        const std::string& run = runs_.rows[i]->run->path;
        const int color = selection_.colorOf(run);
        const bool isHovered = run == selection_.hovered();
        const double radius = isHovered ? 6 : color < 0 ? 3 : 4.5;
        const QColor faint = isHovered ? look().text : withAlpha(look().faint, 0.45);
        if (!std::isnan(points[i].x()))
            paintBox(painter, {points[i] - QPointF(radius, radius), QSizeF(2 * radius, 2 * radius)},
                     color < 0 ? faint : seriesColor(color), {}, radius);
    }
}

void ScatterPlot::mouseMoveEvent(QMouseEvent* event) {
    const std::vector<QPointF> points = pixels();
    const LeaderboardRow* nearest = nullptr;
    double shortest = 10;
    for (std::size_t i = 0; i < points.size(); ++i) {
        if (const double distance = QLineF(points[i], event->position()).length(); distance < shortest) {
            shortest = distance;
            nearest = runs_.rows[i];
        }
    }
    setToolTip(nearest != nullptr ? plainTooltip(toQt(nearest->name)) : QString());
    selection_.setHovered(nearest != nullptr ? nearest->run->path : "");
}

void ScatterPlot::mousePressEvent(QMouseEvent* event) {
    mouseMoveEvent(event);
    if (event->button() == Qt::LeftButton && !selection_.hovered().empty())
        selection_.set({{selection_.hovered()}});
}

void ScatterPlot::leaveEvent(QEvent* /*event*/) {
    selection_.setHovered({});
}

} // namespace cairn
