#include "model/tensors/tensor_browser.h"

namespace cairn {
namespace {

/// The tensor of that name, or the first for an empty name.
std::optional<ShownTensor> tensorIn(const CheckpointDetails& details, std::string_view name) {
    for (const OpenedFile& file : details.files) {
        for (std::size_t i = 0; i < file.tensors.size(); ++i) {
            const TensorInfo& tensor = file.tensors[i].info;
            if (name.empty() || tensor.name == name)
                return ShownTensor{{{file.file, tensor.name, i}}, tensor};
        }
    }
    return std::nullopt;
}

} // namespace

TensorBrowser::TensorBrowser(Inspection& inspection, const Selection& selection)
    : list(inspection.lane().engine()), dumps(inspection.lane().engine()), preview(inspection.lane().engine()),
      inspection_(inspection), selection_(selection), lane_(inspection.lane().engine()) {
    connect(&selection, &Selection::changed, this, &TensorBrowser::followSelection);
    connect(&inspection, &Inspection::changed, this, &TensorBrowser::followInspection);
    connect(&inspection, &Inspection::updated, this, [this] {
        followInspection();
        if (isWatched_ && wanted_ != chosen_)
            showChosen();
    });
}

void TensorBrowser::setWatched(bool isWatched) {
    if (std::exchange(isWatched_, isWatched) == isWatched)
        return;
    inspection_.setWatched(*this, isWatched);
    if (!isWatched)
        return stop();
    followSelection();
    // A checkpoint that is still being read announces itself.
    if (!inspection_.lane().isBusy()) {
        followInspection();
        choose(wanted_);
    }
}

void TensorBrowser::stop() {
    list.stop();
    dumps.stop();
    preview.stopProfile();
}

void TensorBrowser::followSelection() {
    const RunEntry* entry = selection_.focusRun();
    const bool hasDumps = entry != nullptr && !entry->run().dumps.empty() && selection_.focusCheckpoint() == nullptr;
    const RunPtr run = hasDumps ? entry->row.run : nullptr;
    if (!isWatched_ || run == dumps.run())
        return;
    dumps.setRun(run);
    Q_EMIT listed();
    showChosen();
}

void TensorBrowser::followInspection() {
    if (!isWatched_ || details_ == inspection_.details())
        return;
    details_ = inspection_.details();
    list.setDetails(details_);
    Q_EMIT listed();
    showChosen();
}

void TensorBrowser::choose(const std::string& key) {
    wanted_ = key;
    // While another checkpoint is on its way, this one's tensor would flash up and set the colour scale.
    if (isWatched_ && (!inspection_.lane().isBusy() || showsDumps()) && key != chosen_)
        showChosen();
}

void TensorBrowser::setShowsChange(bool showsChange) {
    showsChange_ = showsChange;
    showChosen();
}

void TensorBrowser::showChosen() {
    lane_.cancel();
    if (showsDumps())
        return showDump();
    std::optional<ShownTensor> tensor = details_ && !wanted_.empty() ? tensorIn(*details_, wanted_) : std::nullopt;
    if (!tensor)
        tensor = list.tensorAt(list.mostTelling());
    chosen_ = tensor ? tensor->info.name : "";
    if (wanted_.empty())
        wanted_ = chosen_;
    Q_EMIT chosenChanged();
    if (tensor && showsChange_)
        showChange(*tensor);
    else
        show(std::move(tensor));
}

void TensorBrowser::showDump() {
    const RunPtr& run = dumps.run();
    auto dump = std::ranges::find(run->dumps, wanted_, &Dump::path);
    if (dump == run->dumps.end())
        dump =
            std::ranges::find_if(run->dumps, [](const Dump& one) { return one.shape.size() > 1 && one.shape[0] > 1; });
    if (dump == run->dumps.end())
        dump = run->dumps.begin();
    wanted_ = chosen_ = dump->path;
    Q_EMIT chosenChanged();
    lane_.start([this, checkpoint = asCheckpoint(*dump)](const JobLane::Job& job) {
        const CheckpointDetails details = job.ask(request::ReadDetails{{std::make_shared<Run>(), &checkpoint}});
        job.deliver([this, tensor = tensorIn(details, {})] { show(tensor); });
    });
}

void TensorBrowser::showChange(const ShownTensor& tensor) {
    const auto before = predecessorOf({inspection_.run(), inspection_.checkpoint()});
    if (!before)
        return show(tensor);
    lane_.start([this, tensor = ShownTensor(tensor), earlier = *before](const JobLane::Job& job) mutable {
        const auto old = tensorIn(job.ask(request::ReadDetails{earlier}), tensor.info.name);
        if (old && old->info.shape == tensor.info.shape)
            tensor.source.minus = old->source.tensor;
        job.deliver([this, tensor] { show(tensor); });
    });
}

void TensorBrowser::show(std::optional<ShownTensor> tensor) {
    if (tensor != preview.tensor())
        preview.show(std::move(tensor));
}

} // namespace cairn
