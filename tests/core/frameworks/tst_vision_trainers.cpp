#include "core/frameworks/vision/python_config.h"
#include "core/ops/choose/choose.h"
#include "core/ops/repair/repair.h"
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

void writeDetectron2(const std::string& path, int iteration) {
    TorchFile file;
    const std::string trainer =
        dict({{"iteration", integer(iteration)}, {"_trainer", dict({{"optimizer", optimizerIn(file)}})}});
    file.write(path,
               dict({{"model", weightsIn(file, iteration)}, {"trainer", trainer}, {"iteration", integer(iteration)}}));
}

void writeNnunet(const std::string& path, const std::vector<double>& dice) {
    std::vector<std::string> logged;
    std::ranges::transform(dice, std::back_inserter(logged), real);
    TorchFile file;
    file.write(path, dict({{"network_weights", weightsIn(file, dice.back())},
                           {"optimizer_state", optimizerIn(file)},
                           {"logging", dict({{"ema_fg_dice", list(logged)}})},
                           {"_best_ema", real(std::ranges::max(dice))},
                           {"current_epoch", integer(std::ssize(dice))},
                           {"init_args", dict({{"configuration", text("2d")}})},
                           {"trainer_name", text("nnUNetTrainer")}}));
}

struct FairseqSave {
    int updates = 0; ///< An epoch has ten.
    double score = 0;
    int worldSize = 1;
};

void writeFairseq(const std::string& path, const FairseqSave& save) {
    const std::string settings = dict(
        {{"checkpoint", dict({{"best_checkpoint_metric", text("bleu")}, {"maximize_best_checkpoint_metric", yes}})},
         {"distributed_training", dict({{"distributed_world_size", integer(save.worldSize)}})}});
    const std::string iterator = dict({{"version", integer(2)},
                                       {"epoch", integer(save.updates / 10 + 1)},
                                       {"iterations_in_epoch", integer(save.updates % 10)}});
    TorchFile file;
    const std::string extra =
        dict({{"train_iterator", iterator}, {"val_loss", real(save.score)}, {"ema", weightsIn(file, -1)}});
    file.write(path, dict({{"cfg", settings},
                           {"model", weightsIn(file, save.updates)},
                           {"optimizer_history", list({dict({{"num_updates", integer(save.updates)}})})},
                           {"extra_state", extra},
                           {"last_optimizer_state", optimizerIn(file)}}));
}

std::vector<std::string> launchFoldersOf(const std::string& folder) {
    std::vector<std::string> launches;
    for (const FolderEntry& entry : listFolder(folder, {}).entries) {
        if (entry.type == FileType::Folder)
            launches.push_back(joinPath(folder, entry.name));
    }
    std::ranges::sort(launches);
    return launches;
}

} // namespace

