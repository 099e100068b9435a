#include "model/runs/raw_tree_model.h"

#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

namespace cairn {
namespace {

enum Column : std::uint8_t { KeyColumn, ValueColumn, TypeColumn };

QString textAt(const RawNode& node, int column) {
    if (column == KeyColumn)
        return toQt(node.name);
    if (column == TypeColumn)
        return toQt(node.type);
    return node.isAncestor ? QObject::tr("(refers back to an ancestor)") : toQt(node.summary);
}

} // namespace

RawTreeModel::RawTreeModel(Engine& engine) : TreeModel({tr("Key"), tr("Value"), tr("Type")}), lane_(engine) {
    connect(&lane_, &JobLane::failed, this, [this] { waiting_.clear(); });
}

void RawTreeModel::setFiles(std::span<const OpenedFile> files) {
    lane_.cancel();
    rebuild([&](Node& root) {
        files_.clear();
        waiting_.clear();
        for (const OpenedFile& opened : files) {
            files_.push_back(opened.file);
            root.add({opened.root}).item.node.name = fileName(opened.file.path);
        }
    });
}

QVariant RawTreeModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    switch (role) {
    case Qt::DisplayRole:
        return textAt(nodeAt(index).item.node, index.column());
    case Qt::ToolTipRole:
        return plainTooltip(textAt(nodeAt(index).item.node, index.column()));
    case ToneRole:
        return toVariant(index.column() == TypeColumn ? Tone::Faint : Tone::Normal);
    default:
        return {};
    }
}

bool RawTreeModel::hasChildren(const QModelIndex& parent) const {
    const RawNode& node = nodeAt(parent).item.node;
    return rowCount(parent) > 0 || (parent.column() == KeyColumn && node.hasChildren && !node.isAncestor);
}

bool RawTreeModel::canFetchMore(const QModelIndex& parent) const {
    return parent.isValid() && hasChildren(parent) && !nodeAt(parent).item.isAskedFor;
}

request::ReadChildren RawTreeModel::requestFor(const Node& node) const {
    if (node.parent->parent == nullptr)
        return {files_.at(node.row)};
    request::ReadChildren reading = requestFor(*node.parent);
    reading.route.push_back(node.row);
    return reading;
}

void RawTreeModel::fetchMore(const QModelIndex& parent) {
    if (!canFetchMore(parent))
        return;
    nodeAt(parent).item.isAskedFor = true;
    waiting_.push_back(&nodeAt(parent));
    // The new job takes the place of the last, so it also reads what that one has not delivered.
    std::vector<std::pair<Node*, request::ReadChildren>> wanted;
    wanted.reserve(waiting_.size());
    for (Node* node : waiting_)
        wanted.emplace_back(node, requestFor(*node));
    lane_.start([this, wanted](const JobLane::Job& job) {
        for (const auto& one : wanted)
            job.deliver([this, node = one.first, children = job.ask(one.second)] { addChildren(*node, children); });
    });
}

void RawTreeModel::addChildren(Node& node, const RawChildren& children) {
    std::erase(waiting_, &node);
    const std::size_t rows = children.nodes.size() + (children.omitted > 0 ? 1 : 0);
    if (rows == 0)
        return;
    beginInsertRows(indexOf(node), 0, static_cast<int>(rows) - 1);
    for (const RawNode& child : children.nodes)
        node.add({child});
    if (children.omitted > 0)
        node.add({{tr("not shown").toStdString(), std::to_string(children.omitted), "int"}});
    endInsertRows();
}

} // namespace cairn
