#include "model/runs/inspection.h"

#include "core/runs/summary.h"
#include "model/shell/outlines.h"

namespace cairn {

Inspection::Inspection(Engine& engine)
    : overview({tr("Name"), tr("Value")}),
      bestK({tr("Checkpoint"), tr("State"), tr("Score"), tr("Monitor"), tr("Listed in")}), raw(engine), tensors(engine),
      lane_(engine) {}

void Inspection::select(const RunPtr& run, const Checkpoint& checkpoint) {
    if (run_ && checkpoint.path == checkpoint_.path && checkpoint.modifiedNs == checkpoint_.modifiedNs &&
        checkpoint.bytes == checkpoint_.bytes) {
        lane_.cancel();
        run_ = run;
        checkpoint_ = checkpoint;
        overview.setOutline(overviewOutline(checkpoint_, *details_));
        bestK.setOutline(bestKOutline(*run_));
        return Q_EMIT updated();
    }
    tensors.stop();
    lane_.start([this, run, checkpoint](const JobLane::Job& job) {
        const auto details =
            std::make_shared<const CheckpointDetails>(job.ask(request::ReadDetails{{run, &checkpoint}}));
        job.deliver([this, run, checkpoint, details] { show(run, checkpoint, details); });
    });
}

void Inspection::clear() {
    lane_.cancel();
    show(nullptr, {}, nullptr);
}

std::vector<std::string> Inspection::notes() const {
    if (!run_)
        return {};
    std::vector<std::string> lines;
    if (!run_->monitor.empty())
        lines.push_back("Ranked by " + describeRanking(*run_) + ".");
    lines.insert(lines.end(), checkpoint_.notes.begin(), checkpoint_.notes.end());
    lines.insert(lines.end(), run_->notes.begin(), run_->notes.end());
    lines.insert(lines.end(), details_->warnings.begin(), details_->warnings.end());
    if (const std::string explanation = checkpoint_.explanation(); !checkpoint_.problem && !explanation.empty())
        lines.push_back(explanation);
    return lines;
}

void Inspection::show(RunPtr run, Checkpoint checkpoint, std::shared_ptr<const CheckpointDetails> details) {
    run_ = std::move(run);
    checkpoint_ = std::move(checkpoint);
    details_ = std::move(details);
    overview.setOutline(details_ ? overviewOutline(checkpoint_, *details_) : Outline());
    bestK.setOutline(run_ ? bestKOutline(*run_) : Outline());
    raw.setFiles(details_ ? std::span(details_->files) : std::span<const OpenedFile>());
    tensors.setDetails(details_);
    Q_EMIT changed();
}

} // namespace cairn
