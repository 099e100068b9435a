#include "core/ops/journal/trash.h"
#include "model/shell/advice.h"
#include "tests/support/assertions.h"
#include "tests/window/driver.h"
#include "views/plots/curve_plot.h"

#include <QAbstractButton>
#include <QComboBox>
#include <QDialog>
#include <QLineEdit>
#include <QSpinBox>

using namespace cairn;
using namespace cairn::test;

namespace {

/// The dialog of the last shortcut, once its plan is there.
void awaitPlan(Driver& driver, const QString& summaryPart) {
    QTRY_VERIFY2_WITH_TIMEOUT(driver.label("plan summary").contains(summaryPart),
                              qPrintable(driver.label("plan summary")), 20'000);
}

/// As another Cairn would, behind the window's back.
void trashElsewhere(const std::string& folder, const std::string& name) {
    const Unobserved own;
    carryOut({folder, "prune", {{Stamp(folder + "/train/" + name, {}), {}}}}, {});
}

} // namespace

class ChangeDialogsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void thePlanFollowsRulesAndTicksAndUndoBringsAllBack() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("fastnlp"), "run");
        const std::string original = describeTree(run);
        Driver driver;
        driver.open(run);
        driver.command(Qt::Key_4);
        const auto leaving = [&] {
            driver.settle();
            return driver.label("prune summary").section(' ', 0, 0).toInt();
        };
        driver.find<QSpinBox>("The best").setValue(3);
        QCOMPARE(leaving(), 6);
        driver.find<QSpinBox>("The newest").setValue(2);
        QCOMPARE(leaving(), 5);

        driver.find("Prune plan").setCurrentIndex(driver.row("Prune plan", "epoch_1.pkl"));
        const auto& curve = driver.find<CurvePlot>("Plan curve");
        QVERIFY(curve.markerAt(run + "/train/epoch_1.pkl")->isLeaving);
        QTest::keyClick(&driver.find("Prune plan"), Qt::Key_Space);
        QCOMPARE(leaving(), 4);
        QVERIFY(!curve.markerAt(run + "/train/epoch_1.pkl")->isLeaving);
        QCOMPARE(driver.row("Prune plan", "epoch_4").data(IconRole), "lock");
        QVERIFY(!driver.row("Prune plan", "epoch_4").flags().testFlag(Qt::ItemIsUserCheckable));

        driver.pushAndWait("apply prune");
        QCOMPARE(driver.checkpointCount(), 9);
        driver.pushAndWait("Undo");
        QCOMPARE(driver.checkpointCount(), 13);
        COMPARE_TEXT(describeTree(run), original);
    }

    void theTrashShowsItsSizeAndEmpties() {
        const Scratch scratch;
        scratch.copy(sample("huggingface"), "run");
        Driver driver;
        driver.open(scratch.path());
        driver.command(Qt::Key_4);
        const QString size = driver.cell("Prune plan", "checkpoint-550", "Frees");
        driver.pushAndWait("apply prune");
        driver.push("Empty Trash…");
        QTRY_VERIFY(driver.row("Plan", "checkpoint-550").isValid());
        QVERIFY(driver.label("plan summary").contains(size));
        driver.confirm();
        QVERIFY(!entryInfo(scratch.path(".cairn"), {}) && !entryInfo(scratch.path("run/checkpoint-550"), {}));
    }

    void aPermanentPruneAsksFirstAndIsNotKeptAsASetting() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("huggingface"), "run");
        Driver driver;
        driver.open(run);
        driver.command(Qt::Key_4);
        driver.push("Advanced");
        driver.push("Permanently");
        driver.pushAndWait("apply prune");
        QCOMPARE(driver.checkpointCount(), 3);
        QTRY_VERIFY(driver.row("Plan", "checkpoint-550").isValid());
        driver.confirm();
        QCOMPARE(driver.checkpointCount(), 2);
        QVERIFY(!driver.find<QAbstractButton>("Permanently").isChecked() && !entryInfo(run + "/.cairn", {}));
    }

    void emptyingAndUndoingSpareWhatTheDialogDidNotShow() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("fastnlp"), "run");
        trashElsewhere(run, "epoch_1.pkl");
        Driver driver;
        driver.open(run);
        driver.command(Qt::Key_T);
        driver.push("Empty Trash…");
        QTRY_VERIFY(driver.row("Plan", "epoch_1.pkl").isValid());
        trashElsewhere(run, "epoch_2.pkl");
        driver.confirm();

        driver.command(Qt::Key_Z);
        QTRY_VERIFY(driver.row("Plan", "epoch_2.pkl").isValid());
        trashElsewhere(run, "epoch_3.pkl");
        driver.confirm();

        const Unobserved own;
        QVERIFY(!entryInfo(run + "/train/epoch_1.pkl", {}) && entryInfo(run + "/train/epoch_2.pkl", {}));
        QCOMPARE(undo(run, {}).value().restored, std::vector{run + "/train/epoch_3.pkl"});
        QVERIFY(!undo(run, {}));
    }

    void repairMakesTheRecordTrue() {
        const Scratch scratch;
        removePath(scratch.copy(sample("lightning"), "run") +
                   "/lightning_logs/version_0/checkpoints/epoch=10-val_loss=0.31.ckpt");
        Driver driver;
        driver.open(scratch.path());
        driver.command(Qt::Key_I);
        driver.turnTo("Inspector part", "Best-k");
        QCOMPARE(driver.row("Best-k record", "epoch=10").data(BadgesRole).toStringList(), QStringList{"missing"});
        driver.push("Repair…");
        awaitPlan(driver, "4 files to change");
        driver.confirm();
        QVERIFY(driver.row("Best-k record", "epoch=9").isValid() && !driver.row("Best-k record", "epoch=10").isValid());
        QVERIFY(!driver.find<QWidget>("Repair…").isVisible());
    }

    void anExportShowsItsPlanAndItsErrors() {
        const Scratch scratch;
        Driver driver;
        driver.open(sample("lightning"));
        driver.command(Qt::Key_E);
        driver.type("To file", scratch.write("w.safetensors", "old"));
        awaitPlan(driver, "exists already");
        QVERIFY(!driver.find<QAbstractButton>("confirm").isEnabled());
        driver.push("Advanced");
        driver.push("Replace what exists");
        QTest::keyClick(&driver.find<QComboBox>("Precision"), Qt::Key_Down);
        awaitPlan(driver, "→");
        QVERIFY(driver.row("Plan", "float32 to float16").isValid() && driver.row("Plan", "optimizer_states").isValid());
        driver.confirm();
        QVERIFY(driver.label("toast").startsWith("Wrote"));
        driver.open(scratch.path("w.safetensors"));
        QVERIFY(driver.row("Tensors", "float16").isValid());
    }

    void theFormatAndTheSuffixAgree() {
        const Scratch scratch;
        Driver driver;
        driver.open(sample("lightning"));
        driver.command(Qt::Key_E);
        driver.type("To file", scratch.path("w.npz"));
        auto& format = driver.find<QComboBox>("Format");
        QCOMPARE(format.currentText(), "npz");
        driver.type("To file", scratch.path("w.safetensors"));
        format.setCurrentText("torch");
        driver.confirm();
        COMPARE_TEXT(namesIn(scratch.path()), "w.pt");
        QVERIFY(readFile(scratch.path("w.pt")).starts_with("PK"));
    }

    void anAdapterIsOfferedAsItsMergedModel() {
        const Scratch scratch;
        Driver driver;
        const std::string root = scratch.copy(fixture("contents/dora"), "copy");
        driver.open(root + "/saved");
        driver.command(Qt::Key_E);
        awaitPlan(driver, "→");
        QVERIFY(driver.find<QAbstractButton>("Merge into its base").isChecked());
        QCOMPARE(driver.find<QComboBox>("Format").currentText(), "hub");
        QCOMPARE(driver.find<QComboBox>("Format").findText("native"), -1);
        driver.type("Base model", sample("huggingface/checkpoint-600"));
        awaitPlan(driver, "not the adapter's base");
        driver.type("Base model", root + "/base");
        driver.confirm();
        COMPARE_TEXT(namesIn(root + "/exports/saved"), "config.json generation_config.json model.safetensors");
    }

    void aTrainersFileIsOfferedWithEitherSetOfWeights() {
        const Scratch scratch;
        Driver driver;
        driver.open(scratch.copy(fixture("runs/timm"), "run"));
        driver.command(Qt::Key_E);
        awaitPlan(driver, "→");
        QVERIFY(driver.row("Plan", "Takes state_dict_ema:").isValid());
        QVERIFY(!driver.find<QWidget>("Merge into its base").isVisible());
        driver.find<QComboBox>("Source").setCurrentIndex(1);
        driver.find<QComboBox>("Format").setCurrentText("native");
        driver.type("To file", scratch.path("raw.pth"));
        awaitPlan(driver, "→");
        QVERIFY(driver.row("Plan", "Takes state_dict:").isValid());
        driver.confirm();
        const std::string written = readFile(scratch.path("raw.pth"));
        QVERIFY(contains(written, "arch") && !contains(written, "state_dict_ema"));
    }

    void everyRemedyIsWordedWithoutAFlag() {
        for (int remedy = 1; remedy <= static_cast<int>(Remedy::AllowUnused); ++remedy) {
            const std::string text = worded(Note{"cause", {static_cast<Remedy>(remedy)}});
            QVERIFY2(text != "cause" && !contains(text, "--") && !contains(text, "`cairn"), text.c_str());
        }
    }

    void typedOptionsReachTheExport() {
        const Scratch scratch;
        Driver driver;
        driver.open(sample("lightning"));
        driver.command(Qt::Key_E);
        driver.type("To file", scratch.path("weights"));
        driver.find<QComboBox>("Format").setCurrentText("npz");
        driver.type("Rename", "conv1");
        awaitPlan(driver, "OLD=NEW");
        QVERIFY(!driver.find<QAbstractButton>("confirm").isEnabled());
        driver.type("Rename", "conv1=first conv2=second");
        awaitPlan(driver, "→");
        driver.confirm();
        const std::string written = readFile(scratch.path("weights"));
        QVERIFY(contains(written, "first.weight.npy") && contains(written, "second.weight.npy"));
    }

    void aMultipleSelectionIsExportedAveragedAndResaved() {
        const Scratch scratch;
        Driver driver;
        driver.open(scratch.copy(sample("mindspore"), "run"));
        const auto selectTwo = [&] {
            driver.click("Leaderboard", "lenet-8");
            QTest::keyClick(&driver.find("Leaderboard"), Qt::Key_Down, Qt::ShiftModifier);
        };
        const auto write = [&](Qt::Key key, const std::function<void()>& fill) {
            selectTwo();
            driver.command(key);
            fill();
            awaitPlan(driver, "→");
            driver.confirm();
        };
        write(Qt::Key_E, [&] { driver.type("To folder", scratch.path("out")); });
        write(Qt::Key_M, [&] { driver.type("To file", scratch.path("out/mean.npz")); });
        COMPARE_TEXT(namesIn(scratch.path("out")), "lenet-8_25.safetensors lenet-9_25.safetensors mean.npz");

        const std::size_t before = readFile(scratch.path("run/lenet-9_25.ckpt")).size();
        write(Qt::Key_R, [&] {
            driver.push("In place, with the original in the trash");
            QVERIFY(!driver.find<QWidget>("To folder").isEnabled());
        });
        QVERIFY(readFile(scratch.path("run/lenet-9_25.ckpt")).size() < before * 2 / 3);
        driver.push("Undo");
        driver.settle();
        for (const char* name : {"run/lenet-8_25.ckpt", "run/lenet-9_25.ckpt"})
            QCOMPARE(readFile(scratch.path(name)).size(), before);
    }
};

QTEST_MAIN(ChangeDialogsTest)
#include "tst_change_dialogs.moc"