/// timm, MMEngine, detectron2, nnU-Net and fairseq. `tst_runs` holds the fixtures against their
/// truth, and these are the folders that people have changed, and the trainers that have no fixture.
class VisionTrainersTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void timmOutranksTheBestThatItsSaverForgot() {
        const RunPtr run = runAt(fixture("runs/timm"));
        COMPARE_TEXT(nameOfRow(bestOf(*run)), "checkpoint-2.pth.tar");
        COMPARE_TEXT(firstExported(*bestOf(*run)), "0.weight from state_dict_ema.0.weight");
        COMPARE_TEXT(firstExported(*bestOf(*run), "weights"), "0.weight from state_dict.0.weight");
        QVERIFY(rowOf(run, "recovery-5-1.pth.tar").metrics.empty());
        QCOMPARE(run->history->curves.at("eval_top1").size(), 6U);
        COMPARE_TEXT(removedBy(fixture("runs/timm"), {.keepBest = 2}),
                     "checkpoint-0.pth.tar checkpoint-1.pth.tar checkpoint-4.pth.tar");
    }

    void aForkOfTimmShowsItsDirectionByItsBest() {
        const Scratch scratch;
        const auto write = [&](const std::string& name, int epoch, const std::string& key, double score) {
            TorchFile file;
            file.write(scratch.path(name), dict({{"epoch", integer(epoch)},
                                                 {"arch", text("tiny")},
                                                 {"version", integer(2)},
                                                 {"args", dict({{"eval_metric", text("nme")}})},
                                                 {"state_dict", weightsIn(file, epoch)},
                                                 {key, real(score)}}));
        };
        write("checkpoint-0.pth.tar", 0, "metric", 9);
        write("checkpoint-1.pth.tar", 1, "metric", 2);
        QVERIFY(!runAt(scratch.path())->mode);
        write("model_best.pth.tar", 1, "metric", 2);
        QCOMPARE(runAt(scratch.path())->mode, Mode::Min);
        makeFolder(scratch.path("own"));
        write("own/ckpt_1.pt", 1, "val_loss", 0.5);
        COMPARE_TEXT(runAt(scratch.path("own"))->monitor, "val_loss");
    }

    void timmWithoutValidationGoesByItsTrainingLoss() {
        const Scratch scratch;
        scratch.write("summary.csv", "epoch,train_loss\n0,0.9\n1,0.3\n2,0.5\n3,0.6\n");
        const std::array losses{0.9, 0.3, 0.5, 0.6};
        const std::array names{"checkpoint-0.pth.tar", "checkpoint-1.pth.tar", "last.pth.tar", "tmp.pth.tar"};
        for (int epoch = 0; epoch < std::ssize(losses); ++epoch) {
            TorchFile file;
            file.write(scratch.path(names.at(epoch)),
                       dict({{"epoch", integer(epoch)},
                             {"arch", text("tiny")},
                             {"version", integer(2)},
                             {"args", dict({{"eval_metric", text("top1")}, {"model_ema_force_cpu", yes}})},
                             {"state_dict", weightsIn(file, epoch)},
                             {"state_dict_ema", weightsIn(file, -epoch)},
                             {"metric", real(losses.at(epoch))}}));
        }
        const RunPtr run = runAt(scratch.path());
        COMPARE_TEXT(run->monitor, "train_loss");
        COMPARE_TEXT(nameOfRow(bestOf(*run)), "checkpoint-1.pth.tar");
        COMPARE_TEXT(nameOfRow(latestOf(*run)), "last.pth.tar");
        COMPARE_TEXT(firstExported(*bestOf(*run)), "fc.weight from state_dict.fc.weight");
    }

    void mmengineSwapsItsAverageAndItsWeights() {
        const RunPtr run = runAt(fixture("runs/mmengine"));
        const Checkpoint& last = rowOf(run, "epoch_5.pth");
        COMPARE_TEXT(firstExported(last), "head.weight from state_dict.head.weight");
        COMPARE_TEXT(firstExported(last, "ema"), "head.weight from state_dict.head.weight");
        COMPARE_TEXT(firstExported(last, "weights"), "head.weight from ema_state_dict.module.head.weight");
        COMPARE_TEXT(settingOf(run, "optim_wrapper.optimizer.lr"), "1.5");
        QCOMPARE(run->history->curves.at("accuracy/top1").size(), 5U);
        QVERIFY(!rowOf(run, "best_accuracy_top1_epoch_2.pth").resumable);
        COMPARE_TEXT(removedBy(fixture("runs/mmengine"), {.keepBest = 1}), "epoch_1.pth epoch_3.pth epoch_4.pth");
    }

    void mmengineWithoutItsLogScoresOnlyWhatSetABest() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/mmengine"), "run");
        std::ranges::for_each(launchFoldersOf(folder), removePath);
        const RunPtr run = runAt(folder);
        COMPARE_TEXT(run->monitor, "accuracy/top1");
        QCOMPARE(scoreOf(run, "epoch_2.pth"), scoreOf(runAt(fixture("runs/mmengine")), "epoch_2.pth"));
        QCOMPARE(scoreOf(run, "epoch_3.pth"), -1);
    }

    void mmengineTakesNoScoreFromAnotherLaunch() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/mmengine"), "run");
        const double own = scoreOf(runAt(folder), "epoch_3.pth");
        const std::string log = scratch.write("run/29990101_000000/vis_data/scalars.json",
                                              "{\"lr\": 1, \"epoch\": 1, \"step\": 2}\nnonsense\n"
                                              "{\"lr\": 1, \"epoch\": 3, \"step\": 12}\n"
                                              "{\"accuracy/top1\": 99.5, \"step\": 3}\n{\"lr\": ");
        const RunPtr run = runAt(folder);
        QCOMPARE(scoreOf(run, "epoch_3.pth"), own);
        QCOMPARE(run->history->curves.at("accuracy/top1").size(), 5U);
        QCOMPARE(run->history->warnings.size(), 1U);
        VERIFY_CONTAINS(run->history->warnings.front(), log);
    }

    void mmengineDatesValidationsThatAreLoggedAtEpochZero() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/mmengine-iterations"), "run");
        writeFile(launchFoldersOf(folder).front() + "/vis_data/scalars.json",
                  "{\"lr\": 1, \"step\": 3}\n{\"recall\": 0.4, \"step\": 0}\n"
                  "{\"lr\": 1, \"step\": 6}\n{\"recall\": 0.8, \"step\": 0}\n");
        const RunPtr run = runAt(folder);
        QCOMPARE(rowOf(run, "iter_4.pth").score("recall"), 0.4);
        QCOMPARE(rowOf(run, "iter_8.pth").score("recall"), 0.8);
    }

    void mmenginePublishedCopiesStay() {
        COMPARE_TEXT(removedBy(fixture("runs/mmengine-iterations"), {.keepLast = 1}), "iter_8.pth iter_12.pth");
    }

    void aRepairPointsAMovedRunAtItself() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/mmengine"), "run");
        QCOMPARE(planRepair(folder, {}).repairs.size(), 1U);
        scratch.write("run/last_checkpoint", folder + "/epoch_5.pth");
        QVERIFY(planRepair(folder, {}).repairs.empty());
        removePath(folder + "/epoch_5.pth");
        VERIFY_CONTAINS(planRepair(folder, {}).repairs.at(0).description, folder + "/epoch_4.pth");
    }

    void aRunWithoutCheckpointsHasItsTrainersCurves_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("monitor");
        QTest::addColumn<int>("points");
        QTest::newRow("ultralytics") << "ultralytics"
                                     << "metrics/mAP50-95(B)" << 7;
        QTest::newRow("timm") << "timm"
                              << "eval_top1" << 6;
        QTest::newRow("mmengine") << "mmengine"
                                  << "accuracy/top1" << 5;
    }
    void aRunWithoutCheckpointsHasItsTrainersCurves() {
        QFETCH(QString, name);
        QFETCH(QString, monitor);
        QFETCH(int, points);
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/" + name.toStdString()), "run");
        const RunPtr whole = runAt(folder);
        for (const Checkpoint& row : whole->checkpoints)
            removePath(row.path);
        const auto runs = scan(scratch.path(), allFrameworks(), {.listsEmptyRuns = true}, {}).runs;
        QCOMPARE(runs.size(), 1U);
        COMPARE_TEXT(runs.front()->path, folder);
        COMPARE_TEXT(runs.front()->layout, name.toStdString());
        COMPARE_TEXT(runs.front()->monitor, monitor.toStdString());
        QCOMPARE(std::ssize(runs.front()->history->curves.at(monitor.toStdString())), points);
    }

    void pythonSettingsAreReadAndNeverRun() {
        Arena arena;
        const Properties settings =
            flatten(parsePythonConfig("# Comment\nimport os\nrate = 1e-3\nname = 'it\\'s, (a)'\n"
                                      "model = dict(\n  sizes=(1, 2, ), none=None,\n"
                                      "  keys=dict({'a.b': True}), steps=range(0, 5))\n",
                                      arena));
        COMPARE_TEXT(settingOf(settings, "rate"), "0.001");
        VERIFY_CONTAINS(settingOf(settings, "name"), "s, (a)");
        COMPARE_TEXT(settingOf(settings, "model.keys.a.b"), "True");
        VERIFY_CONTAINS(settingOf(settings, "model.steps"), "range(0, 5)");
        QCOMPARE(errorOf([&] { parsePythonConfig("a = " + std::string(5000, '['), arena); })->code(), ErrorCode::Limit);
        QCOMPARE(errorOf([&] { parsePythonConfig("a = dict(b='c", arena); })->code(), ErrorCode::Corrupt);
    }

    void detectron2FindsItsFinalEvaluationOneIterationLater() {
        const Scratch scratch;
        scratch.write("metrics.json", "{\"iteration\": 19, \"total_loss\": 3, \"bbox/AP\": 10}\n"
                                      "{\"iteration\": 39, \"total_loss\": 2, \"bbox/AP\": 30}\n"
                                      "{\"iteration\": 59, \"total_loss\": 1, \"bbox/AP\": 20}\n"
                                      "{\"iteration\": 79, \"total_loss\": 1}\n{\"iteration\": 80, \"bbox/AP\": 25}\n");
        for (const int iteration : {19, 39, 59, 79})
            writeDetectron2(scratch.path(fmt::format("model_{:07}.pth", iteration)), iteration);
        writeDetectron2(scratch.path("model_final.pth"), 79);
        scratch.write("last_checkpoint", "model_0000059.pth");
        const RunPtr run = runAt(scratch.path());
        COMPARE_TEXT(run->layout, "detectron2");
        COMPARE_TEXT(nameOfRow(bestOf(*run)), "model_0000039.pth");
        QCOMPARE(scoreOf(run, "model_final.pth"), 25);
        QVERIFY(rowOf(run, "model_final.pth").resumable);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "model_0000019.pth");
    }

    void detectron2RanksByNoTrainingAccuracyAndDoubtsTasksThatDisagree() {
        const Scratch scratch;
        for (const int iteration : {19, 39, 59})
            writeDetectron2(scratch.path(fmt::format("model_{:07}.pth", iteration)), iteration);
        scratch.write("metrics.json", "{\"iteration\": 19, \"fast_rcnn/cls_accuracy\": 0.1, \"total_loss\": 3}\n"
                                      "{\"iteration\": 39, \"fast_rcnn/cls_accuracy\": 0.9, \"total_loss\": 2}\n");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
        scratch.write("metrics.json", "{\"iteration\": 19, \"bbox/AP\": 1, \"segm/AP\": 2}\n"
                                      "{\"iteration\": 39, \"bbox/AP\": 2, \"segm/AP\": 1}\n");
        QCOMPARE(runAt(scratch.path())->monitorBasis, Basis::Guessed);
        writeDetectron2(scratch.path("model_best.pth"), 19);
        COMPARE_TEXT(runAt(scratch.path())->monitor, "segm/AP");
    }

    void nnunetFoldsAreRankedWithinAndNotAgainstEachOther() {
        const Scratch scratch;
        for (const std::string fold : {"fold_0", "fold_1"}) {
            makeFolder(scratch.path(fold));
            writeNnunet(scratch.path(fold + "/checkpoint_best.pth"), {0.1, 0.7});
            writeNnunet(scratch.path(fold + "/checkpoint_final.pth"), {0.1, 0.7, 0.6});
        }
        const RunPtr run = runAt(scratch.path("fold_0"));
        COMPARE_TEXT(nameOfRow(bestOf(*run)), "checkpoint_best.pth");
        QCOMPARE(std::pair(epochOf(run, "checkpoint_final.pth"), scoreOf(run, "checkpoint_final.pth")),
                 std::pair(2.0, 0.6));
        QCOMPARE(run->history->curves.at("ema_fg_dice").size(), 3U);
        COMPARE_TEXT(settingOf(run, "configuration"), "2d");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
        const auto runs = scan(scratch.path(), allFrameworks(), {}, {}).runs;
        QCOMPARE(errorOf([&] { chooseBest(runs, scratch.path()); })->advice().remedy, Remedy::NameOneRun);
    }

    void fairseqCountsEachSaveOnce() {
        const Scratch scratch;
        writeFairseq(scratch.path("checkpoint1.pt"), {10, 2});
        writeFairseq(scratch.path("checkpoint_2_15.pt"), {15, 5});
        for (const char* name : {"checkpoint2.pt", "checkpoint_best.pt", "checkpoint.best_bleu_6.0007.pt"})
            writeFairseq(scratch.path(name), {20, 6});
        for (const char* name : {"checkpoint3.pt", "checkpoint_last.pt", "checkpoint_avg.pt"})
            writeFairseq(scratch.path(name), {30, 4});
        const RunPtr run = runAt(scratch.path());
        COMPARE_TEXT(run->monitor, "bleu");
        QCOMPARE(std::pair(epochOf(run, "checkpoint_last.pt"), epochOf(run, "checkpoint_2_15.pt")),
                 std::pair(3.0, 2.0));
        QCOMPARE(scoreOf(run, "checkpoint.best_bleu_6.0007.pt"), 6);
        QCOMPARE(scoreOf(run, "checkpoint_avg.pt"), -1);
        QCOMPARE(bestOf(*run)->step, 20);
        QCOMPARE(bestOf(*run)->parameters, parameters);
        COMPARE_TEXT(firstExported(*bestOf(*run)), "fc.weight from model.fc.weight");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 2}), "checkpoint1.pt");
    }

    void fairseqShardsAreOneCheckpoint() {
        const Scratch scratch;
        for (const int epoch : {1, 2, 3}) {
            for (const int rank : {0, 1})
                writeFairseq(scratch.path(fmt::format("checkpoint{}-shard{}.pt", epoch, rank)), {10 * epoch, 1, 2});
        }
        removePath(scratch.path("checkpoint3-shard1.pt"));
        const RunPtr run = runAt(scratch.path());
        QCOMPARE(run->checkpoints.size(), 3U);
        QCOMPARE(rowOf(run, "checkpoint1-shard0.pt").files.size(), 2U);
        QCOMPARE(rowOf(run, "checkpoint3-shard0.pt").status(), Status::Incomplete);
        COMPARE_TEXT(nameOfRow(resumeCandidates(*run).front()), "checkpoint2-shard0.pt");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}), "checkpoint1-shard0.pt checkpoint1-shard1.pt");
    }
};

QTEST_APPLESS_MAIN(VisionTrainersTest)
#include "tst_vision_trainers.moc"
