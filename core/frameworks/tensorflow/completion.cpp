#include "core/frameworks/tensorflow/completion.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/formats/keras/keras.h"
#include "core/formats/tensorflow/bundle.h"
#include "core/frameworks/own_checkpoints.h"
#include "core/frameworks/registry.h"
#include "core/frameworks/shared/side_files.h"
#include "core/frameworks/tensorflow/fit_logs.h"
#include "core/frameworks/tensorflow/manager_record.h"
#include "core/runs/scan/by_table.h"
#include "core/runs/scan/run_home.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

/// `Checkpoint.save` ends each name with its count of saves, which the bundle holds too.
void countSaves(Run& run) {
    for (Checkpoint& row : run.checkpoints) {
        if (!isBundle(row) || row.family != bundle::formatName)
            continue;
        const std::string_view prefix = fileStem(row.path);
        const std::size_t dash = prefix.rfind('-');
        const std::optional<std::int64_t> counter = stateOf<BundleState>(row).saveCounter;
        if (dash == std::string_view::npos || !counter || parseInteger(prefix.substr(dash + 1)) != counter)
            continue;
        row.training = prefix.substr(0, dash);
        row.isVouchedFor = true;
        row.nameCounter = counter;
        row.basis = Basis::Stored;
    }
}

/// A training that starts afresh in the same folder counts from 1 again, and does not rotate the old saves out.
void setEarlierTrainingApart(Run& run) {
    const auto mention = std::ranges::find(run.mentions, MentionRole::Latest, &Mention::role);
    const Checkpoint* latest = mention != run.mentions.end() ? run.find(mention->path) : nullptr;
    if (latest == nullptr)
        return;
    const auto isFurther = [&](const Checkpoint& row) {
        const bool isAlike = isBundle(row) && row.training == latest->training;
        return isAlike &&
               (row.isVouchedFor ? row.nameCounter > latest->nameCounter : latest->step && row.step > latest->step);
    };
    const auto isLeftover = [&](const Checkpoint& row) {
        return isFurther(row) && row.modifiedNs < latest->modifiedNs;
    };
    if (std::ranges::none_of(run.checkpoints, isLeftover))
        return;
    for (Checkpoint& row : run.checkpoints)
        row.generation = isFurther(row) ? 0 : 1;
    run.notes.push_back("The saves that got further than " + latest->name + " may be left from an earlier training.");
}

/// BackupAndRestore reads the first of its files, and falls back on the one that ends in ".bkp".
void completeBackups(Run& run, const Context& context) {
    constexpr std::string_view weightsName = "latest.weights.h5";
    for (Checkpoint& row : run.checkpoints) {
        const std::string_view name = fileName(row.path);
        if (!isOneOf(name, {weightsName, "latest.weights.h5.bkp"}))
            continue;
        const std::string state = joinPath(
            parentPath(row.path), std::string("training_metadata.json").append(name.substr(weightsName.size())));
        if (!attachSideFile(row, state, FileRole::Companion, context))
            continue;
        run.mentions.push_back({row.path, "BackupAndRestore", MentionRole::Other});
        try {
            const DocumentPtr progress = readJsonFile(state, context);
            const auto epochs = progress->root["epoch"].number();
            // A backup from within an epoch has the number of the last whole one.
            if (epochs && isCount(*epochs) && progress->root["batch"].integer() == 0) {
                row.epoch = epochs;
                row.basis = Basis::Stored;
            }
        } catch (const Error& error) {
            run.warnings.emplace_back(error.what());
        }
    }
}

void completeInScan(const Framework& self, Run& run, std::vector<FoundLog>& records, ScanCache& /*cache*/,
                    const Context& context) {
    const auto isOwn = [](const Checkpoint& row) {
        return isOneOf(row.family, {keras::formatName, bundle::formatName});
    };
    findOwnCheckpoints(self, run, isOwn, context);
    if (run.layout != self.name)
        return;
    countSaves(run);
    completeByTable(self, run, context);
    findSettingsFile(run, allFrameworks(), context);
    readStateFiles(run, context);
    setEarlierTrainingApart(run);
    completeBackups(run, context);
    addFitLogs(run, records, context);
}

} // namespace

void shareCompletion(Framework& framework) {
    framework.completeInScan = completeInScan;
    keepStateFiles(framework);
}

} // namespace cairn
