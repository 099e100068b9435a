#include "app/cli/run_output.h"

#include "app/cli/terminal.h"
#include "core/base/clock.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/ops/leaderboard/diagnosis.h"
#include "core/storage/path.h"

#include <fmt/format.h>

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

Json matchJson(const LoggedAt& at, const Run& run) {
    if (at.log >= run.logs.size())
        return {};
    const RunLog& log = run.logs[at.log];
    return objectOf({{"log", log.path},
                     {"counter", nameOf(at.counter)},
                     {"position", at.position},
                     {"offset", log.match ? Json(log.match->offset) : Json()},
                     {"proof", log.match ? Json(nameOf(log.match->proof)) : Json()}});
}

std::string describeProof(const LogMatch& match) {
    switch (match.proof) {
    case Proof::Rule:
        return "as its framework counts";
    case Proof::Told:
        return "as --log-offset says";
    case Proof::SharedValue:
        return "since the checkpoints hold its " + match.sharedValue;
    case Proof::EqualRanges:
        return "since the first and last saves fall on its first and last rows";
    case Proof::SameStart:
        return "since both show where they began to count";
    case Proof::SameEnd:
        return "since the last save falls on its last row";
    case Proof::SameSteps:
        return "since its scores lie at the very counts of the saves";
    case Proof::Improvements:
        return "since the saves are the rows in which a score improved";
    }
    return {};
}

std::string describeMatch(const RunLog& log) {
    if (!log.match)
        return log.whyUnmatched.empty() ? "not matched to the checkpoints" : "not matched: " + log.whyUnmatched;
    const int offset = log.match->offset;
    return fmt::format("matched by {} {}, {}", nameOf(log.match->counter),
                       offset == 0 ? "with no offset" : fmt::format("with offset {:+}", offset),
                       describeProof(*log.match));
}

Json metricsOf(const Checkpoint& checkpoint, const Run& run) {
    Json metrics = Json::object();
    for (const auto& [name, metric] : checkpoint.metrics) {
        Json one =
            objectOf({{"value", metric.value}, {"source", nameOf(metric.source)}, {"basis", nameOf(metric.basis())}});
        if (metric.loggedAt)
            one = extended(std::move(one), {{"match", matchJson(*metric.loggedAt, run)}});
        metrics = extended(std::move(metrics), {{name, std::move(one)}});
    }
    return metrics;
}

} // namespace

Json checkpointJson(const Checkpoint& checkpoint, const Run& run) {
    return objectOf({{"path", checkpoint.path},
                     {"format", textOrNull(checkpoint.format)},
                     {"status", nameOf(checkpoint.status())},
                     {"problem", textOrNull(checkpoint.failedCheck() ? faultOf(checkpoint).value_or(Problem()).message
                                                                     : checkpoint.explanation())},
                     {"epoch", checkpoint.epoch},
                     {"step", checkpoint.step},
                     {"bytes", checkpoint.bytes},
                     {"parameters", checkpoint.parameters},
                     {"resumable", checkpoint.resumable && !checkpoint.failedCheck()},
                     {"checked", checkpoint.checked ? Json(checkpoint.failedCheck() ? "damaged" : "sound") : Json()},
                     {"pinned", checkpoint.pin.has_value()},
                     {"pin_note", textOrNull(checkpoint.pin.value_or(""))},
                     {"basis", nameOf(checkpoint.basis)},
                     {"holds", nameOf(checkpoint.holds)},
                     {"holds_basis", nameOf(checkpoint.holdingBasis)},
                     {"files", filesOf(checkpoint)},
                     {"metrics", metricsOf(checkpoint, run)},
                     {"link_target", textOrNull(checkpoint.linkTarget)},
                     {"notes", checkpoint.notes}});
}

Json chosenJson(const Checkpoint& checkpoint, const Run& run) {
    Json json = extended(checkpointJson(checkpoint, run), {{"run", run.path}, {"run_name", textOrNull(run.name)}});
    return extended(withRanking(std::move(json), run), {{"logs", logsJson(run)}});
}

Json logsJson(const Run& run) {
    Json logs = Json::array();
    for (const RunLog& log : run.logs) {
        const std::optional<LogMatch>& match = log.match;
        logs.push_back(objectOf({{"path", log.path},
                                 {"id", textOrNull(log.id)},
                                 {"matched", match.has_value()},
                                 {"counter", match ? Json(nameOf(match->counter)) : Json()},
                                 {"offset", match ? Json(match->offset) : Json()},
                                 {"proof", match ? Json(nameOf(match->proof)) : Json()},
                                 {"shared_value", textOrNull(match ? match->sharedValue : "")},
                                 {"why_unmatched", textOrNull(log.whyUnmatched)}}));
    }
    return logs;
}

Json errorJson(const Error& error) {
    return objectOf({{"path", error.path()}, {"message", error.cause()}});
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

void printLogs(const Run& run) {
    for (const RunLog& log : run.logs) {
        const bool isInside = log.path.starts_with(joinPath(run.path, ""));
        const std::string_view name = isInside ? relativePath(log.path, run.path) : log.path;
        printText(
            fmt::format("  Log {}{}: {}.", name, contains(name, log.id) ? "" : " (" + log.id + ')', describeMatch(log)),
            log.match ? Style::Faint : Style::Plain);
    }
}

std::vector<std::string> byInterest(std::vector<std::string> metrics, const Run& run) {
    std::ranges::stable_partition(metrics, isScoreName);
    std::ranges::stable_partition(metrics,
                                  [](const std::string& name) { return isScoreName(name) && isHeldOut(name); });
    std::ranges::stable_partition(metrics, [&](const std::string& name) { return name == run.monitor; });
    return metrics;
}

std::string ageOf(std::int64_t timeNs) {
    return formatAge((nowNs() - timeNs) / nanosecondsPerSecond);
}

std::string numberText(double value) {
    return formatNumber(value);
}

std::string integerText(std::int64_t value) {
    return std::to_string(value);
}

} // namespace cairn::cli
