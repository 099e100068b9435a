#include "core/runs/contents/adapter_summary.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {

Properties AdapterSummary::lines() const {
    Properties lines{{"kind", kind}};
    if (rank)
        lines.push_back({"rank", *rank});
    if (alpha)
        lines.push_back({"alpha", *alpha});
    if (!targets.empty())
        lines.push_back({"targets", fmt::format("{}", fmt::join(targets, ", "))});
    if (!base.empty())
        lines.push_back({"base", base});
    lines.insert(lines.end(), options.begin(), options.end());
    return lines;
}

} // namespace cairn
