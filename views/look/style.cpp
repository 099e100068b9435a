#include "views/look/style.h"

#include "views/look/theme.h"

#include <QAbstractButton>
#include <QPainter>
#include <QStyleOption>

namespace cairn {
namespace {

constexpr int controlPadding = 11;

bool has(const QStyleOption& option, QStyle::StateFlag flag) {
    return option.state.testFlag(flag);
}

bool isHovered(const QStyleOption& option) {
    return has(option, QStyle::State_MouseOver) && has(option, QStyle::State_Enabled);
}

bool hasKeyFocus(const QStyleOption& option) {
    return has(option, QStyle::State_HasFocus) && has(option, QStyle::State_KeyboardFocusChange);
}

bool isPrimary(const QStyleOption& option, const QWidget* widget) {
    return widget != nullptr && widget->property("primary").toBool() && has(option, QStyle::State_Enabled);
}

QColor hoverColor() {
    return withAlpha(look().faint, 0.12);
}

void paintStroke(QPainter& painter, QPointF centre, const QPolygonF& points, const QColor& color) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(QPen(color, 1.6, Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin));
    painter.drawPolyline(points.translated(centre));
    painter.restore();
}

void paintChevron(QPainter& painter, const QRectF& area, Qt::ArrowType way) {
    const double sign = way == Qt::UpArrow ? -1 : 1;
    const QPolygonF points = way == Qt::RightArrow ? QPolygonF({{-1.5, -3}, {1.5, 0}, {-1.5, 3}})
                                                   : QPolygonF({{-3, -1.5 * sign}, {0, 1.5 * sign}, {3, -1.5 * sign}});
    paintStroke(painter, area.center(), points, look().faint);
}

void paintButton(QPainter& painter, const QStyleOption& option, const QWidget* widget) {
    const auto* button = qstyleoption_cast<const QStyleOptionButton*>(&option);
    const bool isFlat = button == nullptr || button->features.testFlag(QStyleOptionButton::Flat);
    QColor line = isFlat ? QColor() : look().border;
    if (hasKeyFocus(option))
        line = isPrimary(option, widget) ? look().text : look().accent;
    if (isPrimary(option, widget))
        paintBox(painter, option.rect, look().accent, hasKeyFocus(option) ? line : QColor());
    else if (has(option, QStyle::State_On))
        paintBox(painter, option.rect, look().accentSoft, line);
    else
        paintBox(painter, option.rect, isFlat ? QColor() : look().card, line);
    if (isHovered(option) || has(option, QStyle::State_Sunken))
        paintBox(painter, option.rect, hoverColor());
}

QStyleOptionButton withTextColor(QStyleOptionButton button, const QWidget* widget) {
    if (isPrimary(button, widget))
        button.palette.setColor(QPalette::ButtonText, look().card);
    else if (has(button, QStyle::State_Enabled) && button.features.testFlag(QStyleOptionButton::Flat))
        button.palette.setColor(QPalette::ButtonText, has(button, QStyle::State_On) ? look().accent : look().faint);
    return button;
}

void paintField(QPainter& painter, const QStyleOption& option) {
    const bool isEnabled = has(option, QStyle::State_Enabled);
    paintBox(painter, option.rect, isEnabled ? option.palette.base().color() : look().window,
             has(option, QStyle::State_HasFocus) ? look().accent : look().border);
}

void paintTick(QPainter& painter, const QStyleOption& option) {
    const QRectF box(QRectF(option.rect).center() - QPointF(7, 7), QSizeF(14, 14));
    const QColor color = has(option, QStyle::State_Enabled) ? look().accent : look().quiet;
    if (!has(option, QStyle::State_On))
        return paintBox(painter, box, look().card, isHovered(option) ? color : withAlpha(look().faint, 0.6), 3);
    paintBox(painter, box, color, {}, 3);
    paintStroke(painter, box.center(), QPolygonF({{-3.3, 0.2}, {-1, 2.6}, {3.4, -2.6}}), look().card);
}

void paintTab(QPainter& painter, const QStyleOptionTab& tab) {
    const bool isChosen = has(tab, QStyle::State_Selected);
    const QColor hover = isHovered(tab) ? hoverColor() : QColor();
    paintBox(painter, tab.rect.adjusted(0, 0, -2, 0), isChosen ? look().accentSoft : hover,
             hasKeyFocus(tab) ? look().accent : QColor());
    painter.save();
    painter.setPen(isChosen ? look().accent : has(tab, QStyle::State_Enabled) ? look().faint : look().quiet);
    painter.drawText(tab.rect.adjusted(0, 0, -2, 0), Qt::AlignCenter, tab.text);
    painter.restore();
}

void paintProgress(QPainter& painter, const QStyleOptionProgressBar& bar) {
    QRectF area(bar.rect);
    paintBox(painter, area, look().border, {}, area.height() / 2);
    const bool isKnown = bar.maximum > bar.minimum;
    area.setWidth(isKnown ? area.width() * std::max(bar.progress, 0) / bar.maximum : area.width());
    paintBox(painter, area, withAlpha(look().accent, isKnown ? 1 : 0.35), {}, area.height() / 2);
}

void paintSlider(QPainter& painter, const QStyleOption& option, const QRectF& handle) {
    const QRectF groove(option.rect.left() + 2, handle.center().y() - 1.5, option.rect.width() - 4, 3);
    paintBox(painter, groove, look().quiet, {}, 1.5);
    paintBox(painter, {groove.topLeft(), QPointF(handle.center().x(), groove.bottom())}, look().accent, {}, 1.5);
    paintBox(painter, {handle.center() - QPointF(6, 6), QSizeF(12, 12)}, look().accent,
             hasKeyFocus(option) ? look().text : QColor(), 6);
}

} // namespace

