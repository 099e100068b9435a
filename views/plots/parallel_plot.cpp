#include "views/plots/parallel_plot.h"

#include "model/shell/qt_text.h"
#include "views/look/style.h"
#include "views/look/theme.h"

#include <QMouseEvent>
#include <QPainter>
#include <QScopedValueRollback>

#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t mostAxes = 12;
constexpr std::size_t mostFaintLines = 200;
constexpr int roomPerAxis = 135;
constexpr double margin = 70;

} // namespace

ParallelPlot::ParallelPlot(Selection& selection) : Plot(tr("Parallel coordinates")), selection_(selection) {
    setCursor(Qt::CrossCursor);
    connect(&selection, &Selection::changed, this, [this] { update(); });
    connect(&selection, &Selection::hoverChanged, this, [this] { update(); });
    connect(&selection, &Selection::moved, this, [this] {
        if (!isSelecting_)
            brushes_.clear();
    });
}

void ParallelPlot::setRuns(RankedRuns runs) {
    runs_ = std::move(runs);
    const std::vector<std::string> before = std::exchange(names_, {});
    axes_.clear();
    for (const Influence& influence : runs_.standings->influences)
        names_.push_back(influence.name);
    if (names_.empty())
        names_ = runs_.standings->varied;
    names_.resize(std::min(names_.size(), mostAxes));
    for (const std::string& name : names_)
        axes_.push_back(axisOf(runs_.rows, name));
    if (names_ != before)
        brushes_.clear();
    update();
}

std::size_t ParallelPlot::axisCount() const {
    return std::min(axes_.size(), static_cast<std::size_t>(std::max(1, width() / roomPerAxis - 1))) + 1;
}

QLineF ParallelPlot::lineOf(std::size_t axis) const {
    const double share = static_cast<double>(axis) / static_cast<double>(std::max<std::size_t>(axisCount() - 1, 1));
    const double x = std::round(std::lerp(margin, width() - margin, share)) + 0.5;
    return {x, fontMetrics().height() + 12.0, x, height() - 8.0};
}

void ParallelPlot::paintAxis(QPainter& painter, std::size_t axis) const {
    const QLineF line = lineOf(axis);
    painter.setPen(look().faint);
    painter.drawLine(line);
    if (const auto brush = brushes_.find(axis); brush != brushes_.end()) {
        const PlotScale scale = scaleOf(axis).scale;
        const QRectF range(QPointF(line.x1() - 7, scale.toPixel(brush->second.from)),
                           QPointF(line.x1() + 7, scale.toPixel(brush->second.to)));
        paintBox(painter, range.normalized(), withAlpha(look().accent, 0.25), look().accent, 2);
    }
    double lastPixel = HUGE_VAL;
    for (const auto& [pixel, label] : scaleOf(axis).ticks(30)) {
        if (lastPixel - pixel < fontMetrics().height())
            continue;
        lastPixel = pixel;
        const QString text = fontMetrics().elidedText(
            label, Qt::ElideRight, axis + 1 < axisCount() ? roomPerAxis - 20 : static_cast<int>(margin));
        const QRectF box(line.x1() + 3, pixel - fontMetrics().height() / 2.0, fontMetrics().horizontalAdvance(text) + 6,
                         fontMetrics().height());
        paintBox(painter, box, withAlpha(look().card, 0.8), {}, 2);
        painter.drawText(box, Qt::AlignCenter, text);
    }
    painter.setPen(look().text);
    const QString title = toQt(axis + 1 < axisCount() ? names_[axis] : runs_.standings->metric);
    painter.drawText(QRectF(line.x1() - margin, 4, 2 * margin, 30), Qt::AlignHCenter | Qt::AlignTop,
                     fontMetrics().elidedText(title, Qt::ElideMiddle, roomPerAxis - 8));
}

std::vector<QPolygonF> ParallelPlot::linesOfRuns() const {
    std::vector<QPolygonF> lines(runs_.rows.size());
    for (std::size_t axis = 0; axis < axisCount(); ++axis) {
        const PlotScale scale = scaleOf(axis).scale;
        for (std::size_t i = 0; i < lines.size(); ++i) {
            if (const double position = axisAt(axis).positions[i]; !std::isnan(position))
                lines[i] << QPointF(lineOf(axis).x1(), scale.toPixel(position));
        }
    }
    return lines;
}

void ParallelPlot::paint(QPainter& painter) const {
    if (axes_.empty() || runs_.rows.size() < 2)
        return paintMessage(painter, tr("This needs several ranked runs whose hyperparameters differ."));
    const std::vector<QPolygonF> lines = linesOfRuns();
    painter.setRenderHint(QPainter::Antialiasing);
    const std::size_t stride = lines.size() / mostFaintLines + 1;
    for (const bool isFront : {false, true}) {
        for (std::size_t i = lines.size(); i-- > 0;) {
            const std::string& run = runs_.rows[i]->run->path;
            const int color = selection_.colorOf(run);
            const bool isHovered = run == selection_.hovered();
            if ((color >= 0 || isHovered) != isFront || (!isFront && i % stride != 0))
                continue;
            const double width = isHovered ? 3 : isFront && selection_.colored().size() < 20 ? 1.8 : 1;
            painter.setPen(QPen(isHovered && color < 0 ? look().text : seriesColor(color), width));
            painter.drawPolyline(lines[i]);
        }
    }
    for (std::size_t axis = 0; axis < axisCount(); ++axis)
        paintAxis(painter, axis);
}

void ParallelPlot::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || axes_.empty())
        return;
    const double share = (event->position().x() - margin) / (width() - 2 * margin);
    dragged_ =
        static_cast<std::size_t>(std::lround(std::clamp(share, 0.0, 1.0) * static_cast<double>(axisCount() - 1)));
    const double value = scaleOf(*dragged_).scale.toValue(event->position().y());
    brushes_[*dragged_] = {value, value};
}

void ParallelPlot::mouseMoveEvent(QMouseEvent* event) {
    if (dragged_)
        brushes_[*dragged_].to = scaleOf(*dragged_).scale.toValue(event->position().y());
    update();
}

void ParallelPlot::mouseReleaseEvent(QMouseEvent* event) {
    if (!dragged_)
        return;
    mouseMoveEvent(event);
    // A click without a drag takes the axis's range off.
    if (std::abs(scaleOf(*dragged_).scale.toPixel(brushes_[*dragged_].from) - event->position().y()) < 3)
        brushes_.erase(*dragged_);
    dragged_.reset();
    selectBrushed();
}

void ParallelPlot::selectBrushed() {
    std::vector<Pick> picks;
    for (std::size_t i = 0; i < runs_.rows.size() && !brushes_.empty(); ++i) {
        const auto holds = [&](const auto& brush) {
            const double position = axisAt(brush.first).positions[i];
            return position >= std::min(brush.second.from, brush.second.to) &&
                   position <= std::max(brush.second.from, brush.second.to);
        };
        if (std::ranges::all_of(brushes_, holds))
            picks.push_back({runs_.rows[i]->run->path});
    }
    const QScopedValueRollback selecting(isSelecting_, true);
    selection_.set(picks, picks.empty() ? std::nullopt : std::optional(picks.front()));
}

} // namespace cairn
