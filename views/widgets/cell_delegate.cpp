#include "views/widgets/cell_delegate.h"

#include "views/plots/color_map.h"
#include "views/shell/theme.h"

#include <QPainter>
#include <QTreeView>

#include <cmath>

namespace cairn {
namespace {

constexpr int badgePadding = 6;
constexpr int badgeGap = 4;

Tone toneOf(const QModelIndex& index) {
    return static_cast<Tone>(index.data(ToneRole).toInt());
}

bool isBold(const QModelIndex& index) {
    return toneOf(index) == Tone::Heading || toneOf(index) == Tone::Good;
}

int badgeWidth(const QStyleOptionViewItem& option, const QString& badge) {
    return option.fontMetrics.horizontalAdvance(badge) + 2 * badgePadding;
}

QColor badgeColor(const QString& badge) {
    if (badge == "best")
        return {0x00, 0x79, 0x5A};
    if (badge == "latest")
        return {0x1F, 0x5F, 0x99};
    if (badge == "incomplete")
        return {0x9A, 0x67, 0x00};
    const bool isNoFault = badge == "link" || badge == "unsupported" || badge == "no model" || badge == "unsure";
    return isNoFault ? QColor(0x666A70) : QColor(0xC23B00);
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

/// Under a number the bar is a thin line, and alone it fills the cell.
void paintSections(QPainter& painter, const QStyleOptionViewItem& option, const QList<double>& shares, bool isAlone) {
    QRectF bar = QRectF(option.rect).adjusted(6, 5, -4, -5);
    if (!isAlone)
        bar = QRectF(bar.left(), option.rect.bottom() - 3, bar.width() + 1, 2);
    const double full = bar.width();
    if (option.state.testFlag(QStyle::State_Selected))
        painter.fillRect(bar.adjusted(-1, -1, 1, 1), option.palette.base());
    for (qsizetype section = 0; section < shares.size(); ++section) {
        bar.setWidth(full * shares[section]);
        painter.fillRect(bar, sectionColor(static_cast<std::size_t>(section), option.palette));
        bar.moveLeft(bar.right());
    }
}

void paintHeat(QPainter& painter, const QStyleOptionViewItem& option, const QModelIndex& index, double heat) {
    const bool isBad = std::isnan(heat);
    const QColor drift = withAlpha(heat > 0 ? QColor(0xD6604D) : QColor(0x4393C3), isBad ? 1 : 0.85 * std::abs(heat));
    painter.fillRect(option.rect, isBad ? withAlpha(ColorMap::nanColor, 0.5) : drift);
    painter.setPen(option.palette.text().color());
    if (const QString text = index.data().toString(); option.fontMetrics.horizontalAdvance(text) < option.rect.width())
        painter.drawText(option.rect, Qt::AlignCenter, text);
    if (option.state.testFlag(QStyle::State_Selected)) {
        painter.setPen(option.palette.text().color());
        painter.drawRect(option.rect.adjusted(0, 0, -1, -1));
    }
}

/// Of a row in a tree that wraps its lines; 0 in any other view.
int wrappedHeight(const QStyleOptionViewItem& option, const QModelIndex& index) {
    const auto* tree = qobject_cast<const QTreeView*>(option.widget);
    if (tree == nullptr || !tree->wordWrap())
        return 0;
    int room = tree->columnWidth(index.column()) - 12;
    for (QModelIndex level = index; level.isValid(); level = level.parent())
        room -= tree->indentation();
    QFont font = option.font;
    font.setBold(isBold(index));
    return QFontMetrics(font)
        .boundingRect(0, 0, std::max(room, 50), 0, Qt::TextWordWrap, index.data().toString())
        .height();
}

} // namespace

bool needsGap(const QAbstractItemModel& model, int column) {
    const auto isNumeric = [&](int section) {
        return model.headerData(section, Qt::Horizontal, Qt::TextAlignmentRole) == alignment(true);
    };
    return column > 0 && isNumeric(column - 1) && !isNumeric(column);
}

void CellDelegate::initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const {
    QStyledItemDelegate::initStyleOption(option, index);
    option->palette.setColor(QPalette::Text, toneColor(toneOf(index), option->palette));
    option->font.setBold(isBold(index));
    option->fontMetrics = QFontMetrics(option->font);
    if (needsGap(*index.model(), index.column()))
        option->text.prepend("  ");
    if (index.data(BadgesRole).isValid())
        option->text.clear();
    if (const QVariant series = index.data(SeriesRole); series.isValid()) {
        QPixmap swatch(32, 32);
        swatch.fill(seriesColor(series.toUInt(), option->palette));
        option->icon.addPixmap(swatch, QIcon::Normal);
        option->icon.addPixmap(swatch, QIcon::Selected);
        option->decorationSize = {9, 9};
        option->features |= QStyleOptionViewItem::HasDecoration;
    }
}

void CellDelegate::paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const {
    const QVariant heat = index.data(HeatRole);
    if (!heat.isValid())
        QStyledItemDelegate::paint(painter, option, index);
    painter->save();
    painter->setClipRect(option.rect);
    if (const QVariant share = index.data(ShareRole); share.isValid()) {
        QRectF bar = QRectF(option.rect).adjusted(4, 3, -1, -3);
        bar.setLeft(bar.right() - bar.width() * share.toDouble());
        painter->fillRect(bar, option.state.testFlag(QStyle::State_Selected)
                                   ? withAlpha(Qt::black, 0.15)
                                   : withAlpha(seriesColor(0, option.palette), 0.18));
    }
    if (heat.isValid())
        paintHeat(*painter, option, index, heat.toDouble());
    if (const QVariant shares = index.data(SectionsRole); shares.isValid())
        paintSections(*painter, option, shares.value<QList<double>>(), index.data().toString().isEmpty());
    paintBadges(*painter, option, index.data(BadgesRole).toStringList());
    painter->restore();
}

QSize CellDelegate::sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const {
    QSize size = QStyledItemDelegate::sizeHint(option, index);
    for (const QString& badge : index.data(BadgesRole).toStringList())
        size.rwidth() += badgeWidth(option, badge) + badgeGap;
    return {size.width() + 6, std::max(option.fontMetrics.height(), wrappedHeight(option, index)) + 8};
}

} // namespace cairn
