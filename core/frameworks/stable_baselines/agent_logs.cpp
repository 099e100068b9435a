#include "core/frameworks/stable_baselines/agent_logs.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/document/tensor_reader.h"
#include "core/formats/read_document.h"
#include "core/formats/stablebaselines/agent_zip.h"
#include "core/frameworks/shared/side_files.h"
#include "core/runs/logs/logs.h"
#include "core/runs/matching/logged_scores.h"
#include "core/runs/scan/folder.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/path.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace cairn {
namespace {

using Rows = std::vector<Checkpoint*>;

constexpr std::int64_t mostResults = 10'000'000;
/// A folder with more subfolders than this holds many runs, and not the parts of one.
constexpr std::size_t mostFoldersAround = 24;
constexpr std::size_t mostBoards = 200;
/// The logger opens its file straight after `learn` has noted the time, or once the environments are reset.
constexpr double longestSetupSeconds = 5;

std::vector<double> valuesOf(const Tensor* tensor, SourceCache& cache) {
    if (tensor == nullptr || tensor->storage == nullptr || tensor->elementCount > mostResults)
        return {};
    std::vector<double> values(static_cast<std::size_t>(tensor->elementCount));
    if (info(tensor->dtype).kind == DTypeKind::Complex)
        throwCorrupt("it holds complex numbers");
    TensorReader(*tensor, ElementLayout::rowMajor(*tensor), cache).read(0, values);
    return values;
}

Curve meansOf(std::span<const double> values, std::span<const double> steps) {
    Curve curve;
    if (steps.empty() || values.empty() || values.size() % steps.size() != 0)
        return curve;
    const std::size_t episodes = values.size() / steps.size();
    for (std::size_t row = 0; row < steps.size(); ++row) {
        const auto results = values.subspan(row * episodes, episodes);
        if (const auto step = wholeNumber(steps[row]))
            curve.push_back({*step, std::reduce(results.begin(), results.end()) / static_cast<double>(episodes)});
    }
    return curve;
}

History readEvaluationsFile(const std::string& path, const Context& context) {
    History history;
    try {
        history = readEvaluations(*readDocument(path, context), context);
    } catch (const Error& error) {
        history.warnings = {error.at(path).what()};
    }
    history.source = path;
    return history;
}

struct Listing {
    std::vector<FolderEntry> entries;
};

std::vector<std::string> withoutRepeats(std::vector<std::string> folders, const Context& context) {
    std::set<std::string> seen;
    std::erase_if(folders, [&](const std::string& path) { return !seen.insert(canonicalPath(path, context)).second; });
    return folders;
}

/// `EvalCallback` saves the best agent at the first row that has the highest mean.
std::optional<std::int64_t> bestStepOf(const History& history) {
    const Curve* rewards = history.find(meanReward);
    return rewards == nullptr ? std::nullopt
                              : std::optional(std::ranges::max_element(*rewards, {}, &Point::value)->step);
}

class LogFinder {
public:
    LogFinder(Run& run, std::span<Checkpoint* const> agents, ScanCache& cache, const Context& context)
        : run_(run), agents_(agents), cache_(cache), context_(context) {}

    void addAll() {
        addEvaluations();
        addProgressTable();
        addBoards();
    }

private:
    /// A best agent that one of the run's trainings saved, and which ties a log to that training.
    struct Witness {
        std::int64_t generation;
        std::optional<std::int64_t> step;
    };

    /// The runs of a sweep all look into the same folders.
    std::span<const FolderEntry> entriesOf(const std::string& folder) const {
        const auto list = [&](const Context& recording) { return Listing{entriesOrNone(folder, recording)}; };
        return cache_.once<Listing>(folder, context_, list).entries;
    }

    /// None where there are more than `most`.
    std::vector<std::string> subfoldersOf(const std::string& folder, std::size_t most) const {
        std::vector<std::string> paths;
        for (const FolderEntry& entry : entriesOf(folder)) {
            if (entry.type == FileType::Folder && !entry.name.starts_with('.'))
                paths.push_back(joinPath(folder, entry.name));
            if (paths.size() > most)
                return {};
        }
        return paths;
    }

