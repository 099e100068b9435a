#include "views/widgets/widgets.h"

#include "model/shell/qt_text.h"
#include "model/shell/sort_filter_model.h"
#include "views/shell/theme.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QEvent>
#include <QLabel>
#include <QLineEdit>
#include <QPainter>
#include <QPushButton>

namespace cairn {
namespace {

class ElidedLabel : public QLabel {
protected:
    bool event(QEvent* event) override {
        if (event->type() == QEvent::ToolTip)
            setToolTip(fontMetrics().horizontalAdvance(text()) > width() ? plainTooltip(text()) : QString());
        return QLabel::event(event);
    }

    void paintEvent(QPaintEvent* /*event*/) override {
        QPainter(this).drawText(rect(), static_cast<int>(alignment()),
                                fontMetrics().elidedText(text(), Qt::ElideRight, width()));
    }
};

QLabel* madePlain(QLabel* label, const QString& name) {
    label->setObjectName(name);
    label->setTextFormat(Qt::PlainText);
    // Long text from a file must not widen the window.
    label->setMinimumWidth(1);
    return label;
}

} // namespace

void setName(QWidget& widget, const QString& name) {
    widget.setObjectName(name);
    widget.setAccessibleName(name);
}

QLabel* plainLabel(const QString& name, bool wraps) {
    QLabel* label = madePlain(new QLabel, name);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    label->setWordWrap(wraps);
    return label;
}

QLabel* elidedLabel(const QString& name) {
    QLabel* label = madePlain(new ElidedLabel, name);
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    return label;
}

void setBold(QLabel& label) {
    QFont font = label.font();
    font.setBold(true);
    label.setFont(font);
}

void setTone(QLabel& label, Tone tone) {
    QPalette own;
    own.setColor(QPalette::WindowText, toneColor(tone, own));
    label.setPalette(own);
    label.setProperty("tone", toVariant(tone));
}

void renewTones(QWidget& window) {
    for (QLabel* label : window.findChildren<QLabel*>()) {
        if (const QVariant tone = label->property("tone"); tone.isValid())
            setTone(*label, static_cast<Tone>(tone.toInt()));
    }
}

QLineEdit* filterEdit(const QString& name, SortFilterModel& model) {
    auto* edit = new QLineEdit;
    setName(*edit, name);
    edit->setPlaceholderText(name);
    edit->setClearButtonEnabled(true);
    QObject::connect(edit, &QLineEdit::textChanged, &model, &SortFilterModel::setFilter);
    return edit;
}

QCheckBox* optionBox(const QString& text, bool isTicked) {
    auto* box = new QCheckBox(text);
    setName(*box, text);
    box->setChecked(isTicked);
    return box;
}

QComboBox* choiceBox(const QString& name, const QStringList& choices) {
    auto* box = new QComboBox;
    setName(*box, name);
    box->setToolTip(name);
    box->addItems(choices);
    return box;
}

QPushButton* namedButton(const QString& text) {
    auto* button = new QPushButton(text);
    setName(*button, text);
    return button;
}

QBoxLayout* controlRow(std::initializer_list<QWidget*> controls, QWidget* stretched) {
    auto* row = new QHBoxLayout;
    row->setContentsMargins(8, 4, 6, 4);
    row->setSpacing(8);
    for (QWidget* control : controls) {
        if (control == nullptr)
            row->addStretch(1);
        else
            row->addWidget(control, control == stretched ? 1 : 0);
    }
    return row;
}

QBoxLayout* panelLayout(QWidget& panel) {
    auto* layout = new QVBoxLayout(&panel);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    return layout;
}

} // namespace cairn
