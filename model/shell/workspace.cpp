#include "model/shell/workspace.h"

namespace cairn {

Workspace::Workspace(Engine& engine)
    : session(engine), board(session), selection(board), leaderboard(board, selection), charts(board, selection),
      inspection(engine, selection), tensors(inspection, selection), navigation(session, board, selection, tensors),
      comparison(engine), timeline(engine), quantization(engine), storage(session), prune(session), changes(engine) {
    QObject::connect(&session, &Session::opened, &comparison, &ComparisonModel::clear);
    QObject::connect(&session, &Session::diskChanged, &comparison, &ComparisonModel::notice);
    QObject::connect(&changes, &Changes::finished, &session, [this] {
        session.refresh();
        storage.measure();
        prune.forgetSurveys();
    });
}

std::vector<Workspace::Activity> Workspace::activities() const {
    return {{&changes.lane(), QObject::tr("Changing files…")},
            {&session.unpackLane(), QObject::tr("Extracting…")},
            {&session.scanLane(), QObject::tr("Scanning…")},
            {&session.checkLane(), QObject::tr("Checking every byte…")},
            {&prune.lane(), QObject::tr("Planning…")},
            {&comparison.lane(), QObject::tr("Comparing…")},
            {&timeline.lane(), QObject::tr("Reading each checkpoint…")},
            {&quantization.lane(), QObject::tr("Measuring errors…")},
            {&tensors.preview.profileLane(), QObject::tr("Reading the tensor…")},
            {&tensors.list.lane(), QObject::tr("Computing statistics…")},
            {&tensors.dumps.lane(), QObject::tr("Computing statistics…")},
            {&board.readingLane(), QObject::tr("Reading settings…")}};
}

bool Workspace::isBusy() const {
    return session.isRefreshing() || board.isBusy() || charts.lane().isBusy() || inspection.lane().isBusy() ||
           inspection.raw.lane().isBusy() || tensors.lane().isBusy() || tensors.dumps.isFiltering() ||
           storage.lane().isBusy() ||
           std::ranges::any_of(activities(), [](const Activity& activity) { return activity.lane->isBusy(); });
}

void Workspace::stop() {
    changes.stop();
    session.stop();
    prune.stop();
    comparison.stop();
    timeline.stop();
    quantization.stop();
    tensors.stop();
    board.stop();
}

} // namespace cairn
