#include "core/frameworks/paddle/ocr_log.h"
#include "core/frameworks/speechbrain/recipe_files.h"
#include "core/runs/naming/name_fields.h"
#include "core/runs/scan/scan.h"
#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"
#include "tests/support/trainer_runs.h"

using namespace cairn;
using namespace cairn::test;

namespace {

using Places = std::vector<int>;

/// A folder of bare state dicts that Ignite saved, under other names.
RunPtr igniteRunOf(const Scratch& scratch, const QStringList& names) {
    for (const QString& name : names)
        scratch.copy(fixture("runs/ignite/best_model_2_val_loss=-0.2500.pt"), name.toStdString());
    return scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
}

void writeWithHandler(const std::string& path, std::int64_t iteration, const std::vector<std::string>& tracked) {
    std::vector<std::string> saved;
    saved.reserve(tracked.size());
    for (const std::string& name : tracked)
        saved.push_back(tuple({integer(0), text(name)}));
    TorchFile file;
    file.write(path, dict({{"model", dict({{"fc.weight", file.tensor({static_cast<float>(iteration), 1})}})},
                           {"trainer", dict({{"epoch_length", integer(10)}, {"iteration", integer(iteration)}})},
                           {"checkpointer", dict({{"_saved", list(saved)}})}}));
}

} // namespace

