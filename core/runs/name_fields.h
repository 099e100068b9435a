#pragma once

#include "core/runs/checkpoint.h"

#include <span>

namespace cairn {

struct NamedNumber {
    std::string name;
    double value;
    double precision; ///< The unit of its last printed digit.

    bool couldBe(double exact) const;
};

/// What a checkpoint's name says about it.
struct NameFields {
    std::optional<std::int64_t> epoch;
    std::optional<std::int64_t> step;
    std::vector<NamedNumber> metrics;
};

/// Reads `key=value` fields, as in "run-epoch=2-val/loss=0.12-v1.ckpt", and counters such as "epoch_3" and
/// "checkpoint-500". `knownMetrics` tell a prefix from the start of a metric's name.
NameFields parseName(std::string_view name, std::span<const std::string> knownMetrics = {});
/// Fills in what the checkpoint's contents did not give. A score of zero is left out, since that is what
/// Lightning prints for a metric that was never logged.
void applyName(Checkpoint& checkpoint, const NameFields& fields);

} // namespace cairn
