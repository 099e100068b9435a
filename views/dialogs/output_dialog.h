/// The options of an export, resave or average above its plan, which follows them as they change.
#pragma once

#include "views/dialogs/plan_dialog.h"

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLineEdit;

namespace cairn {

class OutputDialog : public PlanDialog {
public:
    OutputDialog(OutputKind kind, std::vector<Subject> selection, Changes& changes, QWidget* parent);

private:
    enum class Browse : std::uint8_t { Nothing, ToOpen, ToSave, Folder };

    /// The fields whose text has to be parsed, and so can be wrong while it is being typed.
    struct TypedTexts {
        std::string renames;
        std::string shardSize;
        std::string trialInputs;
        std::string sparsity;

        OutputOrder parsedInto(OutputOrder order) const;
    };

    void addExportFields();
    void addResaveFields();
    void addPrecision();
    QLineEdit* addDestination();
    /// The fields that follow are hidden until they are asked for.
    void startAdvanced();
    /// Keeps the format and the destination's suffix in agreement, whichever is changed.
    void tie(QComboBox& format, QLineEdit& destination);
    QLineEdit* addText(std::string& text, const QString& label, const QString& hint, Browse browse = Browse::Nothing);
    QCheckBox* addTick(bool& isTicked, const QString& label);
    void replan();

    OutputOrder order_;
    TypedTexts texts_;
    QWidget* form_;
    QFormLayout* fields_;
};

} // namespace cairn
