/// The tensors of the checkpoint or the dump folder that the selection is on, and the one that is chosen among them.
#pragma once

#include "model/runs/inspection.h"
#include "model/tensors/dump_model.h"
#include "model/tensors/tensor_model.h"
#include "model/tensors/tensor_preview.h"

namespace cairn {

class TensorBrowser : public QObject {
    Q_OBJECT

public:
    TensorBrowser(Inspection& inspection, const Selection& selection);

    /// Nothing is listed or read while no view shows it.
    void setWatched(bool isWatched);
    /// By its name, or a dump by its path. The choice is kept from one checkpoint to the next.
    void choose(const std::string& key);
    /// Shows what the chosen tensor has moved by since the checkpoint before.
    void setShowsChange(bool showsChange);
    void stop();

    /// Empty until there is a tensor.
    const std::string& chosen() const { return chosen_; }
    bool showsDumps() const { return dumps.run() != nullptr; }
    const JobLane& lane() const { return lane_; }

    TensorModel list;
    DumpModel dumps;
    TensorPreview preview;

Q_SIGNALS:
    /// Another checkpoint's or folder's tensors, or another scope of them.
    void listed();
    void chosenChanged();

private:
    void followSelection();
    void followInspection();
    void showChosen();
    void showDump();
    void showChange(const ShownTensor& tensor);
    void show(std::optional<ShownTensor> tensor);

    Inspection& inspection_;
    const Selection& selection_;
    bool isWatched_ = false;
    bool showsChange_ = false;
    std::shared_ptr<const CheckpointDetails> details_;
    std::string wanted_; ///< What the user chose last, which this checkpoint may lack.
    std::string chosen_;
    JobLane lane_;
};

} // namespace cairn
