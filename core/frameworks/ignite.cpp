/// The files of Ignite's `Checkpoint` handler, which always keeps the highest scores.
#include "core/base/text.h"
#include "core/frameworks/shared/other_bests.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::size_t mostObjects = 64;

/// "[<prefix>_]<name>[_<step>]_[<score name>=]<score>.pt"
struct ScoredName {
    std::string handler; ///< What all the names of one handler share.
    std::optional<std::int64_t> counter;
    std::string metric;
    double score = 0;
};

struct SavedState {
    std::optional<std::int64_t> iteration;
    std::optional<std::int64_t> epochLength;
    std::vector<std::string> tracked; ///< The files that a saved handler will delete as it goes on.
};

/// Since release 0.4 a score has four decimals.
std::optional<ScoredName> parseScoredName(std::string_view name) {
    constexpr std::string_view ending = ".0000.pt";
    if (name.size() <= ending.size() || !name.ends_with(".pt") || name[name.size() - ending.size()] != '.')
        return std::nullopt;
    const std::string_view stem = withoutSuffix(name);
    const std::size_t cut = stem.find_last_of("_=");
    const auto score = parseNumber(stem.substr(cut + 1));
    if (cut == std::string_view::npos || !score || contains(stem.substr(0, cut), "="))
        return std::nullopt;
    const std::vector<std::string_view> parts = split(stem.substr(0, cut), '_');
    const bool isNamed = stem[cut] == '=';

    // The score's name starts after the step, or else after the last word for a model.
    auto metric = parts.end();
    if (isNamed) {
        const auto precedesMetric = [](std::string_view part) { return parseInteger(part) || meansModel(part); };
        metric = std::find_if(parts.rbegin() + 1, parts.rend(), precedesMetric).base();
        metric = std::max(metric, parts.begin() + 1);
        if (metric == parts.end())
            return std::nullopt;
    }
    ScoredName parsed{.metric = isNamed ? fmt::format("{}", fmt::join(metric, parts.end(), "_")) : "score",
                      .score = *score};
    const bool followsLabel = metric - parts.begin() < 2 || identifiesModel(*(metric - 2));
    if (!followsLabel)
        parsed.counter = parseInteger(*(metric - 1));
    // In "model_loss_0.1234.pt" the word is somebody's label, and the number no score of this handler's.
    if (!isNamed && !parsed.counter && !meansModel(parts.back()))
        return std::nullopt;
    parsed.handler =
        fmt::format("{} {}", fmt::join(parts.begin(), metric - (parsed.counter ? 1 : 0), "_"), parsed.metric);
    return parsed;
}

/// A loss that is not negated is likelier to be a home-made loop's, which keeps the lowest.
bool mayBeMaximised(const ScoredName& name) {
    return name.score <= 0 || modeFromName(name.metric) != Mode::Min;
}

/// Without an engine's state, a positive number that nothing explains may as well be a home-made loop's error.
bool showsMaximising(const ScoredName& name) {
    return name.score <= 0 || modeFromName(name.metric) == Mode::Max || (name.counter && name.metric == "score");
}

/// It saves through an open file, and `torch.save` then calls the zip's folder "archive" and not after the file. Before
/// 2.0 it always did, so only a last record that later releases write makes that a sign.
bool wasSavedThroughFile(const std::string& path, const Context& context) try {
    constexpr std::uint64_t tailBytes = 512;
    const SourcePtr file = openFile(path, context).source;
    const std::uint64_t length = std::min(file->size(), tailBytes);
    return contains(file->readString(file->size() - length, length), "archive/.data/serialization_id");
} catch (const Error&) {
    return false;
}

/// A bare state dict shows nothing of its writer, so it takes both the form of the name and that of the zip.
bool holdsScoredFiles(const Folder& folder) {
    std::string sample;
    const auto fits = [&](std::string_view name) {
        const auto parsed = parseScoredName(name);
        // A number without a name may as well be a loss, unless the file is called the best or the number is negative.
        const bool isScore = parsed && (contains(name, "=") || isNamedBest(name) || parsed->score < 0);
        if (isScore && mayBeMaximised(*parsed))
            sample = name;
        return !sample.empty();
    };
    return folder.anyFile(fits) && wasSavedThroughFile(folder.pathOf(sample), folder.context());
}

bool claim(const Framework& /*self*/, Folder& folder, Run& run) {
    if (!holdsScoredFiles(folder)) {
        const Folder* inner = folder.subfolder("checkpoints");
        const auto isCheckpoint = [](std::string_view name) { return expectationOf(name) == Expectation::Certain; };
        if (inner == nullptr || !holdsScoredFiles(*inner) || folder.anyFile(isCheckpoint))
            return false;
    }
    claimUsualRun(folder, run);
    return !run.checkpoints.empty();
}

