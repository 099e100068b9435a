#include "model/run_tree_model.h"

#include "core/io/display.h"
#include "core/io/path.h"
#include "core/runs/summary.h"
#include "model/qt_text.h"
#include "model/roles.h"

namespace cairn {
namespace {

std::int64_t problemsIn(const Run& run) {
    return std::ranges::count_if(run.checkpoints,
                                 [](const Checkpoint& checkpoint) { return checkpoint.problem.has_value(); }) +
           std::ranges::count_if(run.dumps, [](const Dump& dump) { return dump.problem || dump.contradictsName(); });
}

QString describe(const RunTreeItem& item) {
    QString text = toQt(item.path);
    if (item.run)
        text += "\n" + toQt(summarize(*item.run));
    if (item.problems > 0)
        text += "\n" + toQt(formatCount(static_cast<std::size_t>(item.problems), "file") + " with a problem");
    return text;
}

} // namespace

RunTreeModel::RunTreeModel() : TreeModel({tr("Runs"), tr("Size")}) {}

void RunTreeModel::reset(const std::vector<std::string>& roots) {
    rebuild([&](Node&) {
        roots_ = roots;
        byPath_.clear();
    });
}

RunTreeModel::Node& RunTreeModel::childOf(Node& parent, std::string_view label, std::string path) {
    Node*& node = byPath_[joinPath(path, "")];
    if (node == nullptr) {
        const int row = static_cast<int>(parent.children.size());
        beginInsertRows(indexOf(parent), row, row);
        node = &parent.add({std::string(label), std::move(path), nullptr, 0, 0});
        endInsertRows();
    }
    return *node;
}

QModelIndex RunTreeModel::put(const RunPtr& run) {
    const auto holds = [&](const std::string& root) { return joinPath(run->path, "").starts_with(joinPath(root, "")); };
    const auto found = std::ranges::find_if(roots_, holds);
    const std::string& root = found != roots_.end() ? *found : run->path;
    Node* node = &childOf(nodeAt({}), fileName(root), root);
    if (joinPath(root, "") != joinPath(run->path, "")) {
        const std::string_view relative = relativePath(run->path, root);
        const std::string_view group = relative.substr(0, relative.find('/'));
        node = &childOf(*node, group, joinPath(root, group));
        if (group != relative)
            node = &childOf(*node, shortLabel(*run, node->item.path), run->path);
    }

    const RunPtr old = std::exchange(node->item.run, run);
    const std::uint64_t moreBytes = run->bytes() - (old ? old->bytes() : 0);
    const std::int64_t moreProblems = problemsIn(*run) - (old ? problemsIn(*old) : 0);
    for (Node* above = node; above->parent != nullptr; above = above->parent) {
        above->item.bytes += moreBytes;
        above->item.problems += moreProblems;
        Q_EMIT dataChanged(indexOf(*above), indexOf(*above, 1));
    }
    return indexOf(*node);
}

std::vector<RunPtr> RunTreeModel::runsUnder(const QModelIndex& index) const {
    std::vector<RunPtr> runs;
    const auto collect = [&](const Node& node, const auto& self) -> void {
        if (node.item.run)
            runs.push_back(node.item.run);
        for (const auto& child : node.children)
            self(*child, self);
    };
    collect(nodeAt(index), collect);
    return runs;
}

QVariant RunTreeModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const Node& node = nodeAt(index);
    const bool isSize = index.column() == 1;
    switch (role) {
    case Qt::DisplayRole:
        return toQt(isSize ? formatBytes(node.item.bytes) : node.item.label);
    case Qt::ToolTipRole:
        return plainTooltip(describe(node.item));
    case Qt::TextAlignmentRole:
        return alignment(isSize);
    case ToneRole:
        return toVariant(isSize ? Tone::Faint : node.item.run && node.item.problems > 0 ? Tone::Bad : Tone::Normal);
    case KeyRole:
        return QByteArray::fromStdString(node.item.path);
    default:
        return {};
    }
}

} // namespace cairn
