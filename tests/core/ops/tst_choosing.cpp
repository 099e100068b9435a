#include "core/frameworks/registry.h"
#include "core/ops/choose/choose.h"
#include "core/ops/export/average.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/saves.h"

#include <cerrno>

using namespace cairn;
using namespace cairn::test;

namespace {

/// Epochs count from 1.
std::vector<Save> scored(const std::string& metric, const std::vector<double>& scores, int everyEpochs = 1) {
    std::vector<Save> saves;
    for (const double score : scores) {
        const int epoch = everyEpochs * (1 + static_cast<int>(saves.size()));
        saves.push_back(
            {"epoch_" + std::to_string(epoch) + ".pt", Payload::Resumable, {{"epoch", epoch}, {metric, score}}});
    }
    return saves;
}

std::string best(const std::string& folder, const RankOptions& options = {}) {
    return chooseBest(scan(folder, allFrameworks(), {options}, {}).runs, folder).checkpoint->name;
}

std::string latest(const std::string& folder) {
    return chooseResumable(scan(folder, allFrameworks(), {}, {}).runs, folder, {}).checkpoint->name;
}

std::string used(const std::string& folder) {
    return chooseCheckpoint(folder, {}).checkpoint->name;
}

std::string averaged(const std::string& folder, std::size_t count) {
    const ScanResult result = scan(folder, allFrameworks(), {}, {});
    std::string names;
    for (const Checkpoint* checkpoint : bestSound(result.runs, count, {}))
        names += checkpoint->name + ' ';
    return names;
}

/// Puts the sample's best weights and last state in its root, as `save_model` and `save_state` do after training.
std::string finishTrainerRun(const Scratch& scratch, const std::string& laterRows) {
    std::string run = scratch.copy(sample("huggingface"), "run");
    for (const std::string name : {"/model.safetensors", "/config.json", "/training_args.bin"})
        scratch.copy(run + "/checkpoint-150" + name, "run" + name);
    std::string state = readFile(run + "/checkpoint-600/trainer_state.json");
    state.insert(state.find(']', state.find("log_history")), R"(, {"step": 600, "train_runtime": 1})" + laterRows);
    writeFile(run + "/trainer_state.json", state);
    return run;
}

} // namespace

