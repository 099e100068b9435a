#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"
#include "tests/window/driver.h"
#include "views/plots/curve_plot.h"
#include "views/plots/heatmap.h"

#include <QCheckBox>
#include <QClipboard>
#include <QSlider>
#include <QSpinBox>
#include <QTableView>

#include <cmath>
#include <numeric>

using namespace cairn;
using namespace cairn::test;

namespace {

double topmostPixel(const std::vector<QPolygonF>& pieces) {
    return pieces.front().boundingRect().top();
}

} // namespace

/// The five questions that the window is for.
class WorkflowsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void whichRunWon() {
        Driver driver;
        driver.open(sample());
        driver.click("Runs", "sweep");
        QVERIFY(driver.find("Leaderboard").isVisible());
        QCOMPARE(driver.rowCount("Leaderboard"), 4);
        QCOMPARE(driver.cell("Leaderboard", "lr0.05-width8", "Rank"), "1");
        QCOMPARE(driver.cell("Leaderboard", "lr0.25-width6", "val_loss").left(4), "1.45");
        QCOMPARE(driver.cell("Leaderboard", "lr0.02-width4", "lr"), "0.02");
        QCOMPARE(driver.cell("Leaderboard", "lr0.02-width4", "width"), "4");
        QCOMPARE(driver.find("Leaderboard").model()->columnCount(), 7);

