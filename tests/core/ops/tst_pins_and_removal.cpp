#include "core/ops/export/resave.h"
#include "core/ops/journal/trash.h"
#include "core/ops/prune/prune.h"
#include "core/ops/remove/pinning.h"
#include "core/ops/remove/removal.h"
#include "core/runs/marks/pins.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"

#include <fstream>

using namespace cairn;
using namespace cairn::test;

namespace {

using Paths = std::vector<std::string>;

std::string writeRun(const std::string& folder) {
    writeSaves(folder, numbered("epoch_#.pt", {1, 2, 3, 4}));
    return folder;
}

RunPtr runIn(const std::string& folder) {
    return scan(folder, allFrameworks(), {}, {}).runs.at(0);
}

void removeAll(const Paths& paths) {
    carryOut(planRemoval(paths, {}).transaction, {});
}

} // namespace

class PinsAndRemovalTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aPinHoldsFromAnyFolderAndAfterAMove() {
        const Scratch scratch;
        const std::string run = writeRun(scratch.path("sweep/run"));
        const std::int64_t time = fileInfo(run, {}).modifiedNs;
        pin(Paths{run + "/epoch_2.pt"}, "in the\npaper", {});
        QCOMPARE(fileInfo(run, {}).modifiedNs, time);
        COMPARE_TEXT(namesIn(run), "epoch_1.pt epoch_2.pt epoch_3.pt epoch_4.pt");
        renamePath(run, scratch.path("moved"));
        COMPARE_TEXT(runIn(scratch.path("moved/epoch_2.pt"))->checkpoints.at(0).pin.value(), "in the\npaper");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}), "moved/epoch_1.pt moved/epoch_3.pt");
        const std::string pinned = scratch.path("moved/epoch_2.pt");
        COMPARE_TEXT(removedBy(scratch.path("moved"), {.keepLast = 1, .choices = {{pinned, false}}}),
                     "epoch_1.pt epoch_3.pt");
        VERIFY_ADVISED(removeAll({pinned}), ErrorCode::Denied, Remedy::Unpin);
        VERIFY_ADVISED(removeAll({scratch.path("moved")}), ErrorCode::Denied, Remedy::Unpin);
        purge(scratch.path(), {});
        QCOMPARE(unpin(Paths{pinned}, {}).size(), 1U);
        QVERIFY(!entryInfo(scratch.path("moved/.cairn"), {}));
        COMPARE_TEXT(removedBy(scratch.path("moved"), {.keepLast = 1}), "epoch_1.pt epoch_2.pt epoch_3.pt");
    }

    void aPinOnARunCoversWhatItSavesLater() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("sweep/lr0.25-width6"), "job");
        pin(Paths{run}, "", {});
        const std::string saves = run + "/version_0/checkpoints";
        writeSaves(saves, numbered("epoch_#.pt", {1, 2, 3}));
        COMPARE_TEXT(removedBy(saves, {.keepLast = 1}), "");
        VERIFY_REFUSED(unpin(Paths{saves + "/epoch_1.pt"}, {}), ErrorCode::Usage, "version_0");
        QCOMPARE(unpin(Paths{run}, {}).size(), 1U);
        QVERIFY(!removedBy(saves, {.keepLast = 1}).empty());
    }

    void aPinOnALinkHoldsItsTarget() {
        const Scratch scratch;
        const std::string run = writeRun(scratch.path("run"));
        makeLink("epoch_1.pt", run + "/good.pt");
        pin(Paths{run + "/good.pt"}, "", {});
        removePath(run + "/good.pt");
        COMPARE_TEXT(removedBy(run, {.keepLast = 1}), "epoch_2.pt epoch_3.pt");
    }

    void aPinFollowsARename() {
        const Scratch scratch;
        const std::string run = writeRun(scratch.path("run"));
        pin(Paths{run + "/epoch_1.pt"}, "", {});
        renamePath(run + "/epoch_1.pt", run + "/epoch_0.pt");
        COMPARE_TEXT(removedBy(run, {.keepLast = 1}), "epoch_2.pt epoch_3.pt");
        QCOMPARE(unpin(Paths{run + "/epoch_0.pt"}, {}).size(), 1U);
        COMPARE_TEXT(removedBy(run, {.keepLast = 1}), "epoch_0.pt epoch_2.pt epoch_3.pt");

        const std::string nemo = scratch.copy(fixture("runs/nemo/checkpoints"), "jobs/first");
        const std::string worst = "/asr--val_wer=0.9000-epoch=0.ckpt";
        pin(Paths{nemo + worst}, "", {});
        renamePath(nemo, scratch.path("jobs/baseline"));
        VERIFY_ADVISED(removeAll({scratch.path("jobs/baseline") + worst}), ErrorCode::Denied, Remedy::Unpin);
    }

    void twoFilesThatHadOneNameHaveAPinEach() {
        const Scratch scratch;
        const std::string run = writeRun(scratch.path("run"));
        const std::string reused = run + "/epoch_3.pt";
        pin(Paths{reused}, "first", {});
        renamePath(reused, run + "/epoch_0.pt");
        renamePath(run + "/epoch_2.pt", reused);
        pin(Paths{reused}, "second", {});
        COMPARE_TEXT(removedBy(run, {.keepLast = 1}), "epoch_1.pt");
        unpin(Paths{reused}, {});
        COMPARE_TEXT(removedBy(run, {.keepLast = 1}), "epoch_1.pt epoch_3.pt");
    }

    void aPinOnARunHoldsItsEventFiles() {
        const Scratch scratch;
        const std::string project = scratch.copy(fixture("runs/loop-tensorboard"), "project");
        letAge(project);
        pin(Paths{project + "/saved_models"}, "", {});
        VERIFY_ADVISED(removeAll({project + "/runs/first"}), ErrorCode::Denied, Remedy::Unpin);
    }

    void aPinOnARunHoldsWhatItKeepsElsewhere() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("sweep/lr0.25-width6/version_0"), "home/run");
        renamePath(run + "/checkpoints", scratch.path("saves"));
        makeLink("../../saves", run + "/checkpoints");
        pin(Paths{run}, "", {});
        COMPARE_TEXT(removedBy(scratch.path("saves"), {.keepLast = 1}), "");
        QCOMPARE(unpin(Paths{run}, {}).size(), 1U);
        QVERIFY(!removedBy(scratch.path("saves"), {.keepLast = 1}).empty());

        const std::string lender = writeRun(scratch.path("lender"));
        const std::string borrower = writeRun(scratch.path("borrower"));
        makeLink("../lender/epoch_1.pt", borrower + "/epoch_0.pt");
        pin(Paths{borrower, lender + "/epoch_1.pt"}, "", {});
        unpin(Paths{borrower}, {});
        COMPARE_TEXT(removedBy(lender, {.keepLast = 1}), "epoch_2.pt epoch_3.pt");
        unpin(Paths{lender + "/epoch_1.pt"}, {});
        pin(Paths{borrower}, "", {});
        VERIFY_ADVISED(removeAll({lender}), ErrorCode::Denied, Remedy::Unpin);
    }

    void whatIsPinnedIsNotWrittenOver() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("mindspore"), "run");
        const RunPtr scanned = runIn(run);
        const Checkpoint& pinned = scanned->checkpoints.at(0);
        pin(Paths{pinned.path}, "", {});
        const std::string before = describeTree(run);
        VERIFY_ADVISED(writeOutput(planResave(pinned, {.weightsOnly = true}, {}), false, {}), ErrorCode::Denied,
                       Remedy::Unpin);
        VERIFY_ADVISED(writeOutput(planResave(scanned->checkpoints.at(1), {.output = pinned.path}, {}), true, {}),
                       ErrorCode::Denied, Remedy::Unpin);
        COMPARE_TEXT(describeTree(run), before);
    }

    void aPartOfACheckpointIsNoTarget() {
        const Scratch scratch;
        const std::string run = scratch.copy(fixture("runs/diffusers-ema/run"), "run");
        const std::string trainer = scratch.copy(sample("huggingface"), "trainer");
        letAge(scratch.path());
        for (const std::string& part :
             {run + "/checkpoint-6/unet", run + "/unet", trainer + "/checkpoint-550/model.safetensors"})
            VERIFY_REFUSED(removeAll({part}), ErrorCode::Usage, parentPath(part));
    }

    void aPinThatCannotBeReadKeepsAllBesideIt() {
        const Scratch scratch;
        const std::string run = writeRun(scratch.path("run"));
        writeFile(pinFolderOf(run) + "/0123", "cairn-pin 2\n");
        COMPARE_TEXT(removedBy(run, {.keepLast = 1}), "");
    }

    void aPinThatComesAfterThePlanStopsIt() {
        const Scratch scratch;
        const std::string run = writeRun(scratch.path("run"));
        const PrunePlan plan = PruneSurvey(run).plan({.keepLast = 1}, {});
        pin(Paths{run + "/epoch_3.pt"}, "", {});
        VERIFY_ADVISED(carryOutPermanently(plan.transaction, {}), ErrorCode::Denied, Remedy::Unpin);
        COMPARE_TEXT(namesIn(run), "epoch_1.pt epoch_2.pt epoch_3.pt epoch_4.pt");
    }

    void aDraftReadsNothingAndCannotBeCarriedOut() {
        const Scratch scratch;
        writeRun(scratch.path("a"));
        const std::string chosen = writeRun(scratch.path("b"));
        const PrunePlan plan =
            PruneSurvey(scratch.path()).plan({.keepLast = 1, .onlyRuns = {chosen}, .isDraft = true}, {});
        QCOMPARE(plan.count(Action::Remove), 3U);
        QVERIFY(plan.transaction.changes.empty());
    }

    void runsAndCheckpointsGoTogetherAndComeBackTogether() {
        const Scratch scratch;
        const std::string sweep = scratch.copy(sample("sweep"), "sweep");
        const std::string lightning = scratch.copy(sample("lightning"), "sweep/other");
        letAge(sweep);
        const std::string before = describeTree(sweep);
        const std::string saves = lightning + "/lightning_logs/version_0/checkpoints";
        const Paths paths{sweep + "/lr0.25-width6", sweep + "/lr0.02-width4/version_0/",
                          saves + "/epoch=10-val_loss=0.31.ckpt"};
        const RemovalPlan plan = planRemoval(paths, {});
        COMPARE_TEXT(describeTree(sweep), before);
        COMPARE_TEXT(plan.describeItems(), "2 runs and 1 checkpoint");
        carryOut(plan.transaction, {});
        for (const std::string& path : paths)
            QVERIFY(!entryInfo(path, {}));
        QVERIFY(!contains(readFile(saves + "/best_k_models.yaml"), "epoch=10"));
        QVERIFY(undo(sweep, {}).value().isComplete());
        COMPARE_TEXT(describeTree(sweep), before);
    }

    void aCheckpointGoesWithItsFilesAndALinkWithoutItsTarget() {
        const Scratch scratch;
        const std::string trainer = scratch.copy(sample("huggingface"), "trainer");
        removeAll({trainer + "/checkpoint-550"});
        QVERIFY(!entryInfo(trainer + "/checkpoint-550", {}) && entryInfo(trainer + "/checkpoint-600", {}));
        const std::string run = writeRun(scratch.path("run"));
        writeSaves(run, {{"optimizer_epoch_1.pt", Payload::Optimizer}});
        makeLink("epoch_4.pt", run + "/last.pt");
        editFile(run + "/epoch_2.pt", [](std::string& bytes) { bytes.resize(100); });
        VERIFY_REFUSED(removeAll({run + "/epoch_2.pt"}), ErrorCode::Busy, "epoch_2.pt");
        letAge(run);
        QCOMPARE(planRemoval(Paths{run + "/epoch_4.pt"}, {}).warnings.empty(), false);
        removeAll({run + "/last.pt", run + "/epoch_2.pt"});
        COMPARE_TEXT(namesIn(run), "epoch_1.pt epoch_3.pt epoch_4.pt optimizer_epoch_1.pt");
    }

    void whatIsNoCheckpointOrRunIsRefused_data() {
        QTest::addColumn<QString>("path");
        for (const char* path : {"", "run/notes.txt", "run/batch.pt", "data", "project", "outer", "link", "link/",
                                 "gone", "package", "images", "downloads", "thesis", "tuned", "scripted"})
            QTest::newRow(*path != 0 ? path : "several runs") << path;
    }
    void whatIsNoCheckpointOrRunIsRefused() {
        QFETCH(QString, path);
        const Scratch scratch;
        for (const char* run : {"run", "project", "outer/inner", "package", "images", "tuned", "scripted"})
            writeRun(scratch.path(run));
        writeSaves(scratch.path("run"), {{"batch.pt", Payload::Batch}});
        for (const char* file :
             {"run/notes.txt", "data/a.png", "project/train.py", "outer/thesis.pdf", "package/net/train.py",
              "images/cats/1.jpg", "downloads/taxes.txt", "thesis/one/a.docx", "scripted/eval/evaluate.py"})
            scratch.write(file, "text");
        scratch.write("thesis/metrics.csv", "epoch,val_loss\n1,2\n2,1\n");
        writeSaves(scratch.path("downloads"), {{"yolov8n.pt"}});
        writeSaves(scratch.path("tuned/pretrained"), {{"resnet.pt"}});
        makeLink("run", scratch.path("link"));
        letAge(scratch.path());
        const std::string before = describeTree(scratch.path());
        QVERIFY(errorOf([&] { removeAll({scratch.path("run/epoch_1.pt"), scratch.path(path.toStdString())}); }));
        COMPARE_TEXT(describeTree(scratch.path()), before);
    }

    void whatIsBeingWrittenIsRefused() {
        const Scratch scratch;
        const std::string run = writeRun(scratch.path("run"));
        scratch.write("run/log.csv", "epoch,loss\n");
        VERIFY_REFUSED(removeAll({run}), ErrorCode::Busy, "log.csv");
        letAge(run);
        const std::ofstream open(run + "/epoch_4.pt", std::ios::app);
        VERIFY_REFUSED(removeAll({run}), ErrorCode::Busy, "epoch_4.pt");
        VERIFY_REFUSED(removeAll({run + "/epoch_4.pt"}), ErrorCode::Busy, "epoch_4.pt");
    }

    void aRunTakesItsOwnTrashAlongAndBack() {
        const Scratch scratch;
        const std::string run = writeRun(scratch.path("run"));
        removeAll({run + "/epoch_1.pt"});
        removeAll({run});
        QVERIFY(undo(scratch.path(), {}).value().isComplete());
        QVERIFY(undo(run, {}).value().isComplete());
        COMPARE_TEXT(namesIn(run), "epoch_1.pt epoch_2.pt epoch_3.pt epoch_4.pt");
    }
};

QTEST_APPLESS_MAIN(PinsAndRemovalTest)
#include "tst_pins_and_removal.moc"
