#include "core/ops/journal/trash.h"
#include "core/ops/prune/prune.h"
#include "core/ops/repair/repair.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/torch_writer.h"

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

using namespace cairn;
using namespace cairn::test;

namespace {

const std::string checkpoints = "lightning/lightning_logs/version_0/checkpoints/";
const std::string removed = checkpoints + "epoch=10-val_loss=0.31.ckpt";

enum class Mishap { FailsOnce, KeepsFailing, Killed };

void addRuns(const Scratch& scratch) {
    scratch.copy(sample("lightning"), "lightning");
    scratch.copy(fixture("runs/huggingface-greater-is-better"), "trainer");
    scratch.write("trainer/checkpoint-4/unet/config.json", "{}");
    makeLink("../config.json", scratch.path("trainer/checkpoint-4/unet/shared.json"));
}

Transaction transactionFor(const std::string& job, const std::string& folder) {
    if (job == "repair")
        return planRepair(folder, {}).transaction;
    return PruneSurvey(folder).plan({.keepLast = 1, .slims = job == "slim"}, {}).transaction;
}

/// Returns false where the action made fewer changes than it takes to reach the mishap.
bool suffer(Mishap mishap, int atChange, const std::function<void()>& action) {
    std::atomic<int> changes = 0;
    const auto run = [&] {
        const FileSpy spy([&](const Access& access) {
            const int number = access.change.empty() ? -1 : changes++;
            if (mishap == Mishap::Killed && number == atChange)
                std::raise(SIGKILL);
            return number == atChange || (mishap == Mishap::KeepsFailing && number > atChange) ? EIO : 0;
        });
        return errorOf(action);
    };
    if (mishap != Mishap::Killed) {
        const bool hasFailed = run().has_value();
        if (hasFailed != (changes > atChange))
            throw std::logic_error("a failure went unreported, or there was one too many");
        return hasFailed;
    }
    const pid_t child = fork();
    if (child == 0)
        _exit(run() ? 1 : 0);
    int status = 0;
    waitpid(child, &status, 0);
    return WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
}

} // namespace

class JournalTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void undoGivesBackTheTreeAfterAnyMishap_data() {
        QTest::addColumn<QString>("job");
        QTest::addColumn<bool>("strikesUndo");
        QTest::addColumn<int>("mishap");
        for (const char* job : {"prune", "slim", "repair"}) {
            for (const bool strikesUndo : {false, true}) {
                for (const int mishap : {0, 1, 2}) {
                    if (job[0] != 'r' || strikesUndo)
                        QTest::addRow("%s%s, mishap %d", strikesUndo ? "undo of " : "", job, mishap)
                            << job << strikesUndo << mishap;
                }
            }
        }
    }
    void undoGivesBackTheTreeAfterAnyMishap() {
        QFETCH(QString, job);
        QFETCH(bool, strikesUndo);
        QFETCH(int, mishap);
        const Scratch scratch;
        addRuns(scratch);
        const std::string original = describeTree(scratch.path());
        Transaction transaction = transactionFor(job.toStdString(), scratch.path());
        int point = 0;
        for (bool wasStruck = true; wasStruck; ++point) {
            // A link that has been through the trash has a new inode.
            for (Change& change : transaction.changes)
                change.target = Stamp(change.target.path(), {});
            if (strikesUndo)
                carryOut(transaction, {});
            wasStruck = suffer(static_cast<Mishap>(mishap), point,
                               [&] { strikesUndo ? void(undo(scratch.path(), {})) : void(carryOut(transaction, {})); });
            if (!strikesUndo && (!wasStruck || static_cast<Mishap>(mishap) == Mishap::FailsOnce))
                QCOMPARE(describeTree(scratch.path()) == original, wasStruck);
            QVERIFY(undo(scratch.path(), {}).value_or(UndoReport()).isComplete());
            QVERIFY2(describeTree(scratch.path()) == original, qPrintable(QString::number(point)));
        }
        qInfo("struck at %d calls", point - 1);
        QVERIFY(point > 15);
    }

    void undoGoesNewestFirstAfterAMoveAndFromAbove() {
        const Scratch scratch;
        scratch.copy(sample("fastnlp"), "a/odd \xFF%20\nname");
        const std::string original = describeTree(scratch.path("a"));
        carryOut(PruneSurvey(scratch.path("a")).plan({.keepLast = 5}, {}).transaction, {});
        const std::string between = describeTree(scratch.path("a"));
        carryOut(PruneSurvey(scratch.path("a/odd \xFF%20\nname")).plan({.keepLast = 1}, {}).transaction, {});
        renamePath(scratch.path("a"), scratch.path("b"));
        QCOMPARE(listTrash(scratch.path(), {}).size(), 2U);
        undo(scratch.path(), {});
        COMPARE_TEXT(describeTree(scratch.path("b")), between);
        VERIFY_REFUSED(previewUndo(scratch.path("b/odd \xFF%20\nname"), {}), ErrorCode::Usage, "from further up");
        VERIFY_REFUSED(undo(scratch.path("b/odd \xFF%20\nname"), {}), ErrorCode::Usage, "from further up");
        undo(scratch.path(), {});
        COMPARE_TEXT(describeTree(scratch.path("b")), original);
        QVERIFY(!undo(scratch.path(), {}));
    }

    void undoNeverOverwritesANewerFile() {
        const Scratch scratch;
        addRuns(scratch);
        carryOut(transactionFor("prune", scratch.path()), {});
        const std::vector paths{scratch.write(checkpoints + "best_k_models.yaml", "newer"),
                                scratch.write(removed, "newer")};
        QCOMPARE(undo(scratch.path(), {}).value().conflicts, paths);
        QVERIFY(entryInfo(scratch.path("trainer/checkpoint-4"), {}));
        for (const std::string& path : paths) {
            COMPARE_TEXT(readFile(path), "newer");
            removePath(path);
        }
        QVERIFY(undo(scratch.path(), {}).value().conflicts.empty());
        QVERIFY(readFile(scratch.path(removed)) == readFile(sample(removed)));
    }

    void aFileThatChangedSinceThePlanStopsEverything() {
        for (const std::string& touched :
             {removed, checkpoints + "epoch=9-val_loss=0.29.ckpt", std::string("trainer/checkpoint-4/config.json")}) {
            const Scratch scratch;
            addRuns(scratch);
            const Transaction transaction = transactionFor("prune", scratch.path());
            bool isSwapped = false;
            // As late as can be: after the journal is written, and with the same size and time.
            const FileSpy spy([&](const Access& access) {
                if (access.change == "renameat2" && !isSwapped) {
                    isSwapped = true;
                    const std::int64_t time = fileInfo(scratch.path(touched), {}).modifiedNs;
                    renamePath(scratch.copy(scratch.path(touched), "twin"), scratch.path(touched));
                    setModified(scratch.path(touched), time);
                }
                return 0;
            });
            VERIFY_REFUSED(carryOut(transaction, {}), ErrorCode::Changed, "nothing was changed");
            QVERIFY(entryInfo(scratch.path(removed), {}) && entryInfo(scratch.path("trainer/checkpoint-4"), {}) &&
                    !entryInfo(scratch.path(".cairn"), {}));
        }
    }

    void aSecondCairnIsKeptOut() {
        const Scratch scratch;
        addRuns(scratch);
        const Transaction outer = transactionFor("prune", scratch.path());
        const Transaction inner = transactionFor("prune", scratch.path("trainer"));
        std::vector<ErrorCode> refusals;
        {
            const FileSpy spy([&](const Access& access) {
                if (access.change == "renameat2" && refusals.empty()) {
                    for (const Transaction* second : {&outer, &inner})
                        refusals.push_back(errorOf([&] { carryOut(*second, {}); }).value().code());
                    refusals.push_back(errorOf([&] { purge(scratch.path(), {}); }).value().code());
                }
                return 0;
            });
            carryOut(outer, {});
        }
        QCOMPARE(refusals, std::vector(3, ErrorCode::Busy));
        VERIFY_REFUSED(carryOut(inner, {}), ErrorCode::Changed, "plan again");
    }

    void aFullDiskLosesNothingAndPermanentStillWorks() {
        const Scratch scratch;
        addRuns(scratch);
        const std::string original = describeTree(scratch.path());
        const Transaction transaction = transactionFor("prune", scratch.path());
        const FileSpy spy([&, hasRoom = false](const Access& access) mutable {
            hasRoom = hasRoom || (access.change == "unlink" && !contains(access.path, ".cairn"));
            return !hasRoom && access.change == "pwrite" ? ENOSPC : 0;
        });
        VERIFY_REFUSED(carryOut(transaction, {}), ErrorCode::NoSpace, "the disk is full; nothing was changed");
        COMPARE_TEXT(describeTree(scratch.path()), original);
        carryOutPermanently(transaction, {});
        COMPARE_TEXT(namesIn(scratch.path("trainer")), "checkpoint-8 checkpoint-12");
        QVERIFY(!contains(readFile(scratch.path(checkpoints + "best_k_models.yaml")), "epoch=10"));
        QVERIFY(!entryInfo(scratch.path(".cairn"), {}));
    }

    void aReadOnlyFolderLosesNothing() {
        const Scratch scratch;
        addRuns(scratch);
        const std::string original = describeTree(scratch.path());
        const FileSpy spy([](const Access& access) {
            return access.change == "renameat2" && contains(access.path, "/trainer/") ? EACCES : 0;
        });
        VERIFY_REFUSED(carryOut(transactionFor("prune", scratch.path()), {}), ErrorCode::Denied,
                       "checkpoint-4: permission denied; nothing was changed");
        COMPARE_TEXT(describeTree(scratch.path()), original);
    }

    void anInterruptedChangeMustBeUndoneFirst() {
        const Scratch scratch;
        addRuns(scratch);
        const Transaction transaction = transactionFor("slim", scratch.path());
        for (int point = 0; entryInfo(scratch.path(removed), {}); ++point) {
            undo(scratch.path(), {});
            QVERIFY(suffer(Mishap::Killed, point, [&] { carryOut(transaction, {}); }));
        }
        VERIFY_ADVISED(purge(scratch.path(), {}), ErrorCode::Busy, Remedy::Undo);
        VERIFY_ADVISED(carryOut(transactionFor("repair", scratch.path("lightning")), {}), ErrorCode::Busy,
                       Remedy::Undo);
        VERIFY_ADVISED(carryOut(transactionFor("prune", scratch.path()), {}), ErrorCode::Busy, Remedy::Undo);
    }

    void aJournalOfVersionOneIsUndone() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("journal-1"), "run");
        QCOMPARE(undo(folder, {}).value().restored.size(), 1U);
        COMPARE_TEXT(readFile(folder + "/saves/epoch 1.pt"), "the first epoch\n");
    }

    void aBadJournalMovesNothing() {
        const Scratch scratch;
        const std::string journal = scratch.copy(fixture("journal-1"), "run") + "/.cairn/change-000001/journal.done";
        const std::string text = readFile(journal);
        makeFolder(scratch.path("outside"));
        makeLink("../outside", scratch.path("run/door"));
        const auto refusal = [&](const std::string& content) {
            writeFile(journal, content);
            return std::string(errorOf([&] { undo(scratch.path("run"), {}); }).value().what());
        };
        VERIFY_CONTAINS(refusal(replaced(text, "saves", "sales")), "fails its checksum");
        VERIFY_CONTAINS(refusal(replaced(text, "journal 1", "journal 3")), "a newer Cairn");
        VERIFY_CONTAINS(refusal(Journal{"prune", 1, {}, {{StepKind::Remove, "../epoch 1.pt"}}}.text()),
                        "outside its folder");
        writeFile(journal, Journal{"prune", 1, {}, {{StepKind::Remove, "door/epoch 1.pt"}}}.text());
        QCOMPARE(undo(scratch.path("run"), {}).value().conflicts, std::vector{scratch.path("run/door/epoch 1.pt")});
        COMPARE_TEXT(namesIn(scratch.path("outside")), "");
    }
};

QTEST_APPLESS_MAIN(JournalTest)
#include "tst_journal.moc"
