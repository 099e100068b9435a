/// The quantization report of one dump folder. A row's key is its layer's name.
#pragma once

#include "model/shell/job_lane.h"
#include "model/shell/outline_model.h"

namespace cairn {

class QuantModel : public OutlineModel {
    Q_OBJECT

public:
    explicit QuantModel(Engine& engine);

    void setRun(RunPtr run);
    /// Unless the run's report is there already.
    void read();
    void stop() { lane_.cancel(); }
    const JobLane& lane() const { return lane_; }
    /// Null where there is none.
    const LayerReport* layer(const std::string& name) const;

Q_SIGNALS:
    void changed();

private:
    void show(std::vector<LayerReport> layers);

    RunPtr run_;
    bool isCurrent_ = false;
    std::vector<LayerReport> layers_;
    JobLane lane_;
};

} // namespace cairn
