#include "views/widgets/widgets.h"

#include "model/shell/qt_text.h"
#include "views/look/icons.h"
#include "views/look/style.h"

#include <QAbstractItemView>
#include <QAction>
#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QEvent>
#include <QLabel>
#include <QPainter>
#include <QPushButton>
#include <QScrollArea>
#include <QSplitter>
#include <QTabBar>

namespace cairn {
namespace {

constexpr int widestChoice = 260;

class ElidedLabel : public QLabel {
public:
    explicit ElidedLabel(Qt::TextElideMode mode) : mode_(mode) {}

protected:
    bool event(QEvent* event) override {
        if (event->type() == QEvent::ToolTip)
            setToolTip(fontMetrics().horizontalAdvance(text()) > width() ? plainTooltip(text()) : QString());
        return QLabel::event(event);
    }

    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter(this).drawText(contentsRect(), static_cast<int>(alignment()),
                                fontMetrics().elidedText(text(), mode_, contentsRect().width() + 1));
    }

private:
    Qt::TextElideMode mode_;
};

QLabel* madePlain(QLabel* label, const QString& name, Tone tone) {
    label->setObjectName(name);
    label->setTextFormat(Qt::PlainText);
    // Long text from a file must not widen the window.
    label->setMinimumWidth(1);
    setTone(*label, tone);
    if (tone == Tone::Heading)
        label->setFont(fontOf(TypeSize::Normal, true));
    return label;
}

void fitToChoice(QComboBox& box) {
    box.setFixedWidth(std::min(box.fontMetrics().horizontalAdvance(box.currentText()), widestChoice) + 32);
}

} // namespace

void setName(QWidget& widget, const QString& name) {
    widget.setObjectName(name);
    widget.setAccessibleName(name);
}

QLabel* plainLabel(const QString& name, Tone tone) {
    QLabel* label = madePlain(new QLabel, name, tone);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setWordWrap(true);
    return label;
}

QLabel* elidedLabel(const QString& name, Tone tone, Qt::TextElideMode mode) {
    QLabel* label = madePlain(new ElidedLabel(mode), name, tone);
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    return label;
}

QLabel* caption(const QString& text, Tone tone) {
    QLabel* label = madePlain(new QLabel(text), {}, tone);
    label->setMinimumWidth(0);
    return label;
}

void setTone(QLabel& label, Tone tone) {
    QPalette own;
    own.setColor(QPalette::WindowText, toneColor(tone));
    label.setPalette(own);
    label.setProperty("tone", toVariant(tone));
}

void showText(QLabel& label, const QString& text) {
    label.setText(text);
    label.setHidden(text.isEmpty());
}

void renewTones(QWidget& window) {
    for (QLabel* label : window.findChildren<QLabel*>()) {
        if (const QVariant tone = label->property("tone"); tone.isValid())
            setTone(*label, static_cast<Tone>(tone.toInt()));
    }
}

QCheckBox* tickBox(const QString& text, bool isTicked) {
    auto* box = new QCheckBox(text);
    setName(*box, text);
    box->setChecked(isTicked);
    return box;
}

QCheckBox* optionBox(const QString& text, bool isTicked) {
    QCheckBox* box = tickBox(text, isTicked);
    box->setProperty("is remembered", true);
    return box;
}

QComboBox* choiceBox(const QString& name, const QStringList& choices) {
    auto* box = new QComboBox;
    setName(*box, name);
    box->setToolTip(name);
    box->setMaxVisibleItems(20);
    box->addItems(choices);
    return box;
}

QComboBox* flatChoiceBox(const QString& name, const QStringList& choices) {
    QComboBox* box = choiceBox(name, {});
    box->setFrame(false);
    setChoices(*box, choices, 0);
    QObject::connect(box, &QComboBox::currentIndexChanged, box, [box] { fitToChoice(*box); });
    return box;
}

void setChoices(QComboBox& box, const QStringList& choices, int chosen) {
    if (box.property("choices").toStringList() != choices) {
        box.setProperty("choices", choices);
        box.clear();
        box.addItems(choices);
        const auto longest = std::ranges::max_element(choices, {}, &QString::size);
        const int widest = choices.isEmpty() ? 0 : box.fontMetrics().horizontalAdvance(*longest);
        box.view()->setMinimumWidth(std::min(widest, 2 * widestChoice) + 44);
    }
    box.setCurrentIndex(chosen);
    if (!box.hasFrame())
        fitToChoice(box);
}

