#include "views/storage/use_card.h"

#include "core/base/display.h"
#include "model/shell/qt_text.h"
#include "views/look/style.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>

#include <numeric>

namespace cairn {
namespace {

constexpr int barHeight = 14;

class UseBar : public QWidget {
public:
    UseBar() {
        setName(*this, tr("Storage by kind"));
        setFixedHeight(barHeight + fontMetrics().height() + 8);
    }

    void setParts(const StorageUseModel::Parts& parts) {
        parts_ = parts;
        const QStringList names{tr("Weights"), tr("Optimizer"), tr("Logs and other"), tr("Trash")};
        labels_.clear();
        for (std::size_t part = 0; part < parts.size(); ++part)
            labels_ << names.at(static_cast<int>(part)) + ' ' + toQt(formatBytes(parts.at(part)));
        setAccessibleDescription(labels_.join(", "));
        update();
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        const auto total = static_cast<double>(std::accumulate(parts_.begin(), parts_.end(), std::uint64_t{1}));
        double barLeft = 0;
        int keyLeft = 0;
        painter.setPen(look().faint);
        for (int part = 0; part < labels_.size(); ++part) {
            const double wide = width() * static_cast<double>(parts_.at(part)) / total;
            if (parts_.at(part) > 0)
                paintBox(painter, QRectF(barLeft, 0, std::max(wide - 2, 2.0), barHeight), storageColor(part), {}, 3);
            barLeft += wide;
            const QRect key(keyLeft, height() - fontMetrics().height(), width(), fontMetrics().height());
            paintBox(painter, QRectF(key.left(), key.center().y() - 3, 8, 8), storageColor(part), {}, 4);
            painter.drawText(key.translated(14, 0), Qt::AlignVCenter, labels_[part]);
            keyLeft += fontMetrics().horizontalAdvance(labels_[part]) + 50;
        }
    }

private:
    StorageUseModel::Parts parts_{};
    QStringList labels_;
};

} // namespace

UseCard::UseCard(const StorageUseModel& model, QAction& emptyTrash) : Card(Padding::ForText) {
    QLabel* total = caption({}, Tone::Normal);
    total->setObjectName("storage total");
    total->setFont(fontOf(TypeSize::Large, true));
    QLabel* detail = elidedLabel("storage free", Tone::Faint);
    auto* bar = new UseBar;
    column().addLayout(controlRow({total, detail, actionButton(emptyTrash)}, detail));
    column().addWidget(bar);
    const auto refresh = [=, &model] {
        const auto& use = model.use();
        total->setText(use ? toQt(formatBytes(model.total())) : tr("Measuring…"));
        QString text = use ? tr("here") : QString();
        if (use && use->freeBytes)
            text = tr("here, and %1 free on this disk").arg(toQt(formatBytes(*use->freeBytes)));
        if (use && !use->warnings.empty())
            text += tr("; there may be more: %1").arg(toQt(use->warnings.front()));
        detail->setText(text);
        bar->setParts(model.parts());
    };
    refresh();
    connect(&model, &StorageUseModel::changed, this, refresh);
}

} // namespace cairn