void paintBox(QPainter& painter, const QRectF& area, const QColor& fill, const QColor& line, double radius) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(line.isValid() ? QPen(line) : QPen(Qt::NoPen));
    painter.setBrush(fill.isValid() ? QBrush(fill) : QBrush());
    painter.drawRoundedRect(line.isValid() ? area.adjusted(0.5, 0.5, -0.5, -0.5) : area, radius, radius);
    painter.restore();
}

void Style::polish(QWidget* widget) {
    QProxyStyle::polish(widget);
    if (widget->inherits("QTabBar") || widget->inherits("QAbstractButton"))
        widget->setAttribute(Qt::WA_Hover);
    if (widget->inherits("QScrollBar"))
        widget->setAttribute(Qt::WA_OpaquePaintEvent, false);
}

void Style::drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                          const QWidget* widget) const {
    switch (element) {
    case PE_PanelButtonCommand:
    case PE_PanelButtonTool:
        return paintButton(*painter, *option, widget);
    case PE_PanelLineEdit:
        if (const auto* frame = qstyleoption_cast<const QStyleOptionFrame*>(option);
            frame != nullptr && frame->lineWidth > 0)
            paintField(*painter, *option);
        return;
    case PE_IndicatorCheckBox:
    case PE_IndicatorItemViewItemCheck:
        return paintTick(*painter, *option);
    case PE_IndicatorBranch:
        if (has(*option, State_Children))
            paintChevron(*painter, option->rect.translated(2, 0),
                         has(*option, State_Open) ? Qt::DownArrow : Qt::RightArrow);
        return;
    case PE_PanelItemViewItem:
        if (has(*option, State_Selected))
            painter->fillRect(option->rect, look().accentSoft);
        return;
    case PE_FrameFocusRect:
        if (hasKeyFocus(*option) && (widget == nullptr || !widget->inherits("QPushButton")))
            paintBox(*painter, option->rect, {}, withAlpha(look().accent, 0.7), 3);
        return;
    case PE_PanelScrollAreaCorner:
    case PE_FrameTabBarBase:
        return;
    default:
        QProxyStyle::drawPrimitive(element, option, painter, widget);
    }
}

void Style::drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                        const QWidget* widget) const {
    if (element == CE_Splitter)
        return;
    if (const auto* box = qstyleoption_cast<const QStyleOptionComboBox*>(option);
        box != nullptr && element == CE_ComboBoxLabel) {
        QStyleOptionComboBox label = *box;
        const int room = subControlRect(CC_ComboBox, box, SC_ComboBoxEditField, widget).width();
        label.currentText = box->fontMetrics.elidedText(box->currentText, Qt::ElideMiddle, room);
        return QProxyStyle::drawControl(element, &label, painter, widget);
    }
    if (element == CE_PushButtonBevel)
        return paintButton(*painter, *option, widget);
    if (const auto* tab = qstyleoption_cast<const QStyleOptionTab*>(option); tab != nullptr && element == CE_TabBarTab)
        return paintTab(*painter, *tab);
    if (const auto* bar = qstyleoption_cast<const QStyleOptionProgressBar*>(option);
        bar != nullptr && element == CE_ProgressBar)
        return paintProgress(*painter, *bar);
    if (element == CE_MenuBarEmptyArea || element == CE_HeaderSection || element == CE_HeaderEmptyArea)
        return painter->fillRect(option->rect, look().card);
    if (element == CE_MenuBarItem) {
        painter->fillRect(option->rect, has(*option, State_Selected) ? look().accentSoft : look().card);
        // NOLINTNEXTLINE(bugprone-parent-virtual-call): Fusion would draw a line below it.
        return QCommonStyle::drawControl(element, option, painter, widget);
    }
    if (const auto* button = qstyleoption_cast<const QStyleOptionButton*>(option);
        button != nullptr && element == CE_PushButtonLabel) {
        const QStyleOptionButton label = withTextColor(*button, widget);
        return QProxyStyle::drawControl(element, &label, painter, widget);
    }
    QProxyStyle::drawControl(element, option, painter, widget);
}

