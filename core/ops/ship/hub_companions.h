/// The files that go into a folder for `from_pretrained` as they are: the tokenizer, templates, settings and code.
#pragma once

#include "core/frameworks/hub/hub_folder.h"
#include "core/ops/ship/exported_model.h"

#include <set>

namespace cairn {

/// Adds copies to a plan. It never adds a file whose name the plan has already.
class HubCompanions {
public:
    HubCompanions(std::string output, OutputPlan& plan, const Context& context)
        : output_(std::move(output)), plan_(plan), context_(context) {}

    /// Each file comes from the first folder that has it. Only `own` describes this model, and so gives its card.
    void take(const std::vector<std::string>& folders, const std::string& own);
    /// The lists of a model's modules or components.
    void takeIndexes(const std::string& folder);
    /// What loaders read of a module or a component.
    void takeSubfolder(const std::string& folder, const std::string& name, bool withWeights);
    bool hasTokenizer() const { return hasTokenizer_; }

    /// Names the copies, and gives a line to each file of the checkpoint that neither is written nor has one.
    void describe(const ExportedModel& model);
    /// Throws where the output folder has a file that loaders would take for part of the result.
    void requireNothingStale() const;

private:
    void copy(const std::string& source, const std::string& name);
    void takeKind(const std::string& folder, HubFile kind, const std::string& into = {});
    void noteLeftOut(const std::string& folder, const std::string& inside, const std::set<std::string>& used);
    void takeCode(const std::vector<std::string>& folders);
    bool isPlanned(const std::string& name) const;

    std::string output_;
    OutputPlan& plan_;
    const Context& context_;
    std::vector<std::string> copies_;
    bool hasTokenizer_ = false;
};

} // namespace cairn
