/// The changes that a resave makes to tensors: new values, sparsity, casts and compaction.
#pragma once

#include "core/ops/export/output_plan.h"

namespace cairn {

/// A checkpoint's tensors on their way to being changed. Each edit starts from the result of the one before, keeps tied
/// tensors tied, and adds its lines to the plan.
class TensorEdits {
public:
    explicit TensorEdits(OutputPlan& plan) : plan_(plan) {}

    /// Tensors that are quantized, sparse or NumPy's inside a pickle are passed over.
    void add(const Document& document, const NamedTensor& named, bool isWeight);

    void replace(const std::map<std::string, const Tensor*>& byName);
    /// Zeroes the smallest of the weight matrices' values, as `torch.nn.utils.prune` does.
    void sparsify(double fraction, bool perLayer);
    void cast(DType dtype);
    /// Cuts each storage down to what its tensors use.
    void compact();

    /// Puts the results into a document's values.
    void applyTo(Document& document) const;

private:
    struct Edit {
        std::string name;
        const Tensor* original;
        const Tensor* current;
        bool isWeight;
        bool sharesStorages; ///< Whether its format lets tensors be views.
    };
    using Group = std::vector<Edit*>;

    void requireNonePacked() const;
    /// Each group is one view under all its names.
    std::vector<Group> viewsWhere(const std::function<bool(const Edit&)>& isWanted);
    void compactStorage(const Storage& storage, std::span<Group> views);
    void compactCluster(std::span<const Group> views);

    OutputPlan& plan_;
    std::vector<Edit> edits_;
};

} // namespace cairn
