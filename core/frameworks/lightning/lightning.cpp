/// PyTorch Lightning, from 0.9 to 2.x.
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/document/document.h"
#include "core/frameworks/lightning/best_k_file.h"
#include "core/frameworks/lightning/embedded_record.h"
#include "core/frameworks/lightning/lightning_logs.h"
#include "core/frameworks/lightning/lightning_scores.h"
#include "core/frameworks/lightning/lightning_state.h"
#include "core/frameworks/lightning/lightning_top_k.h"
#include "core/frameworks/lightning/lightning_trainings.h"
#include "core/runs/contents/property.h"
#include "core/runs/matching/found_log.h"
#include "core/runs/matching/logged_scores.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/ranking/best_k.h"
#include "core/runs/ranking/monitor.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <cmath>
#include <set>
#include <utility>

namespace cairn {
namespace {

class LightningRun {
public:
    LightningRun(const Framework& framework, Run& run, const Context& context)
        : framework_(framework), run_(run), context_(context), record_(run) {
        separateTrainings(run, context);
        for (Checkpoint& checkpoint : run.checkpoints) {
            if (lightningStateOf(checkpoint) != nullptr && !checkpoint.problem)
                newestFirst_.push_back(&checkpoint);
        }
        for (const Checkpoint* checkpoint : newestFirst_)
            noteCarried(*checkpoint);
        std::ranges::stable_sort(newestFirst_, std::greater(),
                                 [](const Checkpoint* c) { return std::pair(c->generation, c->step); });
    }

    void complete(std::span<FoundLog> records) {
        const std::string home = realName(run_.path, context_) == "checkpoints" ? parentPath(run_.path) : run_.path;
        LoggerFolder logs = readLoggerFolder(framework_, home, context_);
        findMonitor();
        findDirections();
        for (FoundLog& record : records) {
            restoreMetricNames(record.history, run_.monitor);
            if (logs.history.curves.empty() && record.tie == Tie::Named && countsAsLightning(record.history))
                takeRecord(record, logs);
        }
        parseNames(logs.history);
        for (Checkpoint& checkpoint : run_.checkpoints)
            settleCounters(checkpoint, logs.history);
        if (run_.monitor.empty())
            deduceMonitor(logs.history);
        for (Checkpoint* checkpoint : newestFirst_)
            takeStoredScores(*checkpoint);
        readRecords();
        if (logs.history.curves.empty() && !realName(home, context_).starts_with("version_"))
            findNearbyLogs(home, logs);
        if (logs.history.curves.empty())
            findRecord(records, logs);
        for (Checkpoint& checkpoint : run_.checkpoints)
            reconcileWithLog(checkpoint, fieldsOf(checkpoint), logs.history, run_.monitor);
        run_.hyperparameterFile = logs.hyperparameterFile;
        run_.setHistory(std::move(logs.history));
        if (logs.record != nullptr) {
            listOwnLog(run_, logs.record->path);
            run_.logs.back().id = logs.record->id;
        }
        if (run_.monitor.empty())
            guessMonitor();
        record_.finish();
        mentionUnrankedBests();
    }

private:
    using MonitoredScore = std::pair<std::string, std::optional<double>>;
    /// The step of each checkpoint that stores one score as its current one.
    using Carriers = std::multiset<std::optional<std::int64_t>>;

    void noteCarried(const Checkpoint& checkpoint) {
        std::set<MonitoredScore> carried;
        for (const CallbackState& callback : lightningStateOf(checkpoint)->callbacks) {
            if (!std::isnan(callback.currentScore.value_or(NAN)))
                carried.emplace(callback.monitor, callback.currentScore);
        }
        for (const MonitoredScore& score : carried)
            carriers_[score].insert(checkpoint.step);
    }

    const NameFields& fieldsOf(const Checkpoint& checkpoint) const {
        return fields_[static_cast<std::size_t>(&checkpoint - run_.checkpoints.data())];
    }

    /// That of the first callback which saves into this folder by a score.
    void findMonitor() {
        for (const Checkpoint* checkpoint : newestFirst_) {
            const auto home = homeFolderOf(*checkpoint, context_);
            for (const CallbackState& callback : lightningStateOf(*checkpoint)->callbacks) {
                if (!callback.monitorsScore() || !savesHere(callback, home))
                    continue;
                if (run_.monitor.empty())
                    run_.monitor = callback.monitor;
                else if (!home && callback.monitor != run_.monitor)
                    run_.monitorBasis = Basis::Guessed;
            }
            if (!run_.monitor.empty())
                return;
        }
    }