bool isEngine(Value value) {
    return !value["epoch_length"].isNone() && !value["iteration"].isNone();
}

/// The keys are the user's, so an engine and a handler are told by their own.
bool wrote(const Document& document) {
    const auto entries = document.root.entries();
    return entries.size() <= mostObjects && std::ranges::any_of(entries, [](const Entry& entry) {
               return entry.value.entries().size() <= mostObjects &&
                      (isEngine(entry.value) || !entry.value["_saved"].isNone());
           });
}

std::shared_ptr<const void> readState(Value root, std::string_view /*ownName*/, SourceCache& /*cache*/) {
    auto state = std::make_shared<SavedState>();
    for (const Entry& entry : root.entries()) {
        if (isEngine(entry.value) && (!state->iteration || entry.key.string() == "trainer")) {
            state->iteration = entry.value["iteration"].integer();
            state->epochLength = entry.value["epoch_length"].integer();
        }
        for (const Value& item : entry.value["_saved"].items())
            state->tracked.emplace_back(item.at(1).string());
    }
    return state;
}

const SavedState* stateOf(const Checkpoint& row, const Framework& self) {
    return row.family == self.name ? static_cast<const SavedState*>(row.frameworkState.get()) : nullptr;
}

/// An engine counts its epochs from 1, and the one that is under way is the one that it logs.
void takeCounters(Checkpoint& row, const SavedState& state) {
    if (!state.iteration || !isCount(static_cast<double>(*state.iteration)))
        return;
    row.step = state.iteration;
    row.basis = Basis::Stored;
    if (const std::int64_t length = state.epochLength.value_or(0); length > 0)
        row.epoch = std::ceil(static_cast<double>(*state.iteration) / static_cast<double>(length));
}

/// The step in a name has been through the user's `global_step_transform`, so its unit is unknown.
void takeName(Checkpoint& row, const ScoredName& name) {
    std::erase_if(row.metrics, [](const auto& named) { return named.second.source == MetricSource::Filename; });
    row.offerMetric(name.metric, name.score, MetricSource::Filename);
    row.training = name.handler;
    row.isVouchedFor = true;
    row.nameCounter = name.counter;
}

void rankByNames(Run& run, bool hasState) {
    std::set<std::string> metrics;
    std::set<std::string> inDoubt;
    for (Checkpoint& row : run.checkpoints) {
        const auto name = parseScoredName(row.name);
        if (!name || row.holds != Holding::Model || fieldsOf(row, run).isFromPattern)
            continue;
        takeName(row, *name);
        if (!(hasState ? mayBeMaximised(*name) : showsMaximising(*name)))
            inDoubt.insert(name->metric);
        metrics.insert(name->metric);
    }
    for (const std::string& metric : metrics) {
        if (metrics.size() > 1)
            mentionBestBy(run, metric, Mode::Max, "a handler's");
        if (inDoubt.contains(metric))
            continue;
        run.recordedModes[metric] = Mode::Max;
        if (modeFromName(metric) == Mode::Min)
            run.notes.push_back(metric + " is negated in the names, so the highest is the best.");
    }
    if (metrics.size() != 1)
        return;
    run.monitor = *metrics.begin();
    run.mode = Mode::Max;
    run.modeSource = inDoubt.empty() ? ModeSource::Stated : ModeSource::Default;
}

/// A handler that is restored fails when it comes to delete a file of its list that is already gone.
void mentionTrackedFiles(Run& run, const Framework& self) {
    std::optional<std::int64_t> lastStep;
    for (const Checkpoint& row : run.checkpoints) {
        if (const SavedState* state = stateOf(row, self); state != nullptr && !state->tracked.empty() && !row.problem)
            lastStep = std::max(lastStep, row.step);
    }
    std::map<std::string, std::string> listers;
    for (const Checkpoint& row : run.checkpoints) {
        if (const SavedState* state = stateOf(row, self); state != nullptr && row.step == lastStep) {
            for (const std::string& name : state->tracked)
                listers[name] = row.name;
        }
    }
    for (const Checkpoint& row : run.checkpoints) {
        if (const auto lister = listers.find(row.name); lister != listers.end())
            run.mentions.push_back({row.path, "the handler saved in " + lister->second, MentionRole::Other});
    }
}

void complete(const Framework& self, Run& run, const Context& context) {
    bool hasState = false;
    for (Checkpoint& row : run.checkpoints) {
        if (const SavedState* state = stateOf(row, self)) {
            takeCounters(row, *state);
            hasState = true;
        }
    }
    completeByTable(self, run, context);
    rankByNames(run, hasState);
    mentionTrackedFiles(run, self);
}

} // namespace

Framework igniteFramework() {
    Framework ignite{"ignite"};
    ignite.claim = claim;
    ignite.wrote = wrote;
    ignite.readState = readState;
    ignite.complete = complete;
    return ignite;
}

} // namespace cairn
