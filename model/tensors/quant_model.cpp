#include "model/tensors/quant_model.h"

#include <cmath>

namespace cairn {

QuantModel::QuantModel(Engine& engine)
    : OutlineModel({tr("Layer"), tr("Output error"), tr("Weight error"), tr("Outlier channels"), tr("Scale")}),
      lane_(engine) {}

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
        job.deliver([this, layers = job.ask(request::ReportQuantization{run})] {
            isCurrent_ = true;
            show(layers);
        });
    });
}

void QuantModel::show(std::vector<LayerReport> layers) {
    layers_ = std::move(layers);
    double worstOutput = 0;
    double worstWeight = 0;
    for (const LayerReport& report : layers_) {
        worstOutput = std::fmax(worstOutput, report.outputError.value_or(0));
        worstWeight = std::fmax(worstWeight, report.weightError.value_or(0));
    }
    const auto addError = [](OutlineRow& row, std::optional<double> error, double worst) {
        row.add(error, 3);
        if (const double share = error.value_or(0) / worst; share > 0)
            row.with(ShareRole, share);
    };
    Outline outline;
    for (const LayerReport& report : layers_) {
        OutlineRow& row = outline.emplace_back(
            textRow({report.name}, report.problem.empty() ? Tone::Normal : Tone::Bad, report.name));
        addError(row, report.outputError, worstOutput);
        addError(row, report.weightError, worstWeight);
        row.add(describe(report.outliers));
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
