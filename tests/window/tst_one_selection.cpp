#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"
#include "tests/support/sweep.h"
#include "tests/support/torch_writer.h"
#include "tests/window/driver.h"
#include "views/plots/curve_plot.h"
#include "views/plots/parallel_plot.h"

#include <QInputDialog>

using namespace cairn;
using namespace cairn::test;

namespace {

std::map<QString, int> coloredRuns(const Driver& driver) {
    std::map<QString, int> colors;
    for (const CurveScene::Line& line : driver.find<CurvePlot>("Chart 1").scene().lines()) {
        if (line.curve.color >= 0)
            colors[line.curve.label] = line.curve.color;
    }
    return colors;
}

qsizetype selectedCount(const Driver& driver) {
    return driver.find("Leaderboard").selectionModel()->selectedRows().size();
}

} // namespace

/// The table, the charts, the pages and the actions all go by one selection, one filter and one set of verdicts.
class OneSelectionTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void whatACheckFindsShowsEverywhereAndLasts() {
        const Scratch scratch;
        const Sweep sweep = writeSweep(scratch.path());
        const QString run = QString::fromStdString(sweep.flipped.name);
        const auto badges = [&](const Driver& driver) {
            const QAbstractItemModel& model = *driver.find("Leaderboard").model();
            const QByteArray key = QByteArray::fromStdString(sweep.flippedCheckpoint);
            return model.match(model.index(0, 0), KeyRole, key, 1, Qt::MatchRecursive)
                .at(0)
                .data(BadgesRole)
                .toStringList();
        };
        {
            Driver driver;
            driver.open(scratch.path());
            QVERIFY(badges(driver).contains("best"));
            driver.command(Qt::Key_K);
            QCOMPARE(badges(driver), QStringList{"damaged"});
            driver.press(Qt::Key_F5);
            driver.settle();
            QCOMPARE(badges(driver), QStringList{"damaged"});
        }
        Driver driver;
        driver.open(scratch.path());
        QCOMPARE(driver.badges(run), "damaged");
        driver.command(Qt::Key_P);
        driver.type("Jump to", sweep.flipped.name + ' ' + std::string(fileName(sweep.flippedCheckpoint)));
        QTest::keyClick(&driver.find<QWidget>("Jump to"), Qt::Key_Return);
        driver.settle();
        QVERIFY(driver.label("inspector verdict").contains("CRC"));
        QVERIFY(!driver.label("inspector facts").contains("can resume"));
    }

    void aPruneGoesByTheSelectionOrElseTheFilter() {
        const Scratch scratch;
        const std::string sweep = scratch.copy(sample("sweep"), "sweep");
        letAge(sweep);
        const std::string other = describeTree(sweep + "/lr0.25-width6");
        Driver driver;
        driver.open(sweep);
        driver.filter("lr<0.1");
        driver.pushAndWait("Prune the runs");
        QCOMPARE(driver.rowCount("Prune plan"), 3);
        driver.command(Qt::Key_1);
        driver.click("Leaderboard", "lr0.02-width4");
        driver.pushAndWait("Prune…");
        QCOMPARE(driver.rowCount("Prune plan"), 1);
        driver.pushAndWait("apply prune");
        QVERIFY(driver.checkpointCount() < 9 && driver.checkpointCount() > 6);
        COMPARE_TEXT(describeTree(sweep + "/lr0.25-width6"), other);
    }

    void neitherTicksNorTheScopeAreLostToAChange() {
        const Scratch scratch;
        const std::string sweep = scratch.copy(sample("sweep"), "sweep");
        Driver driver;
        driver.open(sweep);
        driver.click("Leaderboard", "epoch=5-val_loss=1.19");
        driver.pushAndWait("Prune…");
        const auto selected = [&] { return driver.row("Prune plan", "epoch=5-val_loss=1.19").siblingAtColumn(0); };
        driver.find("Prune plan").model()->setData(selected(), Qt::Checked, Qt::CheckStateRole);
        driver.command(Qt::Key_E);
        driver.confirm();
        QCOMPARE(selected().data(Qt::CheckStateRole).toInt(), Qt::Checked);

        const Unobserved own;
        removePath(rowKey(selected()));
        QTRY_VERIFY_WITH_TIMEOUT(!driver.row("Leaderboard", "epoch=5-val_loss=1.19.ckpt").isValid(), 60'000);
        driver.settle();
        QCOMPARE(driver.rowCount("Prune plan"), 1);
    }

    void whatTheScreenCallsTheBestSurvivesAPrune() {
        const Scratch scratch;
        const std::string run = scratch.path("run");
        for (const auto& [epoch, loss, accuracy] :
             {std::tuple{1, 0.5, 0.9}, {2, 0.1, 0.5}, {3, 0.3, 0.6}, {4, 0.4, 0.7}}) {
            const std::string name = "epoch_" + std::to_string(epoch) + "_val_loss=" + std::to_string(loss) + ".pt";
            writeSaves(run, {{.name = name, .numbers = {{"epoch", epoch}, {"val_loss", loss}, {"val_acc", accuracy}}}});
        }
        scratch.write("run/config.json", R"({"monitor": "val_loss"})");
        Driver driver;
        driver.open(run);
        driver.clickTitle("Leaderboard", "val_acc");
        QCOMPARE(driver.badges("epoch_1"), "best");
        driver.pushAndWait("Prune the runs");
        QCOMPARE(driver.row("Prune plan", "epoch_1").siblingAtColumn(2).data().toString(), "");
        QVERIFY(!driver.row("Prune plan", "epoch_3").siblingAtColumn(2).data().toString().isEmpty());
    }

    void theFilterNarrowsTheTableTheChartsAndTheCount() {
        Driver driver;
        driver.open(sample("sweep"));
        QTreeView& table = driver.find("Leaderboard");
        const int nameWidth = table.columnWidth(0);
        const int scoreWidth = table.columnWidth(driver.column("Leaderboard", "val_loss"));
        driver.click("Leaderboard", "epoch=6-val_loss=0.27");
        driver.filter("width4");
        QCOMPARE(driver.rowCount("Leaderboard"), 1);
        QCOMPARE(coloredRuns(driver).size(), 1U);
        QVERIFY(driver.label("scope").startsWith("1 of 4"));
        QCOMPARE(driver.label("inspector title"), "epoch=6-val_loss=0.27.ckpt");
        QVERIFY(!driver.find<QWidget>("Move to Trash…").isEnabled());

        driver.press(Qt::Key_Down);
        driver.settle();
        QVERIFY(table.hasFocus());
        QCOMPARE(driver.label("inspector run"), "lr0.02-width4");
        driver.filter("lrr<0.1");
        QCOMPARE(driver.rowCount("Leaderboard"), 0);
        driver.press(Qt::Key_Escape);
        driver.pushAndWait("Close the inspector");
        QCOMPARE(driver.rowCount("Leaderboard"), 4);
        QVERIFY(table.columnWidth(0) > nameWidth * 3 / 4);
        QVERIFY(table.columnWidth(driver.column("Leaderboard", "val_loss")) > scoreWidth * 3 / 4);
    }

    void aRunKeepsItsColourAndTheChartsSelect() {
        Driver driver;
        driver.open(sample("sweep"));
        const std::map<QString, int> before = coloredRuns(driver);
        driver.click("Leaderboard", "lr0.02-width4");
        driver.click("Leaderboard", "lr0.25-width6", Qt::ControlModifier);
        QCOMPARE(coloredRuns(driver).size(), 2U);
        for (const auto& [run, color] : coloredRuns(driver))
            QCOMPARE(color, before.at(run));

        driver.click("Leaderboard", "lr0.02-width4");
        auto& plot = driver.find<CurvePlot>("Chart 1");
        const std::string path = sample("sweep/lr0.02-width4/version_0/checkpoints/epoch=5-val_loss=1.19.ckpt");
        QTest::mouseClick(&plot, Qt::LeftButton, {}, plot.markerPosition(path).value());
        COMPARE_TEXT(rowKey(driver.find("Leaderboard").currentIndex()), path);
        Driver::hover(plot, plot.scene().area().center());
        QVERIFY(!driver.find<CurvePlot>("Chart 2").readouts().empty());
    }

    void groupsHaveBandsAndADragOnAnAxisSelects() {
        const Scratch scratch;
        writeSweep(scratch.path());
        Driver driver;
        driver.open(scratch.path());
        driver.choose("Group by", driver.find<QComboBox>("Group by").findText("augment", Qt::MatchEndsWith));
        driver.settle();
        const auto& lines = driver.find<CurvePlot>("Chart 1").scene().lines();
        QCOMPARE(lines.size(), 3U);
        QVERIFY(std::ranges::none_of(lines, [](const CurveScene::Line& line) { return line.curve.band.empty(); }));

        driver.turnTo("Charts", "Parallel");
        auto& plot = driver.find<ParallelPlot>("Parallel coordinates");
        const QLineF scores = plot.lineOf(plot.axisCount() - 1);
        QTest::mousePress(&plot, Qt::LeftButton, {}, scores.center().toPoint());
        QTest::mouseMove(&plot, scores.p2().toPoint());
        QTest::mouseRelease(&plot, Qt::LeftButton, {}, scores.p2().toPoint());
        const qsizetype count = selectedCount(driver);
        QVERIFY(count > 0 && count < 39);
        for (const QModelIndex& row : driver.find("Leaderboard").selectionModel()->selectedRows())
            QVERIFY(row.row() < count);
    }

    void anExportDisturbsNothing() {
        const Scratch scratch;
        const std::string sweep = scratch.copy(sample("sweep"), "sweep");
        Driver driver;
        driver.open(sweep);
        driver.click("Leaderboard", "lr0.03-width6");
        const std::map<QString, int> colors = coloredRuns(driver);
        driver.command(Qt::Key_E);
        driver.confirm();
        QCOMPARE(coloredRuns(driver), colors);
        QCOMPARE(driver.find("Leaderboard").selectionModel()->selectedRows().at(0).data(), "lr0.03-width6");
        QVERIFY(driver.label("best topic").contains('4'));
        QVERIFY(driver.find<QWidget>("Show in Folder").isVisible());
    }

    void aSortIsForOneFolderAndBackReturns() {
        Driver driver;
        driver.open(sample("sweep"));
        const QString best = driver.runAt(0);
        driver.clickTitle("Leaderboard", "lr");
        QCOMPARE(driver.runAt(0), "lr0.02-width4");
        driver.open(sample("search"));
        driver.open(sample("sweep"));
        QCOMPARE(driver.runAt(0), best);

        driver.click("Leaderboard", "lr0.03-width6");
        driver.pushAndWait("Tensors page");
        QCOMPARE(driver.find<QWidget>("crumb 1").accessibleName(), "lr0.03-width6");
        driver.pushAndWait("crumb 0");
        QCOMPARE(selectedCount(driver), 0);
        driver.pushAndWait("Back");
        QVERIFY(driver.find("Tensors").isVisible());
        QCOMPARE(selectedCount(driver), 1);
    }

    void aPinnedRunStaysAndAnotherGoesToTheTrashAndBack() {
        const Scratch scratch;
        const std::string sweep = scratch.copy(sample("sweep"), "sweep");
        letAge(sweep);
        Driver driver;
        driver.open(sweep);
        QVERIFY(!driver.find<QWidget>("Pin…").isEnabled());
        driver.click("Leaderboard", "lr0.02-width4");
        driver.push("Pin…");
        auto* question = driver.window.findChild<QInputDialog*>();
        question->setTextValue("the baseline");
        question->accept();
        QTRY_VERIFY(driver.window.findChild<QDialog*>() == nullptr);
        driver.settle();
        QCOMPARE(driver.badges("lr0.02-width4"), "pinned");
        driver.push("Move to Trash…");
        QTRY_VERIFY(driver.label("plan summary").contains("pinned"));
        QVERIFY(!driver.find<QWidget>("confirm").isEnabled());
        driver.window.findChild<QDialog*>()->reject();
        QTRY_VERIFY(driver.window.findChild<QDialog*>() == nullptr);

        const std::string before = describeTree(sweep);
        driver.click("Leaderboard", "lr0.25-width6");
        driver.push("Move to Trash…");
        driver.confirm();
        QCOMPARE(driver.rowCount("Leaderboard"), 3);
        driver.pushAndWait("Trash");
        QCOMPARE(driver.rowCount("Trash"), 1);
        driver.pushAndWait("Restore");
        QCOMPARE(driver.rowCount("Leaderboard"), 4);
        COMPARE_TEXT(describeTree(sweep), before);
    }

    void storageCountsEveryFileAndARunThatNeverSavedIsListed() {
        const Scratch scratch;
        const Sweep sweep = writeSweep(scratch.path());
        scratch.write(Sweep::prefix + sweep.empty + "/version_0/core.dump", std::string(50'000'000, 'x'));
        Driver driver;
        driver.open(scratch.path());
        QCOMPARE(driver.badges(QString::fromStdString(sweep.empty)), "nothing saved");
        const double before = driver.label("storage figure").section(' ', 0, 0).toDouble();
        QVERIFY(before > 50 && driver.label("storage figure").endsWith("MB"));
        driver.pushAndWait("Prune the runs");
        const QString parts = driver.find<QWidget>("Storage by kind").accessibleDescription();
        driver.pushAndWait("apply prune");
        QVERIFY(std::abs(driver.label("storage total").section(' ', 0, 0).toDouble() - before) < 0.2);
        QVERIFY(!driver.find<QWidget>("Storage by kind").accessibleDescription().endsWith(" 0 B"));
        driver.pushAndWait("Undo");
        QCOMPARE(driver.find<QWidget>("Storage by kind").accessibleDescription(), parts);
    }

    void filesThatTurnOutToBeNoCheckpointsLeaveNoRows() {
        const Scratch scratch;
        writeTraining(scratch.path("run/epoch_1.pt"), {});
        scratch.write("java/library.jar", "no checkpoint");
        for (int i = 0; i < 300; ++i)
            makeLink("library.jar", scratch.path("java/library-" + std::to_string(i) + ".jar"));
        Driver driver;
        for (int again = 0; again < 3; ++again) {
            driver.open(scratch.path());
            QCOMPARE(driver.checkpointCount(), 1);
        }
    }
};

QTEST_MAIN(OneSelectionTest)
#include "tst_one_selection.moc"
