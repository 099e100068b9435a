/// The agents of Stable-Baselines3, and the folders of rl-baselines3-zoo.
#include "core/base/text.h"
#include "core/formats/stablebaselines/agent_zip.h"
#include "core/frameworks/shared/side_files.h"
#include "core/frameworks/stable_baselines/agent_logs.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

using Rows = std::vector<Checkpoint*>;

/// The zoo keeps it with its settings, in a folder that has the name of the final agent.
constexpr std::string_view zooStatistics = "vecnormalize.pkl";

/// Only its zips tell a run, so no run is claimed. The files that are taken would be listed as mere arrays.
bool claim(const Framework& /*self*/, Folder& folder, Run& /*run*/) {
    if (folder.hasFile(evaluationsName))
        folder.take(std::string(evaluationsName));
    if (folder.hasFile(zooStatistics) && folder.hasFile("args.yml"))
        folder.take(std::string(zooStatistics));
    return false;
}

bool wrote(const Document& document) {
    return document.format == agentZipName;
}

std::shared_ptr<const void> readState(Value root, std::string_view /*ownName*/, SourceCache& /*cache*/) {
    return std::make_shared<AgentState>(AgentState::of(root));
}

/// A target network, such as `critic_target`, is a lagging average of another.
Section sectionOf(const NamedTensor& named) {
    const auto parts = split(named.name, '.');
    if (parts.front() == "policy")
        return parts.size() > 1 && parts[1].ends_with("_target") ? Section::Ema : Section::Weights;
    return parts.front().ends_with("optimizer") ? Section::Optimizer : Section::Other;
}

/// `CheckpointCallback` writes "<prefix>_<kind>_<step>_steps.pkl" beside "<prefix>_<step>_steps.zip".
std::string companionOf(const std::string& path, std::string_view kind) {
    const std::string_view stem = std::string_view(path).substr(0, path.rfind('_'));
    const std::size_t cut = stem.rfind('_');
    return fmt::format("{}_{}{}_steps.pkl", stem.substr(0, cut), kind, stem.substr(cut));
}

void attachCompanions(Run& run, const Context& context) {
    std::map<std::string, std::pair<Rows, bool>> unnormalizedByPrefix;
    bool anyIs = false;
    for (Checkpoint& row : run.checkpoints) {
        if (!fitsPattern(fileName(row.path), "*_#_steps.zip"))
            continue;
        attachSideFile(row, companionOf(row.path, "replay_buffer"), FileRole::State, context);
        const std::string statistics = companionOf(row.path, "vecnormalize");
        auto& [unnormalized, othersAre] = unnormalizedByPrefix[statistics.substr(0, statistics.rfind("vecnormalize"))];
        if (attachSideFile(row, statistics, FileRole::State, context))
            othersAre = anyIs = true;
        else
            unnormalized.push_back(&row);
    }
    const auto hasZooStatistics = [&](const Checkpoint& row) {
        return !row.name.ends_with("_steps.zip") &&
               !fileIn(joinPath(run.path, fileStem(row.name)), zooStatistics, context).empty();
    };
    if (anyIs || std::ranges::any_of(run.checkpoints, hasZooStatistics))
        run.notes.emplace_back("Its policies take normalized observations, so they need their vecnormalize file too.");
    for (const auto& [prefix, found] : unnormalizedByPrefix) {
        for (Checkpoint* row : found.second ? found.first : Rows())
            noteCannotResume(*row, fileName(companionOf(row->path, "vecnormalize")));
    }
    dropAttachedRows(run);
}

