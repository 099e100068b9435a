#pragma once

#include "core/analysis/statistics.h"
#include "core/runs/contents/details.h"
#include "model/shell/job_lane.h"
#include "model/shell/tree_model.h"

#include <set>

namespace cairn {

/// A tensor, or a module with the totals of the tensors below it.
struct TensorItem {
    std::string_view name; ///< In full.
    std::size_t labelStart = 0;
    int tensor = -1;
    std::int64_t elements = 0; ///< Tied tensors count once.
    Section section = Section::Other;
    Moments moments;
    bool hasStatistics = false;
    bool isBad = false;
};

/// A checkpoint's tensors, weights first, as a tree of modules or as a list. Statistics fill in as they are computed.
class TensorModel : public TreeModel<TensorItem> {
public:
    // clang-format off
    enum Column : std::uint8_t {
        NameColumn, ShapeColumn, ElementsColumn, MinColumn, MaxColumn, MeanColumn, StdColumn, NanColumn, InfColumn,
        ZerosColumn, TypeColumn, FileColumn, ColumnCount,
    };
    // clang-format on

    TensorModel();

    void setDetails(const std::shared_ptr<const Details>& details);
    void setGrouped(bool isGrouped);
    /// Reads the tensors that have no statistics yet.
    void computeStatistics();
    void stop() { lane_.cancel(); }
    const JobLane& lane() const { return lane_; }

    std::size_t tensorCount() const { return tensors_.size(); }
    /// Empty for a module.
    TensorHandle tensorAt(const QModelIndex& index) const;
    /// The tensor of that name, or else the only one.
    QModelIndex find(std::string_view name) const;
    bool holdsWeights(const QModelIndex& index) const { return nodeAt(index).item.section == Section::Weights; }

    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    struct Listed {
        TensorHandle handle;
        Section section;
        StatisticsResult result;
        Node* node = nullptr;
    };

    void build(Node& root);
    static void joinChains(Node& node);
    void addStatistics(const Listed& listed);
    void announce(const std::set<Node*>& parents);
    static std::optional<double> numberAt(const TensorItem& item, int column);
    QString textAt(const TensorItem& item, int column) const;

    std::vector<Listed> tensors_;
    bool isGrouped_ = true;
    JobLane lane_;
};

} // namespace cairn
