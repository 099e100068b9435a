/// The dumps of one folder, by layer. Text is made, and statistics are read, only for the rows in view.
#pragma once

#include "model/shell/job_lane.h"
#include "model/tensors/glance_cells.h"

#include <QAbstractTableModel>

#include <unordered_map>

namespace cairn {

class DumpModel : public QAbstractTableModel {
public:
    explicit DumpModel(Engine& engine) : filtering_(engine), lane_(engine) {}

    /// Null for none.
    void setRun(RunPtr run);
    /// Keeps the dumps that have every word in their folder or name.
    void setFilter(const QString& text);
    void read(const QModelIndexList& rows);
    void stop() { lane_.cancel(); }
    const JobLane& lane() const { return lane_; }
    bool isFiltering() const { return filtering_.isBusy(); }

    const RunPtr& run() const { return run_; }
    const Dump& dumpAt(const QModelIndex& index) const { return *rows_.at(static_cast<std::size_t>(index.row())); }
    /// Lists enough rows to include it.
    QModelIndex find(std::string_view path);

    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    bool canFetchMore(const QModelIndex& parent) const override;
    void fetchMore(const QModelIndex& parent) override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    struct Known {
        std::int64_t modifiedNs;
        Glance glance;
    };

    void list(RunPtr run, std::vector<const Dump*> rows);
    void listUpTo(std::size_t count);
    const Glance* glanceOf(const Dump& dump) const;
    QVariant cell(const Dump& dump, int column, int role) const;

    RunPtr run_;
    std::vector<std::string> words_;
    std::vector<const Dump*> rows_;
    std::size_t listed_ =
        0; ///< Views lay out every row that they are told of, so they are told of more as they scroll.
    std::unordered_map<std::string, Known> known_; ///< By path.
    std::vector<std::string> asked_;
    JobLane filtering_;
    JobLane lane_;
};

} // namespace cairn
