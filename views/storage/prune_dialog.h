/// The rules, and the plan as it follows them: in a table with a tick for each row, and on the metric curves.
#pragma once

#include "model/storage/prune_model.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QSpinBox;

namespace cairn {

class CurvePlot;
class ItemView;

class PruneDialog : public QDialog {
public:
    /// `metrics` are offered to rank by.
    PruneDialog(const std::string& folder, std::vector<std::string> metrics, Changes& changes, QWidget* parent);
    ~PruneDialog() override;

private:
    struct Rule {
        QCheckBox* isOn;
        QSpinBox* amount;
    };

    QLayout* makeRules();
    Rule addRule(QLayout& row, const QString& label, int amount, const QString& unit);
    void readRules();
    void showPlan();
    void showDoubt(const std::vector<Doubt>& doubts);
    void acceptSuggestion();
    void showCurves();

    std::string folder_;
    std::vector<std::string> metrics_;
    PruneModel model_;
    Rule best_{};
    Rule last_{};
    Rule every_{};
    Rule within_{};
    QComboBox* metric_;
    QComboBox* mode_;
    QLineEdit* patterns_;
    QCheckBox* slims_;
    QCheckBox* removesDamaged_;
    QCheckBox* isPermanent_;
    ItemView* table_;
    CurvePlot* plot_;
    QLabel* doubtText_;
    QPushButton* settle_;
    Doubt doubt_; ///< The one on show.
    QString badPattern_;
    QLabel* warnings_;
    QLabel* summary_;
    QPushButton* confirm_;
};

} // namespace cairn
