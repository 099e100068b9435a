/// Looking up a log's values by epoch, by step or by row.
#pragma once

#include "core/runs/checkpoint.h"

namespace cairn {

/// One of a checkpoint's counters.
enum class Counter : std::uint8_t {
    Epoch,
    Step,
    Save, ///< The number in a name such as "checkpoint_7", whose unit is unknown.
};

std::optional<double> countOf(const Checkpoint& checkpoint, Counter counter);

/// A way to set checkpoints against a log: which of their counters, and which of the log's.
struct Reading {
    Counter own;
    Axis logged;

    /// False where one side may count something else than the other, as a TensorBoard step may be an epoch.
    bool sharesUnit() const;
};

/// The history must be tidy, and outlive this.
class CountedLog {
public:
    explicit CountedLog(const History& history);

    const History& history() const { return history_; }
    /// The curve that says most of a model's quality. Null where no curve is a score.
    const Curve* keyCurve() const { return keyCurve_; }
    /// Whether the key curve has that counter.
    bool counts(Axis counter) const;
    /// The last point that was logged at that count, or null. Rows are counted within each curve, from 0.
    const Point* find(const Curve& curve, Axis counter, double count);
    /// In rising order.
    std::vector<double> countsOf(const Curve& curve, Axis counter);
    /// A training loss that is logged each batch counts something else than a score that is logged each epoch.
    bool countsAsKeyCurve(const Curve& curve, const Reading& reading) const;

private:
    const std::map<double, const Point*>& byEpoch(const Curve& curve);

    const History& history_;
    const Curve* keyCurve_ = nullptr;
    std::map<const Curve*, std::map<double, const Point*>> byEpoch_;
};

bool hasHeldOutScore(const History& history);

} // namespace cairn
