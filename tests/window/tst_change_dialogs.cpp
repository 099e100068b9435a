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

void openDialog(Driver& driver, Qt::Key key, Qt::KeyboardModifiers modifiers = Qt::ControlModifier) {
    driver.activate();
    driver.press(key, modifiers);
    Driver::watchModelsIn(*driver.window.findChild<QDialog*>());
}

void confirm(Driver& driver) {
    driver.push("confirm");
    QTRY_VERIFY(driver.window.findChild<QDialog*>() == nullptr);
    driver.settle();
}

void type(Driver& driver, const QString& field, const std::string& text) {
    auto& edit = driver.find<QLineEdit>(field);
    edit.selectAll();
    QTest::keyClicks(&edit, QString::fromStdString(text));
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
        openDialog(driver, Qt::Key_P);
        awaitPlan(driver, "Remove 6 checkpoints");
        QVERIFY(driver.cell("Plan", "epoch_4", "Why").contains("the best"));
        driver.push("Keep the last");
        awaitPlan(driver, "Remove 5 checkpoints");

        driver.find("Plan").setCurrentIndex(driver.row("Plan", "epoch_1.pkl"));
        QVERIFY(driver.find<CurvePlot>("Plan curves").markerAt(run + "/train/epoch_1.pkl")->isLeaving);
        QTest::keyClick(&driver.find("Plan"), Qt::Key_Space);
        awaitPlan(driver, "Remove 4 checkpoints");
        QCOMPARE(driver.cell("Plan", "epoch_1.pkl", "Why"), "ticked");
        QVERIFY(!driver.find<CurvePlot>("Plan curves").markerAt(run + "/train/epoch_1.pkl")->isLeaving);
        QVERIFY(!driver.row("Plan", "epoch_4").flags().testFlag(Qt::ItemIsUserCheckable));

        confirm(driver);
        QCOMPARE(driver.rowCount("Checkpoints"), 9);
        QVERIFY(driver.label("banner").contains("No space is free until"));
        driver.push("Undo");
        driver.settle();
        QCOMPARE(driver.rowCount("Checkpoints"), 13);
        COMPARE_TEXT(describeTree(run), original);
    }

    void theTrashShowsItsSizeAndEmpties() {
        const Scratch scratch;
        scratch.copy(sample("huggingface"), "run");
        Driver driver;
        driver.open(scratch.path());
        driver.click("Runs", "run");
        openDialog(driver, Qt::Key_P);
        QTest::keyClick(&driver.find<QSpinBox>("Keep the best"), Qt::Key_PageDown);
        awaitPlan(driver, "Remove 1 checkpoint");
        const QString size = driver.cell("Plan", "checkpoint-550", "Frees");
        confirm(driver);
        QCOMPARE(driver.find("Runs").currentIndex().data().toString(), "run");

        openDialog(driver, Qt::Key_T);
        awaitPlan(driver, "frees " + size);
        QVERIFY(driver.row("Plan", "checkpoint-550").isValid());
        confirm(driver);
        QVERIFY(!entryInfo(scratch.path("run/.cairn"), {}));
    }

    void emptyingAndUndoingSpareWhatTheDialogDidNotShow() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("fastnlp"), "run");
        trashElsewhere(run, "epoch_1.pkl");
        Driver driver;
        driver.open(run);
        openDialog(driver, Qt::Key_T);
        QTRY_VERIFY(driver.row("Plan", "epoch_1.pkl").isValid());
        trashElsewhere(run, "epoch_2.pkl");
        confirm(driver);

        openDialog(driver, Qt::Key_Z);
        QTRY_VERIFY(driver.row("Plan", "epoch_2.pkl").isValid());
        trashElsewhere(run, "epoch_3.pkl");
        confirm(driver);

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
        QVERIFY(driver.row("Best-k record", "missing").isValid());
        openDialog(driver, Qt::Key_P, Qt::ControlModifier | Qt::ShiftModifier);
        awaitPlan(driver, "4 files to change");
        confirm(driver);
        QVERIFY(driver.row("Best-k record", "present").isValid() && !driver.row("Best-k record", "missing").isValid());
    }

    void anExportShowsItsPlanAndItsErrors() {
        const Scratch scratch;
        Driver driver;
        driver.open(sample("lightning"));
        openDialog(driver, Qt::Key_E);
        type(driver, "To file", scratch.write("w.safetensors", "old"));
        awaitPlan(driver, "exists already");
        QVERIFY(!driver.find<QAbstractButton>("confirm").isEnabled());
        driver.push("Replace what exists");
        QTest::keyClick(&driver.find<QComboBox>("Cast to"), Qt::Key_Down);
        awaitPlan(driver, "to write");
        QVERIFY(driver.row("Plan", "float32 to float16").isValid() && driver.row("Plan", "optimizer_states").isValid());
        confirm(driver);
        QVERIFY(driver.label("banner").startsWith("Wrote"));
        driver.open(scratch.path("w.safetensors"));
        QVERIFY(driver.row("Tensors", "float16").isValid());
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
        openDialog(driver, Qt::Key_E);
        type(driver, "To file", scratch.path("weights"));
        driver.find<QComboBox>("Format").setCurrentText("npz");
        type(driver, "Rename", "conv1");
        awaitPlan(driver, "OLD=NEW");
        QVERIFY(!driver.find<QAbstractButton>("confirm").isEnabled());
        type(driver, "Rename", "conv1=first conv2=second");
        awaitPlan(driver, "to write");
        confirm(driver);
        const std::string written = readFile(scratch.path("weights"));
        QVERIFY(contains(written, "first.weight.npy") && contains(written, "second.weight.npy"));
    }

    void aMultipleSelectionIsExportedAveragedAndResaved() {
        const Scratch scratch;
        Driver driver;
        driver.open(scratch.copy(sample("mindspore"), "run"));
        const auto selectTwo = [&] {
            driver.click("Checkpoints", "lenet-8");
            QTest::keyClick(&driver.find("Checkpoints"), Qt::Key_Down, Qt::ShiftModifier);
        };
        const auto write = [&](Qt::Key key, const std::function<void()>& fill) {
            selectTwo();
            openDialog(driver, key);
            fill();
            awaitPlan(driver, "to write");
            confirm(driver);
        };
        write(Qt::Key_E, [&] { type(driver, "To folder", scratch.path("out")); });
        write(Qt::Key_M, [&] { type(driver, "To file", scratch.path("out/mean.npz")); });
        COMPARE_TEXT(namesIn(scratch.path("out")), "lenet-8_25.safetensors lenet-9_25.safetensors mean.npz");

        const std::size_t before = readFile(scratch.path("run/lenet-9_25.ckpt")).size();
        write(Qt::Key_R, [&] {
            driver.push("In place, with the original in the trash");
            driver.push("Drop optimizer state");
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
