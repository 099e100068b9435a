#include "core/ops/tensors/glance.h"

#include "core/formats/read_document.h"

#include <algorithm>

namespace cairn {

Glance glanceAt(const Tensor& tensor, const Context& context) try {
    constexpr std::size_t bins = 17;
    constexpr double deviations = 4;
    Glance glance{{computeStatistics(tensor, context)}};
    Statistics core = glance.result.statistics.value_or(Statistics());
    if (auto& range = core.finite; range && range->std > 0) {
        range->min = std::max(range->min, range->mean - deviations * range->std);
        range->max = std::min(range->max, range->mean + deviations * range->std);
    }
    glance.histogram = computeHistogram(tensor, core, bins, context);
    return glance;
} catch (const Error& error) {
    return {{.problem = error.cause()}};
}

Glance glanceAtDump(const std::string& path, const Context& context) try {
    const DocumentPtr document = readDocument(path, context);
    if (document->tensors.size() != 1)
        return {{.problem = "it does not hold exactly one tensor"}};
    return glanceAt(*document->tensors.front().tensor, context);
} catch (const Error& error) {
    return {{.problem = error.cause()}};
}

} // namespace cairn
