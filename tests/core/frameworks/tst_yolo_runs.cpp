#include "core/ops/choose/choose.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"
#include "tests/support/vision_runs.h"

#include <fmt/format.h>

#include <array>

using namespace cairn;
using namespace cairn::test;
using namespace cairn::test::vision;

namespace {

struct YoloSave {
    int epoch = 0;
    bool isStripped = false;
    Entries more = {{"opt", dict({{"epochs", integer(9)}})}};
    double bestFitness = 1;
};

/// As YOLOv5 and the first releases of Ultralytics write it, with the raw weights beside their average.
void writeYolo(const std::string& path, const YoloSave& save) {
    TorchFile file;
    Entries entries{{"epoch", integer(-1)}, {"best_fitness", none}, {"ema", none}, {"optimizer", none}};
    if (!save.isStripped)
        entries = {{"epoch", integer(save.epoch)},
                   {"best_fitness", real(save.bestFitness)},
                   {"ema", weightsIn(file, save.epoch)},
                   {"optimizer", optimizerIn(file)}};
    entries.emplace_back("model", weightsIn(file, save.isStripped ? save.epoch : 100 + save.epoch));
    entries.insert(entries.end(), save.more.begin(), save.more.end());
    file.write(path, dict(entries));
}

Entries ultralyticsEntries(const Entries& scores, const std::string& data = "mine.yaml") {
    return {{"train_args", dict({{"data", text(data)}})}, {"train_metrics", dict(scores)}};
}

/// The second of its four epochs is the fittest, though the third has the higher mAP50.
constexpr std::string_view paddedLog = "   epoch,   metrics/mAP_0.5,  metrics/mAP_0.5:0.95\n"
                                       "       0,               0.3,                   0.1\n"
                                       "       1,               0.6,                   0.5\n"
                                       "       2,               0.9,                   0.4\n"
                                       "       3,               0.5,                   0.2\n";

} // namespace