    /// Old releases store no mode, but a score that is not the best shows it.
    static std::optional<Mode> modeShownBy(const CallbackState& callback) {
        if (!callback.bestScore || !callback.currentScore || !std::isfinite(*callback.currentScore) ||
            callback.bestScore == callback.currentScore)
            return std::nullopt;
        return callback.bestScore < callback.currentScore ? Mode::Min : Mode::Max;
    }

    void findDirections() {
        for (const Checkpoint* checkpoint : newestFirst_) {
            for (const CallbackState& callback : lightningStateOf(*checkpoint)->callbacks) {
                const auto mode = callback.mode ? callback.mode : modeShownBy(callback);
                if (!callback.monitorsScore() || !mode || !run_.recordedModes.emplace(callback.monitor, *mode).second)
                    continue;
                if (callback.monitor == run_.monitor) {
                    run_.mode = mode;
                    run_.modeSource = callback.mode ? ModeSource::Stated : ModeSource::Record;
                }
            }
        }
    }

    /// Where scores and a direction give a callback's best, they are more recent than what the record calls it.
    void mentionUnrankedBests() {
        if (newestFirst_.empty())
            return;
        const auto home = homeFolderOf(*newestFirst_.front(), context_);
        for (const CallbackState& callback : lightningStateOf(*newestFirst_.front())->callbacks) {
            const Checkpoint* best = record_.resolve(callback.bestPath);
            if (best == nullptr || !savesHere(callback, home) || isCounterMonitor(callback.monitor))
                continue;
            const bool isRanked = best->score(callback.monitor) && directionOf(run_, callback.monitor);
            const bool isOfMonitor =
                callback.bestScore && (callback.monitor == run_.monitor || callback.monitor.empty());
            if (!isRanked && callback.bestScore)
                run_.mentions.push_back(
                    {best->path, "a callback", isOfMonitor ? MentionRole::Best : MentionRole::Other});
        }
    }

    /// Weights-only checkpoints keep no callback state, but their names usually show what was monitored.
    void guessMonitor() {
        for (const NameFields& fields : fields_) {
            if (fields.metrics.size() == 1 && fields.metrics[0].value != 0 && modeFromName(fields.metrics[0].name))
                adoptMonitor(run_, fields.metrics[0].name);
        }
        if (run_.monitor.empty() || run_.monitorBasis == Basis::Guessed) {
            adoptLikeliestMonitor(run_);
            inferMonitorFromSurvivors(run_);
        }
        if (!run_.monitor.empty())
            run_.notes.push_back("Its checkpoints name no monitor, so " + run_.monitor + " was chosen.");
    }

    void parseNames(const History& history) {
        std::vector<std::string> known{run_.monitor};
        for (const auto& named : history.curves)
            known.push_back(named.first);
        for (const Checkpoint& checkpoint : run_.checkpoints)
            fields_.push_back(cairn::fieldsOf(checkpoint, run_, known));
    }

    void settleCounters(Checkpoint& checkpoint, const History& history) const {
        const NameFields& fields = fieldsOf(checkpoint);
        if (lightningStateOf(checkpoint) == nullptr)
            return applyName(checkpoint, {.epoch = fields.epoch, .step = fields.step});
        const LightningState& state = *lightningStateOf(checkpoint);
        checkpoint.logPosition = state.loggedStep;
        if (!checkpoint.epoch || !(state.countsAhead || state.savedAfterTraining))
            return;
        // An old run that stopped at `max_steps` did not count ahead, which only the name or the log can tell.
        std::optional<double> epochElsewhere =
            state.loggedStep && history.axis == Axis::Step ? history.epochAt(*state.loggedStep) : std::nullopt;
        if (fields.epoch)
            epochElsewhere = static_cast<double>(*fields.epoch);
        if (epochElsewhere != checkpoint.epoch)
            checkpoint.epoch = std::max(0.0, *checkpoint.epoch - 1);
    }

