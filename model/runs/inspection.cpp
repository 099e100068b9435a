#include "model/runs/inspection.h"

#include "model/shell/advice.h"
#include "model/shell/outlines.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

std::vector<RecordText> readRecords(const Subject& subject, const JobLane::Job& job) try {
    return job.ask(request::ReadRecords{subject});
} catch (const Error& error) {
    return {{error.path(), worded(error)}};
}

} // namespace

Inspection::Inspection(Engine& engine, const Selection& selection)
    : state({tr("Name"), tr("Value")}), bestK({tr("Checkpoint"), tr("Score")}),
      hyperparameters({tr("Name"), tr("Value")}), files({tr("File"), tr("Size")}), raw(engine), selection_(selection),
      lane_(engine) {
    connect(&selection, &Selection::changed, this, &Inspection::follow);
    connect(&lane_, &JobLane::failed, this, [this] { show({}, {}, {}, {}); });
}

void Inspection::setWatched(const QObject& view, bool isWatching) {
    if (isWatching)
        watchers_.insert(&view);
    else
        watchers_.remove(&view);
    follow();
}

void Inspection::follow() {
    const Checkpoint* wanted = selection_.focusCheckpoint();
    const RunPtr run = wanted != nullptr ? selection_.focusRun()->row.run : nullptr;
    if (watchers_.isEmpty() || std::exchange(asked_, {run, wanted}) == std::pair(run, wanted))
        return;
    if (wanted == nullptr) {
        lane_.cancel();
        return show({}, {}, {}, {});
    }
    const Checkpoint* old = checkpoint();
    const bool isSame = old != nullptr && old->path == wanted->path && old->modifiedNs == wanted->modifiedNs &&
                        old->bytes == wanted->bytes;
    lane_.start([this, subject = Subject{run, wanted}, known = isSame ? details_ : nullptr](const JobLane::Job& job) {
        const auto details =
            known ? known : std::make_shared<const CheckpointDetails>(job.ask(request::ReadDetails{subject}));
        job.deliver([this, subject, details, records = readRecords(subject, job)] {
            show(subject.run, subject.path(), details, records);
        });
    });
}

std::vector<std::string> Inspection::notes() const {
    const Checkpoint* shown = checkpoint();
    if (shown == nullptr)
        return {};
    std::vector<std::string> lines = shown->notes;
    lines.insert(lines.end(), run_->notes.begin(), run_->notes.end());
    lines.insert(lines.end(), details_->warnings.begin(), details_->warnings.end());
    if (const std::string explanation = shown->explanation(); !shown->problem && !explanation.empty())
        lines.push_back(explanation);
    return lines;
}

void Inspection::show(RunPtr run, std::string path, std::shared_ptr<const CheckpointDetails> details,
                      std::vector<RecordText> records) {
    const bool isSame = details == details_;
    run_ = std::move(run);
    path_ = std::move(path);
    details_ = std::move(details);
    records_ = std::move(records);
    const Checkpoint* shown = checkpoint();
    state.setOutline(shown != nullptr ? stateOutline(*shown, *details_) : Outline());
    const bool hasRecord = shown != nullptr && !run_->bestK.empty();
    bestK.setOutline(hasRecord ? bestKOutline(*run_) : Outline(),
                     {tr("Checkpoint"), hasRecord ? toQt(run_->bestK.front().monitor).left(40) : QString()});
    if (isSame)
        return Q_EMIT updated();
    hyperparameters.setOutline(shown != nullptr ? propertyOutline(details_->hyperparameters) : Outline());
    files.setOutline(shown != nullptr ? fileOutline(*shown) : Outline());
    raw.setFiles(shown != nullptr ? std::span(details_->files) : std::span<const OpenedFile>());
    Q_EMIT changed();
}

} // namespace cairn
