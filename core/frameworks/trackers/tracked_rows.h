/// Making curves of a tracker's rows, on the axis that is true of the training.
#pragma once

#include "core/runs/logs/history.h"

#include <span>

namespace cairn {

enum class ColumnRole : std::uint8_t;

/// What the number that a tracker gives each row means.
enum class OwnStep : std::uint8_t {
    Stated,   ///< The training loop chose it.
    MayCount, ///< It counts the calls that logged, unless it leaves gaps or starts late.
};

/// Rows in the order of their writing. Counters are logged like any other value, and are told by their names.
class TrackedRows {
public:
    explicit TrackedRows(OwnStep meaning) : meaning_(meaning) {}

    /// Throws where one record may have no more values than these.
    static void requireRoomAfter(std::size_t values);

    /// What follows was written by a process that resumed the run, or comes after a damaged stretch.
    void resume() { isResuming_ = true; }
    void startRow(std::int64_t ownStep);
    /// Starts a row unless the last one has this step and lacks the name.
    void addAt(std::int64_t ownStep, std::string_view name, double value);
    /// Notes when the last row was written, in seconds since 1970.
    void dateRow(double time) { rows_.back().time = time; }
    /// Adds to the last row. Throws past the limit on values.
    void add(std::string_view name, double value);
    /// The record says that metrics are to be drawn against this one.
    void declareAxis(std::string name);

    History history() const;

private:
    struct Row {
        std::int64_t ownStep;
        bool resumes;
        double time = Point().time;
    };
    struct Cell {
        std::size_t row;
        std::size_t column;
        double value;
    };
    struct Column {
        std::string name;
        std::size_t lastRow;
    };
    /// A value for each row, or NaN.
    using Counter = std::vector<double>;

    std::optional<std::size_t> columnOf(std::string_view name) const;
    Counter counterIn(std::optional<std::size_t> column) const;
    std::vector<std::size_t> columnsNamedAs(ColumnRole role) const;
    std::optional<std::size_t> findStepColumn(std::optional<std::size_t> epochColumn, const Counter& epochs) const;
    bool coversScores(const Counter& steps) const;
    bool ownStepIsStated() const;
    std::vector<double> epochsOfCells(const Counter& epochs) const;
    bool logsOnceAnEpoch(std::span<const double> cellEpochs, std::optional<std::size_t> epochColumn) const;
    std::vector<std::int64_t> stepsOfRows(std::optional<std::size_t> stepColumn) const;
    std::vector<std::int64_t> numbersOfRows(const Counter& epochs) const;

    OwnStep meaning_;
    bool isResuming_ = false;
    std::vector<Row> rows_;
    std::vector<Cell> cells_;
    std::vector<Column> columns_;
    std::map<std::string, std::size_t, std::less<>> indexes_;
    std::vector<std::string> declaredAxes_;
};

} // namespace cairn
