#include "model/runs/run_tree_model.h"

#include "core/base/display.h"
#include "core/runs/disk_use.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

namespace cairn {
namespace {

std::int64_t problemsIn(const Run& run) {
    return std::ranges::count_if(run.checkpoints,
                                 [](const Checkpoint& checkpoint) { return checkpoint.problem.has_value(); }) +
           std::ranges::count_if(run.dumps, &Dump::hasProblem);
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
        byRun_.clear();
    });
}

RunTreeModel::Node& RunTreeModel::childOf(Node& parent, std::string_view label, std::string path) {
    Node*& node = byPath_[joinPath(path, "")];
    if (node == nullptr) {
        const int row = static_cast<int>(parent.children.size());
        beginInsertRows(indexOf(parent), row, row);
        node = &parent.add({std::string(label), std::move(path), nullptr});
        endInsertRows();
    }
    return *node;
}

RunTreeModel::Node& RunTreeModel::homeOf(const Run& run) {
    const auto holds = [&](const std::string& root) { return joinPath(run.path, "").starts_with(joinPath(root, "")); };
    const auto found = std::ranges::find_if(roots_, holds);
    const std::string& root = found != roots_.end() ? *found : run.path;
    Node& top = childOf(nodeAt({}), fileName(root), root);
    if (joinPath(root, "") == joinPath(run.path, ""))
        return top;
    const std::string_view relative = relativePath(run.path, root);
    const std::string_view name = relative.substr(0, relative.find('/'));
    Node& group = childOf(top, name, joinPath(root, name));
    // A folder that stood for its only run now gets a row for each.
    if (const RunPtr only = group.item.run; only && only->path != group.item.path) {
        setRun(group, nullptr);
        Node& own = childOf(group, shortLabel(*only, group.item.path), only->path);
        byRun_[only->path] = &own;
        setRun(own, only);
    }
    if (name == relative || (shortLabel(run, root) == name && group.children.empty() && !group.item.run))
        return group;
    return childOf(group, shortLabel(run, group.item.path), run.path);
}

void RunTreeModel::setRun(Node& node, const RunPtr& run) {
    const RunPtr old = std::exchange(node.item.run, run);
    SectionBytes more{};
    std::int64_t moreProblems = 0;
    if (run) {
        more = sectionBytesOf(*run);
        moreProblems = problemsIn(*run);
    }
    if (old) {
        // A shrinking run wraps around here, and back again in the sums.
        std::ranges::transform(more, sectionBytesOf(*old), more.begin(), std::minus());
        moreProblems -= problemsIn(*old);
    }
    for (Node* above = &node; above->parent != nullptr; above = above->parent) {
        addTo(above->item.bytes, more);
        above->item.problems += moreProblems;
        Q_EMIT dataChanged(indexOf(*above), indexOf(*above, 1));
    }
}

QModelIndex RunTreeModel::put(const RunPtr& run) {
    const auto known = byRun_.find(run->path);
    Node& node = known != byRun_.end() ? *known->second : homeOf(*run);
    byRun_[run->path] = &node;
    setRun(node, run);
    return indexOf(node);
}

void RunTreeModel::remove(const std::string& runPath) {
    const auto known = byRun_.extract(runPath);
    if (known.empty())
        return;
    Node* node = known.mapped();
    setRun(*node, nullptr);
    while (node->children.empty() && !node->item.run && node->parent->parent != nullptr) {
        Node& parent = *node->parent;
        const int row = node->row;
        beginRemoveRows(indexOf(parent), row, row);
        byPath_.erase(joinPath(node->item.path, ""));
        parent.children.erase(parent.children.begin() + row);
        for (const auto& later : std::span(parent.children).subspan(row))
            --later->row;
        endRemoveRows();
        node = &parent;
    }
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
        return toQt(isSize ? formatBytes(sumOf(node.item.bytes)) : node.item.label);
    case Qt::ToolTipRole:
        return plainTooltip(describe(node.item));
    case Qt::TextAlignmentRole:
        return alignment(isSize);
    case ToneRole:
        if (isSize)
            return toVariant(Tone::Faint);
        return toVariant(node.item.run && node.item.problems > 0 ? Tone::Bad : Tone::Normal);
    case SortRole:
        return isSize ? static_cast<double>(sumOf(node.item.bytes)) : QVariant();
    case SectionsRole: {
        const Node* top = &node;
        while (top->parent->parent != nullptr)
            top = top->parent;
        return isSize ? sharesOf(node.item.bytes, sumOf(top->item.bytes)) : QVariant();
    }
    case KeyRole:
        return QByteArray::fromStdString(node.item.path);
    default:
        return {};
    }
}

} // namespace cairn
