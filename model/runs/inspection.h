/// The checkpoint that the selection is on, and the models of its insides. They are read only while someone looks.
#pragma once

#include "model/runs/raw_tree_model.h"
#include "model/shell/outline_model.h"
#include "model/shell/selection.h"

#include <QSet>

namespace cairn {

class Inspection : public QObject {
    Q_OBJECT

public:
    Inspection(Engine& engine, const Selection& selection);

    /// A view says so while it shows.
    void setWatched(const QObject& view, bool isWatching);

    /// All null until the checkpoint has been read.
    const RunPtr& run() const { return run_; }
    const Checkpoint* checkpoint() const { return run_ ? run_->find(path_) : nullptr; }
    const std::shared_ptr<const CheckpointDetails>& details() const { return details_; }
    const std::vector<RecordText>& records() const { return records_; }
    /// What there is to know about the checkpoint short of its problem.
    std::vector<std::string> notes() const;
    const JobLane& lane() const { return lane_; }

    OutlineModel state;
    OutlineModel bestK;
    OutlineModel hyperparameters;
    OutlineModel files;
    RawTreeModel raw;

Q_SIGNALS:
    /// Other files, or none.
    void changed();
    /// The same files, in a run that has moved on.
    void updated();

private:
    void follow();
    void show(RunPtr run, std::string path, std::shared_ptr<const CheckpointDetails> details,
              std::vector<RecordText> records);

    const Selection& selection_;
    QSet<const QObject*> watchers_;
    std::pair<RunPtr, const Checkpoint*> asked_;
    RunPtr run_;
    std::string path_;
    std::shared_ptr<const CheckpointDetails> details_;
    std::vector<RecordText> records_;
    JobLane lane_;
};

} // namespace cairn
