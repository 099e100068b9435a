/// Small widgets, made the same way everywhere.
#pragma once

#include "model/shell/roles.h"

#include <QWidget>

class QBoxLayout;
class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;

namespace cairn {

class SortFilterModel;

/// Gives a widget the name that screen readers and tests know it by.
void setName(QWidget& widget, const QString& name);

/// A label that never takes its text for HTML, and lets it be selected.
QLabel* plainLabel(const QString& name, bool wraps = true);
/// Plain text on one line, which ends in an ellipsis where it does not fit.
QLabel* elidedLabel(const QString& name);
void setBold(QLabel& label);
void setTone(QLabel& label, Tone tone);
/// For after a change of palette.
void renewTones(QWidget& window);

QLineEdit* filterEdit(const QString& name, SortFilterModel& model);
/// Outside a dialog, its tick is remembered with the window's layout.
QCheckBox* optionBox(const QString& text, bool isTicked = false);
QComboBox* choiceBox(const QString& name, const QStringList& choices);
QPushButton* namedButton(const QString& text);

/// A row of controls above a view. The one that is `stretched` takes the spare room; null leaves a gap.
QBoxLayout* controlRow(std::initializer_list<QWidget*> controls, QWidget* stretched);
/// Lays a panel out from top to bottom, without margins.
QBoxLayout* panelLayout(QWidget& panel);

} // namespace cairn
