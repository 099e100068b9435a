/// The structure of a read-only tree whose nodes each carry an `Item`.
#pragma once

#include <QAbstractItemModel>

#include <memory>
#include <vector>

namespace cairn {

template <class Item>
class TreeModel : public QAbstractItemModel {
public:
    using QObject::parent;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override {
        return hasIndex(row, column, parent) ? createIndex(row, column, nodeAt(parent).children[row].get())
                                             : QModelIndex();
    }
    QModelIndex parent(const QModelIndex& child) const override {
        return child.isValid() ? indexOf(*nodeAt(child).parent) : QModelIndex();
    }
    int rowCount(const QModelIndex& parent = {}) const override {
        return parent.column() > 0 ? 0 : static_cast<int>(nodeAt(parent).children.size());
    }
    int columnCount(const QModelIndex& /*parent*/ = {}) const override { return static_cast<int>(titles_.size()); }
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override {
        return orientation == Qt::Horizontal && role == Qt::DisplayRole ? titles_.value(section) : QVariant();
    }

protected:
    struct Node {
        Item item{};
        Node* parent = nullptr;
        int row = 0;
        std::vector<std::unique_ptr<Node>> children;

        Node& add(Item child) {
            children.push_back(
                std::make_unique<Node>(Node{std::move(child), this, static_cast<int>(children.size()), {}}));
            return *children.back();
        }
    };

    explicit TreeModel(QStringList titles) : titles_(std::move(titles)) {}

    /// To be changed only within `rebuild`.
    QStringList& titles() { return titles_; }
    /// The root, for an invalid index.
    Node& nodeAt(const QModelIndex& index) const {
        return index.isValid() ? *static_cast<Node*>(index.internalPointer()) : *root_;
    }
    QModelIndex indexOf(Node& node, int column = 0) const {
        return node.parent == nullptr ? QModelIndex() : createIndex(node.row, column, &node);
    }
    /// Empties the tree, and has `fill` give the new root its children.
    template <class Fill>
    void rebuild(Fill fill) {
        beginResetModel();
        root_ = std::make_unique<Node>();
        fill(*root_);
        endResetModel();
    }

private:
    QStringList titles_;
    std::unique_ptr<Node> root_ = std::make_unique<Node>();
};

} // namespace cairn
