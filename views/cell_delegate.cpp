#include "views/cell_delegate.h"

#include "views/theme.h"

#include <QPainter>

namespace cairn {
namespace {

constexpr int badgePadding = 6;
constexpr int badgeGap = 4;

int badgeWidth(const QStyleOptionViewItem& option, const QString& badge) {
    return option.fontMetrics.horizontalAdvance(badge) + 2 * badgePadding;
}

QColor badgeColor(const QString& badge) {
    if (badge == "best")
        return {0x00, 0x79, 0x5A};
    if (badge == "latest")
        return {0x1F, 0x5F, 0x99};
    return badge == "link" || badge == "unsupported" ? QColor(0x666A70) : QColor(0xC23B00);
}

void paintBadges(QPainter& painter, const QStyleOptionViewItem& option, const QStringList& badges) {
    painter.setRenderHint(QPainter::Antialiasing);
    const int height = option.fontMetrics.height() + 2;
    QRectF pill(option.rect.left() + badgeGap, option.rect.top() + (option.rect.height() - height) / 2.0, 0, height);
    for (const QString& badge : badges) {
        pill.setWidth(badgeWidth(option, badge));
        painter.setPen(Qt::NoPen);
        painter.setBrush(badgeColor(badge));
        painter.drawRoundedRect(pill, height / 2.0, height / 2.0);
        painter.setPen(Qt::white);
        painter.drawText(pill, Qt::AlignCenter, badge);
        pill.moveLeft(pill.right() + badgeGap);
    }
}

} // namespace

void CellDelegate::initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const {
    QStyledItemDelegate::initStyleOption(option, index);
    const auto tone = static_cast<Tone>(index.data(ToneRole).toInt());
    option->palette.setColor(QPalette::Text, toneColor(tone, option->palette));
    option->font.setBold(tone == Tone::Heading || tone == Tone::Good);
    option->fontMetrics = QFontMetrics(option->font);
    if (index.data(BadgesRole).isValid())
        option->text.clear();
}

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    QStyledItemDelegate::paint(painter, option, index);
    painter->save();
    painter->setClipRect(option.rect);
    if (const QVariant share = index.data(ShareRole); share.isValid()) {
        QRectF bar = QRectF(option.rect).adjusted(4, 3, -1, -3);
        bar.setLeft(bar.right() - bar.width() * share.toDouble());
        painter->fillRect(bar, withAlpha(seriesColor(0, option.palette), 0.18));
    }
    paintBadges(*painter, option, index.data(BadgesRole).toStringList());
    painter->restore();
}

QSize CellDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    QSize size = QStyledItemDelegate::sizeHint(option, index);
    for (const QString& badge : index.data(BadgesRole).toStringList())
        size.rwidth() += badgeWidth(option, badge) + badgeGap;
    return {size.width() + 6, option.fontMetrics.height() + 8};
}

} // namespace cairn
