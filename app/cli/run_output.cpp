#include "app/cli/run_output.h"

#include "app/cli/terminal.h"
#include "core/base/display.h"

#include "core/frameworks/registry.h"

namespace cairn::cli {

ScanResult scanAndWarn(const Options& options, const Context& context) {
    ScanResult result = scan(options.paths, allFrameworks(), {options.ranking, {}}, context);
    for (const Error& error : result.errors)
        complain(error.what());
    for (const RunPtr& run : result.runs) {
        for (const std::string& warning : run->warnings)
            complain(warning);
    }
    return result;
}

void writeRankingFields(JsonWriter& json, const Run& run) {
    json.field("layout", run.layout).textOrNull("monitor", run.monitor);
    json.textOrNull("mode", run.mode ? nameOf(*run.mode) : "");
    json.textOrNull("mode_source", run.mode ? nameOf(run.modeSource) : "");
    json.textOrNull("monitor_basis", run.monitor.empty() ? "" : nameOf(run.monitorBasis));
    json.textOrNull("mode_basis", run.monitor.empty() ? "" : nameOf(run.modeBasis()));
}

void writeCheckpointFields(JsonWriter& json, const Checkpoint& checkpoint) {
    json.field("path", checkpoint.path).textOrNull("format", checkpoint.format);
    json.field("status", nameOf(checkpoint.status())).textOrNull("problem", checkpoint.explanation());
    json.field("epoch", checkpoint.epoch).field("step", checkpoint.step).field("bytes", checkpoint.bytes);
    json.field("parameters", checkpoint.parameters).field("resumable", checkpoint.resumable);
    json.field("basis", nameOf(checkpoint.basis));
    json.field("holds", nameOf(checkpoint.holds)).field("holds_basis", nameOf(checkpoint.holdingBasis));
    json.key("files").beginArray();
    if (!checkpoint.linkTarget.empty()) {
        json.value(checkpoint.path);
    } else {
        for (const CheckpointFile& file : checkpoint.files)
            json.value(file.path);
    }
    json.end().key("metrics").beginObject();
    for (const auto& [name, metric] : checkpoint.metrics) {
        json.key(name).beginObject().field("value", metric.value).field("source", nameOf(metric.source));
        json.field("basis", nameOf(metric.basis())).end();
    }
    json.end().textOrNull("link_target", checkpoint.linkTarget).list("notes", checkpoint.notes);
}

void writeBestK(JsonWriter& json, const Run& run) {
    json.key("best_k").beginArray();
    for (const BestKEntry& entry : run.bestK) {
        json.beginObject()
            .field("name", entry.name)
            .textOrNull("path", entry.path)
            .textOrNull("monitor", entry.monitor);
        json.field("score", entry.score).field("state", nameOf(entry.state)).textOrNull("origin", entry.origin).end();
    }
    json.end();
}

void writeProperty(JsonWriter& json, const Property& property) {
    std::visit(
        [&]<class T>(const T& value) {
            if constexpr (std::is_same_v<T, std::monostate>)
                json.null();
            else
                json.value(value);
        },
        property.value);
}

std::string numberText(double value) {
    return formatNumber(value);
}

std::string integerText(std::int64_t value) {
    return std::to_string(value);
}

} // namespace cairn::cli