/// Ignite, SpeechBrain and PaddlePaddle.
class GeneralTrainersTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void igniteKeepsTheHighestOfANegatedLoss() {
        const RunCopy copy("ignite");
        COMPARE_TEXT(removedBy(copy.path(), {.keepBest = 1}), "best_model_3_val_loss=-0.5000.pt");
        COMPARE_TEXT(removedBy(copy.path(), {.keepLast = 2}), "checkpoint_4.pt checkpoint_8.pt checkpoint_12.pt");
    }

    void aLogsPositiveLossDoesNotTurnIgnitesRankingRound() {
        const RunCopy copy("ignite");
        writeFile(copy.path("log.csv"), "epoch,val_loss\n1,0.9\n2,0.25\n3,0.5\n4,0.4\n5,0.7\n");
        COMPARE_TEXT(bestOf(*copy.run())->name, "best_model_2_val_loss=-0.2500.pt");
    }

    void igniteNamesGiveTheBest_data() {
        QTest::addColumn<QStringList>("names");
        QTest::addColumn<QString>("monitor");
        QTest::newRow("no step") << QStringList{"best_model_neg_loss=-0.1000.pt", "best_model_neg_loss=-0.9000.pt"}
                                 << "neg_loss";
        QTest::newRow("no score name") << QStringList{"model_3_-0.1000.pt", "model_7_-0.9000.pt"} << "score";
        QTest::newRow("a positive score") << QStringList{"best_2_net_3_0.9000.pt", "best_2_net_7_0.1000.pt"} << "score";
        QTest::newRow("a loss that rises")
            << QStringList{"checkpoints/net_1_loss=-1.0000.pt", "checkpoints/net_2_loss=-2.0000.pt"} << "loss";
    }
    void igniteNamesGiveTheBest() {
        QFETCH(QStringList, names);
        QFETCH(QString, monitor);
        const Scratch scratch;
        const RunPtr run = igniteRunOf(scratch, names);
        COMPARE_TEXT(run->monitor, monitor.toStdString());
        COMPARE_TEXT(bestOf(*run)->path, scratch.path(names.front().toStdString()));
    }

    void anUnexplainedNumberMayBeAnError() {
        for (const QStringList& names : {QStringList{"best_model_0.9000.pt", "best_model_0.1000.pt"},
                                         QStringList{"net_3_chamfer=0.9000.pt", "net_7_chamfer=0.1000.pt"}}) {
            const Scratch scratch;
            QCOMPARE(igniteRunOf(scratch, names)->modeBasis(), Basis::Guessed);
            COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
        }
    }

    void anOldZipShowsNoWriter() {
        const Scratch scratch;
        writeSaves(scratch.path(),
                   {{"model_1_val_loss=-0.9000.pt"}, {"model_2_val_loss=-0.1000.pt"}, {"model_3_val_loss=-0.5000.pt"}});
        COMPARE_TEXT(removedBy(scratch.path(), {.keepBest = 1}), "");
    }

    void aPositiveLossIsNotTakenForIgnites() {
        const Scratch scratch;
        const RunPtr run = igniteRunOf(scratch, {"model_1_val_loss=0.9000.pt", "model_2_val_loss=0.1000.pt"});
        COMPARE_TEXT(run->layout, "plain");
        COMPARE_TEXT(bestOf(*run)->name, "model_2_val_loss=0.1000.pt");
    }

    void aDashStraightAfterALossIsNoSign() {
        QCOMPARE(parseName("model-3-val_loss-2.5.pt").metrics.at(0).value, 2.5);
        QCOMPARE(parseName("model_3_val_loss=-2.5.pth").metrics.at(0).value, -2.5);
        QCOMPARE(parseName("model_3_val_loss_-2.5.pth").metrics.at(0).value, -2.5);
    }

    void whatARestoredHandlerWillDeleteStays() {
        const Scratch scratch;
        writeWithHandler(scratch.path("checkpoint_10.pt"), 10, {"checkpoint_10.pt"});
        writeWithHandler(scratch.path("checkpoint_20.pt"), 20, {"checkpoint_10.pt", "checkpoint_20.pt"});
        writeWithHandler(scratch.path("checkpoint_25.pt"), 25, {"checkpoint_20.pt", "checkpoint_25.pt"});
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}), "checkpoint_10.pt");
        QCOMPARE(scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0)->checkpoints.back().epoch, 3.0);
    }

    void speechBrainRanksByTheScoresThatItsLogRounds() {
        const RunCopy copy("speechbrain");
        const RunPtr run = copy.run();
        COMPARE_TEXT(run->hyperparameterFile, copy.path("hyperparams.yaml"));
        QCOMPARE(run->history->curves.at("PER").size(), 5U);
        QCOMPARE(bestOf(*run)->score("valid PER"), 21.0);
        QCOMPARE(copy.placesRemovedBy({.keepBest = 1}), (Places{0, 1, 3}));
    }

    void speechBrainExportsEachObjectUnderItsName() {
        const RunCopy copy("speechbrain");
        COMPARE_TEXT(exportedNames(copy.run()->checkpoints.at(0)),
                     "encoder.0.weight encoder.0.bias model.weight model.bias");
    }

    void speechBrainsOrderIsThatOfItsTimes() {
        const RunCopy copy("speechbrain");
        renamePath(copy.run()->checkpoints.back().path, copy.path("save/CKPT+1"));
        COMPARE_TEXT(latestOf(*copy.run())->name, "CKPT+1");
    }

    void theRecipeStatesTheDirection() {
        const RunCopy copy("speechbrain");
        writeFile(copy.path("train.py"), "# min_keys=['PER']\nsave_and_keep_only(meta=m, max_keys=[\"PER\"])\n");
        QCOMPARE(bestOf(*copy.run())->epoch, 1.0);
    }

    void aSaveThatBrokeOffIsNeitherBestNorResumable() {
        const RunCopy copy("speechbrain");
        const RunPtr whole = copy.run();
        removePath(whole->checkpoints.at(2).path + "/model.ckpt");
        removePath(whole->checkpoints.at(4).path + "/brain.ckpt");
        const RunPtr run = copy.run();
        QCOMPARE(run->find(whole->checkpoints.at(2).path)->status(), Status::Incomplete);
        QCOMPARE(resumeCandidates(*run).at(0)->epoch, 4.0);
    }

    void aSaveWithinAnEpochTakesNoLoggedScore() {
        const RunCopy copy("speechbrain");
        writeFile(copy.run()->checkpoints.back().path + "/CKPT.yaml", "end-of-epoch: false\nunixtime: 4.0e+9\n");
        QVERIFY(copy.run()->checkpoints.back().metrics.empty());
    }

    void aRecipesLogLeavesOutTestsAndUnfinishedLines() {
        const History history = parseRecipeLog("Epoch: 1 - train loss: -1.50e+01 - valid si-snr: -3.5\nEpoch loaded: 1 "
                                               "- test loss: 2\nEpoch: 2 - train loss: 1",
                                               {});
        QCOMPARE(history.curves.size(), 2U);
        QCOMPARE(history.curves.at("train loss").size(), 1U);
        QCOMPARE(history.curves.at("valid si-snr").at(0).value, -3.5);
    }

    void paddlesFilesGoTogether() {
        const RunCopy copy("paddle");
        copy.prune({.keepLast = 2});
        COMPARE_TEXT(namesIn(copy.path()), "2.pdopt 2.pdparams 3.pdopt 3.pdparams final.pdopt final.pdparams");
    }

    void numberedWeightsAloneMayBeAnEnsemble() {
        const Scratch scratch;
        for (const std::string name : {"0.pdparams", "1.pdparams", "2.pdparams"})
            scratch.copy(fixture("runs/paddle/" + name), name);
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1}), "");
    }

    void paddleOcrsRunningBestScoresOnlyItsBest() {
        const RunCopy copy("paddle-ocr");
        removePath(copy.path("train.log"));
        const RunPtr run = copy.run();
        QCOMPARE(rowNamed(*run, "best_accuracy.pdparams").score("acc"), 0.7);
        QVERIFY(!rowNamed(*run, "latest.pdparams").score("acc"));
        QCOMPARE(rowNamed(*run, "latest.pdparams").files.size(), 3U);
    }

    void paddleOcrIsPrunedByItsLog() {
        const RunCopy copy("paddle-ocr");
        COMPARE_TEXT(removedBy(copy.path(), {.keepBest = 1}),
                     "iter_epoch_1.pdopt iter_epoch_1.pdparams iter_epoch_1.states "
                     "iter_epoch_3.pdopt iter_epoch_3.pdparams iter_epoch_3.states");
    }

    void paddleOcrSavesPastItsLatestAreOfAnEarlierTraining() {
        const RunCopy copy("paddle-ocr");
        writeFile(copy.path("latest.states"), readFile(copy.path("iter_epoch_2.states")));
        QCOMPARE(latestOf(*copy.run())->epoch, 2.0);
        QVERIFY(!contains(removedBy(copy.path(), {.keepLast = 1}), "iter_epoch_2"));
    }

    void paddleOcrsStepsGoOnAcrossARestart() {
        const std::string launch = "after the 0th iteration, an evaluation is run every 7 iterations\n";
        const OcrLog log = parseOcrLog(launch + "epoch: [1/2], global_step: 5, loss: 2\ncur metric, acc: 0.1\n" +
                                           "epoch: [1/2], global_step: 10, loss: 1\n" + launch +
                                           "epoch: [2/2], global_step: 5, loss: 1\ncur metric, acc: 0.2\n",
                                       {});
        const Curve& accuracy = log.history.curves.at("acc");
        QCOMPARE(accuracy.at(0).step, 7);
        QCOMPARE(accuracy.at(1).step, 17);
        QCOMPARE(log.evaluations.at({2, 7}), 17);
    }
};

QTEST_APPLESS_MAIN(GeneralTrainersTest)
#include "tst_general_trainers.moc"
