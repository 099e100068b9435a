#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"
#include "tests/window/driver.h"
#include "views/plots/curve_plot.h"
#include "views/plots/heatmap.h"
#include "views/plots/histogram_plot.h"
#include "views/plots/kernel_tiles.h"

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
    void aRunOpensOnItsCheckpointsAndTheInspectorFollows() {
        Driver driver;
        driver.open(sample("lightning"));
        QCOMPARE(driver.checkpointCount(), 4);
        QCOMPARE(driver.badges("epoch=9"), "best");
        QVERIFY(driver.cell("Leaderboard", "epoch=9", "val_loss").startsWith("0.2"));
        QVERIFY(!driver.find<QWidget>("Inspector").isVisible());
        driver.click("Leaderboard", "epoch=10");
        driver.press(Qt::Key_Up);
        driver.settle();
        QCOMPARE(driver.label("inspector title"), "epoch=9-val_loss=0.29.ckpt");
        QVERIFY(driver.row("Train state", "Adam").isValid());
        QVERIFY(driver.row("Hyperparameters", "lr").isValid());
        QCOMPARE(driver.rowCount("Best-k record"), 3);

        // Its labels outlast a visit to another page and another checkpoint.
        const int width = driver.find("Train state").columnWidth(0);
        driver.command(Qt::Key_3);
        driver.command(Qt::Key_BracketRight);
        driver.command(Qt::Key_1);
        QCOMPARE(driver.label("inspector title"), "epoch=10-val_loss=0.31.ckpt");
        QCOMPARE(driver.find("Train state").columnWidth(0), width);

        driver.turnTo("Inspector part", "Raw");
        QTreeView& tree = driver.find("Raw tree");
        QTRY_VERIFY(tree.visualRect(driver.row("Raw tree", "state_dict")).isValid());
        tree.expand(driver.row("Raw tree", "state_dict"));
        QTRY_VERIFY(tree.visualRect(driver.row("Raw tree", "conv2.weight")).isValid());
    }

    void aLoneModelOpensOnItsTensorsAndIsNotCalledTheBest() {
        Driver driver;
        driver.open(sample("lightning/lightning_logs/version_0/checkpoints/last.ckpt"));
        QVERIFY(driver.find("Tensors").isVisible());
        QTRY_VERIFY(!driver.find<KernelTiles>("Kernels").imageOf(0, 0).isNull());
        QCOMPARE(driver.badges("last.ckpt"), "");
    }

    void nestedRunsHaveATreeThatNarrowsTheTable() {
        Driver driver;
        driver.open(sample("sweep"));
        QVERIFY(!driver.find("Folders").isVisible());
        driver.open(sample());
        driver.click("Folders", "sweep");
        QCOMPARE(driver.rowCount("Leaderboard"), 4);
        QCOMPARE(driver.checkpointCount(), 17);
        driver.filter("=nan");
        QCOMPARE(driver.checkpointCount(), 5);
    }

    void severalFoldersAreOpenTogetherAndReturn() {
        const Scratch scratch;
        const QString settings = QString::fromStdString(scratch.path("cairn.ini"));
        {
            Driver driver({}, settings);
            driver.window.open({sample("sweep"), sample("mindspore")});
            driver.settle();
            driver.window.close();
        }
        Driver driver({}, settings);
        driver.window.reopen();
        driver.settle();
        QCOMPARE(driver.rowCount("Leaderboard"), 5);
    }

    void jumpingFindsTensorsAndCommands() {
        Driver driver;
        driver.open(sample("lightning"));
        const auto jump = [&](const std::string& text) {
            driver.command(Qt::Key_P);
            driver.type("Jump to", text);
            QTest::keyClick(&driver.find<QWidget>("Jump to"), Qt::Key_Return);
            QTRY_VERIFY(driver.window.findChild<QDialog*>() == nullptr);
            driver.settle();
        };
        jump("conv2 bias");
        QCOMPARE(driver.label("tensor title"), "state_dict.conv2.bias");
        QVERIFY(driver.find<QTableView>("Values").isVisible());
        jump("storage");
        QVERIFY(driver.find("Prune plan").isVisible());
    }

    void aTensorShowsStatisticsHistogramHeatmapAndValues() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("a.pt"),
                   dict({{"bias", file.tensor({7})}, {"weight", file.tensor({1, 2, 3, 4, 5, 9}, {2, 3})}}));
        Driver driver;
        driver.open(scratch.path("a.pt"));
        driver.click("Tensors", "weight");
        QTRY_COMPARE(driver.cell("Tensors", "weight", "Mean"), "4");
        QVERIFY(driver.label("tensor summary").startsWith("float32 · 2×3"));
        QTRY_VERIFY(driver.label("tensor summary").contains("max\u00a09"));
        const auto& counts = driver.find<HistogramPlot>("Histogram").histogram().counts;
        QTRY_COMPARE(std::accumulate(counts.begin(), counts.end(), std::int64_t{0}), 6);
        const auto& values = driver.find<QTableView>("Values");
        QVERIFY(values.isVisible());
        QTRY_COMPARE(values.model()->index(1, 1).data().toString(), "5");

        driver.turnTo("Tensor view", "Heatmap");
        const auto& heatmap = driver.find<Heatmap>("Heatmap");
        QTRY_COMPARE(heatmap.tile().values.size(), 6U);
        QCOMPARE(heatmap.tile().values.back(), 9.0);
        auto& histogram = driver.find<HistogramPlot>("Histogram");
        const QPoint six(qRound(histogram.valueScale().toPixel(6.5)), 20);
        QTest::mouseClick(&histogram, Qt::LeftButton, {}, six);
        QVERIFY(std::abs(heatmap.colors().high() - 6.5) < 0.1);
    }

    void aVectorIsALine() {
        const Scratch scratch;
        TorchFile file;
        std::vector<float> values(100);
        values.at(70) = 5;
        file.write(scratch.path("a.pt"), dict({{"bias", file.tensor(values)}}));
        Driver driver;
        driver.open(scratch.path("a.pt"));
        const auto& line = driver.find<CurvePlot>("Line");
        QTRY_VERIFY(line.isVisible() && !line.scene().lines().empty());
        QCOMPARE(line.scene().lines().at(0).curve.raw->curve().at(70).value, 5.0);
    }

    void aDumpFolderShowsShapesStatisticsAndAPreviewUnasked() {
        Driver driver;
        driver.open(sample("dumps"));
        QTreeView& dumps = driver.find("Dumps");
        QVERIFY(dumps.isVisible());
        for (const char* title : {"Shape", "Std", "Max"}) {
            const int column = driver.column("Dumps", title);
            QVERIFY2(!dumps.isColumnHidden(column), title);
            for (int row = 0; row < 10; ++row)
                QTRY_VERIFY2(!dumps.model()->index(row, column).data().toString().isEmpty(), title);
        }
        QTRY_VERIFY(!driver.find<Heatmap>("Heatmap").tile().values.empty());
        QVERIFY(driver.find<Heatmap>("Heatmap").isVisible());
        driver.filter("x_tensor 1.fc2");
        QCOMPARE(driver.rowCount("Dumps"), 2);
        QTRY_VERIFY(!driver.cell("Dumps", "fc2_x_1", "Std").isEmpty());
        driver.command(Qt::Key_5);
        QVERIFY(driver.row("Findings", "its name gives").isValid());
    }

    void aFindingLeadsToItsCheckpoint() {
        Driver driver;
        driver.open(sample("sweep/lr0.25-width6"));
        driver.command(Qt::Key_K);
        QVERIFY(driver.label("case resume from").startsWith("epoch=2"));
        driver.click("Findings", "epoch=3");
        driver.press(Qt::Key_Return);
        driver.settle();
        QVERIFY(driver.label("inspector title").startsWith("epoch=3"));
        QCOMPARE(driver.badges("epoch=3"), "NaN");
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
        QCOMPARE(driver.badges("lenet-11_25"), "latest");
    }

    void theDialogOpensAFolder() {
        Driver driver;
        driver.press(Qt::Key_O, Qt::ControlModifier);
        auto* dialog = driver.window.findChild<QFileDialog*>();
        QVERIFY(dialog != nullptr);
        auto* name = dialog->findChild<QLineEdit*>("fileNameEdit");
        name->setText(QString::fromStdString(sample("openslu")));
        QTest::keyClick(name, Qt::Key_Return);
        driver.settle();
        QCOMPARE(driver.checkpointCount(), 4);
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
        QTRY_VERIFY(driver.row("Leaderboard", "lenet-8").isValid());
        QVERIFY(driver.window.isBusy());
        QTRY_VERIFY(driver.find<QProgressBar>("Progress").isVisible());

        QTest::mouseClick(&driver.find<QPushButton>("Stop"), Qt::LeftButton);
        QVERIFY(driver.label("warning").contains("stopped"));
        releaser.dismiss();
        release.set_value();
        driver.settle();
        QVERIFY(driver.row("Leaderboard", "lenet-8").isValid());
        QVERIFY(!driver.row("Leaderboard", "checkpoint-600").isValid());
        driver.press(Qt::Key_F5);
        QTRY_VERIFY(driver.row("Leaderboard", "checkpoint-600").isValid());
    }

    void anUnreadableFileIsARowThatSaysWhyInPlainText() {
        const Scratch scratch;
        scratch.write("<b>bold.ckpt", "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n");
        Driver driver;
        driver.open(scratch.path());
        driver.command(Qt::Key_1);
        driver.click("Leaderboard", "<b>bold");
        QVERIFY(driver.label("inspector verdict").contains("Git LFS"));
        QCOMPARE(driver.find<QLabel>("inspector title").textFormat(), Qt::PlainText);
        QVERIFY(driver.row("Leaderboard", "<b>bold").data(Qt::ToolTipRole).toString().contains("&lt;b&gt;bold"));
    }
};

QTEST_MAIN(BrowsingTest)
#include "tst_browsing.moc"