/// Ultralytics and YOLOv5, in folders that people have changed. `tst_runs` holds the fixtures against their truth.
class YoloRunsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void ultralyticsNeedsOnlyItsBestFile_data() {
        QTest::addColumn<QStringList>("lost");
        QTest::addColumn<QString>("start");
        QTest::newRow("whole") << QStringList() << "";
        QTest::newRow("from weights") << QStringList() << "/weights";
        QTest::newRow("from the file") << QStringList() << "/weights/best.pt";
        QTest::newRow("no settings") << QStringList{"args.yaml"} << "";
        QTest::newRow("no log") << QStringList{"args.yaml", "results.csv", "weights/last.pt"} << "";
    }
    void ultralyticsNeedsOnlyItsBestFile() {
        QFETCH(QStringList, lost);
        QFETCH(QString, start);
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/ultralytics"), "run");
        for (const QString& name : lost)
            removePath(joinPath(folder, name.toStdString()));
        const QJsonObject truth =
            readJson(fixture("runs/ultralytics.truth.json"))["checkpoints"].toObject()["weights/best.pt"].toObject();
        const RunPtr run = runAt(folder + start.toStdString());
        COMPARE_TEXT(run->layout, "ultralytics");
        COMPARE_TEXT(run->home, folder);
        COMPARE_TEXT(nameOfRow(bestOf(*run)), "best.pt");
        QCOMPARE(epochOf(run, "best.pt"), truth["epoch"].toDouble());
        const Curve& fitness = run->history->curves.at("fitness");
        QCOMPARE(fitness.size(), 7U);
        QVERIFY(std::abs(pointAt(fitness, truth["epoch"].toInt())->value - scoreOf(run, "best.pt")) < 1e-5);
        COMPARE_TEXT(settingOf(run, "imgsz"), "32");
    }

    void ultralyticsShipsItsAverageAndResumesFromAnUnstrippedFile() {
        const RunPtr run = runAt(fixture("runs/ultralytics"));
        COMPARE_TEXT(firstExported(rowOf(run, "epoch6.pt")), "model.0.conv.weight from ema.model.0.conv.weight");
        COMPARE_TEXT(firstExported(rowOf(run, "last.pt")), "model.0.conv.weight from model.model.0.conv.weight");
        QVERIFY(isCopyOf(rowOf(run, "epoch6.pt"), rowOf(run, "last.pt")));
        COMPARE_TEXT(nameOfRow(resumeCandidates(*run).front()), "epoch6.pt");
        COMPARE_TEXT(removedBy(fixture("runs/ultralytics"), {.keepLast = 1}), "weights/epoch0.pt weights/epoch3.pt");
    }

    void anotherTrainingsLogGivesWayToTheCopyInACheckpoint() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/ultralytics"), "run");
        scratch.write("run/results.csv", "epoch,metrics/mAP50-95(B),train/other\n1,0.9,5\n2,0.8,5\n");
        const RunPtr run = runAt(folder);
        QCOMPARE(run->history->curves.at("fitness").size(), 7U);
        QVERIFY(!rowOf(run, "epoch0.pt").score("train/other"));
    }

    void fitnessFollowsTheFormulaOfTheRelease_data() {
        QTest::addColumn<double>("stored");
        QTest::addColumn<double>("expected");
        QTest::newRow("with mAP50") << 0.44 + 0.24 << 0.1 * (0.4 + 0.2) + 0.9 * (0.2 + 0.1);
        QTest::newRow("without") << 0.4 + 0.2 << 0.2 + 0.1;
        QTest::newRow("the user's own") << 0.123 << -1.0;
    }
    void fitnessFollowsTheFormulaOfTheRelease() {
        QFETCH(double, stored);
        QFETCH(double, expected);
        const Scratch scratch;
        scratch.write("results.csv", "epoch,metrics/mAP50(B),metrics/mAP50-95(B),metrics/mAP50(M),metrics/mAP50-95(M)\n"
                                     "1,0.4,0.2,0.2,0.1\n2,0.8,0.4,0.6,0.2\n");
        const Entries scores{{"metrics/mAP50(B)", real(0.8)},
                             {"metrics/mAP50-95(B)", real(0.4)},
                             {"metrics/mAP50(M)", real(0.6)},
                             {"metrics/mAP50-95(M)", real(0.2)},
                             {"fitness", real(stored)}};
        writeYolo(scratch.path("best.pt"), {1, true, ultralyticsEntries(scores)});
        const RunPtr run = runAt(scratch.path());
        QCOMPARE(epochOf(run, "best.pt"), 2);
        const Curve* fitness = run->history->find("fitness");
        QCOMPARE(fitness != nullptr ? fitness->front().value : -1, expected);
    }

    void aScoreHalfwayBetweenTwoRowsIsOfTheOneThatPrintedIt() {
        const Scratch scratch;
        scratch.write("results.csv", "epoch,metrics/mAP50-95(B),val/loss\n1,0,3.9816\n2,0,3.9815\n");
        const Entries scores{{"metrics/mAP50-95(B)", real(0)}, {"val/loss", real(3.98155)}, {"fitness", real(0)}};
        writeYolo(scratch.path("best.pt"), {1, true, ultralyticsEntries(scores)});
        QCOMPARE(epochOf(runAt(scratch.path()), "best.pt"), 2);
    }

    void anEpochThatWasNotValidatedHasNoFitness() {
        const Scratch scratch;
        scratch.write("results.csv", "epoch,train/loss,metrics/mAP50-95(B)\n1,3,0\n2,2,0.4\n");
        writeYolo(scratch.path("epoch0.pt"),
                  {0, false, ultralyticsEntries({{"metrics/mAP50-95(B)", integer(0)}, {"fitness", none}})});
        writeYolo(scratch.path("epoch1.pt"),
                  {1, false, ultralyticsEntries({{"metrics/mAP50-95(B)", real(0.4)}, {"fitness", real(0.4)}})});
        QCOMPARE(scoreOf(runAt(scratch.path()), "epoch0.pt"), -1);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
    }

    void aLogThatStartsAtZeroIsOfAnEarlyUltralytics() {
        const Scratch scratch;
        scratch.write("results.csv", "epoch,metrics/mAP50(B),metrics/mAP50-95(B)\n0,0.3,0.1\n1,0.6,0.5\n2,0.9,0.4\n");
        const Entries settings{{"train_args", dict({})}};
        writeYolo(scratch.path("best.pt"), {1, true, settings});
        writeYolo(scratch.path("epoch2.pt"), {2, false, settings});
        const RunPtr run = runAt(scratch.path());
        QCOMPARE(std::pair(epochOf(run, "best.pt"), epochOf(run, "epoch2.pt")), std::pair(1.0, 2.0));
        QCOMPARE(scoreOf(run, "epoch2.pt"), 0.45);
    }

    void aReleasedModelNeitherRanksNorTakesOverAFolder() {
        const Scratch scratch;
        writeYolo(scratch.path("yolo11n.pt"), {1, true, ultralyticsEntries({{"fitness", real(0.9)}}, "coco.yaml")});
        scratch.copy(fixture("runs/ultralytics"), "runs/detect/train");
        const auto runs = scan(scratch.path(), allFrameworks(), {}, {}).runs;
        COMPARE_TEXT(chooseBest(runs, scratch.path()).checkpoint->name, "best.pt");
        removePath(scratch.path("runs"));
        writeSaves(scratch.path(), {{"net_epoch1.pt", Payload::Weights, {{"val_loss", 0.2}}}});
        COMPARE_TEXT(runAt(scratch.path())->layout, "plain");
        COMPARE_TEXT(runAt(scratch.path())->monitor, "val_loss");
    }

    void anExportIsNotTheLatest() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/ultralytics-interrupted"), "run");
        writeSaves(folder + "/weights", {{"last.pth"}});
        COMPARE_TEXT(nameOfRow(latestOf(*runAt(folder))), "last.pt");
    }

    void gatheredModelsAreNoSeries() {
        const Scratch scratch;
        for (const int number : {1, 2, 3}) {
            const std::string score = real(0.1 * number);
            Entries entries = ultralyticsEntries({{"metrics/mAP50-95(B)", score}, {"fitness", score}});
            entries.emplace_back("train_results",
                                 dict({{"epoch", list({integer(number)})}, {"metrics/mAP50-95(B)", list({score})}}));
            writeYolo(scratch.path(fmt::format("best_{}.pt", number)), {number, true, entries});
        }
        QCOMPARE(epochOf(runAt(scratch.path()), "best_2.pt"), 2);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}), "");
    }

    void aLookAlikeFolderIsNotClaimed() {
        const Scratch scratch;
        scratch.write("args.yaml", "lr: 1\n");
        scratch.write("results.csv", "epoch,val_loss\n1,0.5\n2,0.4\n");
        writeSaves(scratch.path("weights"), {{"best.pt"}, {"last.pt"}});
        COMPARE_TEXT(runAt(scratch.path())->layout, "plain");
    }

    void yolov5IsRankedByItsLog() {
        const Scratch scratch;
        scratch.write("results.csv", paddedLog);
        makeFolder(scratch.path("weights"));
        for (const int epoch : {0, 2})
            writeYolo(scratch.path(fmt::format("weights/epoch{}.pt", epoch)), {epoch});
        writeYolo(scratch.path("weights/best.pt"), {1, true});
        writeYolo(scratch.path("weights/last.pt"), {3, true});
        const RunPtr run = runAt(scratch.path());
        COMPARE_TEXT(run->layout, "yolov5");
        COMPARE_TEXT(nameOfRow(bestOf(*run)), "best.pt");
        QCOMPARE(std::pair(epochOf(run, "best.pt"), epochOf(run, "last.pt")), std::pair(1.0, 3.0));
        QCOMPARE(scoreOf(run, "best.pt"), 0.51);
        QCOMPARE(scoreOf(run, "epoch2.pt"), 0.45);
        QCOMPARE(rowOf(run, "epoch2.pt").parameters, parameters);
        COMPARE_TEXT(firstExported(rowOf(run, "epoch2.pt")), "fc.weight from ema.fc.weight");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "weights/epoch0.pt");
    }

    void yolov5WithoutALogScoresOnlyItsBest() {
        const Scratch scratch;
        writeYolo(scratch.path("best.pt"), {.epoch = 1, .bestFitness = 0.5});
        writeYolo(scratch.path("last.pt"), {.epoch = 2, .bestFitness = 0.5});
        const RunPtr run = runAt(scratch.path());
        QCOMPARE(std::pair(scoreOf(run, "best.pt"), scoreOf(run, "last.pt")), std::pair(0.5, -1.0));
    }

    void yolov5ReadsItsOldLog() {
        const Scratch scratch;
        scratch.write("results.txt", "  0/2  3.1G  0.1 0.2 0.3 0.6  12 640  0.5 0.5 0.6 0.5  0.1 0.1 0.1\r\n"
                                     "  1/2  3.1G  0.1 0.2 0.3 0.4 0.6  12 640  0.5 0.5 0.9 0.4  0.1 0.1 0.1\r\n"
                                     "  2/2  3.1G  0.1 0.2");
        writeYolo(scratch.path("best.pt"), {0, true});
        const RunPtr run = runAt(scratch.path());
        QCOMPARE(scoreOf(run, "best.pt"), 0.51);
        QCOMPARE(run->history->curves.at("fitness").size(), 2U);
        QVERIFY(run->warnings.empty());
    }

    void anEarlierTrainingsFilesTakeNoSlotOfTheNewOne() {
        const Scratch scratch;
        for (const int epoch : {0, 1, 7, 8})
            writeYolo(scratch.path(fmt::format("epoch{}.pt", epoch)), {epoch});
        writeYolo(scratch.path("last.pt"), {2});
        COMPARE_TEXT(nameOfRow(latestOf(*runAt(scratch.path()))), "last.pt");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}), "epoch0.pt epoch7.pt");
    }

    void aBestThatCannotBeReadIsNotPassedOverInSilence() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/ultralytics"), "run");
        scratch.write("run/weights/best.pt", "");
        const RunPtr run = runAt(folder);
        QVERIFY(scoreOf(run, "best.pt") > scoreOf(run, "last.pt"));
        QVERIFY(!chooseBest({&run, 1}, folder).remarks.empty());
    }
};

QTEST_APPLESS_MAIN(YoloRunsTest)
#include "tst_yolo_runs.moc"
