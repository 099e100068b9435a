#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/sweep.h"
#include "tests/window/driver.h"
#include "views/plots/curve_plot.h"

#include <QClipboard>
#include <QPlainTextEdit>

using namespace cairn;
using namespace cairn::test;

/// Each starts on the first screen of a sweep of forty runs at 1280 by 720, and may take three clicks.
class SevenQuestionsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void init() {
        scratch_.emplace();
        sweep_ = writeSweep(scratch_->path());
        driver_.emplace();
        driver_->open(scratch_->path());
        QCOMPARE(driver_->window.size(), QSize(1280, 720));
    }

    void cleanup() {
        const int clicks = driver_->clicks;
        driver_.reset();
        QVERIFY2(clicks <= 3, qPrintable(QString::number(clicks)));
    }

    void whichRunIsTheBestAndWhichByAccuracy() {
        COMPARE_TEXT(driver_->label("best detail").toStdString(), sweep_.byLoss.front());
        QTreeView& table = driver_->find("Leaderboard");
        for (int place = 0; place < 5; ++place) {
            COMPARE_TEXT(driver_->runAt(place).toStdString(), sweep_.byLoss.at(place));
            QVERIFY(table.viewport()->rect().intersects(table.visualRect(table.model()->index(place, 0))));
            QVERIFY(table.fontMetrics().horizontalAdvance(driver_->runAt(place)) < table.columnWidth(0));
        }
        driver_->clickTitle("Leaderboard", "val/acc");
        COMPARE_TEXT(driver_->runAt(0).toStdString(), sweep_.bestByAccuracy);
        COMPARE_TEXT(driver_->label("best detail").toStdString(), sweep_.bestByAccuracy);
    }

    void howDoTrainingAndValidationLossGoForTheTopFive() {
        std::map<bool, std::map<std::string, int>> colors;
        for (const CurveScene::Line& line : driver_->find<CurvePlot>("Chart 1").scene().lines()) {
            if (line.curve.color >= 0)
                colors[line.curve.isDashed][line.curve.label.toStdString()] = line.curve.color;
        }
        QCOMPARE(colors[true], colors[false]);
        QCOMPARE(colors[true].size(), 5U);
        for (int place = 0; place < 5; ++place)
            QCOMPARE(colors[true].at(sweep_.byLoss.at(place)), place);
        QCOMPARE(driver_->find<QComboBox>("Metric of chart 1").currentText(), "loss");
    }

    void whichHyperparameterMatteredMost() {
        driver_->turnTo("Charts", "What mattered");
        QCOMPARE(driver_->label("influence 1"), "lr");
        QCOMPARE(driver_->label("influence 2"), "augment");
        QTRY_VERIFY(!driver_->find<QLabel>("influence 2").visibleRegion().isEmpty());
    }

    void whichRunsAreBrokenAndWhereDoTheyResume() {
        driver_->pushAndWait("Review");
        QCOMPARE(cases().size(), 3U);
        for (const Sweep::Broken& broken : {sweep_.diverged, sweep_.truncated, sweep_.flipped}) {
            // Each path takes one click from the same screen.
            driver_->clicks = 1;
            auto* copy = cases().at(broken.name)->findChild<QAbstractButton*>("Copy Path");
            QTRY_VERIFY(!copy->visibleRegion().isEmpty());
            driver_->push(*copy);
            COMPARE_TEXT(QGuiApplication::clipboard()->text().toStdString(), broken.resumeFrom);
        }
    }

    void whereDidTheDivergedRunFirstBlowUp() {
        driver_->pushAndWait("Health page");
        QWidget* card = cases().at(sweep_.diverged.name);
        VERIFY_CONTAINS(card->findChild<QLabel*>("case where")->text().toStdString(), Sweep::firstBadLayer);
        driver_->push(*card->findChild<QAbstractButton*>("Show the Tensor"));
        driver_->settle();
        QVERIFY(driver_->label("tensor title").endsWith(Sweep::firstBadLayer));
        QTRY_VERIFY(driver_->label("tensor summary").contains(QRegularExpression("NaN\u00a0[1-9]")));
    }

    void whatDoesAPruneFreeAndCanItBeUndone() {
        const std::string before = describeTree(scratch_->path());
        const int count = driver_->checkpointCount();
        driver_->pushAndWait("Prune the runs");
        const QString freed = driver_->label("plan figure").section(' ', 1);
        const int leaving = driver_->label("prune summary").section(' ', 0, 0).toInt();
        QVERIFY(leaving > 40);
        driver_->pushAndWait("apply prune");
        QCOMPARE(driver_->checkpointCount(), count - leaving);
        QVERIFY2(driver_->label("toast").contains(freed), qPrintable(freed));
        driver_->pushAndWait("Undo");
        QCOMPARE(driver_->checkpointCount(), count);
        COMPARE_TEXT(describeTree(scratch_->path()), before);
    }

    void whatDoTheBestKFileAndTheTrainStateSay() {
        driver_->click("Leaderboard", QString::fromStdString(sweep_.byLoss.at(2)));
        driver_->pushAndWait("Inspect");
        QVERIFY(driver_->find("Train state").isVisible());
        QVERIFY(driver_->cell("Train state", "epoch", "Value").toInt() > 0);
        driver_->turnTo("Inspector part", "Best-k");
        const auto& yaml = driver_->find<QPlainTextEdit>("Best-k file");
        QVERIFY(yaml.isVisible());
        const std::string file =
            joinPath(parentPath(rowKey(driver_->row("Best-k record", "epoch"))), "best_k_models.yaml");
        VERIFY_CONTAINS(file, sweep_.byLoss.at(2));
        QCOMPARE(yaml.toPlainText().trimmed(), QString::fromStdString(readFile(file)).trimmed());
    }

private:
    std::map<std::string, QWidget*> cases() const {
        std::map<std::string, QWidget*> byName;
        for (QWidget* card : driver_->window.findChildren<QWidget*>("case")) {
            if (!card->isHidden())
                byName[card->accessibleName().toStdString()] = card;
        }
        return byName;
    }

    std::optional<Scratch> scratch_;
    Sweep sweep_;
    std::optional<Driver> driver_;
};

QTEST_MAIN(SevenQuestionsTest)
#include "tst_seven_questions.moc"