    /// The run's folder and its parent, each with its subfolders, and the `logs` folders of the two levels above.
    std::vector<std::string> foldersAround() const {
        const std::string parent = parentPath(run_.path);
        std::vector<std::string> folders{run_.path, parent, joinPath(parentPath(parent), "logs")};
        for (const std::string& top : {run_.path, parent, joinPath(parent, "logs")})
            std::ranges::move(subfoldersOf(top, mostFoldersAround), std::back_inserter(folders));
        return withoutRepeats(std::move(folders), context_);
    }

    std::optional<std::int64_t> onlyGeneration() const {
        const auto [first, last] = std::ranges::minmax(agents_, {}, &Checkpoint::generation);
        return first->generation == last->generation ? std::optional(first->generation) : std::nullopt;
    }

    std::optional<Witness> witnessIn(const std::string& folder) const try {
        const std::string path = fileIn(folder, bestAgentName, context_);
        if (path.empty())
            return std::nullopt;
        const AgentState best = AgentState::of(readDocument(path, context_)->root);
        for (const Checkpoint* agent : agents_) {
            if (best.startTime && AgentState::of(*agent)->startTime == best.startTime)
                return Witness{agent->generation, best.step};
        }
        return std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }

    std::optional<Witness> witnessAmong(std::span<const std::string> folders) const {
        for (const std::string& folder : folders) {
            if (const auto witness = witnessIn(folder))
                return witness;
        }
        return std::nullopt;
    }

    void addEvaluations() {
        const std::string own = fileIn(run_.path, evaluationsName, context_);
        if (own.empty())
            return addEvaluationsFromAround();
        History history = readEvaluationsFile(own, context_);
        std::optional<std::int64_t> generation = onlyGeneration();
        if (const auto witness = generation ? std::nullopt : witnessAmong(foldersAround());
            witness && witness->step == bestStepOf(history))
            generation = witness->generation;
        add(std::move(history), generation);
    }

    /// Such a log may be another run's, unless the run's best agent was saved at the best row of this one alone.
    void addEvaluationsFromAround() {
        const std::vector<std::string> folders = foldersAround();
        const std::optional<Witness> witness = witnessAmong(folders);
        if (!witness)
            return;
        std::vector<History> fitting;
        for (const std::string& folder : folders) {
            const std::string path = fileIn(folder, evaluationsName, context_);
            const bool isAnothers = !fileIn(folder, bestAgentName, context_).empty() && !witnessIn(folder);
            if (path.empty() || isAnothers)
                continue;
            History history = readEvaluationsFile(path, context_);
            if (history.curves.empty())
                std::ranges::move(history.warnings, std::back_inserter(run_.warnings));
            else if (bestStepOf(history) == witness->step)
                fitting.push_back(std::move(history));
        }
        if (fitting.size() == 1)
            return add(std::move(fitting.front()), witness->generation);
        for (const History& history : fitting)
            run_.logs.push_back({.path = history.source, .whyUnmatched = "another log nearby fits as well"});
    }

    /// Each new logger empties the table, so only a single training can be sure that it is its own.
    void addProgressTable() {
        if (const std::string path = fileIn(run_.path, "progress.csv", context_); !path.empty())
            add(readTextLog(path, {.step = "time/total_timesteps"}, context_), onlyGeneration());
    }

    /// `tensorboard_log` is relative to where the training was started, which is usually a little above the agents.
    std::vector<std::string> boardFolders() const {
        std::set<std::string> recorded;
        for (const Checkpoint* agent : agents_) {
            const std::string path = portablePath(AgentState::of(*agent)->boardFolder);
            recorded.insert(path.starts_with("./") ? path.substr(2) : path);
        }
        recorded.erase("");
        std::vector<std::string> folders{run_.path};
        std::string above = run_.path;
        for (int level = 0; level < 4; ++level, above = parentPath(above)) {
            for (const std::string& path : recorded) {
                const std::string top = joinPath(above, staysInside(path) ? path : std::string(fileName(path)));
                std::ranges::move(subfoldersOf(top, mostBoards), std::back_inserter(folders));
            }
        }
        return withoutRepeats(std::move(folders), context_);
    }

    /// The name of an event file has the second in which it was opened.
    const Checkpoint* agentThatOpened(std::span<const FolderEntry> entries) const {
        constexpr std::size_t timeField = 3;
        for (const FolderEntry& entry : entries) {
            const auto fields = split(entry.name, '.');
            const auto opened =
                isEventFile(entry.name) && fields.size() > timeField ? parseNumber(fields[timeField]) : std::nullopt;
            const auto fits = [&](const Checkpoint* agent) {
                const auto start = AgentState::of(*agent)->startTime;
                return start && *opened > *start - 1 && *opened < *start + longestSetupSeconds;
            };
            if (const auto found = opened ? std::ranges::find_if(agents_, fits) : agents_.end(); found != agents_.end())
                return *found;
        }
        return nullptr;
    }

