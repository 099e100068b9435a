#include "core/frameworks/registry.h"
#include "core/ops/prune/prune.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/scan.h"
#include "core/runs/scan/watch.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"
#include "tests/support/torch_writer.h"

#include <fmt/format.h>

#include <array>

using namespace cairn;
using namespace cairn::test;

namespace {

/// The example of docs/adding-a-trainer.md.
Framework acmeFramework() {
    Framework acme{"acme"};
    acme.runMarkers = {"acme.yaml"};
    acme.checkpointFolders = {"snaps"};
    acme.companions = {{.pattern = "*.rng", .role = FileRole::State}};
    acme.epochKey = "progress.round";
    acme.stepKey = "progress.ticks";
    acme.scoreKeys = {{"result.quality", "quality"}};
    acme.settingsFile = "acme.yaml";
    acme.logFiles = {"rounds.csv"};
    acme.logColumns.epoch = "round";
    acme.logMatchedBy = Axis::Epoch;
    acme.logOffset = 1;
    acme.monitor = "quality";
    acme.mode = Mode::Max;
    acme.pointerFiles = {{"served.txt", MentionRole::Other}};
    return acme;
}

Frameworks builtInAnd(Framework added) {
    std::vector<Framework> all(allFrameworks().all().begin(), allFrameworks().all().end());
    all.push_back(std::move(added));
    return Frameworks(std::move(all));
}

std::string weightsIn(TorchFile& file, float value) {
    return dict({{"fc.weight", file.tensor({value, 1})}, {"fc.bias", file.tensor({value})}});
}

void writeAcmeRun(const Scratch& scratch) {
    constexpr std::array qualities{0.2, 0.9, 0.4, 0.3, 0.5};
    scratch.write("acme.yaml", "rate: 0.25\n");
    scratch.write("rounds.csv", "round,drift\n1,5\n2,4\n3,1\n4,2\n5,3\n");
    for (int round = 0; round < std::ssize(qualities); ++round) {
        const std::string stem = fmt::format("snaps/snap_{}", round);
        scratch.write(stem + ".rng", "state");
        TorchFile file;
        file.write(scratch.path(stem + ".pt"),
                   dict({{"net", weightsIn(file, static_cast<float>(round))},
                         {"progress", dict({{"round", integer(round)}, {"ticks", integer(100 * (round + 1L))}})},
                         {"result", dict({{"quality", real(qualities.at(round))}})}}));
    }
}

} // namespace

