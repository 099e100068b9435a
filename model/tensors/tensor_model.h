/// A checkpoint's tensors, weights first, as a tree of modules or as a list. Statistics fill in as they are computed.
#pragma once

#include "model/shell/job_lane.h"
#include "model/shell/tree_model.h"

namespace cairn {

/// A tensor, or a module with the totals of the tensors below it.
struct TensorItem {
    std::string_view name; ///< In full.
    std::size_t labelStart = 0;
    std::optional<std::size_t> tensor; ///< Its place in the model's list. A module has none.
    std::int64_t elements = 0;         ///< Tied tensors count once.
    Section section = Section::Other;
    Moments moments;
    bool hasStatistics = false;
    bool isBad = false;
};

class TensorModel : public TreeModel<TensorItem> {
public:
    // clang-format off
    enum Column : std::uint8_t {
        NameColumn, ShapeColumn, ElementsColumn, MinColumn, MaxColumn, MeanColumn, StdColumn, NanColumn, InfColumn,
        ZerosColumn, TypeColumn, FileColumn, ColumnCount,
    };
    // clang-format on

    explicit TensorModel(Engine& engine);

    void setDetails(std::shared_ptr<const CheckpointDetails> details);
    void setGrouped(bool isGrouped);
    /// Reads the tensors that have no statistics yet.
    void computeStatistics();
    void stop() { lane_.cancel(); }
    const JobLane& lane() const { return lane_; }

    std::size_t tensorCount() const { return tensors_.size(); }
    /// Empty for a module.
    std::optional<ShownTensor> tensorAt(const QModelIndex& index) const;
    /// The tensor of that name, or else the only one.
    QModelIndex find(std::string_view name) const;
    bool holdsWeights(const QModelIndex& index) const { return nodeAt(index).item.section == Section::Weights; }

    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    struct Listed {
        const OpenedFile* file;
        const OpenedTensor* tensor;
        StatisticsResult result;
        Node* node = nullptr;

        TensorRef ref() const;
    };

    using Results = std::vector<Indexed<StatisticsResult>>;

    void listTensors();
    void build(Node& root);
    static void joinChains(Node& node);
    void addStatistics(const Listed& listed);
    void showStatistics(const Results& results);
    static std::optional<double> numberAt(const TensorItem& item, int column);
    QString textAt(const TensorItem& item, int column) const;

    std::shared_ptr<const CheckpointDetails> details_;
    std::vector<Listed> tensors_;
    bool isGrouped_ = true;
    JobLane lane_;
};

} // namespace cairn
