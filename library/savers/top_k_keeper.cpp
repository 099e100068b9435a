#include "library/savers/top_k_keeper.h"

#include "core/base/text.h"
#include "core/document/blueprint.h"
#include "core/frameworks/lightning/best_k_file.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/folder.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/own_names.h"
#include "core/storage/path.h"
#include "core/storage/stamp.h"
#include "library/savers/name_template.h"

#include <fmt/format.h>

#include <cmath>

namespace cairn {
namespace {

constexpr std::string_view saverName = "top_k";
/// The layout of the checkpoints is that of this release.
constexpr std::string_view lightningVersion = "2.0.0";

void requireValid(const train::TopKOptions& options) {
    const auto refuse = [](const std::string& cause) { throw Error(ErrorCode::Usage, cause); };
    if (options.saveTopK.value_or(0) < -1)
        refuse(fmt::format("saveTopK is {}, but must be -1 for all, 0 for none, or more", *options.saveTopK));
    if (options.monitor.empty() && options.saveTopK > 0)
        refuse(fmt::format("saveTopK is {}, but there is no monitor to rank by", *options.saveTopK));
    if (options.monitor.empty() && options.saveLast)
        refuse("saveLast needs a monitor; without one, the newest checkpoint is kept anyway");
    fillTemplate(options.filename, {}, {});
}

Mode modeOf(const train::TopKOptions& options) {
    if (isOneOf(options.mode, {"min", "max"}))
        return options.mode == "min" ? Mode::Min : Mode::Max;
    if (options.mode != "auto")
        warn("the mode \"" + options.mode + "\" is unknown, so auto is used");
    return contains(options.monitor, "acc") || options.monitor.starts_with("fmeasure") ? Mode::Max : Mode::Min;
}

double worstScore(Mode mode) {
    return mode == Mode::Min ? HUGE_VAL : -HUGE_VAL;
}

std::int64_t highestVersionIn(const std::string& folder, const Context& context) {
    std::int64_t highest = -1;
    for (const FolderEntry& entry : entriesOrNone(folder, context)) {
        if (entry.name.starts_with("version_"))
            highest = std::max(highest, parseInteger(entry.name.substr(8)).value_or(-1));
    }
    return highest;
}

Value scalarTensor(Arena& arena, double value) {
    std::string bytes;
    appendLittle(bytes, value);
    return Value(makeRowMajor(arena, DType::Float64, {}, arena.make<MemoryStorage>(arena.copy(bytes))));
}

} // namespace

TopKKeeper::TopKKeeper(train::TopKOptions options)
    : options_(std::move(options)), writes_(isRankZero(options_.rank)), monitor_(options_.monitor) {
    requireValid(options_);
    mode_ = modeOf(options_);
    identity_ = fmt::format("{}|{}|{}|{}|{}", options_.prefix, options_.filename, options_.monitor, nameOf(mode_),
                            options_.weightsOnly);
    findFolder();
    pickUp();
    if (!files_.empty())
        inheritedStep_ = std::ranges::max(files_, {}, &Kept::step).step;
}

void TopKKeeper::findFolder() {
    folder_ = options_.folder;
    if (!folder_.empty())
        return;
    const std::string versions = joinPath(options_.root, options_.name);
    const auto pathOf = [&](std::int64_t version) { return joinPath(versions, fmt::format("version_{}", version)); };
    std::int64_t version = options_.version >= 0 ? *options_.version : highestVersionIn(versions, context_);
    if (writes_ && !options_.version) {
        // Making the folder is what claims the number, against other jobs that start at the same moment.
        createFolders(versions, context_);
        while (!createFolder(pathOf(++version), context_)) {
        }
        syncFolder(versions, context_);
    }
    folder_ = joinPath(pathOf(std::max<std::int64_t>(version, 0)), "checkpoints");
}

void TopKKeeper::pickUp() {
    if (!writes_)
        findFolder();
    files_.clear();
    damaged_.clear();
    fileSystemOf(folder_, context_).forget(folder_);
    walkTree(
        joinPath(folder_, ""),
        [&](const std::string& path, const EntryInfo& entry) {
            const bool isCandidate = entry.file.type == FileType::Regular && path.ends_with(".ckpt");
            const auto saved = isCandidate ? readSaverState(path, saverName, context_, &damaged_) : std::nullopt;
            // A copy that someone made under another name is theirs to keep.
            if (saved && saved->state["identity"].string() == identity_ &&
                saved->state["name"].string() == relativePath(path, folder_)) {
                const Value state = saved->state;
                files_.push_back({path, static_cast<Role>(state["role"].integer().value_or(0)),
                                  state["serial"].integer().value_or(0),
                                  saved->document->root["global_step"].integer().value_or(0),
                                  state["score"].number().value_or(0), state["room"].integer() > room(),
                                  state["run"].integer().value_or(0)});
                run_ = std::max(run_, files_.back().run);
                monitor_ = monitor_.empty() ? state["monitor"].string() : monitor_;
            }
            return !isCairnsOwnName(fileName(path));
        },
        context_, true);
    std::erase_if(files_, [this](const Kept& file) { return file.run != run_; });
    std::ranges::sort(files_, {}, &Kept::serial);
    lastStep_ = files_.empty() ? std::nullopt : std::optional(files_.back().step);
}

/// A program that has not resumed, and comes to steps that the folder has seen, is training anew. A step that has the
/// very score of its file is the same run, played again.
void TopKKeeper::spareEarlierRun(std::int64_t step, double score) {
    const auto isReplayed = [&](const Kept& file) {
        return !monitor_.empty() && file.step == step && file.score == score;
    };
    if (!inheritedStep_ || std::ranges::any_of(files_, isReplayed))
        return;
    if (step <= *inheritedStep_) {
        warn(folder_ + ": training starts afresh, so the checkpoints of the earlier run stay, and no longer compete");
        files_.clear();
        lastStep_.reset();
        ++run_;
    }
    inheritedStep_.reset();
}

void TopKKeeper::settleMonitor(const train::Metrics& metrics) {
    for (const char* fallback : {"val_loss", "checkpoint_on"}) {
        if (monitor_.empty() && metrics.contains(fallback))
            monitor_ = fallback;
    }
    if (monitor_.empty() || metrics.contains(monitor_))
        return;
    std::string names;
    for (const auto& named : metrics)
        names += (names.empty() ? "" : ", ") + named.first;
    throw Error(ErrorCode::Usage, fmt::format("the monitor \"{}\" is not among the metrics ({})", monitor_,
                                              names.empty() ? "there are none" : names));
}

std::string TopKKeeper::nameFor(std::string_view stem) const {
    const std::string name = fmt::format("{}{}{}.ckpt", options_.prefix, options_.prefix.empty() ? "" : "-", stem);
    if (!staysInside(name))
        throw Error(ErrorCode::Usage, "the name " + name + " leads out of the folder", folder_);
    return joinPath(folder_, name);
}

std::string TopKKeeper::freePath(train::Position position, const train::Metrics& metrics) const {
    const std::string stem = fillTemplate(options_.filename.empty() ? "{epoch}" : options_.filename, position, metrics);
    std::string path = nameFor(stem);
    for (int version = 0; entryInfo(path, context_) || (options_.saveLast && path == nameFor("last")); ++version)
        path = nameFor(fmt::format("{}-v{}", stem, version));
    return path;
}

/// Among equals, the earliest is both the best and the first to go, as in Lightning.
const TopKKeeper::Kept* TopKKeeper::bestOf(const std::vector<Kept>& files) const {
    const Kept* found = nullptr;
    for (const Kept& file : files) {
        if (file.role == Role::Ranked && (found == nullptr || isBetter(file.score, found->score, mode_)))
            found = &file;
    }
    return found != nullptr ? found : lastOf(files);
}

const TopKKeeper::Kept* TopKKeeper::worstOf(const std::vector<Kept>& files) const {
    const Kept* found = nullptr;
    for (const Kept& file : files) {
        if (file.role == Role::Ranked && (found == nullptr || isBetter(found->score, file.score, mode_)))
            found = &file;
    }
    return found;
}

const TopKKeeper::Kept* TopKKeeper::lastOf(const std::vector<Kept>& files) {
    const auto found =
        std::find_if(files.rbegin(), files.rend(), [](const Kept& one) { return one.role != Role::Ranked; });
    return found == files.rend() ? nullptr : &*found;
}

std::int64_t TopKKeeper::room() const {
    return options_.saveTopK == -1 ? INT64_MAX : options_.saveTopK.value_or(1);
}

bool TopKKeeper::isFull(const std::vector<Kept>& files, int spare) const {
    return std::ranges::count(files, Role::Ranked, &Kept::role) - spare >= room();
}

std::vector<TopKKeeper::Kept> TopKKeeper::survivorsOf(std::vector<Kept> files) const {
    while (isFull(files, 1))
        files.erase(files.begin() + (worstOf(files) - files.data()));
    const std::int64_t newest = lastOf(files) != nullptr ? lastOf(files)->serial : 0;
    std::erase_if(files, [&](const Kept& file) {
        return file.role == Role::Unranked && options_.saveTopK != -1 && file.serial != newest;
    });
    return files;
}

void TopKKeeper::onValidationEnd(train::Position position, const train::Metrics& metrics, const Filler& fill) {
    if (options_.saveTopK == 0 || options_.period < 1 || (position.epoch + 1) % options_.period != 0)
        return;
    settleMonitor(metrics);
    if (!writes_)
        return;
    // Another saver may have written to the folder since it was listed.
    fileSystemOf(folder_, context_).forget(folder_);
    // A checkpoint that someone has pruned no longer holds a place.
    std::erase_if(files_, [this](const Kept& file) { return !entryInfo(file.path, context_); });
    const auto nextSerial = [this] { return files_.empty() ? 1 : files_.back().serial + 1; };

    const double score = monitor_.empty() ? 0 : metrics.at(monitor_);
    const double ranked = std::isnan(score) ? worstScore(mode_) : score;
    spareEarlierRun(position.step, ranked);
    // A run that resumed from further back comes to steps that it has saved already.
    const bool isRepeat = lastStep_ == position.step || std::ranges::any_of(files_, [&](const Kept& file) {
                              return file.role != Role::Last && file.step == position.step && file.score == ranked;
                          });
    if (!isRepeat && (monitor_.empty() || !isFull(files_) || isBetter(ranked, worstOf(files_)->score, mode_)))
        save({freePath(position, metrics), monitor_.empty() ? Role::Unranked : Role::Ranked, nextSerial(),
              position.step, ranked},
             position, fill);
    lastStep_ = position.step;
    const bool keepsLast =
        last() != nullptr && (last()->step == position.step || (isRunInDoubt() && last()->step > position.step));
    if (options_.saveLast && !keepsLast)
        save({nameFor("last"), Role::Last, nextSerial(), position.step, ranked}, position, fill);
    tidyUp();
}

Value TopKKeeper::describeCallback(Arena& arena, const std::vector<Kept>& files) const {
    const auto pathOf = [&](const Kept* file) { return makeString(arena, file != nullptr ? file->path : ""); };
    const Value record = makeContainer(arena, Kind::Dict);
    Value current;
    for (const Kept& file : files) {
        if (file.role == Role::Ranked)
            addEntry(arena, record, file.path, current = scalarTensor(arena, file.score));
    }
    const Kept* kth = isFull(files) ? worstOf(files) : nullptr;
    const Value state = makeContainer(arena, Kind::Dict);
    addEntry(arena, state, "monitor", monitor_.empty() ? Value() : makeString(arena, monitor_));
    addEntry(arena, state, "best_model_score", record[bestOf(files)->path]);
    addEntry(arena, state, "best_model_path", pathOf(bestOf(files)));
    addEntry(arena, state, "current_score", current);
    addEntry(arena, state, "dirpath", makeString(arena, folder_));
    addEntry(arena, state, "best_k_models", record);
    addEntry(arena, state, "kth_best_model_path", pathOf(kth));
    addEntry(arena, state, "kth_value", scalarTensor(arena, kth != nullptr ? kth->score : worstScore(mode_)));
    addEntry(arena, state, "last_model_path", pathOf(lastOf(files)));
    const Value callbacks = makeContainer(arena, Kind::Dict);
    addEntry(
        arena, callbacks,
        fmt::format("ModelCheckpoint{{'monitor': {}, 'mode': '{}', 'every_n_train_steps': 0, 'every_n_epochs': {}, "
                    "'train_time_interval': None}}",
                    monitor_.empty() ? "None" : '\'' + monitor_ + '\'', nameOf(mode_), options_.period),
        state);
    return callbacks;
}

void TopKKeeper::save(const Kept& file, train::Position position, const Filler& fill) {
    std::vector<Kept> files = files_;
    const bool isOwn = std::erase_if(files, [&](const Kept& old) { return old.path == file.path; }) > 0;
    files.push_back(file);
    files.back().run = run_;
    const auto fillAll = [&](Arena& arena, Value root) {
        addEntry(arena, root, "epoch", Value(position.epoch));
        addEntry(arena, root, "global_step", Value(position.step));
        addEntry(arena, root, "pytorch-lightning_version", makeString(arena, lightningVersion));
        fill(arena, root);
        addEntry(arena, root, "callbacks", describeCallback(arena, survivorsOf(files)));
        const Value state = addSaverState(arena, root, saverName);
        addEntry(arena, state, "identity", makeString(arena, identity_));
        addEntry(arena, state, "name", makeString(arena, relativePath(file.path, folder_)));
        addEntry(arena, state, "monitor", makeString(arena, monitor_));
        addEntry(arena, state, "role", Value(static_cast<std::int64_t>(file.role)));
        addEntry(arena, state, "serial", Value(file.serial));
        addEntry(arena, state, "run", Value(run_));
        addEntry(arena, state, "room", Value(room()));
        addEntry(arena, state, "score", Value(file.score));
    };
    if (file.role == Role::Last && !isOwn)
        setAside(file.path, context_);
    publish(
        file.path, folder_, [&](const std::string& staged) { writeDict(staged, fillAll, context_); }, context_,
        file.role == Role::Last ? Existing::Replace : Existing::Refuse);
    files_ = std::move(files);
}

void TopKKeeper::tidyUp() {
    const std::vector<Kept> survivors = survivorsOf(files_);
    BestKScores scores;
    for (const Kept& file : survivors) {
        if (file.role == Role::Ranked)
            scores.emplace_back(file.path, file.score);
    }
    if (!scores.empty())
        publishText(joinPath(folder_, "best_k_models.yaml"), bestKText(scores), context_);
    for (const Kept& file : files_) {
        if (file.isSpared || std::ranges::binary_search(survivors, file.serial, {}, &Kept::serial))
            continue;
        deleteTree(file.path, context_);
        // A slash in a metric's name makes folders.
        for (std::string_view name = relativePath(file.path, folder_); contains(name, "/");)
            deleteEmptyFolder(joinPath(folder_, name = name.substr(0, name.rfind('/'))), context_);
    }
    files_ = survivors;
}

} // namespace cairn
