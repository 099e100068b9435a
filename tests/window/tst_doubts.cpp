#include "tests/support/assertions.h"
#include "tests/support/saves.h"
#include "tests/window/driver.h"

#include <QDialog>
#include <QLineEdit>
#include <QSpinBox>

using namespace cairn;
using namespace cairn::test;

namespace {

void openStorage(Driver& driver, const std::string& folder) {
    driver.open(folder);
    driver.command(Qt::Key_4);
}

bool stays(const Driver& driver, const QString& name) {
    return driver.row("Prune plan", name).siblingAtColumn(0).data(Qt::CheckStateRole).toInt() == Qt::Checked;
}

bool canConfirm(const Driver& driver) {
    return driver.find<QAbstractButton>("apply prune").isEnabled();
}

} // namespace

/// What the command line settles with a flag, the Storage page settles with one click or one field.
class DoubtsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aPatternSettlesBareNumbers() {
        const Scratch scratch;
        writeSaves(scratch.path(), numbered("model_#.pt", {10, 11, 12, 9}));
        Driver driver;
        openStorage(driver, scratch.path());
        driver.push("The best");
        driver.find<QSpinBox>("The newest").setValue(2);
        driver.settle();
        QTRY_VERIFY(driver.find<QAbstractButton>("settle").isVisible());
        QVERIFY(!canConfirm(driver));

        driver.push("settle");
        QCOMPARE(driver.find<QLineEdit>("Name pattern").text(), "model_{epoch}.pt");
        QTRY_VERIFY(canConfirm(driver));
        QVERIFY(!stays(driver, "model_9.pt") && !stays(driver, "model_10.pt") && stays(driver, "model_11.pt"));

        QTest::keyClicks(&driver.find<QLineEdit>("Name pattern"), "{");
        QVERIFY(!canConfirm(driver));
        QTest::keyClick(&driver.find<QLineEdit>("Name pattern"), Qt::Key_Backspace);
        QTRY_VERIFY(canConfirm(driver));
        driver.push("apply prune");
        driver.settle();
        QVERIFY(namesIn(scratch.path()).ends_with("model_11.pt model_12.pt"));
        QVERIFY(!contains(namesIn(scratch.path()), "model_10.pt"));
    }

    void oneClickAcceptsATrainingLoss() {
        const Scratch scratch;
        std::vector<Save> saves = numbered("epoch_#.pt", {1, 2, 3, 4});
        double loss = 5;
        for (Save& save : saves)
            save.numbers["loss"] = --loss;
        writeSaves(scratch.path(), saves);
        Driver driver;
        openStorage(driver, scratch.path());
        driver.find<QSpinBox>("The best").setValue(3);
        driver.settle();
        QTRY_VERIFY(driver.find<QAbstractButton>("settle").isVisible());
        QVERIFY(!canConfirm(driver));
        driver.push("settle");
        QTRY_VERIFY(canConfirm(driver));
        QVERIFY(!stays(driver, "epoch_1.pt") && stays(driver, "epoch_2.pt"));
    }

    void aRunWithoutAKnownBestOrLatestIsNotExported() {
        const Scratch scratch;
        writeSaves(scratch.path("bare"), numbered("model_#.pt", {1, 2}));
        writeSaves(scratch.path("labelled"), numbered("epoch_#.pt", {1, 2}));
        Driver driver;
        driver.open(scratch.path());
        for (const auto& [run, opens] : {std::pair{"bare", false}, {"labelled", true}}) {
            driver.click("Leaderboard", run);
            driver.activate();
            driver.press(Qt::Key_E, Qt::ControlModifier);
            QCOMPARE(driver.window.findChild<QDialog*>() != nullptr, opens);
        }
    }
};

QTEST_MAIN(DoubtsTest)
#include "tst_doubts.moc"
