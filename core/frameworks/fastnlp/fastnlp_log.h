/// The reader of fastNLP's training logs, which are prose.
#pragma once

#include "core/base/context.h"

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace cairn {

/// What a fastNLP training log says. Several logs, or several trainings in one, add up: a later training replaces
/// the epochs that it repeats, just as it overwrites their files.
struct FastNlpLog {
    struct Epoch {
        std::optional<std::int64_t> step;
        std::map<std::string, double> metrics;
    };
    enum class StopReason : std::uint8_t { RisingLoss, Patience, Interrupt, Unknown };
    struct EarlyStop {
        StopReason reason;
        std::int64_t epoch;
    };

    std::map<std::int64_t, Epoch> epochs;
    std::optional<EarlyStop> earlyStop; ///< The last time that `earlystop.pkl` was written.
    std::string firstMetric;            ///< The one that fastNLP ranks by unless told otherwise.
    /// The best epoch of each training, by the start time that ends the name of its best-model file.
    std::map<std::string, std::int64_t> bestEpochs;
    std::optional<std::int64_t> lastBestEpoch;
    bool negatedLoss = false;

    /// Takes normalized text, with either logger's prefix or none.
    void parse(std::string_view text, const Context& context);
};

} // namespace cairn