    /// Before 1.1 the best score was stored without its name.
    void deduceMonitor(const History& history) {
        for (const Checkpoint* checkpoint : newestFirst_) {
            const LightningState& state = *lightningStateOf(*checkpoint);
            for (const CallbackState& callback : state.callbacks) {
                if (state.countsAhead && callback.bestScore && callback.bestScore != 0) {
                    run_.monitor = metricWithValue(*callback.bestScore, history, portablePath(callback.bestPath));
                    return;
                }
            }
        }
    }

    /// A validation metric of the log is likeliest, then one in the best file's name, and then any other of the log.
    static std::string metricWithValue(double score, const History& history, const std::string& bestPath) {
        std::string found = "val_loss";
        for (const auto& [name, curve] : history.curves) {
            if (std::ranges::none_of(curve, [&](const Point& point) { return sameScore(point.value, score); }))
                continue;
            if (name.starts_with("val"))
                return name;
            found = name;
        }
        for (const NamedNumber& metric : parseName(fileName(bestPath)).metrics) {
            if (metric.couldBe(score))
                found = metric.name;
        }
        return found;
    }

    /// Whether the file at a recorded path was saved at the same moment as this one; nothing where that is unknown.
    std::optional<bool> isSameSave(const std::string& recordedPath, const Checkpoint& checkpoint) const {
        if (const Checkpoint* other = record_.resolve(recordedPath);
            other != nullptr && lightningStateOf(*other) != nullptr)
            return other->step == checkpoint.step;
        const NameFields fields = parseName(portablePath(recordedPath));
        if (fields.step && checkpoint.step)
            return *fields.step == *checkpoint.step - (lightningStateOf(checkpoint)->countsAhead ? 1 : 0);
        if (fields.epoch)
            return static_cast<double>(*fields.epoch) == checkpoint.epoch;
        return std::nullopt;
    }

    /// Only a top-k save updates `current_score`, so in any other file it may be left over from an earlier epoch.
    bool ownsCurrentScore(const Checkpoint& checkpoint, const CallbackState& callback) const {
        const bool isLast = fileStem(checkpoint.name).starts_with("last");
        const std::string& owner = callback.currentPath.empty() && callback.currentScore == callback.bestScore
                                       ? callback.bestPath
                                       : callback.currentPath;
        if (!owner.empty())
            return recordNames(owner, checkpoint.name) || isSameSave(owner, checkpoint).value_or(!isLast);
        // Without a record, the score belongs to the earliest file that carries it.
        if (std::isnan(callback.currentScore.value_or(NAN)))
            return !isLast;
        const Carriers& carriers = carriers_.at({callback.monitor, callback.currentScore});
        if (*carriers.begin() < checkpoint.step && !fieldsOf(checkpoint).epoch)
            return false;
        return !isLast || carriers.count(checkpoint.step) > 1;
    }

    void takeStoredScores(Checkpoint& checkpoint) const {
        const auto home = homeFolderOf(checkpoint, context_);
        const bool isNameUnique = fieldsOf(checkpoint).epoch || fieldsOf(checkpoint).step;
        for (const CallbackState& callback : lightningStateOf(checkpoint)->callbacks) {
            // The `best.ckpt` of a callback that saves elsewhere is another file.
            if (isCounterMonitor(callback.monitor) ||
                (!savesHere(callback, home) && !(isNameUnique && callback.listedScore)))
                continue;
            const std::string& name =
                callback.monitor.empty() && lightningStateOf(checkpoint)->countsAhead ? run_.monitor : callback.monitor;
            std::optional<double> score = callback.listedScore;
            if (!score && callback.currentScore && ownsCurrentScore(checkpoint, callback))
                score = callback.currentScore;
            if (!score && !callback.currentScore && !callback.bestPath.empty() &&
                (recordNames(callback.bestPath, checkpoint.name) || isSameSave(callback.bestPath, checkpoint) == true))
                score = callback.bestScore;
            if (score && !name.empty())
                checkpoint.offerMetric(name, *score, MetricSource::Checkpoint);
        }
    }

    void addToRecord(const RecordedScore& entry, std::string_view origin) {
        record_.add(entry.path, entry.monitor, entry.score, origin);
        if (Checkpoint* checkpoint = record_.resolve(entry.path);
            checkpoint != nullptr && entry.score && !entry.monitor.empty() && !isCounterMonitor(entry.monitor))
            checkpoint->offerMetric(entry.monitor, *entry.score, MetricSource::BestK);
    }

