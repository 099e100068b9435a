#include "library/savers/step_keeper.h"

#include "core/base/clock.h"
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/runs/scan/folder.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/work_path.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <utility>

namespace cairn {
namespace {

constexpr std::string_view saverName = "step_pool";
constexpr std::string_view modelName = "model.pkl";
constexpr std::string_view stateName = "train_state.pkl";
/// Two files cannot be replaced at once. A whole new pair gets this name first, and is then moved in file by file.
constexpr std::string_view readyName = ".cairn-ready";

/// Where the newest version of a file lies, even if a replacement was cut short.
std::string currentPath(const std::string& folder, std::string_view name, const Context& context) {
    const std::string ready = joinPath(joinPath(folder, readyName), name);
    return entryInfo(ready, context) ? ready : joinPath(folder, name);
}

std::string contentOf(const std::string& path, const Context& context) {
    const OpenFile file = openFile(path, context);
    return file.source->readString(0, file.info.size);
}

std::string lineOf(const nlohmann::ordered_json& json) {
    return json.dump(-1, ' ', true, nlohmann::json::error_handler_t::replace) + '\n';
}

std::string textOf(const train::Labels& labels) {
    const auto listOf = [](const auto& names) {
        return names ? nlohmann::ordered_json(*names) : nlohmann::ordered_json();
    };
    return lineOf({{"intent", listOf(labels.intents)}, {"slot", listOf(labels.slotNames)}});
}

} // namespace

StepKeeper::StepKeeper(train::StepPoolOptions options)
    : options_(std::move(options)), writes_(isRankZero(options_.rank)), folder_(options_.saveDir) {
    if (options_.maxSaveNum < 1 || options_.saveStep < 0)
        throw Error(ErrorCode::Usage, "maxSaveNum must be 1 or more, and saveStep 0 or more");
    if (const std::int64_t now = nowNs(); folder_.empty())
        folder_ = fmt::format("save/{}{:06}", localTime(now, "%Y%m%d%H%M%S"), now % nanosecondsPerSecond / 1000);
    pickUp();
    if (!kept_.empty()) {
        inheritedStep_ = std::ranges::max(kept_, {}, &Kept::step).step;
        for (const std::string_view name : {"label.json", "tokenizer.pkl"})
            inheritedCompanions_.push_back(fileInfo(joinPath(folder_, name), context_));
    }
    // OpenSLU cannot resume without it.
    if (!entryInfo(joinPath(folder_, "label.json"), context_))
        saveLabels({});
}

void StepKeeper::pickUp() {
    kept_.clear();
    damaged_.clear();
    bestScore_.reset();
    std::vector<std::string> folders{folder_};
    for (const FolderEntry& entry : entriesOrNone(folder_, context_)) {
        if (entry.type == FileType::Folder && !entry.isLink && parseInteger(entry.name))
            folders.push_back(joinPath(folder_, entry.name));
    }
    std::pair<std::int64_t, std::int64_t> newest;
    for (const std::string& folder : folders) {
        if (writes_)
            finishReplacing(folder, context_);
        const auto saved = readSaverState(currentPath(folder, stateName, context_), saverName, context_, &damaged_);
        if (!saved || (folder != folder_ && saved->document->root["step"].integer() != parseInteger(fileName(folder))))
            continue;
        const Kept kept{folder, saved->state["serial"].integer().value_or(0),
                        saved->document->root["step"].integer().value_or(0), saved->state["run"].integer().value_or(0)};
        kept_.push_back(kept);
        if (std::pair(kept.run, kept.serial) > newest) {
            newest = {kept.run, kept.serial};
            bestScore_ = saved->document->root["best_metric"].number();
        }
    }
    run_ = newest.first;
    std::erase_if(kept_, [this](const Kept& kept) { return kept.run != run_; });
    std::ranges::sort(kept_, {}, &Kept::serial);
}

/// A program that has not resumed, and comes to steps that the folder has seen, is training anew.
void StepKeeper::spareEarlierRun(std::int64_t step) {
    const std::optional<std::int64_t> inherited = std::exchange(inheritedStep_, std::nullopt);
    if (!inherited || step > *inherited)
        return;
    kept_.clear();
    bestScore_.reset();
    ++run_;
    if (!writes_)
        return;
    warn(folder_ + ": training starts afresh, so the checkpoints of the earlier run stay, and no longer compete");
    setAside(joinPath(folder_, "outputs.jsonl"), context_);
}

void StepKeeper::finishReplacing(const std::string& folder, const Context& context) {
    const std::string ready = joinPath(folder, readyName);
    if (!entryInfo(ready, context))
        return;
    for (const std::string& name : listNames(ready, context))
        moveReplacing(joinPath(ready, name), joinPath(folder, name), context);
    syncFolder(folder, context);
    deleteTree(ready, context);
}

bool StepKeeper::onStep(train::Position position, const Fillers& fill) {
    spareEarlierRun(position.step);
    const bool isDue = options_.saveStep > 0 && position.step != 0 && position.step % options_.saveStep == 0;
    if (isDue)
        save(position, fill);
    return isDue;
}

bool StepKeeper::onEvaluation(train::Position position, double score, const Fillers& fill) {
    spareEarlierRun(position.step);
    if (std::isnan(score) || (bestScore_ && score <= *bestScore_))
        return false;
    if (options_.saveStep == 0)
        write(position, score, fill);
    bestScore_ = score;
    return true;
}

void StepKeeper::save(train::Position position, const Fillers& fill) {
    spareEarlierRun(position.step);
    write(position, std::nullopt, fill);
}

void StepKeeper::write(train::Position position, std::optional<double> ownScore, const Fillers& fill) {
    if (!writes_)
        return;
    const Kept fresh{options_.maxSaveNum == 1 ? folder_ : joinPath(folder_, std::to_string(position.step)),
                     kept_.empty() ? 1 : kept_.back().serial + 1, position.step, run_};
    const auto writePair = [&](const std::string& staged) {
        createFolder(staged, context_);
        writeDict(joinPath(staged, modelName), fill.model, context_);
        writeDict(
            joinPath(staged, stateName),
            [&](Arena& arena, Value root) {
                const auto best = ownScore ? ownScore : bestScore_;
                addEntry(arena, root, "step", Value(position.step));
                addEntry(arena, root, "epoch", Value(position.epoch));
                addEntry(arena, root, "best_metric", best ? Value(*best) : Value());
                addEntry(arena, root, "saved_by_step", Value(std::int64_t{ownScore ? 0 : 1}));
                fill.trainState(arena, root);
                const Value state = addSaverState(arena, root, saverName);
                addEntry(arena, state, "serial", Value(fresh.serial));
                addEntry(arena, state, "run", Value(run_));
            },
            context_);
        syncFolder(staged, context_);
    };
    const bool exists = entryInfo(fresh.folder, context_).has_value();
    finishReplacing(fresh.folder, context_);
    for (const std::string_view name : {modelName, stateName}) {
        if (std::ranges::count(kept_, fresh.folder, &Kept::folder) == 0)
            setAside(joinPath(fresh.folder, name), context_);
    }
    publish(exists ? joinPath(fresh.folder, readyName) : fresh.folder, folder_, writePair, context_, Existing::Refuse);
    std::erase_if(kept_, [&](const Kept& old) { return old.folder == fresh.folder; });
    kept_.push_back(fresh);
    finishReplacing(fresh.folder, context_);
    evict();
}

/// What a pool of the other kind left, flat or in folders, stays.
void StepKeeper::evict() {
    const auto isFolder = [this](const Kept& kept) { return kept.folder != folder_; };
    std::erase_if(kept_, [this](const Kept& kept) { return !entryInfo(kept.folder, context_); });
    while (options_.maxSaveNum > 1 && std::ranges::count_if(kept_, isFolder) > options_.maxSaveNum) {
        const auto oldest = std::ranges::find_if(kept_, isFolder);
        const std::string folder = oldest->folder;
        kept_.erase(oldest);
        // What someone else put there stays.
        if (std::ranges::any_of(listNames(folder, context_), [](const std::string& name) {
                return !isOneOf(name, {modelName, stateName});
            })) {
            for (const std::string_view name : {modelName, stateName})
                deleteTree(joinPath(folder, name), context_);
            continue;
        }
        // Under a hidden name, so that half of it is never taken for a checkpoint.
        WorkPath work(folder_);
        moveReplacing(folder, work.path(), context_);
        work.remove();
    }
}

std::vector<Checkpoint> StepKeeper::checkpoints() const {
    std::vector<Checkpoint> found;
    found.reserve(kept_.size());
    for (const Kept& kept : kept_)
        found.push_back({.path = kept.folder,
                         .files = {{currentPath(kept.folder, modelName, context_), FileRole::Weights},
                                   {currentPath(kept.folder, stateName, context_), FileRole::Whole}}});
    return found;
}

/// The checkpoints that were there at the start are of no use without their own labels and tokenizer.
void StepKeeper::saveCompanion(std::string_view name, std::string_view bytes) const {
    if (!writes_)
        return;
    const std::string path = joinPath(folder_, name);
    const FileInfo existing = fileInfo(path, context_);
    if (existing.type == FileType::Regular && std::ranges::count(inheritedCompanions_, existing) > 0) {
        const std::string inherited = contentOf(path, context_);
        if (inherited == bytes)
            return;
        if (inherited != textOf({}))
            setAside(path, context_);
    }
    publishText(path, bytes, context_);
}

void StepKeeper::saveLabels(const train::Labels& labels) const {
    saveCompanion("label.json", textOf(labels));
}

void StepKeeper::saveTokenizer(std::string_view bytes) const {
    saveCompanion("tokenizer.pkl", bytes);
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
    publishText(joinPath(folder_, "outputs.jsonl"), text, context_);
}

train::Labels StepKeeper::labels() const {
    const DocumentPtr document = readJsonFile(joinPath(folder_, "label.json"), context_);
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
    return contentOf(joinPath(folder_, "tokenizer.pkl"), context_);
}

} // namespace cairn
