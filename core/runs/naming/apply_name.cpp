#include "core/runs/naming/apply_name.h"

namespace cairn {

NameFields fieldsOf(const Checkpoint& checkpoint, const Run& run, std::span<const std::string> knownMetrics) {
    for (const NamePattern& pattern : run.patterns) {
        if (auto fields = pattern.match(checkpoint.name))
            return std::move(*fields);
    }
    return parseName(checkpoint.name, knownMetrics);
}

void applyName(Checkpoint& checkpoint, const NameFields& fields) {
    if (!checkpoint.epoch && fields.epoch)
        checkpoint.epoch = static_cast<double>(*fields.epoch);
    if (!checkpoint.step)
        checkpoint.step = fields.step;
    if (checkpoint.holds == Holding::Data || checkpoint.holds == Holding::Optimizer)
        return;
    for (const NamedNumber& metric : fields.metrics) {
        if (metric.value != 0 || fields.isFromPattern)
            checkpoint.offerMetric(metric.name, metric.value, MetricSource::Filename);
        else if (!checkpoint.score(metric.name) && metric.role == NumberRole::Score)
            checkpoint.notes.push_back("The zero for " + metric.name +
                                       " in its name is ignored: that is how a metric that was never logged prints.");
    }
}

std::string replaceNumbers(std::string_view name, const NameFields& fields,
                           const std::function<std::string(std::size_t)>& replacement) {
    std::string text;
    std::size_t at = 0;
    for (std::size_t i = 0; i < fields.numbers.size(); ++i) {
        text.append(name.substr(at, fields.numbers[i].begin - at)).append(replacement(i));
        at = fields.numbers[i].end;
    }
    return text.append(name.substr(at));
}

} // namespace cairn