    /// Trainings that were started together cannot be told apart by the time.
    void addBoards() {
        std::map<std::int64_t, std::vector<std::string>> byGeneration;
        for (const std::string& folder : boardFolders()) {
            if (const Checkpoint* agent = agentThatOpened(entriesOf(folder)))
                byGeneration[agent->generation].push_back(folder);
        }
        for (auto newest = byGeneration.rbegin(); newest != byGeneration.rend(); ++newest) {
            const auto& [generation, folders] = *newest;
            if (folders.size() == 1)
                add(readLogs(folders[0], entriesOf(folders[0]), {eventFiles}, {}, context_), generation);
        }
    }

    /// Only an evaluation is of the very weights that were saved at its step.
    void add(History history, std::optional<std::int64_t> generation) {
        History evaluations;
        for (const auto& [name, curve] : history.curves) {
            if (name.starts_with("eval/"))
                evaluations.curves.emplace(name, curve);
        }
        RunLog log{.path = history.source};
        if (generation) {
            log.match = LogMatch{Axis::Step};
            Rows rows;
            std::ranges::copy_if(agents_, std::back_inserter(rows), [&](const Checkpoint* agent) {
                return agent->generation == generation && !wasSavedAfterLearning(*agent) &&
                       !agent->score(std::string(meanReward));
            });
            takeLoggedScores(rows, evaluations, *log.match, run_.logs.size());
        } else {
            log.whyUnmatched = "the folder holds several trainings, and any of them may have written it";
        }
        if (!history.curves.empty())
            run_.logs.push_back(std::move(log));
        run_.addHistory(std::move(history));
    }

    Run& run_;
    std::span<Checkpoint* const> agents_;
    ScanCache& cache_;
    const Context& context_;
};

} // namespace

AgentState AgentState::of(Value root) {
    // Releases before 1.7 count seconds, and later ones nanoseconds.
    constexpr double mostSeconds = 1e12;
    const Value progress = root[agentProgressKey];
    AgentState state{.startTime = progress["start_time"].number(),
                     .step = jsonInteger(progress["num_timesteps"]),
                     .firstStep = jsonInteger(progress["_num_timesteps_at_start"]),
                     .lastStep = jsonInteger(progress["_total_timesteps"]),
                     .boardFolder = std::string(root[agentSettingsKey]["tensorboard_log"].string())};
    if (state.startTime > mostSeconds)
        state.startTime = state.startTime.value_or(0) / nanosecondsPerSecond;
    else if (!(state.startTime > 0))
        state.startTime.reset();
    return state;
}

const AgentState* AgentState::of(const Checkpoint& checkpoint) {
    return checkpoint.format == agentZipName ? static_cast<const AgentState*>(checkpoint.frameworkState.get())
                                             : nullptr;
}

bool wasSavedAfterLearning(const Checkpoint& agent) {
    const AgentState& state = *AgentState::of(agent);
    const bool isOfCallback = agent.name == bestAgentName || agent.name.ends_with("_steps.zip");
    return !isOfCallback && state.lastStep && state.step >= state.lastStep;
}

History readEvaluations(const Document& document, const Context& context) {
    if (document.fault)
        throwCorrupt(document.fault->message);
    SourceCache cache(context);
    const std::vector<double> steps = valuesOf(document.root["timesteps"].tensor(), cache);
    const auto curveOf = [&](std::string_view key) {
        return meansOf(valuesOf(document.root[key].tensor(), cache), steps);
    };
    History history;
    history.curves[std::string(meanReward)] = curveOf("results");
    history.curves["eval/mean_ep_length"] = curveOf("ep_lengths");
    history.curves["eval/success_rate"] = curveOf("successes");
    history.tidy();
    if (history.find(meanReward) == nullptr)
        throwCorrupt("it has no row of results for each of its timesteps");
    return history;
}

void addAgentLogs(Run& run, std::span<Checkpoint* const> agents, ScanCache& cache, const Context& context) {
    if (!agents.empty())
        LogFinder(run, agents, cache, context).addAll();
}

} // namespace cairn
