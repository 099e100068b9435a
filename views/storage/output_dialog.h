#pragma once

#include "views/storage/plan_dialog.h"

class QFormLayout;

namespace cairn {

/// The options of an export, resave or average beside its plan, which follows them as they change.
class OutputDialog : public PlanDialog {
public:
    OutputDialog(OutputKind kind, std::vector<Selected> selection, Changes& changes, QWidget* parent);

private:
    enum class Browse : std::uint8_t { Nothing, ToOpen, ToSave, Folder };

    void addExportFields();
    void addResaveFields();
    void addText(const std::string& key, const QString& label, const QString& hint, Browse browse = Browse::Nothing);
    void addChoice(const std::string& key, const QString& label, const QStringList& choices);
    void addTick(const std::string& key, const QString& label);
    void set(const std::string& key, const QString& text);
    void replan();

    OutputKind kind_;
    std::vector<Selected> selection_;
    OutputForm form_;
    QFormLayout* fields_;
};

} // namespace cairn
