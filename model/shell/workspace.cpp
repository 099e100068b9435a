#include "model/shell/workspace.h"

namespace cairn {

Workspace::Workspace(Engine& engine)
    : session(engine), leaderboard(engine), inspection(engine), preview(engine), comparison(engine), timeline(engine),
      quantization(engine), changes(engine) {}

std::vector<Workspace::Activity> Workspace::activities() const {
    return {{&changes.lane(), QObject::tr("Changing files…")},
            {&session.unpackLane(), QObject::tr("Extracting…")},
            {&session.scanLane(), QObject::tr("Scanning…")},
            {&session.checkLane(), QObject::tr("Checking every byte…")},
            {&comparison.lane(), QObject::tr("Comparing…")},
            {&timeline.lane(), QObject::tr("Reading the weights of each checkpoint…")},
            {&quantization.lane(), QObject::tr("Measuring quantization errors…")},
            {&preview.profileLane(), QObject::tr("Reading the tensor…")},
            {&inspection.tensors.lane(), QObject::tr("Computing statistics…")},
            {&leaderboard.lane(), QObject::tr("Reading hyperparameters…")}};
}

void Workspace::stop() {
    changes.stop();
    session.stop();
    comparison.stop();
    timeline.stop();
    quantization.stop();
    preview.stopProfile();
    inspection.tensors.stop();
    leaderboard.stop();
}

} // namespace cairn
