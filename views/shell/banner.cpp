#include "views/shell/banner.h"

#include "model/shell/qt_text.h"
#include "views/shell/theme.h"
#include "views/widgets/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>

namespace cairn {

Banner::Banner() : text_(plainLabel("banner")), undoButton_(namedButton(tr("Undo"))) {
    auto* dismiss = namedButton(tr("Dismiss"));
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(10, 4, 6, 4);
    layout->addWidget(text_, 1);
    layout->addWidget(undoButton_);
    layout->addWidget(dismiss);
    connect(undoButton_, &QPushButton::clicked, this, [this] {
        undoButton_->hide();
        undo_();
    });
    connect(dismiss, &QPushButton::clicked, this, &Banner::clear);
    clear();
}

void Banner::add(const QString& message) {
    constexpr int mostListed = 30;
    messages_ << message.left(500);
    const auto more = messages_.size() - 1;
    text_->setText(more == 0 ? messages_.front()
                             : tr("%1 (and %2 more)").arg(messages_.front(), QString::number(more)));
    text_->setToolTip(plainTooltip(messages_.mid(0, mostListed).join('\n')));
    show();
}

void Banner::report(const QString& message, std::function<void()> undo) {
    clear();
    add(message);
    undo_ = std::move(undo);
    undoButton_->setVisible(undo_ != nullptr);
}

void Banner::clear() {
    undoButton_->hide();
    messages_.clear();
    hide();
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
    QPainter(this).fillRect(rect(), isDark(palette()) ? QColor(0x5A4310) : QColor(0xFFF0C8));
}

} // namespace cairn
