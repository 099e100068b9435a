/// The options of an export, resave or average beside its plan, which follows them as they change.
#pragma once

#include "views/storage/plan_dialog.h"

class QFormLayout;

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
    void addText(std::string& text, const QString& label, const QString& hint, Browse browse = Browse::Nothing);
    /// The first choice is `none`, which is taken as "".
    void addChoice(const QString& label, const QString& none, const QStringList& choices,
                   const std::function<void(const std::string&)>& take);
    void addTick(bool& isTicked, const QString& label);
    void replan();

    OutputOrder order_;
    TypedTexts texts_;
    QFormLayout* fields_;
};

} // namespace cairn