    void readEmbedded(const Checkpoint& newest) {
        const auto& callbacks = lightningStateOf(newest)->callbacks;
        if (std::ranges::any_of(callbacks, &CallbackState::hasRecord)) {
            for (const RecordedScore& entry : readOwnRecord(newest, context_))
                addToRecord(entry, "checkpoint");
        } else if (!callbacks.empty() && !run_.monitor.empty() && callbacks[0].bestScore &&
                   !callbacks[0].bestPath.empty() && lightningStateOf(newest)->countsAhead) {
            addToRecord({callbacks[0].bestPath, run_.monitor, callbacks[0].bestScore}, "checkpoint");
        }
    }

    void readYaml(const std::string& path) {
        for (const Property& entry : readYamlFile(path, context_)) {
            // The file does not say which callback wrote it.
            const Checkpoint* checkpoint = record_.resolve(entry.name);
            const auto score = entry.number();
            if (run_.monitor.empty() && checkpoint != nullptr && score)
                run_.monitor = namedLike(*checkpoint, *score).value_or("val_loss");
            const auto monitor = checkpoint != nullptr && score ? namedLike(*checkpoint, *score) : std::nullopt;
            if (score)
                addToRecord({entry.name, monitor.value_or(run_.monitor), score}, bestKFileName);
        }
    }

    std::optional<std::string> namedLike(const Checkpoint& checkpoint, double score) const {
        // Lightning records a score that was NaN as an infinity, which no name or other metric can confirm.
        const auto monitored = checkpoint.score(run_.monitor);
        if (monitored ? sameScore(*monitored, score) : !std::isfinite(score))
            return run_.monitor;
        for (const auto& named : checkpoint.metrics) {
            if (sameScore(named.second.value, score))
                return named.first;
        }
        for (const NamedNumber& metric : fieldsOf(checkpoint).metrics) {
            if (metric.value != 0 && metric.couldBe(score))
                return metric.name;
        }
        return std::nullopt;
    }

    void readRecords() {
        const auto tolerate = [&](const auto& read) {
            try {
                read();
            } catch (const Error& error) {
                run_.warnings.emplace_back(error.what());
            }
        };
        const auto newest = std::ranges::find_if(
            newestFirst_, [](const Checkpoint* c) { return !lightningStateOf(*c)->callbacks.empty(); });
        if (newest != newestFirst_.end())
            tolerate([&] { readEmbedded(**newest); });
        for (const std::string& path : bestKFilesOf(run_, context_))
            tolerate([&] { readYaml(path); });
    }

    std::ptrdiff_t countAgreeing(const History& history, Agreement agreement) const {
        return std::ranges::count_if(run_.checkpoints, [&](const Checkpoint& checkpoint) {
            return logAgreement(history, checkpoint, fieldsOf(checkpoint)) == agreement;
        });
    }

    /// Whether the first confirms a checkpoint that the second does not.
    bool confirmsMore(const FoundLog& first, const FoundLog& second) const {
        return std::ranges::any_of(run_.checkpoints, [&](const Checkpoint& checkpoint) {
            return logAgreement(first.history, checkpoint, fieldsOf(checkpoint)) == Agreement::Confirms &&
                   logAgreement(second.history, checkpoint, fieldsOf(checkpoint)) != Agreement::Confirms;
        });
    }

    static void takeRecord(FoundLog& record, LoggerFolder& logs) {
        record.tie = Tie::Named;
        logs.record = &record;
        logs.history = std::exchange(record.history, {});
    }

