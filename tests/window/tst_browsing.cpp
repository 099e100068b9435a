#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"
#include "tests/window/driver.h"
#include "views/plots/curve_plot.h"
#include "views/plots/heatmap.h"
#include "views/plots/histogram_plot.h"

#include <QDropEvent>
#include <QFileDialog>
#include <QHeaderView>
#include <QLineEdit>
#include <QMimeData>
#include <QProgressBar>
#include <QPushButton>
#include <QTableView>

#include <future>
#include <numeric>

using namespace cairn;
using namespace cairn::test;

class BrowsingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aRunOpensOnItsBestCheckpoint() {
        Driver driver;
        driver.open(sample("lightning"));
        QCOMPARE(driver.rowCount("Checkpoints"), 4);
        QCOMPARE(driver.cell("Checkpoints", "epoch=9", "Status"), "best");
        QVERIFY(driver.cell("Checkpoints", "epoch=9", "val_loss").startsWith("0.2"));
        QVERIFY(driver.row("Checkpoints", "latest").isValid());
        QCOMPARE(driver.label("inspector title"), "epoch=9-val_loss=0.29.ckpt");
        QVERIFY(driver.row("Overview", "Adam").isValid());
        QVERIFY(driver.row("Overview", "learning_rate").isValid());
        QVERIFY(driver.row("Best-k record", "present").isValid());
        QVERIFY(driver.row("Raw tree", "state_dict").isValid());

