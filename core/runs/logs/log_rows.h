/// What tables and JSON logs have in common: rows of values, with counters under many names.
#pragma once

#include "core/runs/logs/log_columns.h"
#include "core/runs/logs/logged_points.h"

namespace cairn {

/// What a column or a key is to its row.
enum class ColumnRole : std::uint8_t {
    Value,
    Step,
    Epoch,
    Split,      ///< Says which data the row's values are of, as a "phase" of "train" or "val" does.
    MetricName, ///< Names the row's one metric, whose value is in the column "value".
    Identity,   ///< Says which model or data set the row is of, as "fold" does.
    Time,       ///< Says when the row was written.
};

struct ColumnMeaning {
    ColumnRole role = ColumnRole::Value;
    std::size_t preference = 0; ///< Of several columns with one role, that with the lowest has it.
};

ColumnMeaning meaningOfColumn(std::string_view name, const LogColumns& columns);
/// Whether a word such as "Train" or "val" is the name of a split of the data.
bool isSplitName(std::string_view word);
/// "val/loss" for a `loss` of the split "val". A name that has a split of its own stays as it is.
std::string nameWithinSplit(std::string_view metric, std::string_view split);
/// Takes the 3 from "3/50" or "[3/50]" too.
std::optional<double> parseCounter(std::string_view text);

/// Collects rows, and chooses the axis once it has seen them all.
class LogRows {
public:
    explicit LogRows(const LogColumns& columns) : hasOnlyEpochs_(columns.hasOnlyEpochs) {}

    CurveId curveNamed(std::string_view name) { return points_.curveNamed(name); }
    void startRow(std::optional<double> step, std::optional<double> epoch);
    void add(CurveId curve, double value);
    /// Takes the text of one of the row's cells whose role is `Identity`.
    void identify(std::string_view column, std::string_view value);
    void dateRow(double time) { rows_.back().time = time; }
    /// Only the first warning is kept.
    void warn(std::string warning);
    History finish();

private:
    struct Row {
        std::optional<std::int64_t> step;
        std::optional<double> epoch;
        std::size_t firstCell = 0;
        double time = Point().time;
    };
    struct Cell {
        CurveId curve;
        double value;
    };

    std::span<const Cell> cellsOf(std::size_t row) const;
    bool stepsRestartEachEpoch() const;
    bool hasCurveWithOnlyEpochs() const;
    Axis chooseAxis() const;
    bool timesRise() const;

    bool hasOnlyEpochs_;
    std::vector<Row> rows_;
    std::vector<Cell> cells_;
    std::map<std::string, std::string, std::less<>> firstIdentities_; ///< By column.
    std::string varyingIdentity_;                                     ///< The first column to get a second value.
    LoggedPoints points_;
    History history_;
};

} // namespace cairn
