#include "core/frameworks/large/verl_log.h"

#include "core/base/text.h"
#include "core/frameworks/launch_logs.h"
#include "core/runs/logs/logs.h"
#include "core/runs/matching/logged_scores.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

/// Each line keeps its metrics under "data".
History readFileLog(const std::string& path, const Context& context) {
    constexpr std::string_view prefix = "data/";
    History history = readTextLog(path, {}, context);
    std::map<std::string, Curve> curves;
    for (auto& [name, curve] : history.curves)
        curves[name.starts_with(prefix) ? name.substr(prefix.size()) : name] = std::move(curve);
    history.curves = std::move(curves);
    return history;
}

/// The logs lie under the folder that the job ran in. The events come first, since a restart empties the other.
History readLog(const std::string& steps, const Context& context) {
    const std::string experiment = realName(steps, context);
    const std::string project = realName(parentPath(steps), context);
    const std::string root = parentPath(parentPath(steps));
    for (const std::string& job : {parentPath(root), root}) {
        const std::string folder = joinPath(joinPath(joinPath(job, "tensorboard_log"), project), experiment);
        if (const std::vector<std::string> files = eventFilesIn(folder, context); !files.empty())
            return readLaunches(files, context);
    }
    for (const std::string& folder : {joinPath(parentPath(root), project), parentPath(steps), steps}) {
        const std::string path = joinPath(folder, experiment + ".jsonl");
        if (fileInfo(path, context).type == FileType::Regular)
            return readFileLog(path, context);
    }
    return {};
}

/// Where only some steps have an epoch, they would no longer be one series.
void takeEpochs(Run& run) {
    const std::string key = "training/epoch";
    const auto lacksEpoch = [&](const Checkpoint& row) {
        return row.holds == Holding::Model && !isCount(row.score(key).value_or(-1));
    };
    if (std::ranges::any_of(run.checkpoints, lacksEpoch))
        return;
    for (Checkpoint& row : run.checkpoints)
        row.epoch = row.score(key);
}

/// Each data set has its own core metrics, all of them rewards or accuracies. Of those, the mean over samples leads.
void chooseMonitor(Run& run) {
    std::vector<std::string> means;
    for (const std::string& name : run.metricNames()) {
        const bool isOld = name.starts_with("val/test_score/");
        if (!isOld && (!name.starts_with("val-core/") || name.ends_with("/std")))
            continue;
        run.recordedModes[name] = Mode::Max;
        if (isOld || fileName(name).starts_with("mean@"))
            means.push_back(name);
    }
    if (means.empty())
        return;
    adoptMonitor(run, means.front());
    run.mode = Mode::Max;
    if (means.size() > 1)
        run.monitorBasis = Basis::Guessed;
}

} // namespace

void addVerlLog(const std::string& steps, Run& run, const Context& context) {
    History history = readLog(steps, context);
    const std::string source = history.source;
    addLogByRule(run, source, std::move(history), Axis::Step, 0);
    takeEpochs(run);
    chooseMonitor(run);
}

} // namespace cairn
