/// A checkpoint's files as they are, read level by level so that cycles do no harm.
#pragma once

#include "model/shell/job_lane.h"
#include "model/shell/tree_model.h"

namespace cairn {

struct RawItem {
    RawNode node;
    bool isAskedFor = false; ///< Its children are there, or on their way.
};

class RawTreeModel : public TreeModel<RawItem> {
public:
    explicit RawTreeModel(Engine& engine);

    void setFiles(std::span<const OpenedFile> files);
    const JobLane& lane() const { return lane_; }

    QVariant data(const QModelIndex& index, int role) const override;
    bool hasChildren(const QModelIndex& parent = {}) const override;
    bool canFetchMore(const QModelIndex& parent) const override;
    void fetchMore(const QModelIndex& parent) override;

private:
    request::ReadChildren requestFor(const Node& node) const;
    void addChildren(Node& node, const RawChildren& children);

    std::vector<FileRef> files_;
    std::vector<Node*> waiting_;
    JobLane lane_;
};

} // namespace cairn