    /// Takes the tracker's record that confirms the most checkpoints' scores, or else the only one beside the run.
    void findRecord(std::span<FoundLog> records, LoggerFolder& logs) const {
        FoundLog* best = nullptr;
        std::ptrdiff_t mostConfirmed = 0;
        std::vector<FoundLog*> beside;
        std::vector<const FoundLog*> confirming;
        for (FoundLog& record : records) {
            if (!countsAsLightning(record.history) ||
                (!run_.monitor.empty() && record.history.find(run_.monitor) == nullptr))
                continue;
            const std::ptrdiff_t contradicted = countAgreeing(record.history, Agreement::Contradicts);
            if (record.tie == Tie::Beside && contradicted == 0)
                beside.push_back(&record);
            // Two trainings can share one score by chance, as an accuracy of 1.
            const std::ptrdiff_t confirmed = countAgreeing(record.history, Agreement::Confirms);
            if (confirmed > 0)
                confirming.push_back(&record);
            if (confirmed > mostConfirmed && (confirmed > contradicted || record.tie != Tie::Nearby)) {
                mostConfirmed = confirmed;
                best = &record;
            }
        }
        // Where the folder's trainings each have a record, they are matched one by one later.
        const auto isOfAnotherTraining = [&](const FoundLog* other) { return confirmsMore(*other, *best); };
        if (best != nullptr && std::ranges::any_of(confirming, isOfAnotherTraining))
            return;
        if (best == nullptr && beside.size() == 1)
            best = beside.front();
        if (best != nullptr)
            takeRecord(*best, logs);
    }

    /// Takes the log that confirms the most checkpoints' scores.
    void findNearbyLogs(const std::string& home, LoggerFolder& logs) const {
        std::ptrdiff_t mostConfirmed = 0;
        for (const std::string& folder : nearbyLoggerFolders(home, context_)) {
            LoggerFolder candidate = readLoggerFolder(framework_, folder, context_);
            const auto confirmed = countAgreeing(candidate.history, Agreement::Confirms);
            if (confirmed > mostConfirmed) {
                mostConfirmed = confirmed;
                logs = std::move(candidate);
            }
            if (confirmed == std::ssize(run_.checkpoints))
                return;
        }
    }

    const Framework& framework_;
    Run& run_;
    const Context& context_;
    BestKRecord record_;
    std::vector<Checkpoint*> newestFirst_;
    std::map<MonitoredScore, Carriers> carriers_;
    std::vector<NameFields> fields_; ///< Of each checkpoint, in the run's order.
};

} // namespace

Framework lightningFramework() {
    Framework lightning{lightningName};
    lightning.wrote = [](const Document& document) { return isWrittenByLightning(document.root); };
    lightning.savesOnlyModels = true;
    lightning.takesTopLevelScores = false;
    lightning.traits = {.namesKeepSigns = true, .linksMayLag = true, .knowsItsTraining = true};
    lightning.readState = [](Value root, std::string_view ownName, SourceCache& cache) {
        return std::shared_ptr<const void>(readLightningState(root, ownName, cache));
    };

    // From "module" on, these are the keys that DeepSpeed adds.
    lightning.nativeFile = {"state_dict",
                            {"optimizer_states", "lr_schedulers", "callbacks", "current_model_state", "averaging_state",
                             "module", "optimizer", "lr_scheduler", "param_shapes", "buffer_names", "shared_params",
                             "frozen_param_shapes", "frozen_param_fragments", "ds_config", "ds_version"}};

    lightning.settingsFile = "hparams.yaml";
    lightning.logFiles = {"metrics.csv", eventFiles};
    lightning.complete = [](const Framework& self, Run& run, const Context& context) {
        LightningRun(self, run, context).complete({});
    };
    lightning.completeInScan = [](const Framework& self, Run& run, std::vector<FoundLog>& records, ScanCache& /*cache*/,
                                  const Context& context) { LightningRun(self, run, context).complete(records); };

    lightning.repairRecord = repairBestKFile;
    lightning.createRecord = createBestKFile;
    lightning.embedsRecord = embedsRecord;
    lightning.repairEmbeddedRecord = repairEmbeddedRecord;

    lightning.isBorrowedFrom = true;
    // These are the keys of its `WeightAveraging` callback.
    lightning.shippedAverage = {"state_dict", "current_model_state", "averaging_state"};
    lightning.callbacksKey = "callbacks";
    lightning.spareKeys = {"callbacks"};
    lightning.classKeys = {"hparams_type"};
    lightning.versionKeys = {{"pytorch-lightning_version", "lightning_version"}};
    lightning.recordName = bestKFileName;
    lightning.recordFiles = bestKFilesOf;
    lightning.recordWithout = bestKTextWithout;

    lightning.logFolders = {"lightning_logs"};
    lightning.labelFillers = {"lightning_logs/", "/version_0"};
    return lightning;
}

} // namespace cairn
