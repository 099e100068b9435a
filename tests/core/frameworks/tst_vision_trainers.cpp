#include "core/frameworks/vision/python_config.h"
#include "core/ops/choose/choose.h"
#include "core/ops/export/weights.h"
#include "core/ops/repair/repair.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"
#include "tests/support/torch_writer.h"

#include <fmt/format.h>

#include <array>

using namespace cairn;
using namespace cairn::test;

namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

constexpr const char* none = "N";
constexpr const char* yes = "\x88";
constexpr std::int64_t parameters = 3;

std::string weightsIn(TorchFile& file, double value) {
    const auto first = static_cast<float>(value);
    return dict({{"fc.weight", file.tensor({first, 1})}, {"fc.bias", file.tensor({first})}});
}

std::string optimizerIn(TorchFile& file) {
    return dict({{"state", dict({{"0", dict({{"momentum_buffer", file.tensor({1, 2})}})}})},
                 {"param_groups", list({dict({{"lr", real(0.1)}})})}});
}

RunPtr runAt(const std::string& path) {
    const ScanResult result = scan(path, allFrameworks(), {}, {});
    return result.runs.size() == 1 ? result.runs.front() : throw Error(ErrorCode::Usage, "not one run", path);
}

const Checkpoint& rowOf(const RunPtr& run, std::string_view name) {
    const auto found = std::ranges::find(run->checkpoints, name, &Checkpoint::name);
    return found != run->checkpoints.end() ? *found
                                           : throw Error(ErrorCode::NotFound, "no such row", std::string(name));
}

double epochOf(const RunPtr& run, std::string_view name) {
    return rowOf(run, name).epoch.value_or(-1);
}

double scoreOf(const RunPtr& run, std::string_view name) {
    return rowOf(run, name).score(run->monitor).value_or(-1);
}

std::string nameOfRow(const Checkpoint* row) {
    return row != nullptr ? row->name : "none";
}

std::string firstExported(const Checkpoint& checkpoint, const std::string& section = {}) {
    OutputPlan plan;
    const Weight first = findWeights(checkpoint, {section}, plan, {}).front();
    return first.name + " from " + first.storedName;
}

std::string settingOf(const Properties& settings, std::string_view name) {
    const auto found = std::ranges::find(settings, name, &Property::name);
    return found != settings.end() ? found->text() : "absent";
}

std::string settingOf(const RunPtr& run, std::string_view name) {
    return settingOf(readDetails(*run, run->checkpoints.back(), allFrameworks(), {}).hyperparameters, name);
}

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

/// Ultralytics, YOLOv5, timm, MMEngine, detectron2, nnU-Net and fairseq. `tst_runs` holds the fixtures against their
/// truth, and these are the folders that people have changed, and the trainers that have no fixture.
class VisionTrainersTest : public QObject {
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
