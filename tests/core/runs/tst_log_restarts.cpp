#include "core/runs/logs/logs.h"
#include "tests/support/assertions.h"
#include "tests/support/event_writer.h"

#include <fmt/format.h>

using namespace cairn;
using namespace cairn::test;

namespace {

std::string describe(const History& history) {
    std::string out;
    for (const auto& [name, curve] : history.curves) {
        out += name + ":";
        for (const Point& point : curve)
            out += fmt::format(" {}={}", point.step, point.value);
        out += ";";
    }
    return out;
}

/// Each job starts this many seconds after the one before, and writes a scalar a second.
std::string fromEvents(const std::vector<Scalars>& jobs, double secondsApart = 1000) {
    std::vector<std::string> files;
    files.reserve(jobs.size());
    std::vector<SourcePtr> sources;
    for (const Scalars& job : jobs) {
        const double start = secondsApart * static_cast<double>(files.size());
        sources.push_back(memorySource(files.emplace_back(eventFile(job, start))));
    }
    return describe(parseEventLogs(sources, {}));
}

/// What each of the three readers makes of the same jobs.
std::vector<std::string> fromEveryLog(const std::vector<Scalars>& jobs) {
    std::string table = "step,loss,val_loss\n";
    std::string lines;
    for (const Scalars& job : jobs) {
        for (const auto& [name, step, value] : job) {
            table += name == "loss" ? fmt::format("{},{},\n", step, value) : fmt::format("{},,{}\n", step, value);
            lines += fmt::format("{{\"step\": {}, \"{}\": {}}}\n", step, name, value);
        }
    }
    return {fromEvents(jobs), describe(parseCsvLog(table, {}, {})), describe(parseJsonLinesLog(lines, {}, {}))};
}

const Scalars firstJob{{"loss", 10, 1}, {"loss", 20, 1}, {"val_loss", 20, 1}, {"loss", 30, 1},
                       {"loss", 40, 1}, {"loss", 50, 1}, {"val_loss", 50, 1}, {"loss", 60, 1}};

} // namespace

class LogRestartsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theAbandonedTailLeavesEverySeries() {
        for (const std::string& curves : fromEveryLog({firstJob, {{"loss", 30, 2}, {"loss", 40, 2}}}))
            COMPARE_TEXT(curves, "loss: 10=1 20=1 30=2 40=2;val_loss: 20=1;");
    }

    void aRestartNeedNotLogTheSameSteps() {
        for (const std::string& curves : fromEveryLog({firstJob, {{"loss", 25, 2}, {"loss", 35, 2}}}))
            COMPARE_TEXT(curves, "loss: 10=1 20=1 25=2 35=2;val_loss: 20=1;");
    }

    void theScoreOfTheResumedCheckpointStays() {
        for (const std::string& curves : fromEveryLog({firstJob, {{"loss", 20, 2}}}))
            COMPARE_TEXT(curves, "loss: 10=1 20=2;val_loss: 20=1;");
    }

    void aSecondRestartCutsTheFirstOnesTail() {
        const Scalars second{{"loss", 30, 2}, {"loss", 40, 2}, {"val_loss", 40, 2}, {"loss", 50, 2}};
        for (const std::string& curves : fromEveryLog({firstJob, second, {{"loss", 40, 3}, {"val_loss", 40, 3}}}))
            COMPARE_TEXT(curves, "loss: 10=1 20=1 30=2 40=3;val_loss: 20=1 40=3;");
    }

    void aMarkedRestartCutsEverySeriesAtOnce() {
        COMPARE_TEXT(fromEvents({firstJob, {{"", 30}}}), "loss: 10=1 20=1;val_loss: 20=1;");
    }

    void seriesThatLagOrCountOtherThingsAreWhole() {
        const Scalars job{{"loss", 10, 1}, {"loss", 20, 1}, {"val_loss", 1, 1}, {"loss", 30, 1}, {"val_loss", 2, 1}};
        for (const std::string& curves : fromEveryLog({job}))
            COMPARE_TEXT(curves, "loss: 10=1 20=1 30=1;val_loss: 1=1 2=1;");
    }

    void aCounterThatStartsAfreshCutsNoOtherSeries() {
        const Scalars job{{"loss", 0, 1}, {"loss", 1, 1}, {"loss", 2, 1}, {"val_loss", 1, 1}, {"loss", 0, 2}};
        for (const std::string& curves : fromEveryLog({job}))
            COMPARE_TEXT(curves, "loss: 0=2;val_loss: 1=1;");
    }

    void aLateResultIsNoRestart() {
        for (const std::string& curves :
             fromEveryLog({{{"loss", 1, 1}, {"loss", 3, 1}, {"loss", 2, 1}, {"loss", 4, 1}}}))
            COMPARE_TEXT(curves, "loss: 1=1 2=1 3=1 4=1;");
    }

    void evaluatingAnOldCheckpointIsNoRestart() {
        for (const std::string& curves : fromEveryLog({firstJob, {{"val_loss", 20, 1}}}))
            COMPARE_TEXT(curves, "loss: 10=1 20=1 30=1 40=1 50=1 60=1;val_loss: 20=1 50=1;");
    }

    void anEvaluationBeforeARestartCutsNothingItself() {
        const Scalars resumed{{"loss", 30, 2}, {"val_loss", 30, 2}};
        for (const std::string& curves : fromEveryLog({firstJob, {{"val_loss", 0, 9}}, resumed}))
            COMPARE_TEXT(curves, "loss: 10=1 20=1 30=2;val_loss: 0=9 20=1 30=2;");
    }

    void anotherRankIsNoRestart() {
        COMPARE_TEXT(fromEvents({firstJob, {{"", 10}, {"loss", 20, 1}, {"loss", 30, 1}}}, 1), fromEvents({firstJob}));
    }

    void aTableThatWasSortedByAnotherColumnIsWhole() {
        COMPARE_TEXT(describe(parseCsvLog("step,loss\n5,1\n6,2\n2,3\n3,4\n1,5\n0,6\n", {}, {})),
                     "loss: 0=6 1=5 2=3 3=4 5=1 6=2;");
    }
};

QTEST_APPLESS_MAIN(LogRestartsTest)
#include "tst_log_restarts.moc"
