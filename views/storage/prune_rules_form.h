/// The rules of a prune, as controls. Nothing here is remembered, so each window starts from the same safe rules.
#pragma once

#include "model/shell/workspace.h"

#include <QWidget>

class QBoxLayout;
class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QSpinBox;
class QTabBar;

namespace cairn {

class PruneRulesForm : public QWidget {
    Q_OBJECT

public:
    explicit PruneRulesForm(Workspace& workspace);

    bool isPermanent() const;
    /// Why there are no rules, or "".
    const QString& badPattern() const { return badPattern_; }

Q_SIGNALS:
    void permanenceChanged();

private:
    struct Rule {
        QCheckBox* isOn = nullptr;
        QSpinBox* amount = nullptr;
    };

    Rule addRule(const QString& label, bool isOn, int amount, const QString& unit);
    QWidget* makeAdvanced();
    void startOver();
    void offerMetrics();
    void readRules();
    void showDoubt();
    void acceptSuggestion();

    Workspace& workspace_;
    QBoxLayout* column_;
    Rule best_;
    Rule last_;
    Rule every_;
    Rule within_;
    QComboBox* metric_;
    QTabBar* fate_;
    QComboBox* mode_;
    QLineEdit* patterns_;
    QCheckBox* removesDamaged_;
    QCheckBox* isPermanent_;
    QPushButton* advanced_ = nullptr;
    QLabel* doubtText_;
    QPushButton* settle_;
    std::vector<std::string> metrics_;
    std::string chosenMetric_;
    Doubt doubt_;
    QString badPattern_;
};

} // namespace cairn
