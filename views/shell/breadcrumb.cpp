#include "views/shell/breadcrumb.h"

#include "model/shell/qt_text.h"
#include "views/widgets/widgets.h"

#include <QAbstractButton>
#include <QPainter>

#include <numeric>

namespace cairn {
namespace {

constexpr int separatorWidth = 20;

class CrumbButton : public QAbstractButton {
public:
    CrumbButton(QWidget* parent, bool isFirst) : QAbstractButton(parent), isFirst_(isFirst) {
        setFocusPolicy(Qt::TabFocus);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        const QRect area = rect().adjusted(isFirst_ ? 0 : separatorWidth, 0, 0, 0);
        QFont letters = fontOf(TypeSize::Normal);
        painter.setFont(letters);
        painter.setPen(look().quiet);
        painter.drawText(QRect(0, 0, area.left(), height()), Qt::AlignCenter, isFirst_ ? "" : "›");
        letters = font();
        letters.setUnderline(underMouse() || hasFocus());
        painter.setFont(letters);
        painter.setPen(font().bold() ? look().text : look().faint);
        // The accessible name holds the text, since a button would take an ampersand in its own for a shortcut.
        painter.drawText(area, Qt::AlignVCenter,
                         fontMetrics().elidedText(accessibleName(), Qt::ElideMiddle, area.width()));
    }

private:
    bool isFirst_;
};

} // namespace

Breadcrumb::Breadcrumb(Navigation& navigation) : navigation_(navigation) {
    setName(*this, tr("Breadcrumb"));
    for (std::size_t i = 0; i < buttons_.size(); ++i) {
        QAbstractButton* button = buttons_.at(i) = new CrumbButton(this, i == 0);
        button->setObjectName(QString("crumb %1").arg(i));
        button->hide();
        connect(button, &QAbstractButton::clicked, this, [this, i] { navigation_.goUpTo(crumbs_.at(i).level); });
    }
}

void Breadcrumb::refresh() {
    crumbs_ = navigation_.crumbs();
    for (std::size_t i = 0; i < buttons_.size(); ++i) {
        QAbstractButton& button = *buttons_.at(i);
        button.setVisible(i < crumbs_.size());
        button.setAccessibleName(i < crumbs_.size() ? crumbs_[i].text.left(300) : tr("No place"));
        button.setToolTip(plainTooltip(button.accessibleName()));
        button.setFont(fontOf(TypeSize::Normal, i + 1 == crumbs_.size()));
        button.update();
    }
    arrange();
}

void Breadcrumb::arrange() {
    std::vector<int> widths;
    widths.reserve(crumbs_.size());
    for (std::size_t i = 0; i < crumbs_.size(); ++i)
        widths.push_back(buttons_.at(i)->fontMetrics().horizontalAdvance(buttons_.at(i)->accessibleName()) +
                         (i > 0 ? separatorWidth : 0) + 2);
    const auto totalWithin = [&](int most) {
        return std::accumulate(widths.begin(), widths.end(), 0,
                               [most](int sum, int one) { return sum + std::min(one, most); });
    };
    int widest = width();
    while (widest > 0 && totalWithin(widest) > width())
        widest -= 4;
    int left = 0;
    for (std::size_t i = 0; i < widths.size(); ++i) {
        buttons_.at(i)->setGeometry(left, 0, std::min(widths[i], widest), height());
        left += buttons_.at(i)->width();
    }
}

void Breadcrumb::resizeEvent(QResizeEvent* /*event*/) {
    arrange();
}

} // namespace cairn
