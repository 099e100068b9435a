#pragma once

#include "core/document/shown_value.h"
#include "core/runs/contents/details.h"
#include "model/shell/tree_model.h"

namespace cairn {

struct RawItem {
    QString key;
    Value value;
    bool isFetched = false;
    Secrecy secrecy = Secrecy::None;

    ShownValue shown() const { return {{}, value, secrecy}; }
};

/// A checkpoint's documents as they are, opened level by level so that cycles do no harm.
class RawTreeModel : public TreeModel<RawItem> {
public:
    RawTreeModel();

    void setDetails(std::shared_ptr<const Details> details);
    QVariant data(const QModelIndex& index, int role) const override;
    bool hasChildren(const QModelIndex& parent = {}) const override;
    bool canFetchMore(const QModelIndex& parent) const override;
    void fetchMore(const QModelIndex& parent) override;

private:
    static bool isAncestor(const Node& node);

    std::shared_ptr<const Details> details_;
};

} // namespace cairn
