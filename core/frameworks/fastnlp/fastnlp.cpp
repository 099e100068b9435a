/// fastNLP's runs, whose files hold only weights, so that everything else comes from the training log.
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/frameworks/fastnlp/fastnlp_log.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

/// "best_<Class>_<metric>_<start time>", where the time is like 2020-01-02-03-04-05.
bool isBestModelName(std::string_view name) {
    const std::string_view time = name.substr(name.rfind('_') + 1);
    return name.starts_with("best_") && std::ranges::count(time, '-') >= 5 && isDigit(time[0]);
}

bool isOwnName(std::string_view name) {
    return name == "earlystop.pkl" || name == "bestmodel.pkl" || isBestModelName(name) ||
           (name.starts_with("epoch_") && name.ends_with(".pkl"));
}

bool claim(const Framework& /*self*/, Folder& folder, Run& run) {
    std::vector<Folder*> holders;
    for (Folder* candidate : {&folder, folder.subfolder("train"), folder.subfolder("eval")}) {
        if (candidate != nullptr && candidate->anyFile(isOwnName))
            holders.push_back(candidate);
    }
    for (Folder* holder : holders)
        claimCheckpoints(*holder, run);
    for (Checkpoint& checkpoint : run.checkpoints) {
        if (isOwnName(checkpoint.name))
            checkpoint.expectation = Expectation::Certain;
    }
    return !holders.empty();
}

/// Logs may have any name, so files are told by how they start.
bool isTrainingLog(const std::string& path, const Context& context) {
    const OpenFile file = openFile(path, context);
    const std::string head =
        lowercase(normalizedText(file.source->readString(0, std::min(file.info.size, limits::mebibyte))));
    return contains(head, "end of epoch") || contains(head, "evaluation on dev") || contains(head, "training epoch") ||
           contains(head, "epoch train loss");
}

FastNlpLog readTrainingLogs(Run& run, const Context& context) {
    const std::string home = isOneOf(realName(run.path, context), {"train", "eval"}) ? parentPath(run.path) : run.path;
    FastNlpLog log;
    for (const std::string& folder : {joinPath(home, "log"), joinPath(home, "logs"), joinPath(home, "train"), home}) {
        for (const FolderEntry& entry : entriesOrNone(folder, context)) {
            const std::string path = joinPath(folder, entry.name);
            const bool mayBeLog = isOneOf(fileSuffix(entry.name), {".log", ".txt", ".out"}) ||
                                  expectationOf(entry.name) == Expectation::Possible;
            try {
                if (entry.type == FileType::Regular && mayBeLog && !isOwnName(entry.name) &&
                    isTrainingLog(path, context))
                    log.parse(readTextFile(path, limits::logBytes, context), context);
            } catch (const Error& error) {
                run.warnings.emplace_back(error.what());
            }
        }
    }
    return log;
}

History historyOf(const FastNlpLog& log) {
    History history;
    history.axis = Axis::Epoch;
    for (const auto& [epoch, record] : log.epochs) {
        for (const auto& [name, value] : record.metrics)
            history.curves[name].push_back({epoch, value, static_cast<double>(epoch)});
    }
    return history;
}

/// The metric in the best-model file's name, else the first that was logged.
std::string monitorOf(const Run& run, const FastNlpLog& log) {
    std::string monitor;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const std::string_view start = std::string_view(checkpoint.name).substr(0, checkpoint.name.rfind('_'));
        for (const auto& named : run.history->curves) {
            if (isBestModelName(checkpoint.name) && start.ends_with("_" + named.first) &&
                named.first.size() > monitor.size())
                monitor = named.first;
        }
    }
    return monitor.empty() ? log.firstMetric : monitor;
}

std::string describe(const FastNlpLog::EarlyStop& stop) {
    switch (stop.reason) {
    case FastNlpLog::StopReason::RisingLoss:
        return fmt::format("Last written because the training loss rose in epoch {}.", stop.epoch);
    case FastNlpLog::StopReason::Patience:
        return fmt::format("Last written because patience ran out: validation had still not improved in epoch {}.",
                           stop.epoch);
    case FastNlpLog::StopReason::Interrupt:
        return fmt::format("Last written because training was interrupted after epoch {}.", stop.epoch);
    default:
        return fmt::format("Last written in epoch {}; the log does not say why.", stop.epoch);
    }
}

/// For a training that is still going, or was killed before its summary.
std::optional<std::int64_t> bestLoggedEpoch(const Run& run) {
    const Curve* curve = run.history->find(run.monitor);
    if (curve == nullptr)
        return std::nullopt;
    const Point* best = nullptr;
    for (const Point& point : *curve) {
        if (std::isfinite(point.value) &&
            (best == nullptr || isBetter(point.value, best->value, run.mode.value_or(Mode::Max))))
            best = &point;
    }
    return best != nullptr ? std::optional(best->step) : std::nullopt;
}

std::optional<std::int64_t> epochOf(Checkpoint& checkpoint, const Run& run, const FastNlpLog& log) {
    if (checkpoint.name == "earlystop.pkl") {
        checkpoint.notes.push_back(log.earlyStop ? describe(*log.earlyStop)
                                                 : "No log says when or why it was last written.");
        return log.earlyStop ? std::optional(log.earlyStop->epoch) : std::nullopt;
    }
    if (isBestModelName(checkpoint.name) || checkpoint.name == "bestmodel.pkl") {
        const auto own = log.bestEpochs.find(checkpoint.name.substr(checkpoint.name.rfind('_') + 1));
        if (own != log.bestEpochs.end())
            return own->second;
        return log.lastBestEpoch ? log.lastBestEpoch : bestLoggedEpoch(run);
    }
    return checkpoint.epoch ? wholeNumber(*checkpoint.epoch) : std::nullopt;
}

void complete(const Framework& self, Run& run, const Context& context) {
    completeByTable(self, run, context);
    const FastNlpLog log = readTrainingLogs(run, context);
    run.setHistory(historyOf(log));
    if (const std::string monitor = monitorOf(run, log); !monitor.empty()) {
        run.monitor = monitor;
        run.mode = modeFromName(monitor).value_or(Mode::Max);
        run.modeSource = modeFromName(monitor) ? ModeSource::Name : ModeSource::Default;
    }
    for (Checkpoint& checkpoint : run.checkpoints) {
        const auto epoch = epochOf(checkpoint, run, log);
        if (!epoch)
            continue;
        checkpoint.epoch = static_cast<double>(*epoch);
        // Training went on past the last validation, so that one's scores are not this file's.
        const bool isMidEpoch =
            checkpoint.name == "earlystop.pkl" && log.earlyStop->reason == FastNlpLog::StopReason::Interrupt;
        const auto record = log.epochs.find(*epoch);
        if (isMidEpoch)
            checkpoint.epoch = static_cast<double>(*epoch + 1);
        if (isMidEpoch || record == log.epochs.end())
            continue;
        checkpoint.logPosition = epoch;
        checkpoint.step = record->second.step;
        for (const auto& [name, value] : record->second.metrics)
            checkpoint.offerMetric(name, value, MetricSource::Log);
    }
    run.stepsLead = false;
    if (log.negatedLoss)
        run.notes.emplace_back("The log negates the validation loss; it is shown with its true sign. train_loss is as "
                               "logged: divided by the whole run's steps, and still adding up after a worse epoch.");
}

} // namespace

Framework fastNlpFramework() {
    Framework fastNlp{"fastnlp"};
    fastNlp.checkpointFolders = {"train", "eval"};
    fastNlp.claim = claim;
    fastNlp.complete = complete;
    return fastNlp;
}

} // namespace cairn
