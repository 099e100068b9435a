#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"
#include "tests/window/driver.h"
#include "views/plots/curve_plot.h"
#include "views/plots/heatmap.h"

#include <QCheckBox>
#include <QClipboard>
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

/// Looking into curves, tensors, differences and dumps.
class WorkflowsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aMillionPointsKeepTheirSpike() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("sweep/lr0.05-width8/version_0"), "version_0");
        std::string log = "step,val_loss\n";
        for (int step = 0; step < 1'000'000; ++step)
            log += std::to_string(step) + (step == 654'321 ? ",50\n" : step % 2 == 0 ? ",1\n" : ",2\n");
        writeFile(run + "/metrics.csv", log);
        Driver driver;
        driver.open(run);
        auto& plot = driver.find<CurvePlot>("Chart 1");
        const CurveScene& scene = plot.scene();
        QVERIFY(scene.lines().at(0).rawPieces.at(0).size() <= qsizetype{2} * plot.width());
        QCOMPARE(topmostPixel(scene.lines()[0].rawPieces), scene.y().toPixel(50));

        driver.choose("Smoothing", 4);
        driver.settle();
        QVERIFY(topmostPixel(scene.lines()[0].smoothPieces) > scene.y().toPixel(2.1));
        driver.push("Log scale");
        QVERIFY(scene.y().isLogarithmic);

        const auto spike = [&] { return QPointF(scene.x().toPixel(654'321), scene.area().center().y()); };
        for (int notch = 0; notch < 40; ++notch)
            Driver::turnWheel(plot, spike());
        QVERIFY(scene.x().high - scene.x().low < 5);
        Driver::hover(plot, spike());
        QVERIFY2(plot.readouts().at(0).text.startsWith("50 (smoothed 1.9"), qPrintable(plot.readouts()[0].text));
        QTest::keyClick(&plot, Qt::Key_F);
        QVERIFY(!scene.isZoomed());

        QTest::mousePress(&plot, Qt::LeftButton, {}, QPointF(scene.x().toPixel(1e5), 30).toPoint());
        QTest::mouseRelease(&plot, Qt::LeftButton, {}, QPointF(scene.x().toPixel(2e5), 31).toPoint());
        QVERIFY(std::abs(scene.x().low - 1e5) < 3000 && scene.y().high < 3);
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
        QTRY_COMPARE(driver.cell("Tensors", "bias", "NaN"), "1");
        QCOMPARE(driver.cell("Tensors", "conv", "Max"), "23");

        driver.click("Tensors", "conv");
        driver.turnTo("Tensor view", "Heatmap");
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
        driver.turnTo("Tensor view", "Spectrum");
        driver.settle();
        QVERIFY2(driver.label("spectrum summary").startsWith("Largest 40.11"),
                 qPrintable(driver.label("spectrum summary")));

        driver.press(Qt::Key_C, Qt::ControlModifier | Qt::ShiftModifier);
        QCOMPARE(QGuiApplication::clipboard()->text(), "model.embed");
        driver.press(Qt::Key_Y, Qt::ControlModifier | Qt::ShiftModifier);
        QTRY_VERIFY(QGuiApplication::clipboard()->text().endsWith("tensor = data[\"model\"][\"embed\"]\n"));

        driver.push("By module");
        driver.settle();
        driver.find("Tensors").sortByColumn(driver.column("Tensors", "Max"), Qt::DescendingOrder);
        QCOMPARE(driver.row("Tensors", "model.block.conv").row(), 0);
        driver.filter("block");
        QCOMPARE(driver.rowCount("Tensors"), 2);
    }

    void aHugeMatrixZoomsToSingleValues() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("a.pt"), file.hollowTensor(std::int64_t{50'000} * 8000, {-7, 0, 0}, {50'000, 8000}));
        Driver driver;
        driver.checksModels = false;
        driver.open(scratch.path("a.pt"));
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
        driver.click("Dumps", "input_ids");
        QTRY_VERIFY(driver.find<QTableView>("Values").isVisible());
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
        QCOMPARE(driver.row("Changed settings", "val_loss").row(), 0);
        QCOMPARE(driver.cell("Changed settings", "lr", "B"), "0.25");
        QVERIFY(!driver.row("Differences", "optimizer").isValid());
        const auto error = [&](int row) {
            return driver.find("Differences").model()->index(row, 1).data(SortRole).toDouble();
        };
        QVERIFY(error(0) >= error(1) && error(1) > error(5));

        driver.click("Differences", "state_dict.conv2.weight");
        const auto& heatmap = driver.find<Heatmap>("Difference heatmap");
        const double largest =
            driver.row("Differences", "state_dict.conv2.weight").siblingAtColumn(2).data(SortRole).toDouble();
        const auto reach = [&] {
            double most = 0;
            for (const double value : heatmap.tile().values)
                most = std::max(most, std::abs(value));
            return static_cast<float>(most);
        };
        QTRY_COMPARE(reach(), static_cast<float>(largest));
        driver.pushAndWait("With optimizer state");
        QVERIFY(driver.row("Differences", "optimizer").isValid());
    }

    void whatDidQuantizingCost() {
        const Scratch scratch;
        scratch.copy(fixture("quantized/converted/llama"), "models/source");
        scratch.copy(fixture("quantized/converted/gguf/llama-Q4_K_M.gguf"), "models/quantized/model.gguf");
        Driver driver;
        driver.open(scratch.path("models"));
        driver.click("Leaderboard", "source");
        driver.click("Leaderboard", "quantized", Qt::ControlModifier);
        driver.press(Qt::Key_D, Qt::ControlModifier);
        driver.settle();
        QCOMPARE(driver.find("Differences").model()->rowCount(), 16);
        const QModelIndex row = driver.row("Differences", "model.layers.0.self_attn.q_proj.weight");
        QVERIFY(std::abs(row.siblingAtColumn(1).data(SortRole).toDouble() - 0.072) < 0.005);
        QVERIFY(row.siblingAtColumn(4).data().toString().contains("q4_k"));
        QVERIFY(!driver.find<Heatmap>("Difference heatmap").isVisible());
    }

    void whenDidItBreak() {
        Driver driver;
        driver.open(sample("sweep/lr0.25-width6"));
        driver.command(Qt::Key_2);
        driver.turnTo("Tensor mode", "Timeline");
        driver.settle();
        QVERIFY(driver.label("timeline summary").startsWith("First NaN or Inf: epoch=3"));
        auto& timeline = driver.find<QTableView>("Timeline");
        const QAbstractItemModel& model = *timeline.model();
        QCOMPARE(model.columnCount(), 8);
        QVERIFY(model.index(0, 2).data(HeatRole).toDouble() > 0 &&
                std::isnan(model.index(0, 3).data(HeatRole).toDouble()));

        timeline.setCurrentIndex(model.index(0, 0));
        QTest::keyClick(&timeline, Qt::Key_Return);
        driver.settle();
        QVERIFY(driver.label("tensor title").endsWith(model.headerData(0, Qt::Vertical).toString()));
        driver.turnTo("Tensor view", "Heatmap");
        auto& heatmap = driver.find<Heatmap>("Heatmap");
        driver.choose("Column axis", 2);
        driver.find<QSpinBox>("Index on axis 3").setValue(1);
        QTRY_VERIFY(!driver.label("tensor quantiles").isEmpty() && !heatmap.tile().values.empty());
        driver.push("Fit Colours");
        const Tile before = heatmap.tile();
        const double scale = heatmap.colors().high();

        QTest::keyClick(&driver.find<QWidget>("Through training"), Qt::Key_Right);
        driver.settle();
        QVERIFY(driver.find<QWidget>("crumb 2").accessibleName().startsWith("epoch=1") ||
                driver.find<QWidget>("crumb 1").accessibleName().startsWith("epoch=1"));
        QTRY_VERIFY(driver.find<QWidget>("Fit Colours").isEnabled());
        QTRY_VERIFY(heatmap.tile().region == before.region);
        QVERIFY(heatmap.tile().values != before.values);
        QCOMPARE(driver.find<QSpinBox>("Index on axis 3").value(), 1);
        QCOMPARE(heatmap.colors().high(), scale);
        driver.push("Fit Colours");
        QVERIFY(heatmap.colors().high() != scale);

        const Tile after = heatmap.tile();
        driver.pushAndWait("Change from the previous");
        QTRY_VERIFY(!heatmap.tile().values.empty() && heatmap.tile().values != after.values);
        QVERIFY(std::abs(heatmap.tile().values.at(0) - (after.values.at(0) - before.values.at(0))) < 1e-6);
    }

    void whichLayerQuantizesWorst() {
        Driver driver;
        driver.open(sample("dumps"));
        driver.turnTo("Tensor mode", "Quantization");
        driver.settle();
        QCOMPARE(driver.row("Quantized layers", "layers.1.fc1").row(), 0);
        QCOMPARE(driver.cell("Quantized layers", "layers.1.fc1", "Output error"), "0.038");
        QVERIFY(driver.cell("Quantized layers", "layers.1.fc1", "Outlier channels").startsWith("13 ("));
        QCOMPARE(driver.find<CurvePlot>("Input channels").scene().lines().at(0).curve.markers.at(0).position.x(), 13.0);
        QTest::keyClick(&driver.find("Quantized layers"), Qt::Key_Return);
        driver.settle();
        QVERIFY(driver.label("tensor title").startsWith("layers.1.fc1.weight_64x32"));
    }
};

QTEST_MAIN(WorkflowsTest)
#include "tst_workflows.moc"
