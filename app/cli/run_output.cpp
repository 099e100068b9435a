#include "app/cli/run_output.h"

#include "core/base/display.h"

namespace cairn::cli {
namespace {

Json filesOf(const Checkpoint& checkpoint) {
    if (!checkpoint.linkTarget.empty())
        return Json::array({checkpoint.path});
    Json paths = Json::array();
    for (const CheckpointFile& file : checkpoint.files)
        paths.push_back(file.path);
    return paths;
}

Json metricsOf(const Checkpoint& checkpoint) {
    Json metrics = Json::object();
    for (const auto& [name, metric] : checkpoint.metrics) {
        Json one =
            objectOf({{"value", metric.value}, {"source", nameOf(metric.source)}, {"basis", nameOf(metric.basis())}});
        metrics = extended(std::move(metrics), {{name, std::move(one)}});
    }
    return metrics;
}

} // namespace

Json checkpointJson(const Checkpoint& checkpoint) {
    return objectOf({{"path", checkpoint.path},
                     {"format", textOrNull(checkpoint.format)},
                     {"status", nameOf(checkpoint.status())},
                     {"problem", textOrNull(checkpoint.explanation())},
                     {"epoch", checkpoint.epoch},
                     {"step", checkpoint.step},
                     {"bytes", checkpoint.bytes},
                     {"parameters", checkpoint.parameters},
                     {"resumable", checkpoint.resumable},
                     {"basis", nameOf(checkpoint.basis)},
                     {"holds", nameOf(checkpoint.holds)},
                     {"holds_basis", nameOf(checkpoint.holdingBasis)},
                     {"files", filesOf(checkpoint)},
                     {"metrics", metricsOf(checkpoint)},
                     {"link_target", textOrNull(checkpoint.linkTarget)},
                     {"notes", checkpoint.notes}});
}

Json withRanking(Json object, const Run& run) {
    const bool hasMonitor = !run.monitor.empty();
    return extended(std::move(object), {{"layout", run.layout},
                                        {"monitor", textOrNull(run.monitor)},
                                        {"mode", run.mode ? Json(nameOf(*run.mode)) : Json()},
                                        {"mode_source", run.mode ? Json(nameOf(run.modeSource)) : Json()},
                                        {"monitor_basis", hasMonitor ? Json(nameOf(run.monitorBasis)) : Json()},
                                        {"mode_basis", hasMonitor ? Json(nameOf(run.modeBasis())) : Json()}});
}

JsonList bestKJson(const Run& run) {
    return listOf("best_k", run.bestK, [](const BestKEntry& entry) {
        return objectOf({{"name", entry.name},
                         {"path", textOrNull(entry.path)},
                         {"monitor", textOrNull(entry.monitor)},
                         {"score", entry.score},
                         {"state", nameOf(entry.state)},
                         {"origin", textOrNull(entry.origin)}});
    });
}

std::string numberText(double value) {
    return formatNumber(value);
}

std::string integerText(std::int64_t value) {
    return std::to_string(value);
}

} // namespace cairn::cli
