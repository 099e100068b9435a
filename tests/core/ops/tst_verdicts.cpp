#include "core/base/checksum.h"
#include "core/frameworks/registry.h"
#include "core/ops/check/check.h"
#include "core/ops/choose/choose.h"
#include "core/ops/leaderboard/diagnosis.h"
#include "core/runs/scan/scan.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/local/local_folders.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"
#include "tests/support/sweep.h"
#include "tests/support/torch_writer.h"

#include <fmt/format.h>

#include <filesystem>

using namespace cairn;
using namespace cairn::test;

namespace {

std::vector<RunPtr> runsIn(const std::string& folder) {
    return scan(folder, allFrameworks(), {.listsEmptyRuns = true}, {}).runs;
}

RunCheck check(const std::string& folder) {
    return checkRuns(runsIn(folder), {}).at(0);
}

/// A letter for each checkpoint: sound, damaged or unknown.
std::string verdictsIn(const std::string& folder) {
    std::string letters;
    const RunPtr run = runsIn(folder).at(0);
    for (const Checkpoint& row : run->checkpoints)
        letters += row.failedCheck() ? 'd' : row.checked ? 's' : '?';
    return letters;
}

std::string writeRun(const Scratch& scratch) {
    int epoch = 0;
    for (const double loss : {0.5, 0.1, 0.3, 0.4}) {
        ++epoch;
        writeTraining(scratch.path(fmt::format("run/epoch_{}.pt", epoch)), {epoch, loss, static_cast<float>(epoch)});
    }
    letAge(scratch.path("run"));
    return scratch.path("run");
}

} // namespace

class VerdictsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void init() {
        cache_.emplace();
        qputenv("XDG_CACHE_HOME", cache_->path().c_str());
    }

    void aDamagedCheckpointIsNoLongerTheBestUntilItChanges() {
        const Scratch scratch;
        const std::string run = writeRun(scratch);
        const std::string best = run + "/epoch_2.pt";
        const std::string whole = readFile(best);
        flipWeightBit(best);
        COMPARE_TEXT(verdictsIn(run), "????");
        const std::string before = describeTree(run);
        QVERIFY(check(run).isFaulty());
        COMPARE_TEXT(describeTree(run), before);
        COMPARE_TEXT(verdictsIn(run), "sdss");
        COMPARE_TEXT(verdictsIn(best), "d");
        COMPARE_TEXT(bestOf(*runsIn(run).at(0))->name, "epoch_3.pt");
        QCOMPARE(chooseCheckpoint(best, {}).remarks.size(), 1U);
        writeFile(best, whole);
        QCOMPARE(chooseCheckpoint(best, {}).remarks.size(), 0U);
        COMPARE_TEXT(verdictsIn(run), "s?ss");
        COMPARE_TEXT(bestOf(*runsIn(run).at(0))->name, "epoch_2.pt");
    }

    void aFaultOutlastsWhatLeavesTheBytesAlone() {
        const Scratch scratch;
        const std::string run = writeRun(scratch);
        flipWeightBit(run + "/epoch_2.pt");
        check(run);
        std::filesystem::permissions(run + "/epoch_2.pt", std::filesystem::perms::group_exec,
                                     std::filesystem::perm_options::add);
        COMPARE_TEXT(verdictsIn(run), "sdss");
        if (fileStatus(run).bornNs == 0)
            QSKIP("This file system does not record when a folder was made.");
        renamePath(run, scratch.path("moved"));
        COMPARE_TEXT(verdictsIn(scratch.path("moved")), "sdss");
    }

    void aDifferenceFromAnEarlierCheckRemovesNothing() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("mindspore"), "run");
        QVERIFY(check(run).isSound());
        const std::string newest = run + "/lenet-11_25.ckpt";
        rot(newest, readFile(newest).size() / 8 * 4);
        QVERIFY(check(run).isFaulty());
        QVERIFY(!contains(removedBy(run, {.keepLast = 1, .removesDamaged = true}), "lenet-11"));
    }

    void aRememberedVerdictDoesNotStandInForAPrunesReading() {
        const Scratch scratch;
        const std::string run = writeRun(scratch);
        QVERIFY(check(run).isSound());
        const std::string best = run + "/epoch_2.pt";
        rot(best, readFile(best).find(std::string("\x00\x00\x38\x41", 4)));
        COMPARE_TEXT(verdictsIn(run), "ssss");
        COMPARE_TEXT(removedBy(run, {.keepBest = 1}), "epoch_1.pt");
        QVERIFY(check(run).isFaulty());
        COMPARE_TEXT(removedBy(run, {.keepBest = 1, .removesDamaged = true}), "epoch_1.pt epoch_2.pt");
    }

    void rotInAFormatWithoutChecksumsIsFoundByTheNextCheck_data() {
        QTest::addColumn<QString>("source");
        QTest::addColumn<QString>("file");
        QTest::newRow("safetensors") << "huggingface"
                                     << "checkpoint-550/model.safetensors";
        QTest::newRow("MindSpore") << "mindspore"
                                   << "lenet-8_25.ckpt";
    }
    void rotInAFormatWithoutChecksumsIsFoundByTheNextCheck() {
        QFETCH(QString, source);
        QFETCH(QString, file);
        const Scratch scratch;
        const std::string run = scratch.copy(sample(source.toStdString()), "run");
        const std::string path = joinPath(run, file.toStdString());
        const RunCheck first = check(run);
        QVERIFY(first.isSound());
        int digests = 0;
        for (const Verdict& verdict : first.verdicts) {
            for (const FileDigest& digest : verdict.digests) {
                QCOMPARE(digest.crc, crc32Of(readFile(joinPath(parentPath(verdict.path), digest.name))));
                ++digests;
            }
        }
        QVERIFY(digests > 0);
        const std::size_t offset = readFile(path).size() / 8 * 4;
        rot(path, offset);
        for (int again = 0; again < 2; ++again) {
            const RunCheck later = check(run);
            const auto faulty = std::ranges::find_if(later.verdicts, &Verdict::isFaulty);
            QVERIFY(faulty != later.verdicts.end());
            COMPARE_TEXT(faulty->findings.front().path, path);
            QCOMPARE(faulty->findings.front().kind, ProblemKind::Checksum);
        }
        rot(path, offset);
        QVERIFY(check(run).isSound());
    }

    void aFileThatIsSavedAgainHasNotRotted() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("huggingface"), "run");
        letAge(run);
        QVERIFY(check(run).isSound());
        editFile(run + "/checkpoint-550/model.safetensors",
                 [](std::string& bytes) { bytes.at(bytes.size() - 4) ^= 1; });
        QVERIFY(check(run).isSound());
    }

    void aBrokenCacheCostsOnlyTheMemory() {
        const Scratch scratch;
        const std::string run = writeRun(scratch);
        QVERIFY(check(run).whyForgotten.empty());
        for (const auto& entry : std::filesystem::directory_iterator(cachePath() + "/verdicts"))
            editFile(entry.path(), [](std::string& text) { text.resize(text.size() / 2); });
        COMPARE_TEXT(verdictsIn(run), "????");
        qputenv("XDG_CACHE_HOME", scratch.write("a file", "").c_str());
        const RunCheck unsaved = check(run);
        QVERIFY(unsaved.isSound() && !unsaved.whyForgotten.empty());
    }

    void theBrokenRunsOfASweepAreDiagnosed() {
        const Scratch scratch;
        const Sweep sweep = writeSweep(scratch.path());
        checkRuns(runsIn(scratch.path()), {});
        const Leaderboard board = buildLeaderboard(runsIn(scratch.path()), {});
        std::map<std::string, Diagnosis> found;
        for (const LeaderboardRow& row : board.rows) {
            if (const auto diagnosis = diagnose(row))
                found[row.name.substr(std::string_view(Sweep::prefix).size())] = *diagnosis;
        }
        QCOMPARE(found.size(), 3U);
        for (const Sweep::Broken& broken : {sweep.diverged, sweep.truncated, sweep.flipped})
            COMPARE_TEXT(found.at(broken.name).resumeFrom, broken.resumeFrom);
        QVERIFY(found.at(sweep.diverged.name).tensor.ends_with(Sweep::firstBadLayer));
        COMPARE_TEXT(found.at(sweep.flipped.name).checkpoint, sweep.flippedCheckpoint);
        COMPARE_TEXT(board.influences.at(0).name, "lr");
        COMPARE_TEXT(board.influences.at(1).name, "augment");
        for (const Influence& influence : board.influences)
            QVERIFY(!influence.isBeyondChance || isOneOf(influence.name, {"lr", "augment", "dropout"}));
    }

private:
    std::optional<Scratch> cache_;
};

QTEST_APPLESS_MAIN(VerdictsTest)
#include "tst_verdicts.moc"
