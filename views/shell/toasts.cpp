#include "views/shell/toasts.h"

#include "model/shell/qt_text.h"

#include <QBoxLayout>
#include <QEvent>
#include <QLabel>
#include <QPushButton>

namespace cairn {
namespace {

constexpr int toastWidth = 560;
constexpr int expiryMs = 5000;
constexpr int expiryWithStepsMs = 30'000;
constexpr int longestMessage = 500;
constexpr int mostListed = 30;

} // namespace

Toasts::Toasts(QWidget& host)
    : QWidget(&host), warning_(makeToast("warning", tr("Dismiss the warning"))),
      report_(makeToast("toast", tr("Dismiss"))) {
    QBoxLayout* layout = panelLayout(*this, gap / 2);
    layout->addWidget(warning_.card);
    layout->addWidget(report_.card);
    host.installEventFilter(this);
    expiry_.setSingleShot(true);
    connect(&expiry_, &QTimer::timeout, this, [this] {
        report_.card->hide();
        place();
    });
    clear();
}

Toasts::Toast Toasts::makeToast(const QString& name, const QString& dismissal) {
    const Toast toast{new Card(Card::Padding::ForText), plainLabel(name), controlRow({})};
    toast.card->setRaised();
    QPushButton* dismiss = iconButton("close", dismissal);
    QBoxLayout* row = controlRow({toast.text}, toast.text);
    row->addLayout(toast.steps);
    row->addWidget(dismiss);
    toast.card->column().addLayout(row);
    connect(dismiss, &QPushButton::clicked, this, [this, card = toast.card] {
        card->hide();
        place();
    });
    return toast;
}

void Toasts::report(const QString& message, const std::vector<Step>& steps) {
    while (const std::unique_ptr<QLayoutItem> old{report_.steps->takeAt(0)}) {
        old->widget()->hide();
        old->widget()->deleteLater();
    }
    for (const Step& step : steps) {
        QPushButton* button = namedButton(step.title, &step == steps.data() ? Emphasis::Primary : Emphasis::Normal);
        report_.steps->addWidget(button);
        button->show();
        connect(button, &QPushButton::clicked, this, [this, take = step.take] {
            report_.card->hide();
            place();
            take();
        });
    }
    report_.text->setText(message.left(longestMessage));
    report_.card->show();
    expiry_.start(steps.empty() ? expiryMs : expiryWithStepsMs);
    place();
}

void Toasts::warn(const QString& message) {
    if (warning_.card->isHidden())
        warnings_.clear();
    if (warnings_.mid(0, mostListed).contains(message.left(longestMessage)))
        return;
    warnings_ << message.left(longestMessage);
    const auto more = warnings_.size() - 1;
    warning_.text->setText(more == 0 ? warnings_.front()
                                     : tr("%1 (and %2 more)").arg(warnings_.front(), QString::number(more)));
    warning_.text->setToolTip(plainTooltip(warnings_.mid(0, mostListed).join('\n')));
    warning_.card->show();
    place();
}

void Toasts::clear() {
    warning_.card->hide();
    report_.card->hide();
    place();
}

void Toasts::place() {
    setHidden(warning_.card->isHidden() && report_.card->isHidden());
    if (isHidden())
        return;
    const QRect area = parentWidget()->rect().adjusted(2 * gap, 0, -2 * gap, -2 * gap);
    const int wide = std::min(toastWidth, area.width());
    layout()->invalidate();
    const int high = layout()->totalHeightForWidth(wide);
    setGeometry(area.right() - wide, area.bottom() - high, wide, high);
    raise();
}

bool Toasts::eventFilter(QObject* /*watched*/, QEvent* event) {
    if (event->type() == QEvent::Resize)
        place();
    return false;
}

} // namespace cairn
