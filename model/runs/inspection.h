/// The checkpoint that is being looked at, and the models of its insides. The newest selection wins.
#pragma once

#include "model/runs/raw_tree_model.h"
#include "model/shell/outline_model.h"
#include "model/tensors/tensor_model.h"

namespace cairn {

class Inspection : public QObject {
    Q_OBJECT

public:
    explicit Inspection(Engine& engine);

    /// Reads nothing where the checkpoint is the one on show and its files have not changed.
    void select(const RunPtr& run, const Checkpoint& checkpoint);
    void clear();

    /// Both null while nothing is selected.
    const Checkpoint* checkpoint() const { return run_ ? &checkpoint_ : nullptr; }
    const CheckpointDetails* details() const { return details_.get(); }
    /// How the run is ranked, and what else there is to know about the checkpoint short of its problem.
    std::vector<std::string> notes() const;
    const JobLane& lane() const { return lane_; }

    OutlineModel overview;
    OutlineModel bestK;
    RawTreeModel raw;
    TensorModel tensors;

Q_SIGNALS:
    void changed();
    /// The same files, in a run that has moved on.
    void updated();

private:
    void show(RunPtr run, Checkpoint checkpoint, std::shared_ptr<const CheckpointDetails> details);

    RunPtr run_;
    Checkpoint checkpoint_;
    std::shared_ptr<const CheckpointDetails> details_;
    JobLane lane_;
};

} // namespace cairn
