#include "model/runs/raw_tree_model.h"

#include "core/base/display.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

namespace cairn {
namespace {

constexpr std::size_t mostChildren = 100'000;

RawItem itemOf(const ShownValue& child) {
    return {toQt(shortened(child.name(), 1000)), child.value, false, child.secrecy};
}

} // namespace

RawTreeModel::RawTreeModel() : TreeModel({tr("Key"), tr("Value"), tr("Type")}) {}

void RawTreeModel::setDetails(std::shared_ptr<const Details> details) {
    rebuild([&](Node& root) {
        details_ = std::move(details);
        root.item.isFetched = true;
        for (const Part& part : details_ ? std::span(details_->contents.parts) : std::span<const Part>())
            root.add({toQt(fileName(part.document->path)), part.document->root, false});
    });
}

bool RawTreeModel::isAncestor(const Node& node) {
    const Container* identity = identityOf(node.item.value);
    for (const Node* above = node.parent; above != nullptr && identity != nullptr; above = above->parent) {
        if (identityOf(above->item.value) == identity)
            return true;
    }
    return false;
}

QVariant RawTreeModel::data(const QModelIndex& index, int role) const {
    if (index.isValid() && role == ToneRole)
        return toVariant(index.column() == 2 ? Tone::Faint : Tone::Normal);
    if (!index.isValid() || (role != Qt::DisplayRole && role != Qt::ToolTipRole))
        return {};
    const Node& node = nodeAt(index);
    QString text = node.item.key;
    if (index.column() == 1)
        text = isAncestor(node) ? tr("(refers back to an ancestor)") : toQt(node.item.shown().summary());
    else if (index.column() == 2)
        text = toQt(typeNameOf(node.item.value));
    return role == Qt::ToolTipRole ? plainTooltip(text) : text;
}

bool RawTreeModel::hasChildren(const QModelIndex& parent) const {
    return rowCount(parent) > 0 || canFetchMore(parent);
}

bool RawTreeModel::canFetchMore(const QModelIndex& parent) const {
    const Node& node = nodeAt(parent);
    return parent.column() <= 0 && !node.item.isFetched && cairn::hasChildren(node.item.value) && !isAncestor(node);
}

void RawTreeModel::fetchMore(const QModelIndex& parent) {
    if (!canFetchMore(parent))
        return;
    Node& node = nodeAt(parent);
    node.item.isFetched = true;
    const std::vector<Entry> children = childrenOf(node.item.value);
    const std::size_t shown = std::min(children.size(), mostChildren);
    beginInsertRows(parent, 0, static_cast<int>(shown) - (shown == children.size() ? 1 : 0));
    for (const Entry& child : std::span(children).first(shown))
        node.add(itemOf(node.item.shown().child(child)));
    if (shown < children.size())
        node.add({tr("not shown"), Value(static_cast<std::int64_t>(children.size() - shown)), true});
    endInsertRows();
}

} // namespace cairn
