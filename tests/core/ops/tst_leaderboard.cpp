#include "core/base/clock.h"
#include "core/frameworks/registry.h"
#include "core/ops/leaderboard/selection.h"
#include "core/runs/scan/scan.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"

#include <cmath>
#include <filesystem>

using namespace cairn;
using namespace cairn::test;

namespace {

Leaderboard boardOf(const std::string& folder) {
    return buildLeaderboard(scan(folder, allFrameworks(), {.listsEmptyRuns = true}, {}).runs, {});
}

const LeaderboardRow& rowNamed(const Leaderboard& board, const std::string& name) {
    return board.rows.at(std::ranges::find(board.rows, name, &LeaderboardRow::name) - board.rows.begin());
}

std::string namesOf(const Leaderboard& board) {
    std::string names;
    for (const LeaderboardRow& row : board.rows)
        names.append(names.empty() ? "" : " ").append(row.name);
    return names;
}

/// The runs with any finding but a tie.
std::string findingsIn(const Leaderboard& board) {
    std::string text;
    for (const LeaderboardRow& row : selectRuns(board, {.sortKey = "name"}).rows) {
        for (const RunFinding& finding : row.findings) {
            if (finding.kind != FindingKind::Tie)
                text.append(row.name).append(":").append(nameOf(finding.kind)).append(" ");
        }
    }
    return text;
}

std::uint64_t sizeOf(const std::string& folder) {
    std::uint64_t bytes = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder))
        bytes += entry.is_regular_file() ? entry.file_size() : 0;
    return bytes;
}

void writeRun(const std::string& folder, double rate, const std::vector<double>& losses) {
    makeFolder(folder);
    for (int epoch = 0; epoch < std::ssize(losses); ++epoch) {
        TorchFile file;
        const std::string optimizer = dict({{"lr", real(rate)}, {"kind", text(rate < 0.05 ? "Adam" : "sgd")}});
        file.write(joinPath(folder, "epoch_" + std::to_string(epoch) + ".pt"),
                   dict({{"epoch", integer(epoch)},
                         {"val_loss", real(losses[epoch])},
                         {"model", dict({{"fc.weight", file.tensor({static_cast<float>(rate + epoch), 1})}})},
                         {"config", dict({{"optim", optimizer}, {"batch_size", integer(32)}})}}));
    }
}

void writeSweep(const Scratch& scratch) {
    writeRun(scratch.path("sweep/a/out"), 0.001, {0.9, 0.4});
    writeRun(scratch.path("sweep/b/out"), 0.01, {0.2, 0.3});
    writeRun(scratch.path("sweep/c/out"), 0.1, {0.7, 0.6});
    letAge(scratch.path());
}

std::string selected(const Leaderboard& board, const std::vector<std::string>& filters, const std::string& key = {}) {
    RunSelection selection{.sortKey = key};
    std::ranges::transform(filters, std::back_inserter(selection.conditions), parseCondition);
    return namesOf(selectRuns(board, selection));
}

} // namespace

class LeaderboardTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void runsComeBestFirstUnderThePartOfThePathThatDiffers() {
        const Scratch scratch;
        writeSweep(scratch);
        const Leaderboard board = boardOf(scratch.path("sweep"));
        COMPARE_TEXT(namesOf(board), "b a c");
        QCOMPARE(board.rows[0].rank, 1);
        QCOMPARE(board.rows[0].score, 0.2);
        QCOMPARE(board.rows[0].state, RunState::Idle);
        COMPARE_TEXT(board.rows[0].best, scratch.path("sweep/b/out/epoch_0.pt"));
        QCOMPARE(board.varied, (std::vector<std::string>{"optim.lr", "optim.kind"}));
    }

    void conditionsCoverSettingsMetricsAndColumns() {
        const Scratch scratch;
        writeSweep(scratch);
        const Leaderboard board = boardOf(scratch.path("sweep"));
        COMPARE_TEXT(selected(board, {"optim.lr=1e-2"}), "b");
        COMPARE_TEXT(selected(board, {" lr <= 0.01 "}), "b a");
        COMPARE_TEXT(selected(board, {"lr<0.01"}), "a");
        COMPARE_TEXT(selected(board, {"val_loss>=0.4"}), "a c");
        COMPARE_TEXT(selected(board, {"kind='adam'", "name!=b", "state=idle", "batch_size==32"}), "a");
        COMPARE_TEXT(selected(board, {"kind=s*"}), "c");
        COMPARE_TEXT(selected(board, {"kind>1"}), "");
        QCOMPARE(selectRuns(board, {{parseCondition("name=c")}}).rows.at(0).rank, 3);
    }

    void aConditionThatMeansNothingIsRefused() {
        for (const char* bad : {"lr is small", "lr", "=3", "lr<", "lr=>3", "lr!3", "lr<small", "lr=1 and seed=2"})
            VERIFY_REFUSED(parseCondition(bad), ErrorCode::Usage, bad);
        VERIFY_REFUSED(parseCondition("state=done"), ErrorCode::Usage, "idle");
        const Scratch scratch;
        writeSweep(scratch);
        const Leaderboard board = boardOf(scratch.path("sweep"));
        VERIFY_REFUSED(selected(board, {"bacth_size=1"}), ErrorCode::Usage, "batch_size");
        VERIFY_REFUSED(selected(board, {}, "val_los"), ErrorCode::Usage, "val_loss");
    }

    void anyKeySortsInEitherDirection() {
        const Scratch scratch;
        writeSweep(scratch);
        writeTraining(scratch.write("sweep/d/out/epoch_0.pt", ""), {.loss = 0.1});
        const Leaderboard board = boardOf(scratch.path("sweep"));
        COMPARE_TEXT(selected(board, {}, "lr"), "a b c d");
        COMPARE_TEXT(selected(board, {}, "-lr"), "c b a d");
        COMPARE_TEXT(selected(board, {}, "-name"), "d c b a");
        COMPARE_TEXT(selected(board, {}, "val_loss"), "d b a c");
        COMPARE_TEXT(selected(board, {"lr!=0.1"}), "d b a");
    }

    void aStateIsTheFirstThatApplies() {
        const Scratch scratch;
        writeSweep(scratch);
        editFile(scratch.path("sweep/a/out/epoch_1.pt"), [](std::string& bytes) { bytes.resize(bytes.size() / 2); });
        writeTraining(scratch.write("sweep/d/out/epoch_0.pt", ""), {.loss = 1});
        writeTraining(scratch.path("sweep/d/out/epoch_1.pt"), {.epoch = 1, .loss = 2, .bias = NAN});
        scratch.write("sweep/e/out/metrics.csv", "epoch,train_loss,val_loss\n0,2,1.5\n1,1,1.25\n");
        letAge(scratch.path());
        scratch.write("sweep/b/out/.cairn/note", "The trash is not the trainer's work.");
        scratch.write("sweep/c/out/stdout.txt", "epoch 2");
        const Leaderboard board = boardOf(scratch.path("sweep"));
        QCOMPARE(rowNamed(board, "a").state, RunState::Damaged);
        QCOMPARE(rowNamed(board, "b").state, RunState::Idle);
        QCOMPARE(rowNamed(board, "c").state, RunState::Running);
        QCOMPARE(rowNamed(board, "d").state, RunState::Diverged);
        const LeaderboardRow& empty = rowNamed(board, "e");
        QCOMPARE(empty.state, RunState::Empty);
        QVERIFY(empty.rank == 0 && !empty.score && empty.best.empty());
        QCOMPARE(empty.loggedBest.value().value, 1.25);
    }

    void onlyTheStartOfLargeWeightsIsRead() {
        const Scratch scratch;
        const auto stateWith = [&](float bias, float lastWeight) {
            TorchFile file;
            file.write(scratch.path("epoch_1.pt"),
                       dict({{"fc.weight", file.hollowTensor(std::int64_t{1} << 22, {lastWeight})},
                             {"fc.bias", file.tensor({bias})},
                             {"attention.mask", file.tensor({-INFINITY})}}));
            letAge(scratch.path());
            return boardOf(scratch.path()).rows.at(0).state;
        };
        QCOMPARE(stateWith(INFINITY, 0), RunState::Diverged);
        QCOMPARE(stateWith(0, NAN), RunState::Idle);
    }

    void aFolderCountsTheRunsInsideItButNotTheirActivity() {
        const Scratch scratch;
        writeRun(scratch.path("outer"), 0.1, {0.5, 0.4});
        writeRun(scratch.path("outer/tuned"), 0.2, {0.3, 0.2});
        scratch.write("outer/plots/loss.svg", "<svg/>");
        writeRun(scratch.path("outer/tuned/again"), 0.3, {0.2, 0.1});
        letAge(scratch.path());
        scratch.write("outer/tuned/again/stdout.txt", "epoch 2");
        const Leaderboard board = boardOf(scratch.path("outer"));
        QCOMPARE(board.rows.size(), 3);
        for (const LeaderboardRow& row : board.rows) {
            QCOMPARE(row.bytes, sizeOf(row.run->path));
            QCOMPARE(row.state, row.rank == 1 ? RunState::Running : RunState::Idle);
        }
    }

    void aSummaryAboveRunsAndAnExportInsideOneAreNoRuns() {
        const Scratch scratch;
        writeSweep(scratch);
        scratch.write("sweep/summary.csv", "epoch,val_loss\n0,0.2\n1,0.3\n");
        TorchFile file;
        file.write(scratch.write("sweep/a/out/exported/model.pt", ""), dict({{"fc.weight", file.tensor({7, 8})}}));
        COMPARE_TEXT(namesOf(boardOf(scratch.path("sweep"))), "b a c");
    }

    void aCopyCountsOnce() {
        const Scratch scratch;
        writeSweep(scratch);
        scratch.copy(scratch.path("sweep/b/out/epoch_1.pt"), "sweep/b/out/last.pt");
        makeFolder(scratch.path("sweep/keepers"));
        const std::string copy = scratch.copy(scratch.path("sweep/b/out/epoch_0.pt"), "sweep/keepers/good.pt");
        const Leaderboard board = boardOf(scratch.path("sweep"));
        COMPARE_TEXT(namesOf(board), "b a c");
        QCOMPARE(board.rows[0].checkpoints, 2);
        QCOMPARE(board.rows[0].copies, std::vector{copy});
    }

    void realRunsGetOnlyTheFindingsThatTheyEarn() {
        COMPARE_TEXT(findingsIn(boardOf(sample())),
                     "huggingface:overfit search/convnet_shapes_sgd_lr2.2e-01_wd0_none:diverged "
                     "sweep/lr0.25-width6:diverged ");
        COMPARE_TEXT(findingsIn(boardOf(fixture("runs/lightning-nan-score"))), "lightning-nan-score:diverged ");
        COMPARE_TEXT(findingsIn(boardOf(fixture("runs/lightning-defaults"))), "lightning-defaults:best_not_saved ");
        for (const char* name : {"lightning-2.6.6", "lightning-mode-max", "lightning-rerun", "lightning-mid-epoch",
                                 "huggingface-greater-is-better", "fastnlp-patience", "openslu-flat"})
            COMPARE_TEXT(findingsIn(boardOf(fixture(std::string("runs/") + name))), "");
    }
};

QTEST_APPLESS_MAIN(LeaderboardTest)
#include "tst_leaderboard.moc"
