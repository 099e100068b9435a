/// The dumps of some runs, by layer. Text is made only for the rows in view.
#pragma once

#include "core/runs/run.h"
#include "model/shell/tree_model.h"

#include <span>

namespace cairn {

/// One dump, or all those of a layer.
struct DumpItem {
    const Run* run = nullptr;
    std::span<const Dump> dumps;
    bool isLayer = false;
};

class DumpModel : public TreeModel<DumpItem> {
public:
    DumpModel();

    /// Takes those that have dumps, and returns false where they are the ones on show. Several are named relative to
    /// `folder`.
    bool setRuns(std::span<const RunPtr> runs, const std::string& folder);
    const std::vector<RunPtr>& runs() const { return runs_; }
    /// Null for a layer.
    std::pair<RunPtr, const Dump*> dumpAt(const QModelIndex& index) const;

    QVariant data(const QModelIndex& index, int role) const override;

private:
    std::string textAt(const DumpItem& item, int column) const;

    std::vector<RunPtr> runs_;
    std::string folder_;
};

} // namespace cairn
