/// kohya's sd-scripts, whose files say in their headers which training saved them, and when.
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/frameworks/diffusion/kohya_log.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/claim.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::string_view kohyaName = "kohya";
constexpr std::string_view stateSuffix = "-state";

/// The files of each state folder, by the path of the weights that were saved with it.
using States = std::map<std::string, std::vector<CheckpointFile>>;

std::string weightsBeside(const Folder& folder, std::string_view stateName) {
    const std::string stem(stateName.substr(0, stateName.size() - stateSuffix.size()));
    for (const char* suffix : {".safetensors", ".ckpt", ".pt"}) {
        if (folder.hasFile(stem + suffix))
            return folder.pathOf(stem + suffix);
    }
    return {};
}

bool takeStates(Folder& folder, States& states) {
    const std::size_t before = states.size();
    for (const FolderEntry& entry : folder.entries()) {
        if (entry.type != FileType::Folder || !entry.name.ends_with(stateSuffix))
            continue;
        const std::string weights = weightsBeside(folder, entry.name);
        Folder* state = weights.empty() ? nullptr : folder.subfolder(entry.name);
        if (state == nullptr || !(state->hasFileLike("random_states_#.pkl") || state->hasFile("train_state.json")))
            continue;
        states[weights] = claimWholeFolder(*state, kohyaName).files;
        folder.take(entry.name);
    }
    return states.size() > before;
}

/// Without a state folder, only the headers tell.
bool claim(const Framework& self, Folder& folder, Run& run) {
    States states;
    takeStates(folder, states);
    Folder* inner = folder.subfolder("checkpoints");
    const bool innerHasStates = inner != nullptr && takeStates(*inner, states);
    if (states.empty())
        return false;
    if (innerHasStates)
        claimCheckpoints(*inner, run);
    claimUsualRun(folder, run);
    for (Checkpoint& row : run.checkpoints) {
        const auto state = states.find(row.path);
        if (state == states.end())
            continue;
        row.family = self.name;
        for (CheckpointFile& file : state->second) {
            if (file.role == FileRole::Weights || file.role == FileRole::Whole)
                file.role = FileRole::State;
            row.files.push_back(std::move(file));
        }
    }
    return true;
}

bool wrote(const Document& document) {
    const Value header = document.root["__metadata__"];
    return !header["ss_epoch"].isNone() || !header["ss_steps"].isNone() || !header["ss_network_dim"].isNone();
}

std::shared_ptr<const void> readSession(Value root, std::string_view /*ownName*/, SourceCache& /*cache*/) {
    const Value header = root["__metadata__"];
    auto session = std::make_shared<KohyaSession>();
    session->id = header["ss_session_id"].string();
    session->startedAt = jsonNumber(header["ss_training_started_at"]);
    session->savedAt = jsonNumber(header["ss_training_finished_at"]);
    if (session->startedAt && !isCount(*session->startedAt))
        session->startedAt.reset();
    const auto batches = jsonNumber(header["ss_num_batches_per_epoch"]);
    const double accumulated = jsonNumber(header["ss_gradient_accumulation_steps"]).value_or(1);
    if (batches >= 1 && accumulated >= 1)
        session->stepsPerEpoch = std::ceil(*batches / accumulated);
    return session;
}

void reviewContents(const Checkpoint& checkpoint, Contents& contents) {
    for (Part& part : contents.parts) {
        if (!checkpoint.isFolder && part.document->path != checkpoint.path)
            part.use = Use::Aside;
    }
    const auto has = [&](std::string_view name) {
        return std::ranges::any_of(checkpoint.files,
                                   [&](const CheckpointFile& file) { return fileName(file.path) == name; });
    };
    if (!has("train_state.json") && !has("random_states_0.pkl"))
        return;
    // DeepSpeed keeps all of these in files of its own.
    if (std::ranges::any_of(contents.parts, [](const Part& part) { return part.name.ends_with("_states.pt"); }))
        return;
    if (!has("model.safetensors") && !has("pytorch_model.bin"))
        contents.lackedToResume.emplace_back("model.safetensors");
    for (const char* name : {"optimizer.bin", "scheduler.bin"}) {
        if (!has(name))
            contents.lackedToResume.emplace_back(name);
    }
}

struct SaveName {
    std::string_view output; ///< The name of the final file.
    std::optional<std::int64_t> epoch;
    bool isOfStep = false;
};

