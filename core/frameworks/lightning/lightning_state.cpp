#include "core/frameworks/lightning/lightning_state.h"

#include "core/base/text.h"
#include "core/document/document.h"
#include "core/document/tensor_reader.h"
#include "core/formats/read_document.h"
#include "core/frameworks/lightning/lightning_trainings.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

bool isModelCheckpoint(const Entry& entry) {
    const auto fields = entry.value.entries();
    return std::ranges::any_of(fields, [](const Entry& field) { return field.key.string() == "best_model_path"; }) ||
           entry.key.string().starts_with("ModelCheckpoint");
}

/// A setting's text in a state key such as "ModelCheckpoint{'monitor': 'val_loss', 'mode': 'min'}".
std::string_view settingIn(std::string_view key, std::string_view name) {
    const std::size_t at = key.find("'" + std::string(name) + "': ");
    if (at == std::string_view::npos)
        return {};
    const std::string_view rest = key.substr(at + name.size() + 4);
    return rest.starts_with('\'') ? rest.substr(1, rest.find('\'', 1) - 1) : rest.substr(0, rest.find_first_of(",}"));
}

std::string monitorOf(const Entry& callback) {
    const std::string_view stored = callback.value["monitor"].string();
    const std::string_view keyed = settingIn(callback.key.string(), "monitor");
    return std::string(stored.empty() && keyed != "None" ? keyed : stored);
}

CallbackState readCallback(const Entry& entry, std::string_view ownName, SourceCache& cache) {
    const std::string_view key = entry.key.string();
    const Value state = entry.value;
    CallbackState callback;
    callback.monitor = monitorOf(entry);
    if (const std::string_view mode = settingIn(key, "mode"); isOneOf(mode, {"min", "max"}))
        callback.mode = mode == "min" ? Mode::Min : Mode::Max;
    callback.savesMidEpoch = !isOneOf(settingIn(key, "every_n_train_steps"), {"", "0", "None"}) ||
                             !isOneOf(settingIn(key, "train_time_interval"), {"", "None"});
    callback.bestScore = readScalar(state["best_model_score"], cache);
    callback.bestPath = state["best_model_path"].string();
    callback.lastPath = state["last_model_path"].string();
    callback.folder = state["dirpath"].string();
    const Value current = state["current_score"];
    callback.currentScore = readScalar(current, cache);
    for (const Entry& listed : state["best_k_models"].entries()) {
        callback.hasRecord = true;
        // Lightning stores the very same tensor in both places, so no score needs reading to find it.
        const bool isCurrent = current.tensor() != nullptr && listed.value.tensor() != nullptr
                                   ? listed.value.tensor()->storage == current.tensor()->storage
                                   : listed.value.number() && listed.value.number() == current.number();
        if (isCurrent)
            callback.currentPath = listed.key.string();
        if (recordNames(listed.key.string(), ownName) && !callback.listedScore)
            callback.listedScore = isCurrent ? callback.currentScore : readScalar(listed.value, cache);
    }
    return callback;
}

bool countsAhead(std::string_view version) {
    const auto parts = split(version, '.');
    const std::int64_t major = parseInteger(parts[0]).value_or(0);
    const std::int64_t minor = parts.size() > 1 ? parseInteger(parts[1]).value_or(0) : 0;
    return std::pair(major, minor) < std::pair<std::int64_t, std::int64_t>(1, 6);
}

/// Loggers count batches that stepped, which differs from `global_step` where there are several optimizers.
void readProgress(Value root, LightningState& state) {
    const Value loop = root["loops"]["fit_loop"];
    const Value epochs = loop["epoch_progress"]["current"];
    const auto batches = loop["epoch_loop.state_dict"]["_batches_that_stepped"].integer();
    const auto started = epochs["ready"].integer();
    const auto step = root["global_step"].integer();
    if (batches > 0 && !state.countsAhead)
        state.loggedStep = *batches - (started == epochs["processed"].integer() ? 1 : 0);
    else if (step > 0)
        state.loggedStep = *step - 1;
    state.savedAfterTraining = !state.countsAhead && started > 0 && started == root["epoch"].integer();
}

} // namespace

bool CallbackState::monitorsScore() const {
    return !monitor.empty() && !isCounterMonitor(monitor);
}

bool CallbackState::namesFile(std::string_view name) const {
    return listedScore || recordNames(bestPath, name) || recordNames(lastPath, name);
}

bool isCounterMonitor(std::string_view monitor) {
    const std::vector<std::string> parts = words(monitor);
    return !parts.empty() && std::ranges::all_of(parts, [](const std::string& word) {
        return isOneOf(word, {"step", "steps", "epoch", "epochs", "iter", "iteration", "global", "trainer", "current",
                              "consumed", "samples", "tokens", "num"});
    });
}

bool recordNames(std::string_view recordedPath, std::string_view name) {
    const std::string_view last = fileName(name);
    if (!recordedPath.ends_with(last))
        return false;
    const std::string path = "/" + portablePath(recordedPath);
    return path.ends_with("/" + std::string(name));
}

const LightningState* lightningStateOf(const Checkpoint& checkpoint) {
    if (checkpoint.family != lightningName)
        return nullptr;
    return static_cast<const LightningState*>(checkpoint.frameworkState.get());
}

bool isWrittenByLightning(Value root) {
    // Releases before 0.8 left no version.
    return !root["pytorch-lightning_version"].string().empty() ||
           (root["global_step"].integer() && !root["optimizer_states"].isNone() && !root["lr_schedulers"].isNone());
}

std::shared_ptr<const LightningState> readLightningState(Value root, std::string_view ownName, SourceCache& cache) {
    if (!isWrittenByLightning(root))
        return nullptr;
    auto state = std::make_shared<LightningState>();
    state->countsAhead = countsAhead(root["pytorch-lightning_version"].string());
    readProgress(root, *state);
    for (const Entry& entry : root["callbacks"].entries()) {
        if (isModelCheckpoint(entry) && state->callbacks.size() < 100)
            state->callbacks.push_back(readCallback(entry, ownName, cache));
    }
    if (const std::string_view best = root["checkpoint_callback_best_model_path"].string(); !best.empty()) {
        CallbackState& callback = state->callbacks.emplace_back();
        callback.bestPath = best;
        callback.bestScore = readScalar(root["checkpoint_callback_best_model_score"], cache);
    }
    return state;
}

std::vector<RecordedScore> readEmbeddedRecord(Value root, SourceCache& cache) {
    std::vector<RecordedScore> record;
    for (const Entry& callback : root["callbacks"].entries()) {
        for (const Entry& listed : callback.value["best_k_models"].entries())
            record.push_back({std::string(listed.key.string()), monitorOf(callback), readScalar(listed.value, cache),
                              std::string(callback.value["dirpath"].string())});
    }
    return record;
}

std::vector<RecordedScore> readOwnRecord(const Checkpoint& checkpoint, const Context& context) {
    const auto file = std::ranges::find_if(checkpoint.files, [&](const CheckpointFile& candidate) {
        return !checkpoint.isFolder || candidate.path.ends_with("meta.pt") || candidate.path.ends_with("common.pt") ||
               candidate.path.ends_with("_model_states.pt");
    });
    if (file == checkpoint.files.end())
        return {};
    SourceCache cache(context);
    const DocumentPtr document = readDocument(file->path, cache);
    std::vector<RecordedScore> record = readEmbeddedRecord(document->root, cache);
    if (const auto home = homeFolderOf(checkpoint, context))
        std::erase_if(record, [&](const RecordedScore& entry) { return entry.folder != *home; });
    return record;
}

} // namespace cairn
