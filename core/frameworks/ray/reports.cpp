#include "core/frameworks/ray/reports.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/runs/logs/logged_points.h"
#include "core/runs/scan/claim.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::size_t mostValues = 1000;
constexpr std::size_t longestName = 200;

bool isBookkeeping(std::string_view name) {
    return name.starts_with('_') || name.starts_with("time_") || name.ends_with("_since_restore") ||
           isOneOf(name, {"config", "timestamp", "pid", "training_iteration", "warmup_time", "perf", "timers"});
}

/// `budget` bounds the walk, since a pickle's dicts can hold themselves.
void addValues(Value group, const std::string& prefix, std::size_t& budget, Report& report) {
    for (const Entry& entry : group.entries()) {
        const std::string name = prefix + std::string(entry.key.string());
        if (budget == 0)
            return;
        --budget;
        if (isBookkeeping(name) || name.size() > longestName)
            continue;
        if (const auto number = entry.value.number(); number && entry.value.kind() != Kind::Bool)
            report.values[name] = *number;
        else
            addValues(entry.value, name + '/', budget, report);
    }
}

bool isCounterName(std::string_view name) {
    return isOneOf(name, {"epoch", "step", "global_step"});
}

} // namespace

Report Report::of(Value metrics) {
    Report report{.position = std::max<std::int64_t>(0, jsonInteger(metrics["training_iteration"]).value_or(0)),
                  .folderName = std::string(metrics["checkpoint_dir_name"].string())};
    std::size_t budget = mostValues;
    addValues(metrics, "", budget, report);
    return report;
}

std::optional<double> Report::value(const std::string& name) const {
    const auto found = values.find(name);
    return found != values.end() ? std::optional(found->second) : std::nullopt;
}

ReportLog parseReports(std::string_view text, const Context& context) {
    ReportLog log;
    for (std::size_t number = 1; !text.empty(); ++number) {
        context.throwIfStopped();
        const bool isUnfinished = !contains(text, "\n");
        const std::string_view line = trimmed(takeLine(text));
        if (line.empty())
            continue;
        try {
            Arena arena;
            if (Report report = Report::of(parseJson(line, arena)); report.position > 0)
                log.reports.push_back(std::move(report));
        } catch (const Error&) {
            if (!isUnfinished && log.warnings.empty())
                log.warnings.push_back(fmt::format("line {} is not JSON, and was left out", number));
        }
    }
    return log;
}

History historyOf(std::span<const Report> reports) {
    LoggedPoints points;
    for (const Report& report : reports) {
        const double epoch = report.value("epoch").value_or(Point().epoch);
        for (const auto& [name, value] : report.values) {
            if (!isCounterName(name))
                points.add(name, {report.position, value, epoch});
        }
    }
    History history;
    history.curves = points.curves();
    history.tidy();
    return history;
}

void takeReport(Checkpoint& checkpoint, const Report& report, std::size_t log, Axis counter) {
    for (const auto& [name, value] : report.values) {
        if (!isCounterName(name))
            checkpoint.offerLogged(name, value, {log, counter, static_cast<double>(report.position)});
        else if (name == "epoch" && isCount(value))
            checkpoint.epoch = value;
        else if (!checkpoint.step && isCount(value))
            checkpoint.step = wholeNumber(value);
    }
    checkpoint.logPosition = report.position;
}

void claimReportedFolder(Folder& parent, const std::string& name, std::string_view family, Run& run) {
    Folder* inner = parent.subfolder(name);
    if (inner == nullptr)
        return;
    // Another trainer may have filled it.
    const auto filler = familyByFiles(*inner);
    run.checkpoints.push_back(claimWholeFolder(*inner, filler ? filler->framework->name : family));
    parent.take(name);
}

} // namespace cairn
