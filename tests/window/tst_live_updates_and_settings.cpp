#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"
#include "tests/window/driver.h"
#include "views/look/theme.h"
#include "views/plots/curve_plot.h"

#include <QCheckBox>
#include <QClipboard>
#include <QDesktopServices>
#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QScrollBar>
#include <QSplitter>

using namespace cairn;
using namespace cairn::test;

namespace {

void saveAs(Driver& driver, const std::string& path) {
    auto* name = driver.window.findChild<QFileDialog*>()->findChild<QLineEdit*>("fileNameEdit");
    name->setText(QString::fromStdString(path));
    QTest::keyClick(name, Qt::Key_Return);
    QTRY_VERIFY(driver.window.findChild<QFileDialog*>() == nullptr);
    driver.activate();
}

void trigger(Driver& driver, const QString& text) {
    for (QAction* action : driver.window.findChildren<QAction*>()) {
        if (action->text() == text)
            return action->trigger();
    }
    QFAIL(qPrintable("no action is called " + text));
}

} // namespace

class LiveUpdatesAndSettingsTest : public QObject {
    Q_OBJECT

public Q_SLOTS:
    void noteUrl(const QUrl& url) { opened_ = url; }

private Q_SLOTS:
    void trainingShowsUpByItselfAndThePlaceIsKept() {
        const Scratch scratch;
        const auto pathOf = [&](int epoch) { return scratch.path("run/model_" + std::to_string(epoch) + ".pt"); };
        for (int epoch = 10; epoch < 70; ++epoch)
            writeTraining(pathOf(epoch), {.epoch = epoch, .loss = 1.0 / epoch});
        Driver driver;
        const Unobserved ownAccess;
        driver.open(scratch.path());
        driver.click("Checkpoints", "model_40.pt");
        driver.click("Checkpoints", "model_41.pt", Qt::ControlModifier);
        QTreeView& table = driver.find("Checkpoints");
        const auto topRow = [&] { return table.indexAt({5, 5}).data().toString(); };
        const QString top = topRow();
        QVERIFY(table.verticalScrollBar()->value() > 0);

        const std::string whole = readFile(pathOf(69));
        writeFile(pathOf(70), whole.substr(0, whole.size() / 2));
        removePath(pathOf(10));
        QTRY_VERIFY_WITH_TIMEOUT(driver.cell("Checkpoints", "model_70", "Status") == "incomplete" &&
                                     !driver.row("Checkpoints", "model_10").isValid(),
                                 60'000);
        writeTraining(pathOf(70), {.epoch = 70, .loss = 0.001});
        QTRY_COMPARE_WITH_TIMEOUT(driver.cell("Checkpoints", "model_70", "Status"), "best, latest", 60'000);
        QCOMPARE(topRow(), top);
        QCOMPARE(table.selectionModel()->selectedRows(1).size(), 2);
        QCOMPARE(driver.label("inspector title"), "model_41.pt");

        scratch.copy(sample("sweep/lr0.05-width8"), "second");
        QTRY_COMPARE_WITH_TIMEOUT(driver.rowCount("Leaderboard"), 2, 60'000);
        QVERIFY(table.isVisible());
        removePath(scratch.path("run"));
        QTRY_VERIFY_WITH_TIMEOUT(driver.label("inspector title").startsWith("epoch="), 60'000);
        QTRY_COMPARE(driver.find("Runs").model()->rowCount(driver.find("Runs").model()->index(0, 0)), 1);

        const auto& plot = driver.find<CurvePlot>("Metric curves");
        writeFile(scratch.path("second/version_0/metrics.csv"), "step,val_loss\n1,2\n5000,1\n");
        QTRY_VERIFY_WITH_TIMEOUT(plot.scene().x().high > 5000, 60'000);
    }

    void aSecondVersionGivesTheFirstARowOfItsOwn() {
        const Scratch scratch;
        scratch.copy(sample("sweep/lr0.05-width8"), "job");
        Driver driver;
        const Unobserved ownAccess;
        driver.open(scratch.path());
        QVERIFY(!driver.row("Runs", "version_0").isValid());
        scratch.copy(sample("sweep/lr0.02-width4/version_0"), "job/version_1");
        QTRY_VERIFY_WITH_TIMEOUT(driver.row("Runs", "version_1").isValid(), 60'000);
        driver.click("Runs", "version_0");
        QCOMPARE(driver.rowCount("Checkpoints"), 3);
    }

    void layoutColumnsThemeAndRecentFoldersAreRemembered() {
        const Scratch scratch;
        const QString settings = QString::fromStdString(scratch.path("cairn.ini"));
        int treeWidth = 0;
        {
            Driver driver({}, settings);
            driver.open(sample("lightning"));
            driver.find<QSplitter>("panes").setSizes({111, 800, 300});
            treeWidth = driver.find("Runs").width();
            QTreeView& table = driver.find("Checkpoints");
            table.sortByColumn(driver.column("Checkpoints", "val_loss"), Qt::DescendingOrder);
            Q_EMIT table.header()->customContextMenuRequested({});
            trigger(driver, "Epoch");
            trigger(driver, "&Dark");
            driver.push("Log scale");
            driver.window.close();
        }
        applyTheme(Theme::Light);
        Driver driver({}, settings);
        QVERIFY(isDark(driver.window.palette()));
        // A restored window is fitted to the screen, and the offscreen one is small.
        driver.window.resize(1280, 720);
        driver.click("Recent folders", "lightning");
        QTreeView& table = driver.find("Checkpoints");
        QCOMPARE(driver.rowCount("Checkpoints"), 4);
        QVERIFY(table.isColumnHidden(driver.column("Checkpoints", "Epoch")));
        QCOMPARE(table.header()->sortIndicatorSection(), driver.column("Checkpoints", "val_loss"));
        QCOMPARE(driver.row("Checkpoints", "best").row(), 3);
        QVERIFY(driver.find<QCheckBox>("Log scale").isChecked());
        QVERIFY(std::abs(driver.find("Runs").width() - treeWidth) < 10);

        const auto faint = [&] {
            return driver.find<QLabel>("inspector notes").palette().windowText().color().lightness();
        };
        const int onDark = faint();
        trigger(driver, "&Light");
        QTRY_VERIFY(faint() < onDark);
    }

    void versionOneSettingsOpen() {
        const Scratch scratch;
        Driver driver({}, QString::fromStdString(scratch.copy(fixture("settings-1.ini"), "cairn.ini")));
        QVERIFY(driver.row("Recent folders", "caf\\xe9").isValid());
        driver.open(sample("lightning"));
        QTreeView& table = driver.find("Checkpoints");
        QCOMPARE(table.columnWidth(driver.column("Checkpoints", "Step")), 123);
        QVERIFY(table.header()->visualIndex(driver.column("Checkpoints", "Size")) <
                table.header()->visualIndex(driver.column("Checkpoints", "Step")));
        QVERIFY(isDark(driver.window.palette()) && !driver.find<QCheckBox>("By module").isChecked());
    }

    void tablesAndPlotsLeaveAsFiles() {
        const Scratch scratch;
        writeTraining(scratch.path("run/=cmd,1.pt"), {.epoch = 1, .loss = 0.123456789});
        Driver driver;
        const Unobserved ownAccess;
        driver.open(scratch.path("run"));
        driver.find("Checkpoints").setFocus();
        driver.press(Qt::Key_C, Qt::ControlModifier);
        QVERIFY(QGuiApplication::clipboard()->text().startsWith("'=cmd,1.pt\tbest, latest\t1\t10"));
        driver.press(Qt::Key_S, Qt::ControlModifier | Qt::ShiftModifier);
        saveAs(driver, scratch.path("table"));
        VERIFY_CONTAINS(readFile(scratch.path("table.csv")), "\r\n\"'=cmd,1.pt\",\"best, latest\",1,10,");
        VERIFY_CONTAINS(readFile(scratch.path("table.csv")), ",0.123456789,");

        for (const char* name : {"plot.png", "plot.svg"}) {
            driver.press(Qt::Key_S, Qt::ControlModifier);
            saveAs(driver, scratch.path(name));
        }
        QCOMPARE(QImage(QString::fromStdString(scratch.path("plot.png"))).size(),
                 2 * driver.find<QWidget>("Metric curves").size());
        VERIFY_CONTAINS(readFile(scratch.path("plot.svg")), ">step</text>");

        QDesktopServices::setUrlHandler("file", this, "noteUrl");
        driver.press(Qt::Key_F, Qt::ControlModifier | Qt::ShiftModifier);
        COMPARE_TEXT(opened_.toLocalFile().toStdString(), scratch.path("run"));
        QDesktopServices::unsetUrlHandler("file");
    }

    void aCurveWhoseColourRepeatsLooksDifferent() {
        CurvePlot plot("Plot");
        plot.resize(400, 200);
        plot.show();
        const auto imageWith = [&](std::size_t first, std::size_t second) {
            std::vector<PlottedCurve> curves{makeCurves(std::vector<double>{1, 3, 2}, "step", {}).front(),
                                             makeCurves(std::vector<double>{3, 1, 3}, "step", {}).front()};
            curves[0].color = first;
            curves[1].color = second;
            plot.setCurves(std::move(curves));
            return plot.toImage();
        };
        QVERIFY(imageWith(0, seriesColorCount) != imageWith(0, 0));
        QVERIFY(imageWith(1, seriesColorCount) == imageWith(1, 0));
    }

    void everythingHasANameAKeyAndRoom() {
        Driver driver;
        driver.open(sample());
        driver.press(Qt::Key_2, Qt::ControlModifier);
        driver.click("Tensors", "weight");
        for (int tab = 0; tab < 7; ++tab) {
            driver.press(static_cast<Qt::Key>(Qt::Key_1 + tab), Qt::AltModifier);
            driver.settle();
            QCOMPARE(driver.find<QTabWidget>("Details").currentIndex(), tab);
            const QSize needed = driver.window.minimumSizeHint();
            QVERIFY(needed.width() <= 1280 && needed.height() <= 660);
        }
        for (const QWidget* widget : driver.window.centralWidget()->findChildren<QWidget*>()) {
            const bool isPart = widget->objectName().startsWith("qt_") || widget->inherits("QToolButton") ||
                                widget->window() != &driver.window;
            if ((widget->focusPolicy() & Qt::TabFocus) != 0 && !isPart)
                QVERIFY2(!widget->accessibleName().isEmpty(), widget->metaObject()->className());
        }
        QSet<QString> keys;
        driver.press(Qt::Key_F1);
        for (const QAction* action : driver.window.findChildren<QAction*>()) {
            if (const QString key = action->shortcut().toString(); !key.isEmpty()) {
                QVERIFY2(!keys.contains(key) && driver.row("Shortcuts", key).isValid(), qPrintable(key));
                keys << key;
            }
        }
        QVERIFY(keys.size() > 30);
    }

private:
    QUrl opened_;
};

QTEST_MAIN(LiveUpdatesAndSettingsTest)
#include "tst_live_updates_and_settings.moc"