QTabBar* segments(const QString& name, const QStringList& choices) {
    auto* bar = new QTabBar;
    setName(*bar, name);
    bar->setDrawBase(false);
    bar->setExpanding(false);
    bar->setUsesScrollButtons(false);
    bar->setElideMode(Qt::ElideNone);
    for (const QString& choice : choices)
        bar->addTab(choice);
    return bar;
}

void offerSegments(QTabBar& bar, std::span<const bool> offered) {
    // Qt forgets to lay the bar out again when it is told of a tab that has not changed.
    for (int tab = 0; tab < bar.count(); ++tab) {
        if (bar.isTabVisible(tab) != offered[tab])
            bar.setTabVisible(tab, offered[tab]);
    }
    bar.updateGeometry();
}

QPushButton* namedButton(const QString& text, Emphasis emphasis) {
    auto* button = new QPushButton(text);
    setName(*button, text);
    button->setFlat(emphasis == Emphasis::Flat);
    button->setProperty("primary", emphasis == Emphasis::Primary);
    button->setAutoDefault(false);
    return button;
}

QPushButton* actionButton(QAction& action, Emphasis emphasis, const QString& text) {
    QPushButton* button = namedButton({}, emphasis);
    const auto follow = [button, &action, text] {
        button->setText(text.isEmpty() ? action.text().remove('&') : text);
        button->setToolTip(action.toolTip());
        button->setEnabled(action.isEnabled());
        setName(*button, button->text());
    };
    follow();
    QObject::connect(&action, &QAction::changed, button, follow);
    QObject::connect(button, &QPushButton::clicked, &action, &QAction::trigger);
    return button;
}

QPushButton* iconButton(const QString& icon, const QString& name) {
    QPushButton* button = namedButton({}, Emphasis::Flat);
    setName(*button, name);
    button->setToolTip(name);
    button->setIcon(iconNamed(icon));
    button->setFixedSize(26, 26);
    return button;
}

QBoxLayout* controlRow(std::initializer_list<QWidget*> controls, QWidget* stretched) {
    auto* row = new QHBoxLayout;
    row->setContentsMargins({});
    row->setSpacing(6);
    for (QWidget* control : controls) {
        if (control == nullptr)
            row->addStretch(1);
        else
            row->addWidget(control, control == stretched ? 1 : 0);
    }
    return row;
}

QBoxLayout* panelLayout(QWidget& panel, int spacing) {
    auto* layout = new QVBoxLayout(&panel);
    layout->setContentsMargins({});
    layout->setSpacing(spacing);
    return layout;
}

QSplitter* splitterOf(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& parts,
                      const QList<int>& shares) {
    auto* splitter = new QSplitter(orientation);
    splitter->setObjectName(name);
    splitter->setChildrenCollapsible(false);
    QList<int> sizes;
    for (qsizetype i = 0; i < parts.size(); ++i) {
        splitter->addWidget(parts[i]);
        sizes << 100 * shares[i];
    }
    splitter->setSizes(sizes);
    splitter->setProperty("first sizes", QVariant::fromValue(sizes));
    return splitter;
}

Card::Card(Padding padding) : column_(new QVBoxLayout(this)) {
    const bool isForText = padding == Padding::ForText;
    column_->setContentsMargins(isForText ? QMargins(14, 10, 14, 10) : QMargins(1, 4, 1, 4));
    column_->setSpacing(isForText ? 5 : 0);
}

void Card::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    paintBox(painter, rect(), isRaised_ ? look().accentSoft : look().card, isRaised_ ? look().accent : look().border,
             6);
}

QWidget* holderOf(QLayout* layout) {
    auto* holder = new QWidget;
    holder->setLayout(layout);
    return holder;
}

QWidget* scrolling(QWidget* contents, const QString& name) {
    auto* area = new QScrollArea;
    setName(*area, name);
    area->setFrameShape(QFrame::NoFrame);
    area->setWidgetResizable(true);
    area->setWidget(contents);
    contents->setAutoFillBackground(false);
    area->viewport()->setAutoFillBackground(false);
    return area;
}

QPushButton* disclosureOf(QWidget& hidden, const QString& text) {
    QPushButton* button = namedButton(text, Emphasis::Flat);
    button->setCheckable(true);
    button->setIcon(iconNamed("plus"));
    button->setSizePolicy(QSizePolicy::Fixed, QSizePolicy::Fixed);
    hidden.hide();
    QObject::connect(button, &QPushButton::toggled, &hidden, &QWidget::setVisible);
    return button;
}

Card* cardOf(QWidget* view) {
    auto* card = new Card;
    card->column().addWidget(view, 1);
    return card;
}

} // namespace cairn
