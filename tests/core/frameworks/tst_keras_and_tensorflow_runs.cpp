#include "core/frameworks/tensorflow/state_file.h"
#include "core/ops/repair/repair.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/scan.h"
#include "tests/support/assertions.h"
#include "tests/support/trainer_runs.h"

#include <fmt/format.h>

using namespace cairn;
using namespace cairn::test;

namespace {

/// Gives the five numbered saves of "keras-table" other names, in which `{}` is the epoch plus `shift`.
void renameSaves(const RunCopy& copy, const std::string& name, int shift = 0) {
    for (int epoch = 1; epoch <= 5; ++epoch) {
        renamePath(copy.path(fmt::format("checkpoints/model-{:02}.keras", epoch)),
                   copy.path("checkpoints/" + replaced(name, "{}", std::to_string(epoch + shift))));
    }
}

void removeBundle(const RunCopy& copy, const std::string& prefix) {
    removePath(copy.path("tf_ckpts/" + prefix + ".index"));
    removePath(copy.path("tf_ckpts/" + prefix + ".data-00000-of-00001"));
}

CheckpointState stateOf(const RunCopy& copy) {
    return parseCheckpointState(readFile(copy.path("tf_ckpts/checkpoint")));
}

/// The latest, and then the listed paths.
std::string pathsOf(const RunCopy& copy) {
    const CheckpointState state = stateOf(copy);
    std::string paths = state.latest + ':';
    for (const CheckpointState::Save& save : state.saves)
        paths += ' ' + save.path;
    return paths;
}

void repair(const RunCopy& copy) {
    carryOut(planRepair(copy.path(), {}).transaction, {});
    QVERIFY(planRepair(copy.path(), {}).repairs.empty());
}

std::string valueOf(const Properties& properties, std::string_view name) {
    const auto found = std::ranges::find(properties, name, &Property::name);
    return found != properties.end() ? found->text() : "absent";
}

} // namespace

class KerasAndTensorFlowRunsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aNamesEpochIsOneAheadOfTheLogs() {
        const RunCopy copy("keras-table");
        const RunPtr run = copy.run();
        COMPARE_TEXT(run->layout, "keras");
        QVERIFY(run->logs.at(0).match == (LogMatch{Axis::Epoch, -1, Proof::Rule}));
        QCOMPARE(rowNamed(*run, "best.keras").score("val_loss"), rowNamed(*run, "model-03.keras").score("val_loss"));
        copy.prune({.keepBest = 1});
        COMPARE_TEXT(namesIn(copy.path("checkpoints")), "best.keras model-03.keras model-05.keras");
        COMPARE_TEXT(bestOf(*copy.run())->name, "model-03.keras");
    }

    void theStepsShowANameThatCountsFromZero() {
        const RunCopy copy("keras-table");
        renameSaves(copy, "epoch_{}.keras", -1);
        removePath(copy.path("checkpoints/epoch_4.keras"));
        COMPARE_TEXT(bestOf(*copy.run())->name, "epoch_2.keras");
    }

    /// As after a warm-up of one epoch, the save called 1 has the steps of two, and row 0 is its own.
    void anEarlierFitDoesNotShiftTheScores() {
        const RunCopy copy("keras-table");
        renameSaves(copy, "epoch_{}.keras", -1);
        removePath(copy.path("checkpoints/epoch_0.keras"));
        writeFile(copy.path("training.csv"), "epoch,loss,val_loss\n0,4,0.5\n1,3,0.25\n2,2,0.75\n3,1,1.5\n");
        QCOMPARE(rowNamed(*copy.run(), "epoch_2.keras").score("val_loss"), std::optional(0.25));
    }

    void twoShortScoresInNamesStillRank() {
        const RunCopy copy("keras-table");
        renamePath(copy.path("checkpoints/model-03.keras"), copy.path("checkpoints/weights.03-0.00.keras"));
        renamePath(copy.path("checkpoints/model-05.keras"), copy.path("checkpoints/weights.05-0.50.keras"));
        for (const std::string name : {"model-01", "model-02", "model-04", "best"})
            removePath(copy.path("checkpoints/" + name + ".keras"));
        COMPARE_TEXT(bestOf(*copy.run())->name, "weights.03-0.00.keras");
        renamePath(copy.path("checkpoints/weights.03-0.00.keras"), copy.path("checkpoints/weights.03-0.75.keras"));
        COMPARE_TEXT(removedBy(copy.path(), {.keepLast = 1}), "");
    }

    void aNumberThatMayCountRoundsOfEpochsScoresNothing() {
        const RunCopy copy("keras-table");
        editFile(copy.path("training.csv"), [](std::string& text) {
            for (int epoch = 5; epoch < 25; ++epoch)
                text += fmt::format("{},{},{}\n", epoch, 1.0 / epoch, 0.01 / epoch);
        });
        QVERIFY(!rowNamed(*copy.run(), "model-03.keras").score("val_loss"));
        COMPARE_TEXT(removedBy(copy.path(), {.keepBest = 1}), "");
    }

    void aFileWithTheLastStepMayHoldRestoredWeights() {
        const RunCopy copy("keras-table");
        writeFile(copy.path("checkpoints/final.keras"), readFile(copy.path("checkpoints/model-05.keras")));
        QVERIFY(!rowNamed(*copy.run(), "final.keras").score("val_loss"));
    }

    void theOptimizerAndItsSettingsAreShown() {
        const RunCopy copy("keras-table");
        const RunPtr run = copy.run();
        const Details details = readDetails(*run, rowNamed(*run, "best.keras"), allFrameworks(), {});
        COMPARE_TEXT(valueOf(details.trainState, "optimizer"), "Adam");
        COMPARE_TEXT(valueOf(details.trainState, "step"), "12");
        COMPARE_TEXT(valueOf(details.hyperparameters, "loss"), "mse");
        COMPARE_TEXT(valueOf(details.hyperparameters, "optimizer.beta_1"), "0.9");
    }

    void eventsDateALoneBest() {
        const RunCopy copy("keras-backup");
        removePath(copy.path("epoch_1.weights.h5"));
        removePath(copy.path("epoch_2.weights.h5"));
        const auto score = rowNamed(*copy.run(), "epoch_3.weights.h5").score("val_loss");
        renamePath(copy.path("epoch_3.weights.h5"), copy.path("best.weights.h5"));
        QVERIFY(score);
        QCOMPARE(rowNamed(*copy.run(), "best.weights.h5").score("val_loss"), score);
    }

    void aBackupOutlivesAPrune() {
        const RunCopy copy("keras-backup");
        COMPARE_TEXT(removedBy(copy.path(), {.keepLast = 1}), "epoch_1.weights.h5 epoch_2.weights.h5");
        const RunPtr backup = copy.run("backup");
        COMPARE_TEXT(latestOf(*backup)->name, "latest.weights.h5");
        QCOMPARE(latestOf(*backup)->files.size(), 2U);
    }

    void aConvertedModelTakesOverNoRun() {
        const Scratch scratch;
        const std::string converted = fixture("formats/keras/nested.h5");
        writeSaves(scratch.path("loop"), numbered("epoch_#.pt", {1, 2, 3}));
        scratch.copy(converted, "loop/converted.h5");
        COMPARE_TEXT(scan(scratch.path("loop"), allFrameworks(), {}, {}).runs.at(0)->layout, "plain");
        for (const std::string name : {"config.json", "model.safetensors"})
            scratch.copy(sample("huggingface/checkpoint-150/" + name), "hub/" + name);
        scratch.copy(converted, "hub/tf_model.h5");
        const RunPtr published = scan(scratch.path("hub"), allFrameworks(), {}, {}).runs.at(0);
        QCOMPARE(published->checkpoints.size(), 1U);
        COMPARE_TEXT(published->checkpoints[0].format, "safetensors");
    }

    void aPruneTakesWholeBundlesOffTheList() {
        const RunCopy copy("tensorflow-manager");
        COMPARE_TEXT(copy.run()->layout, "tensorflow");
        CheckpointState expected = stateOf(copy);
        expected.saves = {expected.saves.at(1), expected.saves.at(3)};
        copy.prune({.keepBest = 1});
        COMPARE_TEXT(namesIn(copy.path("tf_ckpts")),
                     "checkpoint ckpt-3.data-00000-of-00001 ckpt-3.index ckpt-5.data-00000-of-00001 ckpt-5.index");
        QVERIFY(stateOf(copy) == expected);
    }

    void theRecordsLatestIsKeptThoughOthersGotFurther() {
        const RunCopy copy("tensorflow-manager");
        editFile(copy.path("tf_ckpts/checkpoint"),
                 [](std::string& text) { text = replaced(text, "ckpt-5", "ckpt-2"); });
        COMPARE_TEXT(latestOf(*copy.run())->name, "ckpt-2.index");
        QVERIFY(!contains(removedBy(copy.path(), {.keepLast = 1}), "ckpt-2"));
    }

    void aRecordThatCannotBeReadKeepsAll() {
        const RunCopy copy("tensorflow-manager");
        editFile(copy.path("tf_ckpts/checkpoint"), [](std::string& text) { text.resize(28); });
        VERIFY_CONTAINS(copy.run()->warnings.at(0), "checkpoint: a path lacks its closing quote");
        COMPARE_TEXT(removedBy(copy.path(), {.keepLast = 1}), "");
    }

    void aRepairDropsWhatIsGoneAndNamesTheNewestThatIsWhole() {
        const RunCopy copy("tensorflow-manager");
        QVERIFY(planRepair(copy.path(), {}).repairs.empty());
        removeBundle(copy, "ckpt-5");
        VERIFY_CONTAINS(copy.run()->warnings.at(0), "names ckpt-5 as the latest, which is gone");
        repair(copy);
        COMPARE_TEXT(pathsOf(copy), "ckpt-4: ckpt-2 ckpt-3 ckpt-4");
        removePath(copy.path("tf_ckpts/ckpt-4.data-00000-of-00001"));
        letAge(copy.path());
        repair(copy);
        COMPARE_TEXT(pathsOf(copy), "ckpt-3: ckpt-2 ckpt-3 ckpt-4");
    }

    void aCopyIsRepairedToNameItsOwnSaves() {
        const RunCopy original("tensorflow-manager");
        const RunCopy copy("tensorflow-manager");
        const std::string folder = original.path("tf_ckpts/");
        writeFile(copy.path("tf_ckpts/checkpoint"),
                  textOf({folder + "ckpt-5", {{folder + "ckpt-4", ""}, {folder + "ckpt-5", ""}}, ""}));
        repair(copy);
        COMPARE_TEXT(pathsOf(copy), "ckpt-5: ckpt-4 ckpt-5");
    }

    void aLostRecordListsOnlyTheLatest() {
        const RunCopy copy("tensorflow-manager");
        removePath(copy.path("tf_ckpts/checkpoint"));
        repair(copy);
        COMPARE_TEXT(pathsOf(copy), "ckpt-5: ckpt-5");
    }

    void theRecordIsWrittenAsTensorFlowDoes() {
        const std::string text = readFile(fixture("runs/tensorflow-manager/tf_ckpts/checkpoint"));
        COMPARE_TEXT(textOf(parseCheckpointState(text)), text);
        const std::string escaped =
            "model_checkpoint_path: \"C:\\\\caf\\303\\251 \\\"1\\\"\""; // NOLINT(modernize-raw-string-literal):
                                                                        // moc fails on it.
        COMPARE_TEXT(parseCheckpointState(escaped).latest, "C:\\café \"1\"");
        COMPARE_TEXT(textOf(parseCheckpointState(escaped)), escaped + '\n');
        VERIFY_REFUSED(parseCheckpointState("ckpt-3"), ErrorCode::Corrupt, "line 1");
    }
};

QTEST_APPLESS_MAIN(KerasAndTensorFlowRunsTest)
#include "tst_keras_and_tensorflow_runs.moc"