/// Trainers that are only a table of names and keys.
class FrameworksTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTableGivesCountersScoresBestAndLatest() {
        const Scratch scratch;
        writeAcmeRun(scratch);
        const Frameworks frameworks = builtInAnd(acmeFramework());
        const ScanResult result = scan(scratch.path(), frameworks, {}, {});
        QCOMPARE(result.runs.size(), 1U);
        const Run& run = *result.runs.front();
        COMPARE_TEXT(run.layout, "acme");
        QCOMPARE(run.checkpoints.size(), 5U);
        const Checkpoint& third = run.checkpoints.at(2);
        QCOMPARE(third.epoch, 3.0);
        QCOMPARE(third.step, 300);
        QCOMPARE(third.basis, Basis::Stored);
        QCOMPARE(third.files.size(), 2U);
        QCOMPARE(third.score("quality"), 0.4);
        QCOMPARE(third.score("drift"), 1.0);
        QCOMPARE(third.metrics.at("drift").source, MetricSource::Log);
        COMPARE_TEXT(run.monitor, "quality");
        QCOMPARE(run.mode, Mode::Max);
        QCOMPARE(run.modeBasis(), Basis::Stored);
        QCOMPARE(run.history->find("drift")->size(), 5U);
        QCOMPARE(bestOf(run), &run.checkpoints.at(1));
        QCOMPARE(latestOf(run), &run.checkpoints.at(4));
        QCOMPARE(readDetails(run, third, frameworks, {}).hyperparameters.at(0).number(), 0.25);
        QCOMPARE(scan(third.path, frameworks, {}, {}).runs.at(0)->checkpoints.at(0).score("drift"), 1.0);
    }

    void aPruneKeepsTheBestTheLatestAndWhatAPointerNames() {
        const Scratch scratch;
        writeAcmeRun(scratch);
        scratch.write("served.txt", "snaps/snap_3.pt\n");
        const Frameworks frameworks = builtInAnd(acmeFramework());
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}, frameworks),
                     "snaps/snap_0.pt snaps/snap_0.rng snaps/snap_2.pt snaps/snap_2.rng");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1, .ranking = {"drift", Mode::Min}}, frameworks),
                     "snaps/snap_0.pt snaps/snap_0.rng");
        COMPARE_TEXT(removedBy(scratch.path("snaps"), {.keepBest = 1, .ranking = {"drift", Mode::Min}}, frameworks),
                     "snap_0.pt snap_0.rng");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
    }

    void aPointerAboveThePrunedFolderIsOneReason() {
        const Scratch scratch;
        writeAcmeRun(scratch);
        scratch.write("served.txt", "snaps/snap_3.pt\n");
        const Frameworks frameworks = builtInAnd(acmeFramework());
        const PrunePlan plan = PruneSurvey(scratch.path("snaps"), frameworks).plan({.keepBest = 1}, {});
        QCOMPARE(std::ranges::count(plan.runs.at(0).items.at(3).reasons, Why::Named, &Reason::why), 1);
    }

    void aTableSaysWhatItsPointerMeansWhateverItIsCalled() {
        const Scratch scratch;
        writeAcmeRun(scratch);
        scratch.write("current", "snaps/snap_2.pt\n");
        Framework acme = acmeFramework();
        acme.pointerFiles = {{"current", MentionRole::Other}};
        const Frameworks frameworks = builtInAnd(acme);
        QCOMPARE(latestOf(*scan(scratch.path(), frameworks, {}, {}).runs.at(0))->epoch, 5);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}, frameworks),
                     "snaps/snap_0.pt snaps/snap_0.rng snaps/snap_3.pt snaps/snap_3.rng");
    }

    void aLogScoresNothingUnlessTheTableSaysHowItCounts() {
        const Scratch scratch;
        writeAcmeRun(scratch);
        Framework acme = acmeFramework();
        acme.logMatchedBy.reset();
        const RunPtr run = scan(scratch.path(), builtInAnd(acme), {}, {}).runs.at(0);
        QVERIFY(run->history->find("drift") != nullptr);
        QVERIFY(!run->checkpoints.at(2).score("drift"));
    }

    void aFollowedRunIsReadAgainOnceItsMarkerAppears() {
        const Scratch scratch;
        writeAcmeRun(scratch);
        removePath(scratch.path("acme.yaml"));
        const Frameworks frameworks = builtInAnd(acmeFramework());
        RunWatch watch({scratch.path()}, frameworks);
        QVERIFY(!watch.scan({}, {}).runs.at(0)->checkpoints.at(0).step);
        scratch.write("acme.yaml", "rate: 0.25\n");
        QCOMPARE(watch.poll({}).changed.at(0)->checkpoints.at(0).step, 100);
    }

    void foldersCanBeCheckpointsWithAStateFileAndJsonLines() {
        Framework cubes{"cubes"};
        cubes.saveMarkers = {"cube.json"};
        cubes.saveFolderNames = {"cube_#"};
        cubes.files = {{"core.pt", FileRole::Weights}};
        cubes.stateFile = "cube.json";
        cubes.stepKey = "clock.tick";
        cubes.neededToResume = {"loader.json"};
        cubes.logFiles = {"logs/ticks.jsonl"};
        cubes.logColumns.step = "tick";
        cubes.logMatchedBy = Axis::Step;
        cubes.monitor = "gap";
        cubes.mode = Mode::Min;
        const Frameworks frameworks = builtInAnd(cubes);

        const Scratch scratch;
        for (const int tick : {10, 20, 30}) {
            const std::string folder = fmt::format("cube_{}/", tick);
            writeSaves(scratch.path(folder), {{"core.pt"}, {"optimizer.pt", Payload::Optimizer}});
            scratch.write(folder + "cube.json", fmt::format(R"({{"clock": {{"tick": {}}}}})", tick));
        }
        scratch.write("cube_30/loader.json", "{}");
        scratch.write("logs/ticks.jsonl",
                      "{\"tick\": 10, \"gap\": 1}\n{\"tick\": 20, \"gap\": 3}\n{\"tick\": 30, \"gap\": 2}\n");
        const RunPtr run = scan(scratch.path(), frameworks, {}, {}).runs.at(0);
        COMPARE_TEXT(run->layout, "cubes");
        QCOMPARE(bestOf(*run)->step, 10);
        QVERIFY(!run->checkpoints.at(1).resumable && run->checkpoints.at(2).resumable);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}, frameworks), "cube_20");
    }

    void keysAndNamePatternsCanStandInForMarkers() {
        Framework keyed{"keyed"};
        keyed.documentKeys = {"keyed_version"};
        keyed.namePatterns = {"take_{epoch}.pt"};
        const Scratch scratch;
        for (const char* name : {"take_1.pt", "take_2.pt"})
            writeSaves(scratch.path(), {{name, Payload::Weights, {{"keyed_version", 1}}}});
        const Frameworks frameworks = builtInAnd(keyed);
        const RunPtr run = scan(scratch.path(), frameworks, {}, {}).runs.at(0);
        COMPARE_TEXT(run->layout, "keyed");
        QCOMPARE(latestOf(*run)->epoch, 2.0);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}, frameworks), "take_1.pt");
    }

    void addingOneLeavesTheOthersPrunesAsTheyWere() {
        Framework greedy = acmeFramework();
        greedy.files = {{"*", FileRole::Optimizer}};
        greedy.spareKeys = {"state_dict"};
        greedy.stateFile = "config.json";
        const Frameworks frameworks = builtInAnd(greedy);
        const Scratch homeMade;
        writeSaves(homeMade.path(), numbered("epoch_#/model.pt", {1, 2, 3}));
        for (const std::string& folder : {fixture("runs"), sample(), homeMade.path()}) {
            const std::string removed = removedBy(folder, {.keepLast = 1});
            QVERIFY(!removed.empty());
            COMPARE_TEXT(removedBy(folder, {.keepLast = 1}, frameworks), removed);
        }
    }
};

QTEST_APPLESS_MAIN(FrameworksTest)
#include "tst_frameworks.moc"
