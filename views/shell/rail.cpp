#include "views/shell/rail.h"

#include "views/look/icons.h"
#include "views/look/style.h"
#include "views/widgets/widgets.h"

#include <QAbstractButton>
#include <QBoxLayout>
#include <QPainter>
#include <QStyleOption>

namespace cairn {
namespace {

constexpr std::array icons{"runs", "tensors", "compare", "storage", "health"};
constexpr int iconSide = 20;

class PageButton : public QAbstractButton {
public:
    explicit PageButton(Page page) : icon_(icons.at(static_cast<std::size_t>(page))) {
        setText(titleOf(page));
        setName(*this, tr("%1 page").arg(text()));
        setToolTip(tr("%1 (Ctrl+%2)").arg(text()).arg(static_cast<int>(page) + 1));
        setFont(fontOf(TypeSize::Small));
        setCheckable(true);
        setFocusPolicy(Qt::TabFocus);
    }

    void setCount(std::size_t count) {
        count_ = count;
        setAccessibleDescription(count > 0 ? tr("%1 need attention").arg(count) : QString());
        update();
    }

    QSize sizeHint() const override {
        return {fontMetrics().horizontalAdvance(text()) + 8, fontMetrics().height() + iconSide + 20};
    }

protected:
    void nextCheckState() override {}

    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter painter(this);
        const QColor hover = underMouse() ? withAlpha(look().faint, 0.1) : QColor();
        paintBox(painter, rect(), isChecked() ? look().accentSoft : hover, hasFocus() ? look().accent : QColor(), 6);
        const QColor color = isChecked() ? look().accent : look().faint;
        const QRectF icon(std::round((width() - iconSide) / 2.0), 8, iconSide, iconSide);
        paintIcon(painter, icon_, icon, color);
        painter.setPen(color);
        painter.drawText(rect().adjusted(0, 0, 0, -7), Qt::AlignHCenter | Qt::AlignBottom, text());
        if (count_ == 0)
            return;
        const QString number = count_ > 99 ? "99+" : QString::number(count_);
        const double wide = std::max(15, fontMetrics().horizontalAdvance(number) + 6);
        const QRectF badge(std::min(icon.right() - 3, width() - wide), 2, wide, 15);
        paintBox(painter, badge, look().bad, {}, 7.5);
        painter.setPen(look().card);
        painter.drawText(badge, Qt::AlignCenter, number);
    }

private:
    QString icon_;
    std::size_t count_ = 0;
};

} // namespace

QString titleOf(Page page) {
    return QStringList{QObject::tr("Runs"), QObject::tr("Tensors"), QObject::tr("Compare"), QObject::tr("Storage"),
                       QObject::tr("Health")}
        .at(static_cast<int>(page));
}

Rail::Rail(Workspace& workspace) {
    setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Preferred);
    QBoxLayout* layout = panelLayout(*this, 6);
    layout->setContentsMargins(5, gap, 6, gap);
    Navigation& navigation = workspace.navigation;
    for (int number = 0; number < pageCount; ++number) {
        const auto page = static_cast<Page>(number);
        auto* button = new PageButton(page);
        layout->addWidget(button);
        connect(button, &PageButton::clicked, this, [&navigation, page] { navigation.go(page); });
        connect(&navigation, &Navigation::changed, button,
                [&navigation, button, page] { button->setChecked(navigation.page() == page); });
        if (page == Page::Health)
            connect(&workspace.board, &Board::changed, button, [&workspace, button] {
                button->setCount(std::ranges::count_if(workspace.board.standings().entries, [](const RunEntry& entry) {
                    return entry.diagnosis.has_value();
                }));
            });
    }
    layout->addStretch();
}

void Rail::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), look().card);
    painter.fillRect(width() - 1, 0, 1, height(), look().border);
}

} // namespace cairn
