/// PaddlePaddle's `.pdparams` with the files of the same stem, as `paddle.Model.fit` and PaddleOCR save them.
#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/formats/read_document.h"
#include "core/frameworks/paddle/ocr_log.h"
#include "core/frameworks/shared/side_files.h"
#include "core/runs/scan/by_table.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <algorithm>

namespace cairn {
namespace {

using Rows = std::vector<Checkpoint*>;

constexpr std::string_view weightsSuffix = ".pdparams";
constexpr std::string_view statesSuffix = ".states";
constexpr std::string_view bestStem = "best_accuracy";

bool wrote(const Document& document) {
    return document.path.ends_with(weightsSuffix);
}

std::string besideWeights(const Checkpoint& save, std::string_view suffix) {
    return save.path.substr(0, save.path.size() - weightsSuffix.size()).append(suffix);
}

bool hasFile(const Checkpoint& save, std::string_view suffix) {
    return std::ranges::count(save.files, besideWeights(save, suffix), &CheckpointFile::path) > 0;
}

bool isReadable(const std::string& path, const Context& context) try {
    return !readDocument(path, context)->fault;
} catch (const Error&) {
    return false;
}

void attachFiles(Run& run, const Context& context) {
    for (Checkpoint& row : run.checkpoints) {
        if (!row.path.ends_with(weightsSuffix) || row.isFolder)
            continue;
        // The general rule has joined the optimizers that are whole and have tensors, which that of SGD has not.
        const std::string optimizer = besideWeights(row, ".pdopt");
        if (!hasFile(row, ".pdopt") && attachSideFile(row, optimizer, FileRole::Optimizer, context))
            row.resumable = !row.problem && isReadable(optimizer, context);
        for (const std::string_view suffix : {".states", ".pdstates", ".pdscaler", ".pdema"})
            attachSideFile(row, besideWeights(row, suffix), FileRole::State, context);
    }
    dropAttachedRows(run);
}

/// `fit` names each save after its epoch, from 0, and always writes the optimizer too. Without that or a `final`, the
/// numbers may be those of an ensemble.
void takeEpochsFromNames(const Rows& saves) {
    const auto showsFit = [](const Checkpoint* save) {
        return hasFile(*save, ".pdopt") || fileStem(save->path) == "final";
    };
    if (std::ranges::none_of(saves, showsFit))
        return;
    for (Checkpoint* save : saves) {
        const auto epoch = parseInteger(fileStem(save->path));
        if (!epoch || save->hasCounter() || !isCount(static_cast<double>(*epoch)))
            continue;
        save->epoch = static_cast<double>(*epoch);
        save->basis = Basis::Labelled;
    }
}

/// Every file holds the best evaluation so far, which is the own score only of `best_accuracy`. The metric that
/// decides comes first.
void readStates(Checkpoint& save, Run& run, const Context& context) {
    SourceCache cache(context);
    const DocumentPtr document = readDocument(besideWeights(save, statesSuffix), cache);
    const auto epoch = document->root["epoch"].number();
    if (!epoch || !isCount(*epoch))
        return;
    save.epoch = epoch;
    save.basis = Basis::Stored;
    if (const auto step = document->root["global_step"].number(); step && isCount(*step))
        save.step = wholeNumber(*step);
    const auto best = document->root["best_model_dict"].entries();
    if (best.empty())
        return;
    run.monitor = best.front().key.string();
    if (fileStem(save.path) != bestStem)
        return;
    for (const Entry& entry : best) {
        const std::string name(entry.key.string());
        if (const auto value = readScalar(entry.value, cache); value && !name.ends_with("_epoch") && name != "fps")
            save.offerMetric(name, *value, MetricSource::Checkpoint);
    }
}

void addOcrLog(Run& run, const Rows& saves, const Context& context) {
    const std::string path = fileIn(parentPath(saves.front()->path), "train.log", context);
    OcrLog log = path.empty() ? OcrLog() : parseOcrLog(readTextFile(path, limits::logBytes, context), context);
    if (log.history.curves.empty())
        return;
    for (Checkpoint* save : saves) {
        const auto epoch = wholeNumber(save->epoch.value_or(-1));
        const auto found = log.evaluations.find({epoch.value_or(-1), save->step.value_or(-1)});
        if (found == log.evaluations.end())
            continue;
        save->logPosition = found->second;
        for (const auto& [name, curve] : log.history.curves) {
            if (const Point* point = pointAt(curve, found->second); point != nullptr && !name.starts_with("train/"))
                save->offerLogged(name, point->value, {run.logs.size(), Axis::Step, static_cast<double>(point->step)});
        }
    }
    run.logs.push_back({.path = path, .match = LogMatch{Axis::Step}});
    log.history.source = path;
    run.addHistory(std::move(log.history));
}

/// `latest` is written after every epoch, so a save that got further is left from an earlier training in the folder.
/// Only the best is saved within an epoch.
void setLeftoversApart(const Rows& saves) {
    const auto latest = std::ranges::find(saves, "latest", [](const Checkpoint* save) { return fileStem(save->path); });
    const std::optional<double> lastEpoch = latest != saves.end() ? (*latest)->epoch : std::nullopt;
    if (!lastEpoch)
        return;
    for (Checkpoint* save : saves) {
        const int lead = fileStem(save->path) == bestStem ? 1 : 0;
        save->generation = save->epoch > *lastEpoch + lead ? 0 : 1;
    }
}

void completeOcrRun(Run& run, const Rows& saves, const Context& context) {
    for (Checkpoint* save : saves) {
        try {
            if (hasFile(*save, statesSuffix))
                readStates(*save, run, context);
            else if (save->resumable)
                noteCannotResume(*save, fileName(besideWeights(*save, statesSuffix)));
        } catch (const Error& error) {
            save->resumable = false;
            run.warnings.emplace_back(error.what());
        }
    }
    setLeftoversApart(saves);
    // Its steps start from 0 again when it resumes.
    run.stepsLead = false;
    run.laterWinsTie = true;
    if (!run.monitor.empty())
        run.mode = Mode::Max;
    run.hyperparameterFile = fileIn(parentPath(saves.front()->path), "config.yml", context);
    addOcrLog(run, saves, context);
}

void complete(const Framework& self, Run& run, const Context& context) {
    attachFiles(run, context);
    completeByTable(self, run, context);
    Rows saves;
    for (Checkpoint& row : run.checkpoints) {
        if (row.path.ends_with(weightsSuffix) && !row.isFolder)
            saves.push_back(&row);
    }
    if (std::ranges::any_of(saves, [](const Checkpoint* save) { return hasFile(*save, statesSuffix); }))
        completeOcrRun(run, saves, context);
    else
        takeEpochsFromNames(saves);
}

} // namespace

Framework paddleFramework() {
    Framework paddle{"paddle"};
    paddle.wrote = wrote;
    paddle.complete = complete;
    return paddle;
}

} // namespace cairn
