/// Which of the logs near a run are its own.
#include "core/base/clock.h"
#include "core/runs/scan/scan.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/event_writer.h"
#include "tests/support/logged_loop.h"
#include "tests/support/saves.h"

using namespace cairn;
using namespace cairn::test;

namespace {

const Losses reversed(losses.rbegin(), losses.rend());

} // namespace

class LogFindingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aLogRanksALoopWhereverItLies_data() {
        QTest::addColumn<QString>("saves");
        QTest::addColumn<QString>("log");
        const auto add = [](const char* saves, const char* log) {
            QTest::addRow("%s, %s", saves, log) << saves << log;
        };
        add("run", "run/log.csv");
        add("run", "run/tuesday.csv");
        add("run", "run/train_log.txt");
        add("run", "run/logs/first/metrics.csv");
        add("run/checkpoints", "run/history.csv");
        add("run/checkpoints", "run/checkpoints/log.csv");
        add("run/saved_models", "run/tb_logs/log.csv");
        add("checkpoints/first", "logs/first.csv");
        add("checkpoints/first", "runs/first/metrics.csv");
    }
    void aLogRanksALoopWhereverItLies() {
        QFETCH(QString, saves);
        QFETCH(QString, log);
        const Scratch scratch;
        const std::string folder = scratch.path(saves.toStdString());
        writeLoop(folder);
        scratch.write(log.toStdString(), table(losses));
        scratch.write("logs/second.csv", table(reversed));
        COMPARE_TEXT(bestIn(folder), "model_epoch3.pt");
        COMPARE_TEXT(removedBy(folder, {.keepBest = 2}), "model_epoch1.pt model_epoch2.pt model_epoch5.pt");
        const RunPtr alone = runIn(joinPath(folder, "model_epoch4.pt"));
        const Metric& score = alone->checkpoints.at(0).metrics.at("val_loss");
        QCOMPARE(score.value, losses[3]);
        QCOMPARE(score.loggedAt.value().position, 4.0);
        COMPARE_TEXT(fileName(alone->logs.at(score.loggedAt.value().log).path), fileName(log.toStdString()));
    }

    void aLogFromAnotherMonthNeedsTheUsersWord() {
        constexpr std::int64_t month = nanosecondsPerSecond * 30 * 24 * 3600;
        const Scratch scratch;
        writeLoop(scratch.path("earlier"));
        setModified(scratch.write("earlier/log.csv", table(losses)), nowNs() - month);
        writeLoop(scratch.path("later"));
        Scalars scalars;
        for (int i = 0; i < std::ssize(losses); ++i)
            scalars.push_back({"val_loss", i + 1, static_cast<float>(losses[i])});
        scratch.write("later/events.out.tfevents.1.host",
                      eventFile(scalars, static_cast<double>(nowNs() + month) / nanosecondsPerSecond));
        writeLoop(scratch.path("rerun"));
        setModified(scratch.path("rerun/model_epoch6.pt"), nowNs() - month);
        scratch.write("rerun/log.csv", table(losses));
        for (const char* run : {"earlier", "later", "rerun"}) {
            QCOMPARE(remedyIn(scratch.path(run)), Remedy::LogOffset);
            COMPARE_TEXT(removedBy(scratch.path(run), {.keepBest = 1}), "");
            COMPARE_TEXT(bestIn(scratch.path(run), {.logOffset = 0}), "model_epoch3.pt");
        }
    }

    void aLogThatIsNamedAfterAnotherModelIsNotTaken_data() {
        QTest::addColumn<QString>("saves");
        QTest::addColumn<QString>("log");
        QTest::addColumn<bool>("isTaken");
        QTest::newRow("another fold") << "fold0_epoch#.pt"
                                      << "log_fold1.csv" << false;
        QTest::newRow("the same fold") << "fold1_epoch#.pt"
                                       << "log_fold_01.csv" << true;
        QTest::newRow("another network") << "resnet_epoch#.pt"
                                         << "vit_log.csv" << false;
        QTest::newRow("the same network") << "resnet18_epoch#.pt"
                                          << "resnet_log.csv" << true;
        QTest::newRow("a data set") << "resnet_epoch#.pt"
                                    << "cifar10_log.csv" << true;
    }
    void aLogThatIsNamedAfterAnotherModelIsNotTaken() {
        QFETCH(QString, saves);
        QFETCH(QString, log);
        QFETCH(bool, isTaken);
        const Scratch scratch;
        writeSaves(scratch.path(), numbered(saves.toStdString(), {1, 2, 3, 4, 5, 6}));
        const std::string path = scratch.write(log.toStdString(), table(losses));
        QCOMPARE(!removedBy(scratch.path(), {.keepBest = 1}).empty(), isTaken);
        VERIFY_CONTAINS(bestIn(scratch.path(), {.log = path}), "epoch3");
    }

    void aLogOfAnotherTrainingIsNotTaken() {
        const Scratch scratch;
        writeSaves(scratch.path(), {{"epoch_1.pt", Payload::Weights, {{"epoch", 1}, {"val_loss", 0.11}}},
                                    {"epoch_2.pt", Payload::Weights, {{"epoch", 2}, {"val_loss", 0.22}}}});
        scratch.write("log.csv", table({0.9, 0.6}));
        const RunPtr run = runIn(scratch.path());
        COMPARE_TEXT(proofIn(*run), "");
        QVERIFY(run->history->curves.empty());
        COMPARE_TEXT(bestOf(*run)->name, "epoch_1.pt");
    }

    void aFolderOrFileNamesTheSplit() {
        const Scratch scratch;
        writeLoop(scratch.path());
        scratch.write("logs/train/events.out.tfevents.1.a", events("loss", reversed));
        scratch.write("logs/validation/events.out.tfevents.1.a", events("loss", losses));
        COMPARE_TEXT(runIn(scratch.path())->monitor, "validation/loss");
        COMPARE_TEXT(bestIn(scratch.path()), "model_epoch3.pt");
    }

    void theLogsOfAResumedJobAreOne() {
        const Scratch scratch;
        writeLoop(scratch.path());
        scratch.write("log_1.csv", table({losses[0], losses[1], losses[2], 0.01}));
        scratch.write("log_2.csv", table({losses[3], losses[4], losses[5]}, 4));
        COMPARE_TEXT(bestIn(scratch.path()), "model_epoch3.pt");
    }

    void oneLogInTwoFormsIsNoRivalry() {
        const Scratch scratch;
        writeLoop(scratch.path());
        scratch.write("log.csv", table(losses));
        scratch.write("events.out.tfevents.1.a", events("val_loss", losses, 0));
        COMPARE_TEXT(bestIn(scratch.path()), "model_epoch3.pt");
    }

    void twoLogsThatFitNeedTheUser() {
        const Scratch scratch;
        writeLoop(scratch.path());
        scratch.write("log_a.csv", table(losses));
        const std::string second = scratch.write("log_b.csv", table(reversed));
        QCOMPARE(remedyIn(scratch.path()), Remedy::Log);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
        QCOMPARE(doubtsOf(scratch.path(), {.keepBest = 1}).at(0).remedy, Remedy::Log);
        COMPARE_TEXT(bestIn(scratch.path(), {.log = second}), "model_epoch4.pt");
    }

    void aLogIsOfTheFoldThatItIsNamedAfter() {
        const Scratch scratch;
        writeSaves(scratch.path(), numbered("fold1_epoch#.pt", {1, 2, 3}));
        writeSaves(scratch.path(), numbered("fold2_epoch#.pt", {1, 2, 3}));
        const std::string shared = scratch.write("log.csv", table({0.5, 0.1, 0.3}));
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1, .ranking = {.log = shared}}), "");
        renamePath(shared, scratch.path("log_fold_1.csv"));
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "fold1_epoch1.pt");
    }

    void aLogAboveTwoSaveFoldersIsOfNeither() {
        const Scratch scratch;
        writeLoop(scratch.path("weights"));
        writeLoop(scratch.path("models"));
        scratch.write("log.csv", table(losses));
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
    }

    void aNamedLogMustExistAndFitOneRun() {
        const Scratch scratch;
        writeLoop(scratch.path("runs/a"));
        writeLoop(scratch.path("runs/b"));
        const std::string log = scratch.write("notes.csv", table(losses));
        VERIFY_REFUSED(runIn(scratch.path("runs/a"), {.log = scratch.path("absent.csv")}), ErrorCode::NotFound,
                       "absent.csv");
        VERIFY_REFUSED(runIn(scratch.path("runs/a"), {.log = scratch.write("text.csv", "hello\n")}), ErrorCode::Usage,
                       "text.csv");
        VERIFY_ADVISED(removedBy(scratch.path("runs"), {.keepBest = 1, .ranking = {.log = log}}), ErrorCode::Usage,
                       Remedy::NameOneRun);
    }

    void aDamagedLogIsNamedAndTheRunStillLists() {
        const Scratch scratch;
        writeLoop(scratch.path());
        scratch.write("history.json", "{\n\"val_loss\": [0.5, 0.");
        scratch.write("labels.csv", "path,label\na.png,1\nb.png,oops2\n");
        const RunPtr run = runIn(scratch.path());
        QCOMPARE(run->checkpoints.size(), 6U);
        QCOMPARE(run->warnings.size(), 1U);
        VERIFY_CONTAINS(run->warnings.front(), "history.json");
    }

    void whatALoopPrintedRanksItWhereNothingElseDoes() {
        const Scratch scratch;
        writeLoop(scratch.path(), {1, 2, 3});
        scratch.write("logs/train.log",
                      "Starting\nEpoch 1, Val Loss: 0.5\nEpoch 2, Val Loss: 0.25\nEpoch 3, Val Loss: 0.75\n");
        COMPARE_TEXT(bestIn(scratch.path()), "model_epoch2.pt");
        scratch.write("log.csv", table({0.1, 0.2, 0.3}));
        QCOMPARE(runIn(scratch.path())->logs.size(), 1U);
    }

    void aRunThatSavedNothingIsFoundOnlyWhereAskedFor() {
        const Scratch scratch;
        writeLoop(scratch.path("whole/weights"));
        scratch.write("whole/log.csv", table(losses));
        scratch.write("whole/eval/scores.csv", table(losses));
        scratch.write("died/logs/log.csv", table({1.4, 1.2}));
        scratch.write("died/config.yaml", "lr: 0.5\n");
        scratch.write("died_at_once/metrics.csv", "epoch,train_loss,val_loss\n");
        scratch.write("data/labels.csv", "path,label\na.png,1\n");
        scratch.write("paper/results.csv", "model,accuracy\na,0.5\nb,0.75\n");
        QCOMPARE(scan(scratch.path(), allFrameworks(), {}, {}).runs.size(), 1U);
        const ScanResult result = scan(scratch.path(), allFrameworks(), {.listsEmptyRuns = true}, {});
        std::string homes;
        for (const RunPtr& run : result.runs)
            homes += std::string(relativePath(run->home, scratch.path())) + ' ';
        COMPARE_TEXT(homes, "whole died died_at_once ");
        COMPARE_TEXT(result.runs.at(1)->monitor, "val_loss");
        COMPARE_TEXT(result.runs.at(1)->hyperparameterFile, scratch.path("died/config.yaml"));
        const ScanOptions byTraining{.ranking = {.metric = "train_loss", .mode = Mode::Max}, .listsEmptyRuns = true};
        writeSaves(scratch.path("bare"), {{"best.pt"}});
        scratch.write("bare/log.csv", table(losses));
        QCOMPARE(scan(scratch.path("died"), allFrameworks(), byTraining, {}).runs.at(0)->mode, Mode::Max);
        COMPARE_TEXT(scan(scratch.path("bare"), allFrameworks(), byTraining, {}).runs.at(0)->monitor, "train_loss");
    }
};

QTEST_APPLESS_MAIN(LogFindingTest)
#include "tst_log_finding.moc"
