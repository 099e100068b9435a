/// Small widgets, made the same way everywhere.
#pragma once

#include "views/look/theme.h"

#include <QWidget>

#include <span>

class QBoxLayout;
class QCheckBox;
class QComboBox;
class QLabel;
class QPushButton;
class QSplitter;
class QTabBar;

namespace cairn {

/// The room between cards, and around them.
constexpr int gap = 10;

/// Gives a widget the name that screen readers and tests know it by.
void setName(QWidget& widget, const QString& name);

/// A label that never takes its text for HTML, and lets it be selected.
QLabel* plainLabel(const QString& name, Tone tone = Tone::Normal);
/// Plain text on one line, which gives way to an ellipsis where it does not fit.
QLabel* elidedLabel(const QString& name, Tone tone = Tone::Normal, Qt::TextElideMode mode = Qt::ElideRight);
/// A fixed text of the window's own.
QLabel* caption(const QString& text, Tone tone = Tone::Faint);
void setTone(QLabel& label, Tone tone);
/// Hides it while it is empty.
void showText(QLabel& label, const QString& text);
/// For after a change of palette.
void renewTones(QWidget& window);

QCheckBox* tickBox(const QString& text, bool isTicked = false);
/// Its tick is remembered with the window's layout, so it must be for looks only.
QCheckBox* optionBox(const QString& text, bool isTicked = false);
QComboBox* choiceBox(const QString& name, const QStringList& choices);
/// The same without a frame, for a row of controls above a view.
QComboBox* flatChoiceBox(const QString& name, const QStringList& choices = {});
/// Replaces the choices unless they are the same, and makes the box as wide as the chosen one.
void setChoices(QComboBox& box, const QStringList& choices, int chosen);
/// One of a few, side by side.
QTabBar* segments(const QString& name, const QStringList& choices);

/// Shows only some of the choices.
void offerSegments(QTabBar& bar, std::span<const bool> offered);

enum class Emphasis : std::uint8_t { Flat, Normal, Primary };
QPushButton* namedButton(const QString& text, Emphasis emphasis = Emphasis::Normal);
/// It has the action's text unless it is given one, and is enabled with it.
QPushButton* actionButton(QAction& action, Emphasis emphasis = Emphasis::Normal, const QString& text = {});
QPushButton* iconButton(const QString& icon, const QString& name);

/// A row of controls. The one that is `stretched` takes the spare room; null leaves a gap.
QBoxLayout* controlRow(std::initializer_list<QWidget*> controls, QWidget* stretched = nullptr);
/// Lays a panel out from top to bottom, without margins.
QBoxLayout* panelLayout(QWidget& panel, int spacing = 0);
/// Its sizes are remembered under its name.
QSplitter* splitterOf(const QString& name, Qt::Orientation orientation, const QList<QWidget*>& parts,
                      const QList<int>& shares);

/// A rounded sheet on the window's background, laid out from top to bottom.
class Card : public QWidget {
public:
    /// Views reach nearly to its edge, and text keeps its distance.
    enum class Padding : std::uint8_t { ForViews, ForText };

    explicit Card(Padding padding = Padding::ForViews);
    QBoxLayout& column() const { return *column_; }
    /// For one that lies over others.
    void setRaised() { isRaised_ = true; }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QBoxLayout* column_;
    bool isRaised_ = false;
};

Card* cardOf(QWidget* view);
/// A widget that has only this layout.
QWidget* holderOf(QLayout* layout);
/// Scrolls a widget that can outgrow its room, without a frame or a background.
QWidget* scrolling(QWidget* contents, const QString& name);
/// A button that shows and hides a widget, which is hidden at first.
QPushButton* disclosureOf(QWidget& hidden, const QString& text);

} // namespace cairn
