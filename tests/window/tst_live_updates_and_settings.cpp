#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"
#include "tests/window/driver.h"
#include "views/look/theme.h"
#include "views/plots/curve_plot.h"
#include "views/widgets/item_view.h"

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
        driver.click("Leaderboard", "model_40.pt");
        driver.click("Leaderboard", "model_41.pt", Qt::ControlModifier);
        QTreeView& table = driver.find("Leaderboard");
        const auto topRow = [&] { return table.indexAt({5, 5}).data().toString(); };
        const QString top = topRow();
        QVERIFY(table.verticalScrollBar()->value() > 0);

        const std::string whole = readFile(pathOf(69));
        writeFile(pathOf(70), whole.substr(0, whole.size() / 2));
        removePath(pathOf(10));
        QTRY_VERIFY_WITH_TIMEOUT(
            driver.badges("model_70") == "incomplete" && !driver.row("Leaderboard", "model_10").isValid(), 60'000);
        writeTraining(pathOf(70), {.epoch = 70, .loss = 0.001});
        QTRY_COMPARE_WITH_TIMEOUT(driver.badges("model_70"), "best, latest", 60'000);
        QCOMPARE(topRow(), top);
        QCOMPARE(table.selectionModel()->selectedRows(1).size(), 2);
        QCOMPARE(driver.label("inspector title"), "model_41.pt");

        scratch.copy(sample("sweep/lr0.05-width8"), "second");
        QTRY_COMPARE_WITH_TIMEOUT(driver.rowCount("Leaderboard"), 2, 60'000);
        removePath(pathOf(41));
        QTRY_VERIFY_WITH_TIMEOUT(!driver.row("Leaderboard", "model_41").isValid(), 60'000);
        QCOMPARE(driver.label("inspector title"), "model_41.pt");
        QVERIFY(driver.find<QWidget>("inspector score").isHidden());
        removePath(scratch.path("run"));
        QTRY_COMPARE_WITH_TIMEOUT(driver.rowCount("Leaderboard"), 1, 60'000);
        QCOMPARE(driver.label("inspector title"), "model_41.pt");
        QVERIFY(!driver.find<QWidget>("Resave…").isEnabled());

        const auto& plot = driver.find<CurvePlot>("Chart 1");
        writeFile(scratch.path("second/version_0/metrics.csv"), "step,val_loss\n1,2\n5000,1\n");
        QTRY_VERIFY_WITH_TIMEOUT(plot.scene().x().high >= 5000, 60'000);
    }

    void aFolderThatIsMovedIsNamed() {
        const Scratch scratch;
        const std::string folder = scratch.copy(sample("sweep"), "sweep");
        Driver driver;
        const Unobserved ownAccess;
        driver.open(folder);
        renamePath(folder, scratch.path("elsewhere"));
        const auto& table = driver.find<ItemView>("Leaderboard");
        QTRY_VERIFY_WITH_TIMEOUT(
            table.model()->rowCount() == 0 && table.emptyText().startsWith(QString::fromStdString(folder)), 60'000);
    }

    void aSecondVersionGivesTheFirstARowOfItsOwn() {
        const Scratch scratch;
        scratch.copy(sample("sweep/lr0.05-width8"), "job");
        Driver driver;
        const Unobserved ownAccess;
        driver.open(scratch.path());
        QCOMPARE(driver.runAt(0), "job");
        scratch.copy(sample("sweep/lr0.02-width4/version_0"), "job/version_1");
        QTRY_COMPARE_WITH_TIMEOUT(driver.rowCount("Leaderboard"), 2, 60'000);
        QVERIFY(driver.runAt(0).endsWith('0') && driver.runAt(1).endsWith('1'));
    }

    void layoutColumnsThemeAndRecentFoldersAreRemembered() {
        const Scratch scratch;
        const QString settings = QString::fromStdString(scratch.path("cairn.ini"));
        int tableHeight = 0;
        {
            Driver driver({}, settings);
            driver.open(sample("lightning"));
            auto& splitter = driver.find<QSplitter>("runs and charts");
            splitter.setSizes({200, 400});
            Q_EMIT splitter.splitterMoved(200, 1);
            tableHeight = driver.find("Leaderboard").height();
            driver.push("Choose columns");
            trigger(driver, "Epoch");
            trigger(driver, "&Dark");
            driver.find<QCheckBox>("Log scale").setChecked(true);
            driver.window.close();
        }
        applyTheme(Theme::Light);
        Driver driver({}, settings);
        QVERIFY(isDark());
        // A restored window is fitted to the screen, and the offscreen one is small.
        driver.window.resize(1280, 720);
        driver.click("Recent folders", "lightning");
        QCOMPARE(driver.checkpointCount(), 4);
        QVERIFY(driver.column("Leaderboard", "Epoch") < 0 && driver.column("Leaderboard", "Step") > 0);
        QVERIFY(driver.find<QCheckBox>("Log scale").isChecked());
        QVERIFY(std::abs(driver.find("Leaderboard").height() - tableHeight) < 10);

        const auto faint = [&] { return driver.find<QLabel>("best topic").palette().windowText().color().lightness(); };
        const int onDark = faint();
        trigger(driver, "&Light");
        QTRY_VERIFY(faint() < onDark);
    }

    void versionOneSettingsOpen() {
        const Scratch scratch;
        Driver driver({}, QString::fromStdString(scratch.copy(fixture("settings-1.ini"), "cairn.ini")));
        QVERIFY(driver.row("Recent folders", "caf\\xe9").isValid());
        driver.open(sample("lightning"));
        QTreeView& table = driver.find("Leaderboard");
        QCOMPARE(table.columnWidth(driver.column("Leaderboard", "Step")), 123);
        QVERIFY(table.header()->visualIndex(driver.column("Leaderboard", "Size")) <
                table.header()->visualIndex(driver.column("Leaderboard", "Step")));
        QVERIFY(driver.column("Leaderboard", "Epoch") < 0);
        driver.command(Qt::Key_2);
        QVERIFY(isDark() && !driver.find<QCheckBox>("By module").isChecked());
    }

    void tablesAndPlotsLeaveAsFiles() {
        const Scratch scratch;
        writeTraining(scratch.path("run/=cmd,1.pt"), {.epoch = 1, .loss = 0.123456789});
        Driver driver;
        const Unobserved ownAccess;
        driver.open(scratch.path("run"));
        driver.command(Qt::Key_1);
        driver.click("Leaderboard", "=cmd");
        driver.press(Qt::Key_C, Qt::ControlModifier);
        QVERIFY(QGuiApplication::clipboard()->text().startsWith("'=cmd,1.pt\t"));
        driver.press(Qt::Key_S, Qt::ControlModifier | Qt::ShiftModifier);
        saveAs(driver, scratch.path("table"));
        VERIFY_CONTAINS(readFile(scratch.path("table.csv")), "\r\n\"'=cmd,1.pt\",");
        VERIFY_CONTAINS(readFile(scratch.path("table.csv")), ",0.123456789,");

        for (const char* name : {"plot.png", "plot.svg"}) {
            driver.press(Qt::Key_S, Qt::ControlModifier);
            saveAs(driver, scratch.path(name));
        }
        QCOMPARE(QImage(QString::fromStdString(scratch.path("plot.png"))).size(),
                 2 * driver.find<QWidget>("Chart 1").size());
        VERIFY_CONTAINS(readFile(scratch.path("plot.svg")), ">val_loss by step</text>");

        QDesktopServices::setUrlHandler("file", this, "noteUrl");
        driver.press(Qt::Key_F, Qt::ControlModifier | Qt::ShiftModifier);
        COMPARE_TEXT(opened_.toLocalFile().toStdString(), scratch.path("run"));
        QDesktopServices::unsetUrlHandler("file");
    }

    void everythingHasANameAKeyAndRoom() {
        Driver driver;
        driver.open(sample());
        driver.command(Qt::Key_I);
        for (const Qt::Key page : {Qt::Key_1, Qt::Key_2, Qt::Key_3, Qt::Key_4, Qt::Key_5}) {
            driver.command(page);
            const QSize needed = driver.window.minimumSizeHint();
            QVERIFY2(needed.width() <= 1280 && needed.height() <= 660,
                     qPrintable(QString("%1×%2").arg(needed.width()).arg(needed.height())));
        }
        for (const QWidget* widget : driver.window.centralWidget()->findChildren<QWidget*>()) {
            const bool isPart = widget->objectName().startsWith("qt_") || widget->inherits("QToolButton") ||
                                widget->window() != &driver.window;
            if ((widget->focusPolicy() & Qt::TabFocus) != 0 && !isPart)
                QVERIFY2(!widget->accessibleName().isEmpty(),
                         qPrintable(widget->objectName() + " in " + widget->parent()->objectName()));
        }
        QSet<QString> keys;
        driver.press(Qt::Key_F1);
        for (const QAction* action : driver.window.findChildren<QAction*>()) {
            if (const QString key = action->shortcut().toString(); !key.isEmpty()) {
                QVERIFY2(!keys.contains(key) && driver.row("Shortcuts", key).isValid(), qPrintable(key));
                keys << key;
            }
        }
        QVERIFY(keys.size() > 25);
    }

private:
    QUrl opened_;
};

QTEST_MAIN(LiveUpdatesAndSettingsTest)
#include "tst_live_updates_and_settings.moc"
