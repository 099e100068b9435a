#include "core/runs/run.h"

#include "core/base/display.h"

#include <algorithm>
#include <array>
#include <set>

namespace cairn {

std::string_view nameOf(Mode mode) {
    return mode == Mode::Min ? "min" : "max";
}

std::string_view nameOf(ModeSource source) {
    constexpr std::array names{"stated", "record", "name", "default", "option"};
    return names.at(static_cast<std::size_t>(source));
}

std::string_view nameOf(RecordState state) {
    constexpr std::array names{"present", "missing", "untracked"};
    return names.at(static_cast<std::size_t>(state));
}

std::string Dump::explanation() const {
    if (problem)
        return problem->message;
    if (!contradictsName() || !namedShape)
        return {};
    return "its name gives the shape " + formatShape(*namedShape) + ", but it holds " + formatShape(shape);
}

std::uint64_t Run::bytes() const {
    std::uint64_t total = 0;
    for (const Checkpoint& checkpoint : checkpoints)
        total += checkpoint.bytes - checkpoint.sharedBytes;
    for (const Dump& dump : dumps)
        total += dump.bytes;
    return total;
}

Basis Run::modeBasis() const {
    if (!mode || modeSource == ModeSource::Default)
        return Basis::Guessed;
    return modeSource == ModeSource::Stated || modeSource == ModeSource::Record ? Basis::Stored : Basis::Labelled;
}

std::size_t Run::modelCount() const {
    return static_cast<std::size_t>(std::ranges::count(checkpoints, Holding::Model, &Checkpoint::holds));
}

std::vector<std::string> Run::metricNames() const {
    std::set<std::string> found;
    for (const Checkpoint& checkpoint : checkpoints) {
        for (const auto& metric : checkpoint.metrics)
            found.insert(metric.first);
    }
    std::vector<std::string> names(found.begin(), found.end());
    std::stable_partition(names.begin(), names.end(), [&](const std::string& metric) { return metric == monitor; });
    return names;
}

const Checkpoint* Run::find(std::string_view checkpointPath) const {
    const auto found = std::ranges::find(checkpoints, checkpointPath, &Checkpoint::path);
    return found == checkpoints.end() ? nullptr : &*found;
}

void Run::setHistory(History logged) {
    warnings.insert(warnings.end(), logged.warnings.begin(), logged.warnings.end());
    history = std::make_shared<History>(std::move(logged));
}

void Run::addHistory(History logged) {
    if (history->curves.empty() && history->warnings.empty())
        return setHistory(std::move(logged));
    warnings.insert(warnings.end(), logged.warnings.begin(), logged.warnings.end());
    auto joined = std::make_shared<History>(*history);
    joined->fillFrom(std::move(logged));
    history = std::move(joined);
}

} // namespace cairn
