/// Reading the counters and scores in a checkpoint's name.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace cairn {

enum class NumberRole : std::uint8_t {
    Epoch,
    Step,
    Save, ///< Counts saves in some unit, as in "checkpoint_7".
    Score,
    Identity, ///< Tells models apart, as in "fold2".
    Unlabelled,
};

struct NamedNumber {
    std::string name; ///< Of the metric or setting that the name says it is; else empty.
    double value = 0;
    double precision = 1; ///< The unit of its last printed digit.
    NumberRole role = NumberRole::Unlabelled;
    std::size_t begin = 0; ///< Where its digits stand in the name.
    std::size_t end = 0;

    bool couldBe(double exact) const;
    bool isCounter() const;
};

/// What a checkpoint's name says about it.
struct NameFields {
    std::vector<NamedNumber> numbers; ///< All of them, from left to right.
    std::optional<std::int64_t> epoch;
    std::optional<std::int64_t> step;
    std::optional<std::int64_t> save;
    std::vector<NamedNumber> metrics;
    bool isFromPattern = false;

    /// Sorts the numbers, and derives the other fields from their roles.
    static NameFields from(std::vector<NamedNumber> numbers);
};

/// Reads `key=value` fields, as in "run-epoch=2-val/loss=0.12-v1.ckpt", and numbers beside a label, as in "epoch_3",
/// "500_steps" and "val_acc0.91". `knownMetrics` tell a prefix from the start of a metric's name.
NameFields parseName(std::string_view name, std::span<const std::string> knownMetrics = {});

/// The unit of the last digit of a printed number: 0.01 for "0.25".
double precisionOf(std::string_view number);

} // namespace cairn
