#include "core/savers/step_keeper.h"

#include "core/formats/json_value.h"
#include "core/io/clock.h"
#include "core/io/file_changes.h"
#include "core/io/path.h"
#include "core/io/text.h"
#include "core/runs/folder.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>

namespace cairn {
namespace {

constexpr std::string_view saverName = "step_pool";
constexpr std::string_view modelName = "model.pkl";
constexpr std::string_view stateName = "train_state.pkl";
/// Two files cannot be replaced at once. A whole new pair gets this name first, and is then moved in file by file.
constexpr std::string_view readyName = ".cairn-ready";

/// Where the newest version of a file lies, even if a replacement was cut short.
std::string currentPath(const std::string& folder, std::string_view name) {
    const std::string ready = joinPath(joinPath(folder, readyName), name);
    return entryInfo(ready) ? ready : joinPath(folder, name);
}

std::string lineOf(const nlohmann::ordered_json& json) {
    return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

} // namespace

StepKeeper::StepKeeper(train::StepPoolOptions options)
    : options_(std::move(options)), writes_(isRankZero(options_.rank)), folder_(options_.saveDir) {
    if (options_.maxSaveNum < 1 || options_.saveStep < 0)
        throw Error(ErrorCode::Usage, "maxSaveNum must be 1 or more, and saveStep 0 or more");
    if (const std::int64_t now = nowNs(); folder_.empty())
        folder_ = fmt::format("save/{}{:06}", localTime(now, "%Y%m%d%H%M%S"), now % nanosecondsPerSecond / 1000);
    pickUp();
    // OpenSLU cannot resume without it.
    if (!entryInfo(joinPath(folder_, "label.json")))
        saveLabels({});
}

void StepKeeper::pickUp() {
    kept_.clear();
    damaged_.clear();
    bestScore_.reset();
    std::vector<std::string> folders{folder_};
    for (const FolderEntry& entry : entriesOrNone(folder_)) {
        if (entry.type == FileType::Folder && !entry.isLink && parseInteger(entry.name))
            folders.push_back(joinPath(folder_, entry.name));
    }
    std::int64_t newest = 0;
    for (const std::string& folder : folders) {
        if (writes_)
            finishReplacing(folder);
        const auto saved = readSaverState(currentPath(folder, stateName), saverName, &damaged_);
        if (!saved || (folder != folder_ && saved->document->root["step"].integer() != parseInteger(fileName(folder))))
            continue;
        kept_.push_back({folder, saved->state["serial"].integer().value_or(0)});
        if (kept_.back().serial > newest) {
            newest = kept_.back().serial;
            bestScore_ = saved->document->root["best_metric"].number();
        }
    }
    std::ranges::sort(kept_, {}, &Kept::serial);
}

void StepKeeper::finishReplacing(const std::string& folder) {
    const std::string ready = joinPath(folder, readyName);
    if (!entryInfo(ready))
        return;
    for (const std::string& name : listNames(ready))
        moveReplacing(joinPath(ready, name), joinPath(folder, name));
    syncFolder(folder);
    deleteTree(ready);
}

bool StepKeeper::onStep(train::Position position, const Fillers& fill) {
    const bool isDue = options_.saveStep > 0 && position.step != 0 && position.step % options_.saveStep == 0;
    if (isDue)
        save(position, fill);
    return isDue;
}

bool StepKeeper::onEvaluation(train::Position position, double score, const Fillers& fill) {
    if (std::isnan(score) || (bestScore_ && score <= *bestScore_))
        return false;
    if (options_.saveStep == 0)
        write(position, score, fill);
    bestScore_ = score;
    return true;
}

void StepKeeper::save(train::Position position, const Fillers& fill) {
    write(position, std::nullopt, fill);
}

void StepKeeper::write(train::Position position, std::optional<double> ownScore, const Fillers& fill) {
    if (!writes_)
        return;
    const Kept fresh{options_.maxSaveNum == 1 ? folder_ : joinPath(folder_, std::to_string(position.step)),
                     kept_.empty() ? 1 : kept_.back().serial + 1};
    const auto writePair = [&](const std::string& staged) {
        createFolder(staged);
        writeDict(joinPath(staged, modelName), fill.model);
        writeDict(joinPath(staged, stateName), [&](Arena& arena, Value root) {
            const auto best = ownScore ? ownScore : bestScore_;
            addEntry(arena, root, "step", Value(position.step));
            addEntry(arena, root, "epoch", Value(position.epoch));
            addEntry(arena, root, "best_metric", best ? Value(*best) : Value());
            addEntry(arena, root, "saved_by_step", Value(std::int64_t{ownScore ? 0 : 1}));
            fill.trainState(arena, root);
            addEntry(arena, addSaverState(arena, root, saverName), "serial", Value(fresh.serial));
        });
        syncFolder(staged);
    };
    const bool exists = entryInfo(fresh.folder).has_value();
    finishReplacing(fresh.folder);
    for (const std::string_view name : {modelName, stateName}) {
        if (std::ranges::count(kept_, fresh.folder, &Kept::folder) == 0)
            setAside(joinPath(fresh.folder, name));
    }
    publish(exists ? joinPath(fresh.folder, readyName) : fresh.folder, stagingPath(folder_, saverName), writePair,
            Existing::Refuse);
    std::erase_if(kept_, [&](const Kept& old) { return old.folder == fresh.folder; });
    kept_.push_back(fresh);
    finishReplacing(fresh.folder);
    evict();
}

/// What a pool of the other kind left, flat or in folders, stays.
void StepKeeper::evict() {
    const auto isFolder = [this](const Kept& kept) { return kept.folder != folder_; };
    std::erase_if(kept_, [](const Kept& kept) { return !entryInfo(kept.folder); });
    while (options_.maxSaveNum > 1 && std::ranges::count_if(kept_, isFolder) > options_.maxSaveNum) {
        const auto oldest = std::ranges::find_if(kept_, isFolder);
        const std::string folder = oldest->folder;
        kept_.erase(oldest);
        // What someone else put there stays.
        if (std::ranges::any_of(listNames(folder), [](const std::string& name) {
                return !isOneOf(name, {modelName, stateName});
            })) {
            for (const std::string_view name : {modelName, stateName})
                deleteTree(joinPath(folder, name));
            continue;
        }
        // Under a hidden name, so that half of it is never taken for a checkpoint.
        moveReplacing(folder, stagingPath(folder_, saverName));
        deleteTree(stagingPath(folder_, saverName));
    }
}

std::vector<Checkpoint> StepKeeper::checkpoints() const {
    std::vector<Checkpoint> found;
    for (const Kept& kept : kept_)
        found.push_back({.path = kept.folder,
                         .files = {{currentPath(kept.folder, modelName), FileRole::Weights},
                                   {currentPath(kept.folder, stateName), FileRole::Whole}}});
    return found;
}

void StepKeeper::saveLabels(const train::Labels& labels) const {
    const auto listOf = [](const auto& names) {
        return names ? nlohmann::ordered_json(*names) : nlohmann::ordered_json();
    };
    if (writes_)
        publishText(joinPath(folder_, "label.json"),
                    lineOf({{"intent", listOf(labels.intents)}, {"slot", listOf(labels.slotNames)}}));
}

void StepKeeper::saveTokenizer(std::string_view bytes) const {
    if (writes_)
        publishText(joinPath(folder_, "tokenizer.pkl"), bytes);
}

void StepKeeper::saveOutputs(const std::vector<train::Prediction>& predictions) const {
    if (!writes_)
        return;
    std::string text;
    for (const train::Prediction& one : predictions)
        text += lineOf({{"pred_intent", one.intent},
                        {"pred_slot", one.slotNames},
                        {"text", one.text},
                        {"golden_intent", one.goldenIntent},
                        {"golden_slot", one.goldenSlotNames}});
    publishText(joinPath(folder_, "outputs.jsonl"), text);
}

train::Labels StepKeeper::labels() const {
    const DocumentPtr document = readJsonFile(joinPath(folder_, "label.json"));
    const auto listOf = [&](std::string_view key) -> std::optional<std::vector<std::string>> {
        if (document->root[key].isNone())
            return std::nullopt;
        std::vector<std::string> names;
        for (const Value& item : document->root[key].items())
            names.emplace_back(item.string());
        return names;
    };
    return {listOf("intent"), listOf("slot")};
}

std::string StepKeeper::tokenizer() const {
    const OpenFile file = openFile(joinPath(folder_, "tokenizer.pkl"));
    return file.source->readString(0, file.info.size);
}

} // namespace cairn
