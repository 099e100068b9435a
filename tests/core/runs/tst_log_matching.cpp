#include "core/base/clock.h"
#include "core/ops/choose/choose.h"
#include "core/runs/scan/scan.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/event_writer.h"
#include "tests/support/saves.h"

#include <fmt/format.h>

#include <random>

using namespace cairn;
using namespace cairn::test;

namespace {

using Losses = std::vector<double>;

/// The third epoch is the best.
const Losses losses{0.9132, 0.6271, 0.3054, 0.4418, 0.5763, 0.7349};
const Losses reversed(losses.rbegin(), losses.rend());

std::string table(const Losses& values, int firstEpoch = 1) {
    std::string text = "epoch,train_loss,val_loss\n";
    for (int i = 0; i < std::ssize(values); ++i)
        text += fmt::format("{},{:.4f},{}\n", firstEpoch + i, 1.0 / (i + 2), values[i]);
    return text;
}

std::string events(const std::string& tag, const Losses& values, int first = 1, int spacing = 1) {
    Scalars scalars;
    for (int i = 0; i < std::ssize(values); ++i)
        scalars.push_back({tag, first + i * spacing, static_cast<float>(values[i])});
    return eventFile(scalars);
}

void writeLoop(const std::string& folder, const std::vector<int>& epochs = {1, 2, 3, 4, 5, 6}) {
    writeSaves(folder, numbered("model_epoch#.pt", epochs));
}

RunPtr runIn(const std::string& folder, const RankOptions& options = {}) {
    return scan(folder, allFrameworks(), {options}, {}).runs.at(0);
}

std::string bestIn(const std::string& folder, const RankOptions& options = {}) {
    const RunPtr run = runIn(folder, options);
    const Checkpoint* best = bestOf(*run);
    return best != nullptr ? best->name : "";
}

Remedy remedyIn(const std::string& folder, const RankOptions& options = {}) {
    return findBest(*runIn(folder, options)).doubt.value_or(Doubt{}).remedy;
}

std::string proofIn(const Run& run) {
    const std::optional<LogMatch> match = run.logs.at(0).match;
    return match ? fmt::format("{} {}", nameOf(match->proof), match->offset) : "";
}

/// The epochs, from 0, that a loop with this habit leaves on the disk.
std::vector<int> epochsKept(int habit, const Losses& values, int period) {
    const int count = static_cast<int>(values.size());
    Losses sorted = values;
    std::ranges::sort(sorted);
    std::vector<int> kept;
    for (int epoch = 0; epoch < count; ++epoch) {
        const bool improves = values[epoch] == *std::min_element(values.begin(), values.begin() + epoch + 1);
        const bool isAmongBest = values[epoch] <= sorted[period - 1];
        const std::array keeps{true,       (epoch + 1) % period == 0, epoch % period == 0,
                               improves,   epoch >= count - period,   isAmongBest || epoch == count - 1,
                               isAmongBest};
        if (keeps.at(habit))
            kept.push_back(epoch);
    }
    return kept;
}

} // namespace

class LogMatchingTest : public QObject {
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

    void theOffsetIsProvedOrLeftOpen_data() {
        QTest::addColumn<std::vector<int>>("epochs");
        QTest::addColumn<int>("firstRow");
        QTest::addColumn<QString>("proof");
        const auto add = [](const char* name, const std::vector<int>& epochs, int firstRow, const char* proof) {
            QTest::newRow(name) << epochs << firstRow << proof;
        };
        add("both from 1", {1, 2, 3, 4, 5, 6}, 1, "equal_ranges 0");
        add("both from 0", {0, 1, 2, 3, 4, 5}, 0, "equal_ranges 0");
        add("the log from 0", {1, 2, 3, 4, 5, 6}, 0, "equal_ranges -1");
        add("the names from 0", {0, 1, 2, 3, 4, 5}, 1, "equal_ranges 1");
        add("every second", {2, 4, 6}, 1, "same_end 0");
        add("every second, the log from 0", {2, 4, 6}, 0, "same_end -1");
        add("every third, the names from 0", {2, 5}, 1, "same_end 1");
        add("the last two, or two that improved", {4, 5}, 0, "");
        add("the log was begun afresh on resuming", {1, 2, 3, 4, 5, 6, 7, 8, 9}, 1, "");
        add("the last three, or the best three", {3, 4, 5}, 0, "");
        add("after a prune, the log from 0", {3, 4, 6}, 0, "improvements -1");
        add("improvements", {0, 1, 2}, 1, "improvements 1");
        add("the last row is yet to come", {1, 2, 3, 4, 5, 6, 7}, 1, "same_start 0");
        add("one save short, the log from 1", {1, 2, 3, 4, 5}, 1, "");
        add("one save short, the log from 0", {1, 2, 3, 4, 5}, 0, "");
        add("an untrained save, or a missing row", {0, 1, 2, 3, 4, 5, 6}, 0, "");
        add("sparse, and the log goes on", {2, 4}, 1, "");
    }
    void theOffsetIsProvedOrLeftOpen() {
        QFETCH(std::vector<int>, epochs);
        QFETCH(int, firstRow);
        QFETCH(QString, proof);
        const Scratch scratch;
        writeLoop(scratch.path(), epochs);
        scratch.write("log.csv", table(losses, firstRow));
        COMPARE_TEXT(proofIn(*runIn(scratch.path())), proof.toStdString());
        if (proof.isEmpty()) {
            QCOMPARE(remedyIn(scratch.path()), Remedy::LogOffset);
            COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
            VERIFY_ADVISED(chooseCheckpoint(scratch.path(), {}), ErrorCode::Usage, Remedy::LogOffset);
        }
    }

