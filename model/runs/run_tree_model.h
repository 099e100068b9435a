/// The tree of each opened folder, the folders directly in it, and the runs in those.
#pragma once

#include "core/runs/run.h"
#include "model/shell/tree_model.h"

namespace cairn {

struct RunTreeItem {
    std::string label;
    std::string path;
    RunPtr run;
    SectionBytes bytes{}; ///< With everything below it, like `problems`.
    std::int64_t problems = 0;
};

/// A folder stands for its only run, where that run's short label is the folder's name.
class RunTreeModel : public TreeModel<RunTreeItem> {
public:
    RunTreeModel();

    void reset(const std::vector<std::string>& roots);
    /// Adds the run, or replaces the one with its path. Returns where it is.
    QModelIndex put(const RunPtr& run);
    /// Also removes the folders that it leaves empty, except an opened one.
    void remove(const std::string& runPath);
    std::vector<RunPtr> runsUnder(const QModelIndex& index) const;

    QVariant data(const QModelIndex& index, int role) const override;

private:
    Node& childOf(Node& parent, std::string_view label, std::string path);
    Node& homeOf(const Run& run);
    void setRun(Node& node, const RunPtr& run);

    std::vector<std::string> roots_;
    std::map<std::string, Node*> byPath_;
    std::map<std::string, Node*> byRun_;
};

} // namespace cairn
