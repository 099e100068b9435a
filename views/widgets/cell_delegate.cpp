#include "views/widgets/cell_delegate.h"

#include "views/look/icons.h"
#include "views/look/style.h"
#include "views/look/theme.h"
#include "views/widgets/cell_pictures.h"

#include <QApplication>
#include <QPainter>
#include <QTreeView>

#include <cmath>

namespace cairn {
namespace {

constexpr int rowPadding = 11;
constexpr int markWidth = 20;
constexpr int pictureWidth = 72;

Tone toneOf(const QModelIndex& index) {
    return static_cast<Tone>(index.data(ToneRole).toInt());
}

QFont fontAt(const QStyleOptionViewItem& option, const QModelIndex& index) {
    QFont font = option.font;
    if (toneOf(index) == Tone::Heading || toneOf(index) == Tone::Best)
        font.setWeight(QFont::DemiBold);
    return font;
}

int rankWidth(const QStyleOptionViewItem& option, const QModelIndex& index) {
    return option.fontMetrics.horizontalAdvance(QString::number(std::max(10, index.model()->rowCount()))) + 2;
}

/// Of all that stands before the text.
int widthOfMarks(const QStyleOptionViewItem& option, const QModelIndex& index) {
    const bool hasIcon = index.data(IconRole).isValid() || index.data(Qt::CheckStateRole).isValid();
    return (index.data(RankRole).isValid() ? rankWidth(option, index) + markWidth : 0) + (hasIcon ? markWidth : 0);
}

void paintMarks(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index, const QRect& area) {
    const QPointF middle(area.left(), QRectF(area).center().y());
    if (const QVariant rank = index.data(RankRole); rank.isValid()) {
        const int width = rankWidth(option, index);
        painter.setPen(look().faint);
        painter.drawText(QRect(area.left() - 4, area.top(), width, area.height()), Qt::AlignRight | Qt::AlignVCenter,
                         rank.toString());
        if (const QVariant series = index.data(SeriesRole); series.isValid())
            paintBox(painter, {middle + QPointF(width + 4, -4), QSizeF(8, 8)}, seriesColor(series.toInt()), {}, 4);
    }
    if (const QVariant icon = index.data(IconRole); icon.isValid())
        paintIcon(painter, icon.toString(), {middle + QPointF(-5, -8), QSizeF(16, 16)}, look().faint);
    if (const QVariant tick = index.data(Qt::CheckStateRole); tick.isValid()) {
        QStyleOptionViewItem box = option;
        box.features |= QStyleOptionViewItem::HasCheckIndicator;
        box.rect = QApplication::style()->subElementRect(QStyle::SE_ItemViewItemCheckIndicator, &box, option.widget);
        box.state.setFlag(QStyle::State_On, tick.toInt() == Qt::Checked);
        QApplication::style()->drawPrimitive(QStyle::PE_IndicatorItemViewItemCheck, &box, &painter, option.widget);
    }
}

void paintHeat(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index, double heat) {
    const QColor drift =
        withAlpha(heat > 0 ? QColor(0xE8823A) : QColor(0x3E8FE0), std::isnan(heat) ? 1 : 0.8 * std::abs(heat));
    painter.fillRect(option.rect, std::isnan(heat) ? withAlpha(look().bad, 0.85) : drift);
    painter.setPen(std::isnan(heat) ? look().card : look().text);
    painter.setFont(fontOf(TypeSize::Small));
    if (const QString text = index.data().toString();
        painter.fontMetrics().horizontalAdvance(text) < option.rect.width())
        painter.drawText(option.rect, Qt::AlignCenter, text);
    if (option.state.testFlag(QStyle::State_Selected))
        painter.drawRect(option.rect.adjusted(0, 0, -1, -1));
}

void paintPictures(QPainter& painter, const QModelIndex& index, const QRectF& area) {
    const QRectF inner = area.adjusted(0, 6, 0, -6);
    if (const QVariant share = index.data(ShareRole); share.isValid())
        paintBox(painter, area.adjusted(area.width() * (1 - share.toDouble()), 4, 4, -4),
                 withAlpha(look().accent, 0.18), {}, 2);
    if (const QVariant values = index.data(SparkRole); values.isValid()) {
        const int series = index.data(SeriesRole).toInt();
        paintSpark(painter, inner, values.value<QList<double>>(), series < 0 ? look().faint : seriesColor(series));
    }
    if (const QVariant counts = index.data(BarsRole); counts.isValid())
        paintBars(painter, inner, counts.value<QList<double>>());
    if (const QVariant blocks = index.data(BlocksRole); blocks.isValid())
        paintBlocks(painter, inner, blocks.value<QList<int>>());
}

const QTreeView* wrappingTree(const QStyleOptionViewItem& option) {
    const auto* tree = qobject_cast<const QTreeView*>(option.widget);
    return tree != nullptr && tree->wordWrap() ? tree : nullptr;
}

void paintText(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index, QRect area) {
    const QStringList badges = index.data(BadgesRole).toStringList();
    const QString text = index.data().toString();
    painter.setFont(fontAt(option, index));
    painter.setPen(toneColor(toneOf(index)));
    if (index.data(Qt::TextAlignmentRole) == alignment(true)) {
        // A number that is cut short would be a wrong one, so it rather reaches into the cell before.
        painter.drawText(area, Qt::AlignRight | Qt::AlignVCenter | Qt::TextDontClip, text);
    } else if (wrappingTree(option) != nullptr) {
        painter.drawText(area, Qt::AlignVCenter | Qt::TextWordWrap, text);
    } else {
        const QString shown =
            painter.fontMetrics().elidedText(text, option.textElideMode, area.width() - widthOfBadges(badges) + 1);
        painter.drawText(area, Qt::AlignVCenter, shown);
        area.setLeft(area.left() + painter.fontMetrics().horizontalAdvance(shown) + 2);
        paintBadges(painter, area, badges);
    }
}

} // namespace

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    painter->save();
    if (const QVariant heat = index.data(HeatRole); heat.isValid()) {
        paintHeat(*painter, option, index, heat.toDouble());
    } else {
        if (option.state.testFlag(QStyle::State_Selected))
            painter->fillRect(option.rect, look().accentSoft);
        const QRect area = option.rect.adjusted(cellPadding, 0, -cellPadding, 0);
        paintMarks(*painter, option, index, area);
        paintPictures(*painter, index, area);
        paintText(*painter, option, index, area.adjusted(widthOfMarks(option, index), 0, 0, 0));
    }
    painter->restore();
}

QSize CellDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    const QFontMetrics metrics(fontAt(option, index));
    const QString text = index.data().toString();
    int height = option.fontMetrics.height();
    if (const QTreeView* tree = wrappingTree(option)) {
        int room = tree->columnWidth(index.column()) - 2 * cellPadding - widthOfMarks(option, index);
        for (QModelIndex level = index; level.isValid(); level = level.parent())
            room -= tree->indentation();
        height = metrics.boundingRect(0, 0, std::max(room, 50), 0, Qt::TextWordWrap, text).height();
    }
    const bool hasPicture = index.data(SparkRole).isValid() || index.data(BarsRole).isValid();
    const int width = widthOfMarks(option, index) + metrics.horizontalAdvance(text) +
                      widthOfBadges(index.data(BadgesRole).toStringList());
    return {std::max(width, hasPicture ? pictureWidth : 0) + 2 * cellPadding + 2,
            std::max(height, option.fontMetrics.height()) + rowPadding};
}

} // namespace cairn