void Style::drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                               const QWidget* widget) const {
    const auto areaOf = [&](SubControl part) { return QRectF(subControlRect(control, option, part, widget)); };
    if (const auto* box = qstyleoption_cast<const QStyleOptionComboBox*>(option)) {
        if (box->frame)
            paintField(*painter, *option);
        else
            paintButton(*painter, *option, widget);
        paintChevron(*painter, areaOf(SC_ComboBoxArrow), Qt::DownArrow);
    } else if (control == CC_SpinBox) {
        paintField(*painter, *option);
        paintChevron(*painter, areaOf(SC_SpinBoxUp).translated(-1, 1), Qt::UpArrow);
        paintChevron(*painter, areaOf(SC_SpinBoxDown).translated(-1, -1), Qt::DownArrow);
    } else if (control == CC_ScrollBar) {
        paintBox(*painter, areaOf(SC_ScrollBarSlider).adjusted(2, 2, -2, -2),
                 isHovered(*option) ? look().faint : look().quiet, {}, 3);
    } else if (control == CC_Slider) {
        paintSlider(*painter, *option, areaOf(SC_SliderHandle));
    } else {
        QProxyStyle::drawComplexControl(control, option, painter, widget);
    }
}

QRect Style::subControlRect(ComplexControl control, const QStyleOptionComplex* option, SubControl part,
                            const QWidget* widget) const {
    const auto* bar = qstyleoption_cast<const QStyleOptionSlider*>(option);
    if (control != CC_ScrollBar || bar == nullptr)
        return QProxyStyle::subControlRect(control, option, part, widget);
    // A scroll bar has no arrows, so its groove is all of it.
    const bool isUpright = bar->orientation == Qt::Vertical;
    const int length = isUpright ? bar->rect.height() : bar->rect.width();
    const double whole = static_cast<double>(bar->maximum) - bar->minimum + bar->pageStep;
    const int size = std::min(length, std::max(28, static_cast<int>(length * (bar->pageStep / std::max(whole, 1.0)))));
    const int start =
        sliderPositionFromValue(bar->minimum, bar->maximum, bar->sliderPosition, length - size, bar->upsideDown);
    const auto stretch = [&](int from, int to) {
        return isUpright ? QRect(0, from, bar->rect.width(), to - from) : QRect(from, 0, to - from, bar->rect.height());
    };
    switch (part) {
    case SC_ScrollBarGroove:
        return stretch(0, length);
    case SC_ScrollBarSlider:
        return stretch(start, start + size);
    case SC_ScrollBarSubPage:
        return stretch(0, start);
    case SC_ScrollBarAddPage:
        return stretch(start + size, length);
    default:
        return {};
    }
}

QSize Style::sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& contents,
                              const QWidget* widget) const {
    const QSize usual = QProxyStyle::sizeFromContents(type, option, contents, widget);
    const int height = option->fontMetrics.height() + controlPadding;
    if (type == CT_PushButton)
        return {contents.width() + 2 * controlPadding, height};
    if (const auto* tab = qstyleoption_cast<const QStyleOptionTab*>(option); tab != nullptr && type == CT_TabBarTab)
        return {option->fontMetrics.horizontalAdvance(tab->text) + 2 * controlPadding, height};
    if (type == CT_ComboBox || type == CT_SpinBox || type == CT_LineEdit)
        return {usual.width() + 4, height};
    return usual;
}

int Style::pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const {
    if (metric == PM_ScrollBarExtent || metric == PM_SplitterWidth)
        return 10;
    return metric == PM_TabBarTabOverlap ? 0 : QProxyStyle::pixelMetric(metric, option, widget);
}

int Style::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget, QStyleHintReturn* data) const {
    if (hint == SH_DialogButtonBox_ButtonsHaveIcons || hint == SH_ComboBox_Popup || hint == SH_EtchDisabledText ||
        hint == SH_ItemView_ActivateItemOnSingleClick)
        return 0;
    return QProxyStyle::styleHint(hint, option, widget, data);
}

} // namespace cairn