    void noHabitGivesANeighboursScore() {
        std::mt19937 random(17); // NOLINT(bugprone-random-generator-seed): the cases must be the same in every run.
        const auto between = [&](int low, int high) { return low + static_cast<int>(random() % (high - low + 1)); };
        int matched = 0;
        constexpr int trials = 700;
        for (int trial = 0; trial < trials; ++trial) {
            Losses values(between(6, 24));
            for (std::size_t i = 0; i < values.size(); ++i)
                values[i] = 1.0 / static_cast<double>(i + 1) + between(0, 100'000) * 2e-6;
            const int firstName = between(0, 1);
            const int firstRow = between(0, 1);
            std::vector<int> names = epochsKept(trial % 7, values, between(2, 5));
            std::ranges::for_each(names, [&](int& name) { name += firstName; });
            const Scratch scratch;
            writeLoop(scratch.path(), names);
            scratch.write("log.csv", table(values, firstRow));
            const RunPtr run = runIn(scratch.path());
            const std::optional<LogMatch> match = run->logs.at(0).match;
            matched += match ? 1 : 0;
            QVERIFY2(!match || match->offset == firstRow - firstName,
                     fmt::format("habit {}: {} for saves {}, beside rows {} to {}", trial % 7, proofIn(*run),
                                 namesIn(scratch.path()), firstRow, firstRow + values.size() - 1)
                         .c_str());
        }
        QVERIFY2(matched > trials / 2, std::to_string(matched).c_str());
    }

    void epochsAreShownAsTheLogCountsThem() {
        const Scratch scratch;
        writeLoop(scratch.path(), {0, 1, 2, 3, 4, 5});
        scratch.write("log.csv", table(losses));
        const RunPtr run = runIn(scratch.path());
        COMPARE_TEXT(bestOf(*run)->name, "model_epoch2.pt");
        QCOMPARE(bestOf(*run)->epoch, 3.0);
    }

    void theUserCanGiveTheOffset() {
        const Scratch scratch;
        writeLoop(scratch.path(), {2, 4});
        scratch.write("log.csv", table(losses));
        COMPARE_TEXT(bestIn(scratch.path(), {.logOffset = 0}), "model_epoch4.pt");
        COMPARE_TEXT(bestIn(scratch.path(), {.logOffset = 1}), "model_epoch2.pt");
    }

    void aRowFromBeforeTrainingIsNoEpoch() {
        const Scratch scratch;
        writeLoop(scratch.path(), {0, 1, 2, 3, 4, 5});
        scratch.write("log.csv", replaced(table(losses), "val_loss\n", "val_loss\n0,,2.5\n"));
        COMPARE_TEXT(bestIn(scratch.path()), "model_epoch2.pt");
    }

    void aSaveThatAwaitsItsRowProvesNoEnd() {
        const Scratch scratch;
        writeLoop(scratch.path(), {4, 5, 6});
        const std::string log = scratch.write("log.csv", table(losses));
        COMPARE_TEXT(proofIn(*runIn(scratch.path())), "same_end 0");
        setModified(log, fileInfo(scratch.path("model_epoch5.pt"), {}).modifiedNs + nanosecondsPerSecond);
        COMPARE_TEXT(proofIn(*runIn(scratch.path())), "");
    }

    void placeholdersAreNoScores_data() {
        QTest::addColumn<Losses>("values");
        QTest::addColumn<QString>("removed");
        QTest::newRow("zeros") << Losses{0, 0.7, 0, 0.3, 0, 0.5} << "model_epoch2.pt";
        QTest::newRow("minus ones") << Losses{-1, 0.7, -1, 0.3, -1, 0.5} << "model_epoch2.pt";
        QTest::newRow("NaN") << Losses{NAN, 0.7, NAN, 0.3, NAN, 0.5} << "model_epoch2.pt";
        QTest::newRow("before the first evaluation") << Losses{0, 0, 0, 0.3, 0.4, 0.5} << "model_epoch5.pt";
        QTest::newRow("a real zero") << Losses{0.5, 0.1, 0.001, 0, 0.002, 0.003}
                                     << "model_epoch1.pt model_epoch2.pt model_epoch3.pt model_epoch5.pt";
        QTest::newRow("a tie of rounded scores")
            << Losses{0.9, 0.8, 0.7, 0.31, 0.31, 0.5} << "model_epoch1.pt model_epoch2.pt model_epoch3.pt";
    }
    void placeholdersAreNoScores() {
        QFETCH(Losses, values);
        QFETCH(QString, removed);
        const Scratch scratch;
        writeLoop(scratch.path());
        scratch.write("log.csv", table(values));
        COMPARE_TEXT(bestIn(scratch.path()), "model_epoch4.pt");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), removed.toStdString());
    }

    void severalRowsForEachEpochGiveNoScore_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QByteArray>("text");
        QTest::newRow("folds") << "log.csv"
                               << QByteArray("fold,epoch,val_loss\n0,1,.9\n0,2,.2\n0,3,.5\n1,1,.1\n1,2,.8\n1,3,.7\n");
        QTest::newRow("batches") << "log.csv" << QByteArray("epoch,val_loss\n1,.9\n1,.1\n2,.2\n2,.3\n3,.5\n3,.6\n");
        QByteArray lines;
        for (const char* model : {"a", "b"}) {
            for (int epoch = 1; epoch <= 3; ++epoch)
                lines += fmt::format(R"({{"model": "{}", "epoch": {}, "val_loss": 0.{}}})"
                                     "\n",
                                     model, epoch, epoch)
                             .c_str();
        }
        QTest::newRow("models") << "log.jsonl" << lines;
    }
    void severalRowsForEachEpochGiveNoScore() {
        QFETCH(QString, name);
        QFETCH(QByteArray, text);
        const Scratch scratch;
        writeLoop(scratch.path(), {1, 2, 3});
        scratch.write(name.toStdString(), text.toStdString());
        QCOMPARE(remedyIn(scratch.path()), Remedy::Log);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1, .ranking = {.logOffset = 0}}), "");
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

    void storedTrainingScoresThatTheLogLacksWithholdTheProof() {
        const Scratch scratch;
        std::vector<Save> saves = numbered("model_epoch#.pt", {1, 2, 3, 4, 5, 6});
        for (std::size_t i = 0; i < saves.size(); ++i)
            saves[i].numbers["train_loss"] = 2.71828 + static_cast<double>(i);
        writeSaves(scratch.path(), saves);
        scratch.write("log.csv", table(losses));
        COMPARE_TEXT(proofIn(*runIn(scratch.path())), "");
    }

    void averagedWeightsTakeTheirOwnScore() {
        const Scratch scratch;
        writeSaves(scratch.path(), numbered("ema_epoch#.pt", {1, 2, 3}));
        scratch.write("log.csv", "epoch,val_loss,ema_val_loss\n1,0.2,0.6\n2,0.4,0.3\n3,0.5,0.4\n");
        QCOMPARE(runIn(scratch.path())->checkpoints.at(1).score("val_loss"), 0.3);
    }

    void aStoredTrainingLossProvesTheOffset() {
        const Scratch scratch;
        writeSaves(scratch.path(), {{"ckpt_epoch2.pt", Payload::Resumable, {{"epoch", 2}, {"loss", 1.0 / 4}}},
                                    {"ckpt_epoch4.pt", Payload::Resumable, {{"epoch", 4}, {"loss", 1.0 / 6}}}});
        scratch.write("log.csv", table({0.9, 0.8, 0.1, 0.7, 0.6, 0.5, 0.4, 0.3}));
        const RunPtr run = runIn(scratch.path());
        COMPARE_TEXT(proofIn(*run), "shared_value 1");
        COMPARE_TEXT(run->monitor, "val_loss");
        COMPARE_TEXT(bestOf(*run)->name, "ckpt_epoch2.pt");
    }

    void aStoredEpochBesideTheNextInTheNameCountsFromZero() {
        const Scratch scratch;
        writeSaves(scratch.path(), {{"epoch_2.pt", Payload::Resumable, {{"epoch", 1}}},
                                    {"epoch_4.pt", Payload::Resumable, {{"epoch", 3}}}});
        scratch.write("log.csv", table(losses));
        const RunPtr run = runIn(scratch.path());
        COMPARE_TEXT(proofIn(*run), "same_start 1");
        QCOMPARE(bestOf(*run)->score("val_loss"), losses[3]);
    }

    void aDecimalInANameThatTheLogHoldsIsAScore() {
        const Scratch scratch;
        writeSaves(scratch.path(), {{"net_epoch1_0.627.pt"}, {"net_epoch2_0.305.pt"}, {"net_epoch4_0.576.pt"}});
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
        scratch.write("log.csv", table(losses));
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "net_epoch1_0.627.pt");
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

    void theMetricThatTheLoopWentByRanks() {
        const Scratch scratch;
        std::vector<Save> saves{{"best.pt", Payload::Weights, {{"epoch", 2}}},
                                {"last.pt", Payload::Weights, {{"epoch", 3}}}};
        writeSaves(scratch.path(), saves);
        scratch.write("log.csv", "epoch,val_loss,val_acc\n1,0.9,0.5\n2,0.7,0.8125\n3,0.6,0.75\n");
        COMPARE_TEXT(runIn(scratch.path())->monitor, "val_acc");
        COMPARE_TEXT(bestIn(scratch.path()), "best.pt");
    }

    void eventsMatchByEpochBesideALossForEachBatch() {
        const Scratch scratch;
        writeLoop(scratch.path());
        scratch.write("events.out.tfevents.1.a",
                      events("Loss/val", losses, 0) + events("Loss/train", Losses(60, 0.5), 0));
        const RunPtr run = runIn(scratch.path());
        COMPARE_TEXT(bestOf(*run)->name, "model_epoch3.pt");
        QVERIFY(!bestOf(*run)->score("Loss/train"));
    }

    void eventsMatchByStep() {
        for (const int first : {99, 100}) {
            const Scratch scratch;
            writeSaves(scratch.path(), numbered("step_#.pt", {200, 300, 450, 500}));
            scratch.write("tb/events.out.tfevents.1.a", events("val/loss", losses, first, 100));
            COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "step_200.pt");
        }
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

    void anUnmatchedRunOfASweepMattersOnlyWhereItMayWin() {
        const Scratch scratch;
        writeLoop(scratch.path("a"));
        scratch.write("a/log.csv", table(losses));
        writeLoop(scratch.path("b"), {2});
        const auto best = [&] {
            return chooseBest(scan(scratch.path(), allFrameworks(), {}, {}).runs, scratch.path());
        };
        scratch.write("b/log.csv", table({0.9, 0.8, 0.7, 0.6}));
        COMPARE_TEXT(best().checkpoint->path, scratch.path("a/model_epoch3.pt"));
        scratch.write("b/log.csv", table({0.9, 0.8, 0.1, 0.6}));
        VERIFY_ADVISED(best(), ErrorCode::Usage, Remedy::LogOffset);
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

    void aScoreOfOneFileDoesNotOutrankAnUnmatchedLog() {
        const Scratch scratch;
        writeLoop(scratch.path(), {2, 4});
        writeSaves(scratch.path(), {{"final.pt", Payload::Weights, {{"test_loss", 0.5}}}});
        scratch.write("log.csv", table(losses));
        QCOMPARE(remedyIn(scratch.path()), Remedy::LogOffset);
    }

    void aHistoryOfListsCountsItsRows() {
        const Scratch scratch;
        writeLoop(scratch.path(), {1, 2, 3});
        scratch.write("history.json", R"({"train": {"loss": [3, 2, 1]}, "val": {"loss": [0.5, 0.25, 0.75]}})");
        const RunPtr run = runIn(scratch.path());
        COMPARE_TEXT(bestOf(*run)->name, "model_epoch2.pt");
        QCOMPARE(bestOf(*run)->epoch, 2.0);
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

QTEST_APPLESS_MAIN(LogMatchingTest)
#include "tst_log_matching.moc"
