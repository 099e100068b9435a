#include "views/tensors/training_strip.h"

#include "model/runs/leaderboard_cells.h"
#include "model/shell/qt_text.h"
#include "views/look/style.h"

#include <QAbstractSlider>
#include <QBoxLayout>
#include <QCheckBox>
#include <QLabel>
#include <QMouseEvent>
#include <QPainter>

namespace cairn {
namespace {

constexpr double edge = 9;

class Dots : public QAbstractSlider {
public:
    struct Stop {
        Pick pick;
        Tone tone;
    };

    Dots() {
        setName(*this, tr("Through training"));
        setOrientation(Qt::Horizontal);
        setFocusPolicy(Qt::StrongFocus);
        setFixedHeight(20);
    }

    /// Without a checkpoint on show there are none.
    void setStops(const RunEntry* entry, const Checkpoint* shown) {
        const QSignalBlocker blocker(this);
        stops.clear();
        int current = 0;
        for (const Checkpoint& row :
             shown != nullptr ? std::span(entry->run().checkpoints) : std::span<const Checkpoint>()) {
            if (&row == shown)
                current = static_cast<int>(stops.size());
            const Tone usual = &row == entry->best ? Tone::Best : Tone::Normal;
            if (&row == shown || row.isWholeModel())
                stops.push_back({{entry->path(), row.path}, faultOf(row) ? Tone::Bad : usual});
        }
        setMaximum(std::max(static_cast<int>(stops.size()) - 1, 0));
        setValue(current);
        update();
    }

    std::vector<Stop> stops;

protected:
    void mousePressEvent(QMouseEvent* event) override { mouseMoveEvent(event); }
    void mouseMoveEvent(QMouseEvent* event) override { setValue(qRound((event->position().x() - edge) / stride())); }

    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        painter.fillRect(QRectF(edge, height() / 2.0 - 1, width() - 2 * edge, 2), look().border);
        const auto paintDot = [&](int stop, double radius, const QColor& plain, const QColor& ring) {
            const Tone tone = stops.at(stop).tone;
            const QRectF area(edge + stop * stride() - radius, height() / 2.0 - radius, 2 * radius, 2 * radius);
            paintBox(painter, area, tone == Tone::Normal ? plain : toneColor(tone), ring, radius);
        };
        for (int stop = 0; stop < std::ssize(stops); ++stop) {
            if (stride() > 5 || stops[stop].tone != Tone::Normal)
                paintDot(stop, 3.5, withAlpha(look().faint, 0.7), {});
        }
        if (value() < std::ssize(stops))
            paintDot(value(), 7.5, look().accent, hasFocus() ? look().text : QColor());
    }

private:
    double stride() const { return (width() - 2 * edge) / std::max(maximum(), 1); }
};

} // namespace

TrainingStrip::TrainingStrip(Workspace& workspace) : Card(Padding::ForText) {
    auto* dots = new Dots;
    QLabel* moment = elidedLabel("training moment", Tone::Faint);
    QCheckBox* change = tickBox(tr("Change from the previous"));
    column().setContentsMargins(14, 6, 14, 6);
    column().setSpacing(2);
    column().addLayout(controlRow({moment, change}, moment));
    column().addWidget(dots);

    Selection& selection = workspace.selection;
    const auto refresh = [=, this, &selection] {
        const RunEntry* entry = selection.focusRun();
        const Checkpoint* shown = selection.focusCheckpoint();
        dots->setStops(entry, shown);
        setHidden(dots->stops.size() < 2);
        if (shown != nullptr) {
            QStringList parts = QStringList{describeMoment(*shown)} + badgesOf(*entry, *shown);
            parts.removeAll({});
            moment->setText(tr("Through training: %1").arg(parts.isEmpty() ? toQt(shown->name) : parts.join(" · ")));
        }
    };
    connect(&selection, &Selection::changed, this, refresh);
    connect(&workspace.navigation, &Navigation::changed, this, refresh);
    QMetaObject::invokeMethod(this, refresh, Qt::QueuedConnection);
    connect(dots, &Dots::valueChanged, this,
            [dots, &selection](int stop) { selection.set({dots->stops.at(stop).pick}); });
    connect(change, &QCheckBox::toggled, &workspace.tensors, &TensorBrowser::setShowsChange);
}

} // namespace cairn