/// Reads "style-000003.safetensors", "style-step00001000.safetensors" and "style.safetensors".
SaveName parseSaveName(std::string_view name) {
    constexpr std::size_t epochDigits = 6;
    const std::string_view stem = fileStem(name);
    const std::size_t dash = stem.rfind('-');
    const std::string_view counter = dash == std::string_view::npos ? "" : stem.substr(dash + 1);
    if (counter.size() == epochDigits && std::ranges::all_of(counter, isDigit))
        return {stem.substr(0, dash), parseInteger(counter)};
    if (fitsPattern(counter, "step#"))
        return {.output = stem.substr(0, dash), .isOfStep = true};
    return {stem};
}

/// A full model has no counters in its header, and only some of its saves may have a state folder.
void takeEpochsFromNames(Run& run) {
    std::set<std::string_view> outputs;
    for (const Checkpoint& row : run.checkpoints) {
        if (row.family == kohyaName)
            outputs.insert(parseSaveName(row.name).output);
    }
    for (Checkpoint& row : run.checkpoints) {
        const SaveName name = parseSaveName(row.name);
        if (!row.epoch && name.epoch && outputs.contains(name.output))
            row.epoch = static_cast<double>(*name.epoch);
    }
}

/// The saves of one launch, under one name. A file that someone has renamed or merged is on its own.
struct Training {
    std::string_view output;
    std::vector<KohyaSave> saves;

    double startedAt() const { return saves.front().session->startedAt.value_or(0); }
};

std::vector<Training> findTrainings(Run& run) {
    std::map<std::string, Training> byKey;
    for (Checkpoint& row : run.checkpoints) {
        const SaveName name = parseSaveName(row.name);
        const auto* session =
            row.family == kohyaName ? static_cast<const KohyaSession*>(row.frameworkState.get()) : nullptr;
        if (session == nullptr)
            continue;
        row.training = std::string(name.output) + '/' + session->id;
        // A prune would take every "last-000003" of a training that is vouched for as a name to resume from.
        row.isVouchedFor = row.basis == Basis::Stored && row.step && !isNamedLast(name.output);
        Training& training = byKey[row.training];
        training.output = name.output;
        training.saves.push_back({&row, session, !name.isOfStep});
    }
    std::vector<Training> trainings;
    trainings.reserve(byKey.size());
    for (auto& [key, training] : byKey)
        trainings.push_back(std::move(training));
    std::ranges::stable_sort(trainings, {}, &Training::startedAt);
    return trainings;
}

/// A later launch under the same name has resumed or replaced the earlier one, whatever its counters are.
void numberReruns(std::span<const Training> oldestFirst) {
    std::map<std::string_view, std::int64_t> launches;
    for (const Training& training : oldestFirst) {
        const std::int64_t generation = training.startedAt() > 0 ? launches[training.output]++ : 0;
        for (const KohyaSave& save : training.saves)
            save.row->generation = generation;
    }
}

void chooseMonitor(Run& run) {
    const std::vector<std::string> known = run.metricNames();
    for (const char* name : {"loss/validation/epoch_average", "loss/validation/step_average", "loss/epoch_average",
                             "loss/epoch", "loss/average"}) {
        if (std::ranges::count(known, name) > 0)
            return adoptMonitor(run, name);
    }
}

void complete(const Framework& self, Run& run, const Context& context) {
    completeByTable(self, run, context);
    takeEpochsFromNames(run);
    std::vector<Training> trainings = findTrainings(run);
    if (trainings.empty())
        return;
    numberReruns(trainings);
    const std::vector<std::string> logs = findKohyaLogs(parentPath(trainings.front().saves.front().row->path), context);
    // The curves that are drawn are those of the newest.
    std::ranges::reverse(trainings);
    for (const Training& training : trainings)
        addKohyaLog(training.saves, logs, trainings.size() == 1, run, context);
    chooseMonitor(run);
}

} // namespace

Framework kohyaFramework() {
    Framework kohya{kohyaName};
    kohya.claim = claim;
    kohya.wrote = wrote;
    kohya.epochKey = "__metadata__.ss_epoch";
    kohya.stepKey = "__metadata__.ss_steps";
    kohya.savesOnlyModels = true;
    kohya.traits = {.knowsItsTraining = true};
    kohya.readState = readSession;
    kohya.complete = complete;
    kohya.settingsKeys = {"__metadata__"};
    kohya.reviewContents = reviewContents;
    return kohya;
}

} // namespace cairn