/// A call of `learn` that starts at step 0 begins a training. Any other goes on with the last one of its architecture,
/// and leaves behind whatever that had saved past its starting step.
void numberTrainings(Rows agents) {
    std::ranges::stable_sort(
        agents, {}, [](const Checkpoint* agent) { return std::pair(AgentState::of(*agent)->startTime, agent->step); });
    std::map<std::uint64_t, Rows> lineages;
    std::int64_t count = 0;
    for (Checkpoint* agent : agents) {
        const AgentState& state = *AgentState::of(*agent);
        Rows& lineage = lineages[agent->structure];
        const auto isLeftBehind = [&](const Checkpoint* earlier) {
            return state.firstStep && AgentState::of(*earlier)->startTime != state.startTime &&
                   (state.firstStep == 0 || earlier->step > state.firstStep);
        };
        if (!lineage.empty() && !isLeftBehind(lineage.back())) {
            agent->generation = lineage.back()->generation;
        } else {
            std::erase_if(lineage, isLeftBehind);
            agent->generation = count++;
            for (Checkpoint* earlier : lineage)
                earlier->generation = agent->generation;
        }
        lineage.push_back(agent);
    }
}

/// Puts a final agent behind those that the callbacks saved at its step.
void placeFinalAgents(const Rows& agents) {
    std::set<std::optional<std::int64_t>> callbackSteps;
    for (const Checkpoint* agent : agents) {
        if (!wasSavedAfterLearning(*agent))
            callbackSteps.insert(agent->step);
    }
    for (Checkpoint* agent : agents) {
        if (!agent->step || !wasSavedAfterLearning(*agent) || !callbackSteps.contains(agent->step))
            continue;
        agent->isVouchedFor = true;
        agent->training = agent->name;
        agent->nameCounter = *agent->step + 1;
    }
}

/// The best agent is saved without its `VecNormalize` statistics, which only the regular save of its step has.
void mentionStatisticsOfBest(Run& run) {
    const auto best = std::ranges::find(run.checkpoints, bestAgentName, &Checkpoint::name);
    if (best == run.checkpoints.end())
        return;
    const auto isStatistics = [](const CheckpointFile& file) {
        return contains(fileName(file.path), "_vecnormalize_");
    };
    for (const Checkpoint& row : run.checkpoints) {
        if (row.step == best->step && std::ranges::any_of(row.files, isStatistics))
            run.mentions.push_back({row.path, "the step of " + best->name + ", which needs its statistics,"});
    }
}

void chooseMonitor(Run& run) {
    const std::string metric(meanReward);
    run.recordedModes[metric] = Mode::Max;
    const auto isScored = [&](const Checkpoint& row) { return row.score(metric).has_value(); };
    if (std::ranges::none_of(run.checkpoints, isScored))
        return;
    run.monitor = metric;
    run.mode = Mode::Max;
    // Scores cannot overrule a best agent that has none.
    const auto best = std::ranges::find(run.checkpoints, bestAgentName, &Checkpoint::name);
    if (best != run.checkpoints.end() && !isScored(*best))
        run.monitorBasis = Basis::Labelled;
}

void complete(const Framework& self, Run& run, std::vector<FoundLog>& /*records*/, ScanCache& cache,
              const Context& context) {
    attachCompanions(run, context);
    completeByTable(self, run, context);
    Rows agents;
    for (Checkpoint& row : run.checkpoints) {
        if (row.family == self.name && AgentState::of(row) != nullptr && !row.problem)
            agents.push_back(&row);
    }
    numberTrainings(agents);
    placeFinalAgents(agents);
    addAgentLogs(run, agents, cache, context);
    chooseMonitor(run);
    mentionStatisticsOfBest(run);
}

} // namespace

Framework stableBaselinesFramework() {
    static const std::string stepKey = fmt::format("{}.num_timesteps", agentProgressKey);
    Framework baselines{"stable-baselines3"};
    baselines.claim = claim;
    baselines.wrote = wrote;
    baselines.stepKey = stepKey;
    baselines.savesOnlyModels = true;
    baselines.readState = readState;
    baselines.sectionInFlatFile = sectionOf;
    baselines.settingsKeys = {agentSettingsKey};
    baselines.versionKeys = {{"_stable_baselines3_version", "stable_baselines3_version"}};
    baselines.completeInScan = complete;
    return baselines;
}

} // namespace cairn