        auto& plot = driver.find<CurvePlot>("Metric curves");
        QCOMPARE(plot.scene().lines().size(), 4U);
        driver.click("Leaderboard", "lr0.02-width4");
        driver.click("Leaderboard", "lr0.05-width8", Qt::ControlModifier);
        QCOMPARE(plot.scene().lines().size(), 2U);
        QCOMPARE(driver.label("inspector title"), "epoch=6-val_loss=0.27.ckpt");
        const std::string other = sample("sweep/lr0.02-width4/version_0/checkpoints/epoch=5-val_loss=1.19.ckpt");
        QTest::mouseClick(&plot, Qt::LeftButton, {}, plot.markerPosition(other).value());
        driver.settle();
        QCOMPARE(driver.label("inspector title"), "epoch=5-val_loss=1.19.ckpt");
    }

    void aMillionPointsKeepTheirSpike() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("sweep/lr0.05-width8/version_0"), "version_0");
        std::string log = "step,val_loss\n";
        for (int step = 0; step < 1'000'000; ++step)
            log += std::to_string(step) + (step == 654'321 ? ",50\n" : step % 2 == 0 ? ",1\n" : ",2\n");
        writeFile(run + "/metrics.csv", log);
        Driver driver;
        driver.open(run);
        auto& plot = driver.find<CurvePlot>("Metric curves");
        const CurveScene& scene = plot.scene();
        QVERIFY(scene.lines().at(0).rawPieces.at(0).size() <= qsizetype{2} * plot.width());
        QCOMPARE(topmostPixel(scene.lines()[0].rawPieces), scene.y().toPixel(50));

        driver.find<QSlider>("Smoothing").setValue(20);
        QVERIFY(topmostPixel(scene.lines()[0].smoothPieces) > scene.y().toPixel(2.1));
        driver.push("Log scale");
        QVERIFY(scene.y().isLogarithmic);

        const auto spike = [&] { return QPointF(scene.x().toPixel(654'321), scene.area().center().y()); };
        for (int notch = 0; notch < 40; ++notch)
            Driver::turnWheel(plot, spike());
        QVERIFY(scene.x().high - scene.x().low < 5);
        Driver::hover(plot, spike());
        QVERIFY2(plot.readouts().at(0).text.startsWith("step 654,321: 50 (smoothed 1.9"),
                 qPrintable(plot.readouts()[0].text));
        QTest::keyClick(&plot, Qt::Key_F);
        QVERIFY(!scene.isZoomed());

        QTest::mousePress(&plot, Qt::LeftButton, {}, QPointF(scene.x().toPixel(1e5), 30).toPoint());
        QTest::mouseRelease(&plot, Qt::LeftButton, {}, QPointF(scene.x().toPixel(2e5), 31).toPoint());
        QVERIFY(std::abs(scene.x().low - 1e5) < 3000 && scene.y().high < 3);
    }

    void whereDidTheDiskGo() {
        const Scratch scratch;
        Driver driver;
        driver.open(scratch.copy(sample("sweep"), "sweep"));
        driver.press(Qt::Key_2, Qt::AltModifier);
        QCOMPARE(driver.row("Disk use", "lr0.25-width6").row(), 0);
        const auto bytes = [&](const char* title) {
            return driver.row("Disk use", "lr0.25-width6")
                .siblingAtColumn(driver.column("Disk use", title))
                .data(SortRole)
                .toDouble();
        };
        QVERIFY(bytes("Weights") > 0 && bytes("Optimizer") == bytes("Weights"));
        QCOMPARE(bytes("Weights") + bytes("Optimizer") + bytes("EMA") + bytes("Other"), bytes("Size"));
        for (const char* view : {"Runs", "Leaderboard", "Checkpoints"}) {
            const QModelIndex size = driver.row(view, "lr0.25-width6").siblingAtColumn(driver.column(view, "Size"));
            QVERIFY(size.data(SectionsRole).value<QList<double>>().at(1) > 0);
        }
        driver.click("Disk use", "lr0.25-width6");
        driver.push("Prune…");
        QTRY_COMPARE(driver.rowCount("Plan"), 8);
    }

    void whatIsInThisTensor() {
        const Scratch scratch;
        TorchFile file;
        std::vector<float> values(24);
        std::iota(values.begin(), values.end(), 0.0F);
        const std::string tied = file.tensor({3, 0, 0, -40, 0, 0}, {2, 3});
        file.write(scratch.path("a.pt"), dict({{"model", dict({{"block.conv", file.tensor(values, {2, 3, 4})},
                                                               {"block.bias", file.tensor({NAN, 1})},
                                                               {"embed", tied + "q\x7f"},
                                                               {"head", "h\x7f"}})}}));
        Driver driver;
        driver.open(scratch.path("a.pt"));
        driver.press(Qt::Key_2, Qt::ControlModifier);
        driver.settle();
        QCOMPARE(driver.cell("Tensors", "model", "Count"), "32");
        QCOMPARE(driver.cell("Tensors", "block", "Count"), "26");
        QCOMPARE(driver.cell("Tensors", "block", "NaN"), "1");
        QCOMPARE(driver.cell("Tensors", "block", "Max"), "23");

        driver.click("Tensors", "conv");
        QTRY_VERIFY(driver.label("tensor quantiles").contains("50%:\u00a011"));
        auto& heatmap = driver.find<Heatmap>("Heatmap");
        driver.choose("Row axis", 2);
        driver.choose("Column axis", 0);
        driver.find<QSpinBox>("Index on axis 1").setValue(2);
        QTRY_COMPARE(heatmap.tile().values, (std::vector<double>{8, 20, 9, 21, 10, 22, 11, 23}));
        Driver::hover(heatmap, {70, 12});
        QCOMPARE(heatmap.readout(), "[0, 2, 0] = 8");

        driver.click("Tensors", "embed");
        driver.turnTo("Tensor view", "Channels");
        QTRY_VERIFY(driver.label("channel summary").contains("None reaches"));
        driver.choose("Channels", 1);
        QTRY_COMPARE(driver.label("channel summary"), "Outliers: 1 (13×)");
        driver.turnTo("Tensor view", "Singular values");
        driver.settle();
        QVERIFY2(driver.label("spectrum summary").startsWith("Largest 40.11"),
                 qPrintable(driver.label("spectrum summary")));

        driver.press(Qt::Key_C, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(QGuiApplication::clipboard()->text(), "model.embed");
        driver.press(Qt::Key_Y, Qt::ControlModifier | Qt::ShiftModifier);
        QTRY_VERIFY(QGuiApplication::clipboard()->text().endsWith("tensor = data[\"model\"][\"embed\"]\n"));

        driver.push("By module");
        driver.find("Tensors").sortByColumn(driver.column("Tensors", "Max"), Qt::DescendingOrder);
        QCOMPARE(driver.row("Tensors", "model.block.conv").row(), 0);
        QTest::keyClicks(&driver.find<QWidget>("Filter tensors"), "block");
        QCOMPARE(driver.rowCount("Tensors"), 2);
    }

    void aHugeMatrixZoomsToSingleValues() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("a.pt"), file.hollowTensor(std::int64_t{50'000} * 8000, {-7, 0, 0}, {50'000, 8000}));
        Driver driver;
        // They would visit every cell.
        qDeleteAll(driver.window.findChildren<QAbstractItemModelTester*>());
        driver.open(scratch.path("a.pt"));
        driver.press(Qt::Key_3, Qt::AltModifier);
        auto& heatmap = driver.find<Heatmap>("Heatmap");
        QTRY_VERIFY_WITH_TIMEOUT(heatmap.tile().region.rows == 50'000, 600'000);
        QCOMPARE(heatmap.tile().values.back(), -7.0);
        for (int notch = 0; notch < 40; ++notch)
            Driver::turnWheel(heatmap, heatmap.rect().bottomRight());
        QTRY_VERIFY(heatmap.tile().region.rows < 10);
        const Tile& tile = heatmap.tile();
        QCOMPARE(tile.width, tile.region.columns);
        QCOMPARE(tile.at(tile.height - 1, tile.width - 3), -7.0);
    }

    void tokenIdsAreIntegers() {
        Driver driver;
        driver.open(sample("dumps"));
        driver.click("Dumps", "input_ids_1x16.pt");
        const QAbstractItemModel& values = *driver.find<QTableView>("Values").model();
        QTRY_VERIFY(QRegularExpression("^[0-9]+$").match(values.index(0, 5).data().toString()).hasMatch());
    }

    void whatChanged() {
        Driver driver;
        driver.open(sample("sweep"));
        driver.click("Leaderboard", "lr0.03-width6");
        driver.click("Leaderboard", "lr0.25-width6", Qt::ControlModifier);
        driver.press(Qt::Key_D, Qt::ControlModifier);
        driver.settle();
        QVERIFY(driver.find("Differences").isVisible());
        QCOMPARE(driver.rowCount("Changed hyperparameters"), 1);
        QCOMPARE(driver.cell("Changed hyperparameters", "lr", "B"), "0.25");
        const auto error = [&](int row) {
            return driver.find("Differences").model()->index(row, 2).data(SortRole).toDouble();
        };
        QVERIFY(error(0) >= error(1) && error(1) > error(7));

        driver.click("Differences", "state_dict.conv2.weight");
        const auto& heatmap = driver.find<Heatmap>("Difference heatmap");
        const double largest =
            driver.row("Differences", "state_dict.conv2.weight").siblingAtColumn(3).data(SortRole).toDouble();
        QTRY_COMPARE(heatmap.colors().high(), largest);
        QTRY_VERIFY(!heatmap.tile().values.empty());
    }

    void whenDidItBreak() {
        Driver driver;
        driver.open(sample("sweep/lr0.25-width6"));
        driver.press(Qt::Key_5, Qt::AltModifier);
        driver.settle();
        QVERIFY(driver.label("timeline summary").startsWith("First NaN or Inf: epoch=3"));
        auto& timeline = driver.find<QTableView>("Timeline");
        const QAbstractItemModel& model = *timeline.model();
        QCOMPARE(model.columnCount(), 8);
        QVERIFY(model.index(0, 2).data(HeatRole).toDouble() > 0 &&
                std::isnan(model.index(0, 3).data(HeatRole).toDouble()));

        timeline.setCurrentIndex(model.index(0, 0));
        QVERIFY(driver.label("tensor title").isEmpty());
        QTest::keyClick(&timeline, Qt::Key_Return);
        driver.settle();
        QVERIFY(driver.label("tensor title").startsWith(model.headerData(0, Qt::Vertical).toString()));
        auto& heatmap = driver.find<Heatmap>("Heatmap");
        driver.choose("Column axis", 2);
        driver.find<QSpinBox>("Index on axis 3").setValue(1);
        QTRY_VERIFY(driver.label("tensor summary").contains("max") && !heatmap.tile().values.empty());
        const Tile before = heatmap.tile();
        const double scale = heatmap.colors().high();

        driver.press(Qt::Key_BracketRight, Qt::ControlModifier);
        driver.settle();
        QVERIFY(driver.label("inspector title").startsWith("epoch=1"));
        QTRY_VERIFY(driver.find<QWidget>("Fit Colours").isVisible() && heatmap.tile().region == before.region);
        QVERIFY(heatmap.tile().values != before.values);
        QCOMPARE(driver.find<QSpinBox>("Index on axis 3").value(), 1);
        QCOMPARE(heatmap.colors().high(), scale);
        driver.push("Fit Colours");
        QVERIFY(heatmap.colors().high() != scale);
    }

    void whichLayerQuantizesWorst() {
        Driver driver;
        driver.open(sample("dumps"));
        driver.turnTo("Details", "Quantization");
        driver.settle();
        QCOMPARE(driver.row("Quantized layers", "layers.1.fc1").row(), 0);
        QCOMPARE(driver.cell("Quantized layers", "layers.1.fc1", "Output error"), "0.0377");
        QVERIFY(driver.cell("Quantized layers", "layers.1.fc1", "Outlier channels").startsWith("13 ("));
        QCOMPARE(driver.find<CurvePlot>("Input channels").scene().lines().at(0).curve.markers.at(0).position.x(), 13.0);
        QTest::keyClick(&driver.find("Quantized layers"), Qt::Key_Return);
        driver.settle();
        QVERIFY(driver.label("tensor title").startsWith("layers.1.fc1.weight_64x32"));
    }
};

QTEST_MAIN(WorkflowsTest)
#include "tst_workflows.moc"