        driver.click("Checkpoints", "epoch=10");
        driver.press(Qt::Key_Up);
        driver.settle();
        QCOMPARE(driver.label("inspector title"), "epoch=9-val_loss=0.29.ckpt");
    }

    void theRawTreeShowsItsFirstLevelAndOpensOthers() {
        Driver driver;
        driver.open(sample("lightning"));
        driver.press(Qt::Key_4, Qt::ControlModifier);
        QTreeView& tree = driver.find("Raw tree");
        QTRY_VERIFY(tree.visualRect(driver.row("Raw tree", "state_dict")).isValid());
        tree.expand(driver.row("Raw tree", "state_dict"));
        QTRY_VERIFY(tree.visualRect(driver.row("Raw tree", "conv2.weight")).isValid());
    }

    void aFileOpenedAloneIsNotCalledTheBest() {
        Driver driver;
        driver.open(sample("lightning/lightning_logs/version_0/checkpoints/last.ckpt"));
        QCOMPARE(driver.rowCount("Checkpoints"), 1);
        QCOMPARE(driver.cell("Checkpoints", "last.ckpt", "Status"), "");
    }

    void theTreeNarrowsTheTableWhichSortsAndFilters() {
        Driver driver;
        driver.open(sample());
        driver.click("Runs", "sweep");
        driver.turnTo("Contents", "Checkpoints");
        QCOMPARE(driver.rowCount("Checkpoints"), 17);
        QVERIFY(driver.row("Checkpoints", "damaged").isValid());

        QTreeView& table = driver.find("Checkpoints");
        const int loss = driver.column("Checkpoints", "val_loss");
        table.scrollTo(table.model()->index(0, loss));
        QHeaderView& header = *table.header();
        QTest::mouseClick(header.viewport(), Qt::LeftButton, {}, {header.sectionViewportPosition(loss) + 12, 5});
        QCOMPARE(qRound(100 * table.model()->index(0, loss).data().toDouble()), 27);
        QCOMPARE(table.model()->index(16, loss).data().toString(), "nan");

        driver.press(Qt::Key_F, Qt::ControlModifier);
        QTest::keyClicks(driver.window.focusWidget(), "=nan");
        QCOMPARE(driver.rowCount("Checkpoints"), 5);
    }

    void aMarkerOnTheCurveSelectsItsCheckpoint() {
        Driver driver;
        driver.open(sample("huggingface"));
        auto& plot = driver.find<CurvePlot>("Metric curves");
        QTest::mouseClick(&plot, Qt::LeftButton, {}, plot.markerPosition(sample("huggingface/checkpoint-550")).value());
        driver.settle();
        QCOMPARE(driver.label("inspector title"), "checkpoint-550");
        QCOMPARE(driver.find("Checkpoints").currentIndex().row(), driver.row("Checkpoints", "checkpoint-550").row());
    }

    void aTensorShowsStatisticsHistogramHeatmapAndValues() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("a.pt"),
                   dict({{"bias", file.tensor({7})}, {"weight", file.tensor({1, 2, 3, 4, 5, 9}, {2, 3})}}));
        Driver driver;
        driver.open(scratch.path("a.pt"));
        driver.press(Qt::Key_2, Qt::ControlModifier);
        driver.click("Tensors", "weight");
        QCOMPARE(driver.cell("Tensors", "weight", "Mean"), "4");
        QVERIFY(driver.label("tensor title").contains("float32 [2 × 3]"));
        QTRY_VERIFY(driver.label("tensor summary").contains("max\u00a09"));
        const auto& counts = driver.find<HistogramPlot>("Histogram").histogram().counts;
        QTRY_COMPARE(std::accumulate(counts.begin(), counts.end(), std::int64_t{0}), 6);
        const auto& heatmap = driver.find<Heatmap>("Heatmap");
        QTRY_COMPARE(heatmap.tile().values.size(), 6U);
        QCOMPARE(heatmap.tile().values.back(), 9.0);

        auto& tabs = driver.find<QTabBar>("Tensor view");
        QTest::mouseClick(&tabs, Qt::LeftButton, {}, tabs.tabRect(1).center());
        const auto& values = driver.find<QTableView>("Values");
        QVERIFY(values.isVisible());
        QTRY_COMPARE(values.model()->index(1, 1).data().toString(), "5");
    }

    void dumpsAreGroupedByLayer() {
        Driver driver;
        driver.open(sample("dumps"));
        QVERIFY(driver.find("Dumps").isVisible());
        QVERIFY(driver.row("Dumps", "its name gives").isValid());
        driver.click("Dumps", "generate_weights");
        QVERIFY(driver.find<Heatmap>("Heatmap").isVisible());
    }

    void checkNamesTheFirstBadCheckpoint() {
        Driver driver;
        driver.open(sample("sweep/lr0.25-width6"));
        driver.press(Qt::Key_K, Qt::ControlModifier);
        driver.settle();
        QVERIFY(driver.find("Findings").isVisible());
        QVERIFY(driver.row("Findings", "origin is unknown").isValid());
        QVERIFY(driver.row("Findings", "Resume from").isValid());
        QCOMPARE(driver.cell("Checkpoints", "epoch=3", "Status"), "NaN");
    }

    void aDropOpensItsFolder() {
        Driver driver;
        QMimeData data;
        data.setUrls({QUrl::fromLocalFile(QString::fromStdString(sample("mindspore")))});
        // Its type is QPoint in Qt 6.4, and QPointF in later releases.
        const std::conditional_t<std::is_constructible_v<QDragEnterEvent, QPointF, Qt::DropActions, QMimeData*,
                                                         Qt::MouseButtons, Qt::KeyboardModifiers>,
                                 QPointF, QPoint>
            position(50, 50);
        QDragEnterEvent enter(position, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, {});
        QCoreApplication::sendEvent(&driver.window, &enter);
        QDropEvent drop({50, 50}, Qt::CopyAction | Qt::MoveAction, &data, Qt::LeftButton, Qt::ShiftModifier);
        QCoreApplication::sendEvent(&driver.window, &drop);
        QCOMPARE(drop.dropAction(), Qt::CopyAction);
        driver.settle();
        QCOMPARE(driver.cell("Checkpoints", "lenet-11_25", "Status"), "latest");
    }

    void theDialogOpensAFolder() {
        Driver driver;
        driver.press(Qt::Key_O, Qt::ControlModifier);
        auto* dialog = driver.window.findChild<QFileDialog*>();
        QVERIFY(dialog != nullptr);
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        name->setText(QString::fromStdString(sample("openslu")));
        QTest::keyClick(name, Qt::Key_Return);
        QTRY_COMPARE(driver.rowCount("Checkpoints"), 4);
    }

    void rowsAppearDuringAScanAndStopKeepsThem() {
        const Scratch scratch;
        scratch.copy(sample("mindspore"), "a");
        scratch.copy(sample("huggingface"), "z-held");
        std::promise<void> release;
        const std::shared_future<void> released = release.get_future();
        Driver driver([&](const Access& access) {
            if (contains(access.path, "z-held/checkpoint-600/model"))
                released.wait();
        });
        auto releaser = qScopeGuard([&] { release.set_value(); });
        driver.window.open({scratch.path()});
        QTRY_VERIFY(driver.row("Checkpoints", "lenet-8").isValid());
        QVERIFY(driver.window.isBusy());
        QTRY_VERIFY(driver.find<QProgressBar>("Progress").isVisible());

        QTest::mouseClick(&driver.find<QPushButton>("Stop"), Qt::LeftButton);
        QVERIFY(driver.label("banner").contains("stopped"));
        releaser.dismiss();
        release.set_value();
        driver.settle();
        QVERIFY(driver.row("Checkpoints", "lenet-8").isValid());
        QVERIFY(!driver.row("Checkpoints", "checkpoint-600").isValid());
        driver.press(Qt::Key_F5);
        QTRY_VERIFY(driver.row("Checkpoints", "checkpoint-600").isValid());
    }

    void anUnreadableFileIsARowThatSaysWhyInPlainText() {
        const Scratch scratch;
        scratch.write("<b>bold.ckpt", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n");
        Driver driver;
        driver.open(scratch.path());
        driver.click("Checkpoints", "<b>bold");
        QVERIFY(driver.label("inspector problem").contains("Git LFS"));
        QCOMPARE(driver.find<QLabel>("inspector title").textFormat(), Qt::PlainText);
        QVERIFY(driver.row("Checkpoints", "<b>bold").data(Qt::ToolTipRole).toString().contains("&lt;b&gt;bold"));
    }
};

QTEST_MAIN(BrowsingTest)
#include "tst_browsing.moc"
