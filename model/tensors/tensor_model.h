/// A checkpoint's tensors, as a tree of modules or as a list. Statistics fill in for the rows that are asked for.
#pragma once

#include "model/shell/job_lane.h"
#include "model/shell/tree_model.h"
#include "model/tensors/glance_cells.h"

namespace cairn {

/// A tensor, or a module with the totals of the tensors below it.
struct TensorItem {
    std::string_view name; ///< In full.
    std::size_t labelStart = 0;
    std::optional<std::size_t> tensor; ///< Its place in the model's list. A module has none.
    std::int64_t elements = 0;         ///< Tied tensors count once.
    bool isBad = false;
};

enum class TensorScope : std::uint8_t { Weights, Optimizer, Everything };

class TensorModel : public TreeModel<TensorItem> {
public:
    explicit TensorModel(Engine& engine);

    void setDetails(std::shared_ptr<const CheckpointDetails> details);
    void setGrouped(bool isGrouped);
    /// A checkpoint without such tensors shows all that it has.
    void setScope(TensorScope scope);
    bool has(TensorScope scope) const;
    /// Reads these rows first, and then the rest where the checkpoint is small or `readsAll` is set.
    void read(const QModelIndexList& rows, bool readsAll);
    void stop() { lane_.cancel(); }
    const JobLane& lane() const { return lane_; }

    std::size_t tensorCount() const { return tensors_.size(); }
    /// Empty for a module.
    std::optional<ShownTensor> tensorAt(const QModelIndex& index) const;
    QModelIndex find(std::string_view name) const;
    /// The first matrix of weights, or else the nearest to one.
    QModelIndex mostTelling() const;

    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    struct Listed {
        const OpenedFile* file;
        const OpenedTensor* tensor;
        std::optional<Glance> glance;
        Node* node = nullptr; ///< Null outside the scope.

        TensorRef ref() const;
    };

    void build(Node& root);
    static void joinChains(Node& node);
    static void markIfBad(const Listed& listed);
    void showGlances(const std::vector<Indexed<Glance>>& glances);
    QVariant cell(const TensorItem& item, int column, int role) const;

    std::shared_ptr<const CheckpointDetails> details_;
    std::vector<Listed> tensors_;
    std::vector<std::size_t> asked_;
    bool isGrouped_ = true;
    TensorScope scope_ = TensorScope::Weights;
    JobLane lane_;
};

} // namespace cairn
