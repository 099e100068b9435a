/// What is shown of an adapter, such as a LoRA.
#pragma once

#include "core/runs/contents/property.h"

namespace cairn {

struct AdapterSummary {
    std::string kind; ///< Such as "LoRA" or "DoRA".
    std::optional<double> rank;
    std::optional<double> alpha;
    std::vector<std::string> targets;
    std::string base; ///< As its settings name it. Empty where they do not.
    /// What else decides its update, such as a pattern of ranks.
    Properties options;

    /// All of the above that is known, as lines.
    Properties lines() const;
};

} // namespace cairn