/// What `best`, `export` and `average` take of a run, and when they refuse to guess.
class ChoosingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aTrainingLossRanksTheBestButNoPrune() {
        const Scratch scratch;
        writeSaves(scratch.path(), scored("loss", {0.9, 0.2, 0.5, 0.4}));
        COMPARE_TEXT(best(scratch.path()), "epoch_2.pt");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
        QCOMPARE(doubtsOf(scratch.path(), {.keepBest = 1}).at(0).remedy, Remedy::Metric);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1, .ranking = {"loss"}}), "epoch_1.pt epoch_3.pt");

        scratch.write("log.csv", "epoch,loss,val_loss\n1,0.9,0.3\n2,0.2,0.8\n");
        COMPARE_TEXT(best(scratch.path()), "epoch_1.pt");
        scratch.write("log.csv", "step,val_loss\n10,0.3\n20,0.8\n");
        VERIFY_ADVISED(best(scratch.path()), ErrorCode::Usage, Remedy::Metric);
        scratch.write("log.csv", "epoch,val_loss\n1,0.3\n2,0.8\n3,0.7\n4,0.6\n5,0.5\n");
        VERIFY_REFUSED(best(scratch.path()), ErrorCode::Usage, "log.csv");
        writeSaves(scratch.path(), {{"best.pt"}});
        COMPARE_TEXT(used(scratch.path()), "best.pt");
    }

    void anUnknownDirectionDecidesNothing() {
        const Scratch scratch;
        writeSaves(scratch.path(), scored("val_score", {0.5, 0.1, 0.9, 0.4, 0.6}));
        VERIFY_ADVISED(best(scratch.path()), ErrorCode::Usage, Remedy::Mode);
        VERIFY_ADVISED(used(scratch.path()), ErrorCode::Usage, Remedy::Mode);
        VERIFY_ADVISED(averaged(scratch.path(), 2), ErrorCode::Usage, Remedy::Mode);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}), "epoch_1.pt epoch_4.pt");
        COMPARE_TEXT(best(scratch.path(), {.mode = Mode::Max}), "epoch_3.pt");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1, .ranking = {.mode = Mode::Min}}),
                     "epoch_1.pt epoch_3.pt epoch_4.pt");
        VERIFY_REFUSED(best(scratch.path(), {"val_scor"}), ErrorCode::Usage, "val_score");
    }

    void theWholeLossLeadsAndRivalMetricsNeedAChoice() {
        const auto bestWith = [](const std::string& metric, const std::string& rival) {
            std::vector<Save> saves = scored(metric, {0.5, 0.3, 0.4});
            double falling = 1;
            for (Save& save : saves)
                save.numbers[rival] = falling -= 0.1;
            const Scratch scratch;
            writeSaves(scratch.path(), saves);
            return best(scratch.path());
        };
        COMPARE_TEXT(bestWith("val_loss", "val_aux_loss"), "epoch_2.pt");
        COMPARE_TEXT(bestWith("val_fid", "val_d_loss"), "epoch_2.pt");
        VERIFY_ADVISED(bestWith("val_mae", "val_rmse"), ErrorCode::Usage, Remedy::Metric);
    }

    void settingsAndPlaceholdersAreNoScores() {
        const Scratch constant;
        writeSaves(constant.path(), scored("goal_acc", {0.95, 0.95, 0.95}));
        COMPARE_TEXT(removedBy(constant.path(), {.keepBest = 1}), "");
        const Scratch sparse;
        writeSaves(sparse.path(), scored("val_loss", {0, 0.3, 0, 0.5, 0.6}));
        COMPARE_TEXT(best(sparse.path()), "epoch_2.pt");
        COMPARE_TEXT(removedBy(sparse.path(), {.keepBest = 1}), "epoch_4.pt");
    }

    void anUnmarkedScoreIsAGuessBesideALoggedValidationOne() {
        const Scratch scratch;
        writeSaves(scratch.path(), scored("accuracy", {0.5, 0.6, 0.7}));
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "epoch_1.pt epoch_2.pt");
        scratch.write("log.csv", "epoch,val_accuracy\n1,0.5\n2,0.9\n3,0.4\n");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "epoch_1.pt");
        scratch.write("log.csv", "epoch,val_accuracy\n1,0.5\n2,0.4\n3,0.3\n4,0.9\n");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
    }

    void whatAStoredBestEpochNamesStays() {
        const Scratch scratch;
        std::vector<Save> saves = scored("best_acc", {0.1, 0.5, 0.9, 0.9});
        for (std::size_t i = 0; i < saves.size(); ++i)
            saves[i].numbers["best_epoch"] = std::min<double>(2, static_cast<double>(i));
        writeSaves(scratch.path(), saves);
        VERIFY_ADVISED(best(scratch.path()), ErrorCode::Usage, Remedy::Metric);
        QVERIFY(!contains(removedBy(scratch.path(), {.keepLast = 1}), "epoch_2.pt"));
    }

    void aTeacherIsNeitherBestNorLatest() {
        const Scratch scratch;
        writeSaves(scratch.path(), scored("val_acc", {0.7, 0.6}));
        writeSaves(scratch.path(), {{"big.pth", Payload::Resumable, {{"epoch", 90}, {"val_acc", 0.99}}, 9},
                                    {"pretrained.pth", Payload::Resumable, {{"epoch", 90}}}});
        COMPARE_TEXT(best(scratch.path()), "epoch_1.pt");
        COMPARE_TEXT(latest(scratch.path()), "epoch_2.pt");
    }

    void aNegatedLossInNamesHasNoKnownDirection() {
        const Scratch scratch;
        writeSaves(scratch.path(), {{"epoch1_val_loss=-0.9.pt"}, {"epoch2_val_loss=-0.3.pt"}});
        VERIFY_ADVISED(best(scratch.path()), ErrorCode::Usage, Remedy::Mode);
    }

    void aRunningBestScoresOnlyWhatSetIt() {
        for (const char* metric : {"best_acc1", "max_accuracy", "best_fitness"}) {
            const Scratch scratch;
            writeSaves(scratch.path(), scored(metric, {60, 68, 71.5, 71.5, 71.5}));
            COMPARE_TEXT(best(scratch.path()), "epoch_3.pt");
            QVERIFY(!scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0)->checkpoints.back().score(metric));
            COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 2}), "epoch_1.pt");
        }
    }

    void aRunningBestOfSparseSavesIsAGuess() {
        const Scratch scratch;
        writeSaves(scratch.path(), scored("best_acc1", {68, 71.5, 71.5}, 10));
        VERIFY_ADVISED(best(scratch.path()), ErrorCode::Usage, Remedy::Metric);
        COMPARE_TEXT(errorOf([&] { best(scratch.path()); })->advice().detail, "best_acc1");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
        COMPARE_TEXT(best(scratch.path(), {"best_acc1"}), "epoch_20.pt");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1, .ranking = {"best_acc1"}}), "epoch_10.pt");
    }

    void aRunningBestThatMayLagIsAGuess() {
        const Scratch scratch;
        writeSaves(scratch.path(), scored("best_acc", {0, 0.5, 0.9, 0.9}));
        VERIFY_ADVISED(best(scratch.path()), ErrorCode::Usage, Remedy::Metric);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
    }

    void theLastEpochDoesNotInheritTheRunningBest() {
        const Scratch scratch;
        writeSaves(scratch.path(), {{"model_best.pth.tar", Payload::Resumable, {{"epoch", 21}, {"best_mae", 0.6}}},
                                    {"checkpoint.pth.tar", Payload::Resumable, {{"epoch", 150}, {"best_mae", 0.6}}}});
        COMPARE_TEXT(used(scratch.path()), "model_best.pth.tar");
        COMPARE_TEXT(latest(scratch.path()), "checkpoint.pth.tar");
    }

    void aFileNamedBestWinsUnlessScoresSayMore() {
        const Scratch scratch;
        writeSaves(scratch.path(), scored("val_loss", {0.5, 0.3, 0.4}, 10));
        writeSaves(scratch.path(), {{"best.pt"}});
        COMPARE_TEXT(best(scratch.path()), "best.pt");
        COMPARE_TEXT(best(scratch.path(), {"val_loss"}), "epoch_20.pt");
        writeSaves(scratch.path(), {{"best.pt", Payload::Weights, {{"epoch", 4}, {"val_loss", 0.45}}}});
        COMPARE_TEXT(best(scratch.path()), "epoch_20.pt");

        const Scratch two;
        writeSaves(two.path(), {{"best_acc.pt"}, {"best_loss.pt"}, {"epoch_3.pt"}});
        VERIFY_REFUSED(used(two.path()), ErrorCode::Usage, "best_loss.pt");
    }

    void aCopyCountsOnce() {
        const Scratch scratch;
        writeSaves(scratch.path(), scored("val_loss", {0.5, 0.1, 0.2, 0.9}));
        for (const char* name : {"best.pt", "paper.pt", "epoch_02.pt"})
            scratch.copy(scratch.path("epoch_2.pt"), name);
        QVERIFY(averaged(scratch.path(), 2).ends_with(" epoch_3.pt "));
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 2}), "epoch_1.pt");
    }

    void theMembersOfAnEnsembleAreNotAveragedAsOneRun() {
        const Scratch scratch;
        for (const int member : {0, 1})
            writeSaves(scratch.path(), {{"member_" + std::to_string(member) + ".pt",
                                         Payload::Weights,
                                         {{"epoch", 9}, {"val_loss", 0.5 + member}}}});
        VERIFY_REFUSED(averaged(scratch.path(), 2), ErrorCode::NotFound, "only 1");
    }

    void withoutScoresOnlyAKnownLatestOfOneModelIsTaken() {
        const auto usedOf = [](const std::vector<Save>& saves) {
            const Scratch scratch;
            writeSaves(scratch.path(), saves);
            return used(scratch.path());
        };
        COMPARE_TEXT(usedOf(numbered("ckpt_#.pt", {10, 9})), "ckpt_10.pt");
        COMPARE_TEXT(usedOf({{"model_final.pt"}, {"model_1.pt"}, {"model_2.pt"}}), "model_final.pt");
        COMPARE_TEXT(usedOf({{"final.pt"}, {"epoch_1.pt", Payload::Resumable}}), "final.pt");
        COMPARE_TEXT(usedOf({{"net.pt"}, {"scaler_rt.pt", Payload::BareTensor}}), "net.pt");
        VERIFY_ADVISED(usedOf(numbered("model_#.pt", {1, 2})), ErrorCode::Usage, Remedy::Pattern);
        COMPARE_TEXT(errorOf([&] { usedOf(numbered("model_#.pt", {1, 2})); })->advice().detail, "model_{epoch}.pt");
        VERIFY_REFUSED(usedOf({{"monday.pt"}, {"tuesday.pt"}}), ErrorCode::Usage, "monday.pt");
        VERIFY_REFUSED(usedOf({{"G_epoch1.pt"}, {"D_epoch1.pt"}}), ErrorCode::Usage, "D_epoch1.pt");
        VERIFY_REFUSED(usedOf({{"evaluations.pt", Payload::Batch}}), ErrorCode::NotFound, "evaluations.pt");
    }

    void aBestThatCannotBeReadIsAnError() {
        const Scratch scratch;
        writeSaves(scratch.path(), scored("val_loss", {0.5, 0.1, 0.2}));
        {
            const FileSpy spy([](const Access& access) { return access.path.ends_with("epoch_3.pt") ? EACCES : 0; });
            VERIFY_REFUSED(best(scratch.path()), ErrorCode::Io, "epoch_3.pt");
            VERIFY_REFUSED(used(scratch.path()), ErrorCode::Io, "epoch_3.pt");
            VERIFY_REFUSED(latest(scratch.path()), ErrorCode::Io, "epoch_3.pt");
        }
        const auto cutShort = [](std::string& bytes) { bytes.resize(bytes.size() * 2 / 3); };
        editFile(scratch.path("epoch_3.pt"), cutShort);
        COMPARE_TEXT(best(scratch.path()), "epoch_2.pt");
        COMPARE_TEXT(latest(scratch.path()), "epoch_2.pt");
        editFile(scratch.path("epoch_2.pt"), cutShort);
        const Choice runnerUp = chooseBest(scan(scratch.path(), allFrameworks(), {}, {}).runs, scratch.path());
        COMPARE_TEXT(runnerUp.checkpoint->name, "epoch_1.pt");
        VERIFY_CONTAINS(runnerUp.remarks.at(0), "epoch_2.pt");

        const Scratch unscored;
        writeSaves(unscored.path(), {{"best.pt"}, {"epoch_9.pt"}});
        editFile(unscored.path("best.pt"), cutShort);
        VERIFY_REFUSED(used(unscored.path()), ErrorCode::Io, "best.pt");
    }

    void anEvaluationAfterTrainingScoresNoCheckpoint() {
        const Scratch scratch;
        const std::string run = finishTrainerRun(scratch, R"(, {"step": 600, "eval_loss": 0.0001})");
        const RunPtr scanned = scan(run, allFrameworks(), {}, {}).runs.at(0);
        for (const Checkpoint& row : scanned->checkpoints)
            QVERIFY2(row.score("eval_loss") > 0.0001, row.name.c_str());
        COMPARE_TEXT(best(run), "checkpoint-150");
    }

    void aFinalFolderDoesNotHideItsRun() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("huggingface"), "run");
        for (const std::string name : {"/model.safetensors", "/config.json"})
            scratch.copy(run + "/checkpoint-150" + name, "run/final" + name);
        COMPARE_TEXT(used(run), "checkpoint-150");
        QVERIFY(averaged(run, 2).starts_with("checkpoint-150 checkpoint-"));
    }

    void aTrainerCheckpointNeedsItsSchedulerToResume() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("huggingface"), "run");
        removePath(run + "/checkpoint-600/scheduler.pt");
        COMPARE_TEXT(latest(run), "checkpoint-550");
        COMPARE_TEXT(removedBy(run, {.keepLast = 1}), "");
    }
};

QTEST_APPLESS_MAIN(ChoosingTest)
#include "tst_choosing.moc"
