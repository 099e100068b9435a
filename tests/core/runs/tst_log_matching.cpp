/// Which of a log's rows scores each save.
#include "core/base/clock.h"
#include "core/ops/choose/choose.h"
#include "core/runs/scan/scan.h"
#include "core/storage/local/file_changes.h"
#include "tests/support/assertions.h"
#include "tests/support/logged_loop.h"
#include "tests/support/saves.h"

#include <fmt/format.h>

#include <random>

using namespace cairn;
using namespace cairn::test;

namespace {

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
};

QTEST_APPLESS_MAIN(LogMatchingTest)
#include "tst_log_matching.moc"
