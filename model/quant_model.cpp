#include "model/quant_model.h"

#include <cmath>

namespace cairn {

QuantModel::QuantModel()
    : OutlineModel({tr("Layer"), tr("Output error"), tr("Weight error"), tr("Outlier channels"), tr("Scale")}) {}

void QuantModel::setRun(RunPtr run) {
    if (run == run_)
        return;
    lane_.cancel();
    isCurrent_ = false;
    // The report of a folder that is still growing stays until the next is there.
    const RunPtr old = std::exchange(run_, std::move(run));
    if (!old || !run_ || old->path != run_->path)
        show({});
}

void QuantModel::read() {
    if (isCurrent_ || !run_ || !run_->isComplete || lane_.isBusy())
        return;
    lane_.start([this, run = run_](const JobLane::Job& job) {
        job.deliver([this, layers = reportQuantization(*run, job.task)] {
            isCurrent_ = true;
            show(layers);
        });
    });
}

void QuantModel::show(std::vector<LayerReport> layers) {
    layers_ = std::move(layers);
    const auto addError = [this](OutlineRow& row, const LayerReport& report, auto error) {
        double worst = 0;
        for (const LayerReport& other : layers_)
            worst = std::fmax(worst, (other.*error).value_or(0));
        row.add(report.*error, 3);
        if (const double share = (report.*error).value_or(0) / worst; share > 0)
            row.with(ShareRole, share);
    };
    Outline outline;
    for (const LayerReport& report : layers_) {
        OutlineRow& row = outline.emplace_back(
            textRow({report.name}, report.problem.empty() ? Tone::Normal : Tone::Bad, report.name));
        addError(row, report, &LayerReport::outputError);
        addError(row, report, &LayerReport::weightError);
        row.add(describe(report.outliers)).with(ToneRole, toVariant(Tone::Bad));
        if (!report.problem.empty())
            row.add(tr("could not be read").toStdString()).with(ToneRole, toVariant(Tone::Bad));
        else
            row.add(report.candidates.empty() ? "" : report.candidates.front().description);
    }
    setOutline(std::move(outline));
    Q_EMIT changed();
}

const LayerReport* QuantModel::layer(const std::string& name) const {
    const auto found = std::ranges::find(layers_, name, &LayerReport::name);
    return found == layers_.end() ? nullptr : &*found;
}

} // namespace cairn
