#include "core/frameworks/ray/snapshot.h"
#include "core/ops/journal/trash.h"
#include "core/ops/repair/repair.h"
#include "core/runs/scan/scan.h"
#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"
#include "tests/support/trainer_runs.h"

#include <fmt/format.h>

#include <QJsonArray>

using namespace cairn;
using namespace cairn::test;

namespace {

using Places = std::vector<int>;

const std::string trial = "sweep/tune_function/";
const std::string snapshot = "job/checkpoint_manager_snapshot.json";

std::string stateFileOf(const RunCopy& copy) {
    const std::string names = namesIn(copy.path("sweep"));
    return copy.path("sweep/" + names.substr(0, names.find(' ')));
}

QJsonArray reportIndices(const RunCopy& copy) {
    return readJson(copy.path(snapshot))["checkpoint_report_indices"].toArray();
}

} // namespace

/// In each fixture, the second save has the lowest misfit.
class RayTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTrialKeepsItsBestAndItsNewest() {
        const RunCopy copy("ray-tune");
        COMPARE_TEXT(copy.run()->layout, "ray-tune");
        COMPARE_TEXT(copy.run()->hyperparameterFile, copy.path(trial + "params.json"));
        QCOMPARE(copy.placesRemovedBy({.keepBest = 1}), (Places{0, 2, 3}));
    }

    void aScanOfOneCheckpointKnowsItsScore() {
        const RunCopy copy("ray-tune");
        QCOMPARE(copy.run(trial + "checkpoint_000002")->checkpoints.at(0).score("misfit"), 0.5);
    }

    void theCheckpointThatALaggingStateResumesFromStays() {
        const RunCopy copy("ray-tune");
        writeFile(copy.path(trial + "checkpoint_000005/state.pt"),
                  readFile(copy.path(trial + "checkpoint_000000/state.pt")));
        COMPARE_TEXT(latestOf(*copy.run())->name, "checkpoint_000005");
        QCOMPARE(copy.placesRemovedBy({.keepLast = 1}), (Places{0, 2, 3}));
    }

    void aHomeMadeFolderWithLikeNamesIsNoTrial() {
        const Scratch scratch;
        scratch.write("params.json", "{}");
        scratch.write("progress.csv", "step,loss\n100,2\n200,1\n");
        for (const std::string step : {"100", "200", "300"})
            scratch.write("checkpoint_" + step + "/predictions.csv", "label\n1\n");
        QVERIFY(scan(scratch.path(), allFrameworks(), {}, {}).runs.empty());
    }

    void aPruneBelowTheSnapshotKeepsWhatItMayList() {
        const Scratch scratch;
        writeSaves(scratch.path("job/saves"), numbered("epoch_#/model.pt", {1, 2, 3}));
        COMPARE_TEXT(removedBy(scratch.path("job/saves"), {.keepLast = 2}), "epoch_1");
        scratch.write(snapshot, "{}");
        COMPARE_TEXT(removedBy(scratch.path("job/saves"), {.keepLast = 2}), "");
    }

    void anUnreadableStateKeepsAll() {
        const RunCopy copy("ray-tune");
        editFile(stateFileOf(copy), [](std::string& text) { text.resize(text.size() / 2); });
        VERIFY_CONTAINS(copy.run()->warnings.at(0), "experiment_state");
        QCOMPARE(copy.placesRemovedBy({.keepLast = 1}), Places());
    }

    void withoutItsExperimentATrialRanksNoPruneByAGuess() {
        const RunCopy copy("ray-tune");
        removePath(stateFileOf(copy));
        removePath(copy.path("sweep/tuner.pkl"));
        QCOMPARE(copy.run()->checkpoints.at(1).score("misfit"), 0.2);
        QCOMPARE(copy.placesRemovedBy({.keepBest = 1}), Places());
    }

    void aBrokenLineWarnsButAnUnfinishedOneDoesNot() {
        const RunCopy copy("ray-tune");
        editFile(copy.path(trial + "result.json"), [](std::string& text) { text += "{\"misfit\": 0"; });
        QVERIFY(copy.run()->warnings.empty());
        editFile(copy.path(trial + "result.json"), [](std::string& text) { text += '\n'; });
        VERIFY_CONTAINS(copy.run()->warnings.at(0), "result.json");
    }

    void aFolderMayHoldAnything_data() {
        QTest::addColumn<QString>("name");
        QTest::newRow("no weights") << "state.json";
        QTest::newRow("a suffix that whole checkpoints have") << "checkpoint.ckpt";
        QTest::newRow("no suffix") << "checkpoint";
    }
    void aFolderMayHoldAnything() {
        QFETCH(QString, name);
        const RunCopy copy("ray-tune");
        const RunPtr run = copy.run();
        for (const Checkpoint& row : run->checkpoints)
            renamePath(row.path + "/state.pt", row.path + '/' + name.toStdString());
        QCOMPARE(copy.placesRemovedBy({.keepBest = 1}), (Places{0, 2, 3}));
    }

    void anOldTrialIsJoinedByTheIterationInItsMetadata() {
        const Scratch scratch;
        scratch.write("params.json", "{}");
        std::string results;
        for (const int iteration : {1, 2, 3, 4}) {
            results +=
                fmt::format(R"({{"training_iteration": {}, "episode_reward_mean": {}, "episode_reward_max": {}}})",
                            iteration, iteration == 2 ? 9 : 1, iteration) +
                '\n';
        }
        scratch.write("result.json", results);
        for (const int index : {0, 1}) {
            const std::string folder = fmt::format("checkpoint_00000{}/", index);
            scratch.write(folder + ".tune_metadata", pickle(dict({{"iteration", integer(2L * index + 2)}})));
            writeTraining(scratch.path(folder + "checkpoint"), {});
        }
        const RunPtr run = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
        QCOMPARE(bestOf(*run)->score("episode_reward_mean"), 9.0);
        QCOMPARE(latestOf(*run)->step, 4);
    }

    void aTrialMayHoldAnotherTrainersFiles() {
        const RunCopy copy("ray-tune");
        const RunPtr run = copy.run();
        for (const Checkpoint& row : run->checkpoints) {
            removePath(row.path + "/state.pt");
            writeFile(
                row.path + "/checkpoint.ckpt",
                readFile(fixture("runs/lightning-defaults/lightning_logs/version_0/checkpoints/epoch=4-step=20.ckpt")));
        }
        COMPARE_TEXT(copy.run()->layout, "ray-tune");
        QCOMPARE(copy.placesRemovedBy({.keepBest = 1}), (Places{0, 2, 3}));
    }

    void aTrialThatSavedNothingHasItsExperimentsMetric() {
        const RunCopy copy("ray-tune");
        const RunPtr saved = copy.run();
        for (const Checkpoint& row : saved->checkpoints)
            removePath(row.path);
        const RunPtr run = scan(copy.path(), allFrameworks(), {.listsEmptyRuns = true}, {}).runs.at(0);
        COMPARE_TEXT(run->monitor, "misfit");
        QVERIFY(run->mode == Mode::Min);
        QCOMPARE(run->history->curves.at("misfit").size(), 5U);
    }

    void aLookAlikeIsNotClaimed() {
        const Scratch scratch;
        writeTraining(scratch.path("checkpoint_3/model.pt"), {});
        scratch.write("result.json", "{\"accuracy\": 0.5}");
        COMPARE_TEXT(scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0)->layout, "plain");
    }

    void aPruneRewritesTheSnapshotAndUndoRestoresIt() {
        const RunCopy copy("ray-train");
        const std::string before = describeTree(copy.path());
        copy.prune({.keepBest = 1});
        QCOMPARE(reportIndices(copy), (QJsonArray{9, 3}));
        const RunPtr run = copy.run();
        QVERIFY(run->warnings.empty());
        QCOMPARE(run->checkpoints.size(), 2U);
        QCOMPARE(bestOf(*run)->score("misfit"), 0.2);
        undo(copy.path(), {});
        COMPARE_TEXT(describeTree(copy.path()), before);
    }

    void aRepairDropsWhatWasDeletedByHand() {
        const RunCopy copy("ray-train");
        removePath(copy.run()->checkpoints.back().path);
        VERIFY_CONTAINS(copy.run()->warnings.at(0), snapshot);
        carryOut(planRepair(copy.path(), {}).transaction, {});
        QCOMPARE(reportIndices(copy), (QJsonArray{1, 5, 7, 3}));
        COMPARE_TEXT(parseSnapshot(readFile(copy.path(snapshot))).latest, copy.run()->checkpoints.back().name);
    }

    void anUnreadableSnapshotKeepsAll() {
        const RunCopy copy("ray-train");
        editFile(copy.path(snapshot), [](std::string& text) { text.resize(text.size() / 2); });
        VERIFY_CONTAINS(copy.run()->warnings.at(0), snapshot);
        QCOMPARE(copy.placesRemovedBy({.keepLast = 1}), Places());
    }

    void foldersOfAnyNameAreListedAndPendingOnesStay() {
        const Scratch scratch;
        int epoch = 0;
        for (const std::string name : {"saves/c1", "saves/b2", "saves/a3"})
            writeTraining(scratch.path(name + "/model.pt"), {.epoch = ++epoch});
        scratch.write("checkpoint_manager_snapshot.json", R"({"checkpoint_results": [
            {"checkpoint_dir_name": "saves/c1"}, {"checkpoint_dir_name": "saves/b2"}, {"checkpoint_dir_name": "saves/a3"}],
            "checkpoint_report_indices": [0, 1, 2], "latest_checkpoint_result": {"checkpoint_dir_name": "saves/a3"},
            "pending_training_results": [{"checkpoint_dir_name": "saves/c1"}], "pending_validation_specs": [true]})");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}), "saves/b2");
    }

    void aRewriteChangesNothingElse() {
        const std::string kept = R"({"checkpoint_dir_name":"b","metrics":{"x":NaN,"y":1.0,"z":"é\"","w":[null,true]}})";
        const std::string text = R"({"checkpoint_results":[{"checkpoint_dir_name":"a"},)" + kept +
                                 R"(],"validated_checkpoint_dir_names":["a","b"],"current_report_index":7})";
        COMPARE_TEXT(snapshotWithout(text, [](std::string_view name) { return name == "a"; }),
                     R"({"checkpoint_results":[)" + kept +
                         R"(],"validated_checkpoint_dir_names":["b"],"current_report_index":7})");
    }
};

QTEST_APPLESS_MAIN(RayTest)
#include "tests/support/saves.h"
#include "tst_ray.moc"
