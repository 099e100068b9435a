#include "core/runs/summary.h"

#include "core/base/display.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace cairn {

std::string describeRanking(const Run& run) {
    if (run.monitor.empty())
        return {};
    if (!run.mode)
        return run.monitor + ", whose direction is unknown";
    std::string_view basis;
    if (run.modeSource == ModeSource::Name)
        basis = " (by its name)";
    else if (run.modeSource == ModeSource::Record)
        basis = " (by the run's record)";
    else if (run.modeSource == ModeSource::Default)
        basis = " (a guess: the framework's default)";
    if (run.monitorBasis == Basis::Guessed)
        basis =
            splitOf(run.monitor) == Split::Training ? " (a guess: it is measured on the training data)" : " (a guess)";
    return fmt::format("{}, {} is better{}", run.monitor, run.mode == Mode::Min ? "lower" : "higher", basis);
}

std::string_view describe(Holding holding) {
    constexpr std::array texts{"a model", "an optimizer without a model", "no model", "perhaps no model"};
    return texts.at(static_cast<std::size_t>(holding));
}

std::string summarize(const Run& run) {
    const std::string ranking = describeRanking(run);
    std::string rows =
        run.dumps.empty() ? formatCount(run.modelCount(), "checkpoint") : formatCount(run.dumps.size(), "dump");
    if (const std::size_t others = run.checkpoints.size() - run.modelCount(); others > 0)
        rows += " and " + formatCount(others, "other file");
    return fmt::format("{}, {}, {}{}", run.layout, rows, formatBytes(run.bytes()),
                       ranking.empty() ? "" : "; ranked by " + ranking);
}

std::string summarize(std::span<const RunPtr> runs) {
    if (runs.size() < 2)
        return runs.empty() ? "" : summarize(*runs.front());
    std::size_t checkpoints = 0;
    std::uint64_t bytes = 0;
    for (const RunPtr& run : runs) {
        checkpoints += run->modelCount();
        bytes += run->bytes();
    }
    return fmt::format("{}, {}, {}", formatCount(runs.size(), "run"), formatCount(checkpoints, "checkpoint"),
                       formatBytes(bytes));
}

std::string summarize(const Checkpoint& checkpoint) {
    if (checkpoint.holds != Holding::Model)
        return fmt::format("{}, {}, {}", checkpoint.format, formatBytes(checkpoint.bytes), describe(checkpoint.holds));
    if (!checkpoint.parameters)
        return formatBytes(checkpoint.bytes);
    return fmt::format("{}, {}, {}, {} resume training", checkpoint.format, formatBytes(checkpoint.bytes),
                       formatCount(static_cast<std::size_t>(*checkpoint.parameters), "parameter"),
                       checkpoint.resumable && !checkpoint.failedCheck() ? "can" : "cannot");
}

std::string shortLabel(const Run& run, const std::string& folder) {
    std::string label(relativePath(run.path, folder));
    for (const std::string& filler : run.labelFillers) {
        if (filler.starts_with('/') && label.ends_with(filler))
            label.resize(label.size() - filler.size());
        else if (const std::size_t at = ('/' + label).find('/' + filler); at != std::string::npos)
            label.erase(at, filler.size());
    }
    return label;
}

std::vector<std::string> monitorsOf(std::span<const RunPtr> runs) {
    std::map<std::string, int> users;
    std::vector<std::string> monitors;
    for (const RunPtr& run : runs) {
        if (!run->monitor.empty() && ++users[run->monitor] == 1)
            monitors.push_back(run->monitor);
    }
    std::ranges::stable_sort(monitors, std::greater(), [&](const std::string& name) { return users[name]; });
    return monitors;
}

std::vector<std::string> metricsOf(std::span<const RunPtr> runs) {
    std::set<std::string> names;
    for (const RunPtr& run : runs) {
        for (std::string& name : run->metricNames())
            names.insert(std::move(name));
    }
    return {names.begin(), names.end()};
}

} // namespace cairn
