/// The options of an export, resave or average above its plan, which follows them as they change.
#pragma once

#include "model/storage/output_proposal.h"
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
    void addSource();
    void addMerging();
    void addAdvancedExportFields();
    /// Fills in the sources and the formats that suit the checkpoint, and chooses among them unless the user has.
    void showOffer(const ExportOffer& offer);
    /// Shows only the fields that the chosen format and the checkpoint have a use for.
    void showFittingFields();
    void addResaveFields();
    void addPrecision();
    QLineEdit* addDestination();
    /// The fields that follow are hidden until they are asked for.
    void startAdvanced();
    /// Keeps the format and the destination's suffix in agreement, whichever is changed.
    void tieFormatToDestination();
    QLineEdit* addText(std::string& text, const QString& label, const QString& hint, Browse browse = Browse::Nothing);
    QCheckBox* addTick(bool& isTicked, const QString& label);
    void replan();

    OutputOrder order_;
    TypedTexts texts_;
    QWidget* form_;
    QFormLayout* fields_;     ///< Where the next field goes.
    QFormLayout* mainFields_; ///< Those that are not under “Advanced”.
    QComboBox* source_ = nullptr;
    QComboBox* format_ = nullptr;
    QLabel* formatMeaning_ = nullptr;
    QCheckBox* merging_ = nullptr;
    QLineEdit* base_ = nullptr;
    QLineEdit* destination_ = nullptr;
    ExportOffer offer_;
    std::string suggested_; ///< The destination, for as long as the user has not changed it.
    JobLane offerLane_;
};

} // namespace cairn
