#include "core/frameworks/registry.h"
#include "core/ops/journal/trash.h"
#include "core/ops/prune/prune.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"
#include "tests/support/torch_writer.h"

using namespace cairn;
using namespace cairn::test;

namespace {

const PruneRules keepLast{.keepLast = 1};

std::string removedFrom(const std::vector<Save>& saves, const PruneRules& rules = keepLast) {
    const Scratch scratch;
    writeSaves(scratch.path(), saves);
    return removedBy(scratch.path(), rules);
}

Save atEpoch(std::string name, double epoch) {
    return {std::move(name), Payload::Resumable, {{"epoch", epoch}}};
}

std::vector<Save> operator+(std::vector<Save> a, const std::vector<Save>& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

} // namespace

/// What counts as a checkpoint, which files belong to it, and which checkpoints are one model in time.
class SeriesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void whatHoldsNoModelIsListedButNeverLatestOrRemoved() {
        for (const Payload payload :
             {Payload::Batch, Payload::BareTensor, Payload::Activations, Payload::Optimizer, Payload::Scheduler}) {
            const Scratch scratch;
            writeSaves(scratch.path(), numbered("out_epoch#.pt", {1, 2, 3}, payload));
            const RunPtr run = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
            QCOMPARE(run->checkpoints.size(), 3U);
            QCOMPARE(run->modelCount(), 0U);
            QVERIFY(latestOf(*run) == nullptr && bestOf(*run) == nullptr);
            COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 0}), "");
        }
        COMPARE_TEXT(removedFrom(numbered("grads_epoch#.pt", {1, 2, 3})), "");
        COMPARE_TEXT(removedFrom(numbered("model_epoch#.pt", {1, 2, 3}, Payload::BareTensor)), "");
    }

    void aNameOrAPatternVouchesForUnusualTensors() {
        COMPARE_TEXT(removedFrom(numbered("model_epoch#.pt", {1, 2}, Payload::Activations)), "model_epoch1.pt");
        COMPARE_TEXT(removedFrom(numbered("model_outputs_epoch#.pt", {1, 2}, Payload::Activations)), "");
        const PruneRules patterned{.keepLast = 1, .ranking = {.patterns = {NamePattern("splat_{step}.pt")}}};
        COMPARE_TEXT(removedFrom(numbered("splat_#.pt", {1, 2}, Payload::Activations), patterned), "splat_1.pt");
        COMPARE_TEXT(removedFrom(numbered("splat_#.pt", {1, 2}, Payload::Batch), patterned), "");
    }

    void labelledCountersArePrunedWhateverTheTimes() {
        for (const std::string name : {"epoch_#.pt", "#epoch.pth", "ckpt-#.pt", "policy_#_steps.pt", "step=#.ckpt"})
            COMPARE_TEXT(removedFrom(numbered(name, {10, 11, 9}), {.keepLast = 2}), replaced(name, "#", "9"));
    }

    void bareNumbersStayUntilAPatternSettlesThem() {
        const Scratch scratch;
        writeSaves(scratch.path(), numbered("model_#.pt", {10, 11, 9}) + numbered("member_#.pt", {1, 2}));
        for (const PruneRules& rules : {keepLast, {.keepBest = 1}, {.keepWithin = std::chrono::seconds(1)}})
            COMPARE_TEXT(removedBy(scratch.path(), rules), "");
        const Doubt doubt = doubtsOf(scratch.path(), keepLast).at(0);
        QCOMPARE(doubt.remedy, Remedy::Pattern);
        COMPARE_TEXT(doubt.example, "model_{epoch}.pt");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1, .ranking = {.patterns = {NamePattern(doubt.example)}}}),
                     "model_9.pt model_10.pt");
        VERIFY_REFUSED(removedBy(scratch.path(), {.keepLast = 1, .ranking = {.patterns = {NamePattern("m{step}")}}}),
                       ErrorCode::Usage, "m{step}");
    }

    void aTickRemovesWhatOnlyADoubtKeeps() {
        const Scratch scratch;
        writeSaves(scratch.path(), numbered("model_#.pt", {1, 2}) + numbered("batch_#.pt", {1}, Payload::Batch));
        const std::map<std::string, bool> unticked{{scratch.path("model_1.pt"), false},
                                                   {scratch.path("batch_1.pt"), false}};
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1, .choices = unticked}), "model_1.pt");
    }

    void anUnlabelledNumberMustRiseWithTheCounter() {
        COMPARE_TEXT(removedFrom({atEpoch("m_1.pt", 0), atEpoch("m_2.pt", 1)}), "m_1.pt");
        COMPARE_TEXT(removedFrom({atEpoch("m_1.pt", 10), atEpoch("m_2.pt", 25), atEpoch("m_3.pt", 90)}), "");
        COMPARE_TEXT(removedFrom({atEpoch("m_1012.pt", 10), atEpoch("m_1147.pt", 25), atEpoch("m_1803.pt", 90)}),
                     "m_1012.pt m_1147.pt");
        COMPARE_TEXT(removedFrom({atEpoch("m_1.pt", 9), atEpoch("m_2.pt", 19), atEpoch("m_3.pt", 29)}),
                     "m_1.pt m_2.pt");
        COMPARE_TEXT(removedFrom({atEpoch("m_0.pt", 41), atEpoch("m_1.pt", 17), atEpoch("m_2.pt", 58)}), "");
        COMPARE_TEXT(removedFrom({atEpoch("m_0.pt", 50), atEpoch("m_1.pt", 50), atEpoch("m_2.pt", 50)}), "");
        COMPARE_TEXT(removedFrom({atEpoch("m_0.pt", 17), atEpoch("m_1.pt", 41)}), "");
        COMPARE_TEXT(removedFrom({atEpoch("member_1.pt", 1), atEpoch("member_2.pt", 2), atEpoch("member_3.pt", 3)}),
                     "");
        COMPARE_TEXT(removedFrom({atEpoch("ckpt_0.pt", 41), atEpoch("ckpt_1.pt", 17), atEpoch("ckpt_2.pt", 58)}), "");
        COMPARE_TEXT(removedFrom({atEpoch("m_lr0.001.pt", 1), atEpoch("m_lr0.01.pt", 2), atEpoch("m_lr0.1.pt", 3)}),
                     "");
        COMPARE_TEXT(removedFrom(numbered("m_0_epoch#.pt", {1, 2}) + numbered("m_1_epoch#.pt", {3, 4})),
                     "m_0_epoch1.pt m_1_epoch3.pt");
        COMPARE_TEXT(removedFrom(numbered("dice0.5_epoch#.pt", {1, 2}) + numbered("dice0.7_epoch#.pt", {1, 2, 3})),
                     "dice0.5_epoch1.pt dice0.7_epoch1.pt");
    }

    void anUnlabelledScoreMustBeAStoredOne() {
        const auto scored = [](std::string name, double epoch, double loss) {
            return Save{std::move(name), Payload::Weights, {{"epoch", epoch}, {"val_loss", loss}}};
        };
        COMPARE_TEXT(removedFrom({scored("m_01_0.61.pt", 1, 0.6102), scored("m_02_0.42.pt", 2, 0.4199)}),
                     "m_01_0.61.pt");
        COMPARE_TEXT(removedFrom({scored("m_01_0.10.pt", 1, 0.6102), scored("m_02_0.01.pt", 2, 0.4199)}), "");
    }

    void otherShapesAreAnotherModel() {
        std::vector<Save> saves = numbered("epoch_#.pt", {1, 2, 3, 4});
        saves[0].width = saves[2].width = 5;
        COMPARE_TEXT(removedFrom(saves), "epoch_1.pt epoch_2.pt");
    }

    void epochsAndStepsThatDisagreeNeedEvidence() {
        const auto at = [](std::string name, double epoch, double step) {
            return Save{std::move(name), Payload::Weights, {{"epoch", epoch}, {"step", step}}};
        };
        COMPARE_TEXT(removedFrom({{"epoch1_step100.pt"}, {"epoch1_step200.pt"}, {"epoch2_step100.pt"}}),
                     "epoch1_step100.pt epoch1_step200.pt");
        COMPARE_TEXT(removedFrom({at("step_100.pt", 9, 100), at("step_200.pt", 1, 200)}), "");
        COMPARE_TEXT(removedFrom({at("epoch_1.pt", 1, 900), at("epoch_2.pt", 2, 100)}), "epoch_1.pt");
        COMPARE_TEXT(removedFrom({{"epoch1_step900.pt"}, {"epoch2_step100.pt"}}), "");
        // A stored number that never changes is a setting.
        COMPARE_TEXT(removedFrom({atEpoch("epoch_9.pt", 100), atEpoch("epoch_10.pt", 100)}), "epoch_9.pt");
        COMPARE_TEXT(removedFrom({atEpoch("ckpt_0.pt", 100), atEpoch("ckpt_1.pt", 100)}), "");
    }

    void aStoredSeedOrFoldTellsModelsApart() {
        std::vector<Save> saves{atEpoch("epoch_1.pt", 1), atEpoch("epoch_2.pt", 2), atEpoch("epoch_3.pt", 3)};
        saves[0].numbers["fold"] = saves[1].numbers["fold"] = 1;
        saves[2].numbers["fold"] = 2;
        COMPARE_TEXT(removedFrom(saves), "epoch_1.pt");
    }

    void aHomeMadeStepFolderGoesWholeUnlessItHoldsMore() {
        const auto steps =
            numbered("step_#/model.pt", {1, 2, 3}) + numbered("step_#/optimizer.pt", {1, 2, 3}, Payload::Optimizer);
        COMPARE_TEXT(removedFrom(steps), "step_1 step_2");
        COMPARE_TEXT(removedFrom(steps + numbered("step_#/predictions.pt", {1}, Payload::Batch)), "step_2");
        COMPARE_TEXT(removedFrom(numbered("epoch_#/model.pt", {1, 2}, Payload::BareTensor)), "");

        const Scratch scratch;
        const std::string run = scratch.copy(sample("huggingface"), "run");
        writeSaves(run, {{"checkpoint-550/export/model_int8.pt"}});
        COMPARE_TEXT(removedBy(run, keepLast), "");
    }

    void aModelInTheNextFolderStaysWithTheBest() {
        std::vector<Save> encoders = numbered("encoder/epoch_#.pt", {1, 2, 3});
        for (std::size_t i = 0; i < encoders.size(); ++i)
            encoders[i].numbers["val_loss"] = i == 1 ? 0.1 : 0.5;
        COMPARE_TEXT(removedFrom(encoders + numbered("decoder/epoch_#.pt", {1, 2, 3})),
                     "decoder/epoch_1.pt encoder/epoch_1.pt");
    }

    void theNewestWholeSetOfRankFoldersStays() {
        COMPARE_TEXT(removedFrom(numbered("rank0/epoch#.pt", {1, 2, 3}) + numbered("rank1/epoch#.pt", {1, 2})),
                     "rank0/epoch1.pt rank1/epoch1.pt");
        COMPARE_TEXT(removedFrom(numbered("ddprank0/epoch#.pt", {1, 2, 3}) + numbered("ddprank1/epoch#.pt", {1, 2})),
                     "ddprank0/epoch1.pt ddprank1/epoch1.pt");
        COMPARE_TEXT(removedFrom(numbered("ranker/epoch#.pt", {1, 2, 3}) + numbered("reranker/epoch#.pt", {1, 2})),
                     "ranker/epoch1.pt ranker/epoch2.pt reranker/epoch1.pt");
    }

    void aSecondTrainerRunKeepsItsEnd() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("huggingface"), "run");
        editFile(run + "/checkpoint-550/trainer_state.json",
                 [](std::string& state) { state = replaced(state, "\"loss\": ", "\"loss\": 1"); });
        COMPARE_TEXT(removedBy(run, keepLast), "");
    }

    void anAverageInsideTheOptimizerIsNotSlimmedAway() {
        const Scratch scratch;
        for (const int epoch : {1, 2}) {
            TorchFile file;
            const std::string state = "}(" + integer(0) + dict({{"swa_buffer", file.tensor({1, 2})}}) + "u";
            const std::string groups = list({dict({{"params", list({integer(0)})}})});
            file.write(scratch.path("epoch_" + std::to_string(epoch) + ".pt"),
                       dict({{"model", dict({{"fc.weight", file.tensor({1, 2})}})},
                             {"optimizer", dict({{"state", state}, {"param_groups", groups}})}}));
        }
        QVERIFY(PruneSurvey(scratch.path()).plan({.keepLast = 1, .slims = true}, {}).transaction.changes.empty());
    }

    void eachRowStatesTheBasisOfItsPlace() {
        const Scratch scratch;
        writeSaves(scratch.path(), {atEpoch("a_1.pt", 1), {"b_epoch1.pt"}, {"c_1.pt"}});
        const RunPtr run = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
        QCOMPARE(run->find(scratch.path("a_1.pt"))->basis, Basis::Stored);
        QCOMPARE(run->find(scratch.path("b_epoch1.pt"))->basis, Basis::Labelled);
        QCOMPARE(run->find(scratch.path("c_1.pt"))->basis, Basis::Guessed);
    }

    void aModelAndItsCompanionsAreOneRowAndGoTogether() {
        const Scratch scratch;
        writeSaves(scratch.path(), numbered("model_epoch#.pt", {1, 2}) +
                                       numbered("optimizer_#.pt", {1, 2, 7}, Payload::Optimizer) +
                                       numbered("scheduler_epoch#.pt", {1, 2}, Payload::Scheduler) +
                                       numbered("logits_epoch#.pt", {1}, Payload::BareTensor) +
                                       numbered("scaler_#.pt", {1}, Payload::BareTensor));
        const RunPtr run = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
        const Checkpoint& latest = *latestOf(*run);
        QCOMPARE(latest.files.size(), 3U);
        std::uint64_t bytes = 0;
        for (const CheckpointFile& file : latest.files)
            bytes += fileInfo(file.path, {}).size;
        QCOMPARE(latest.bytes, bytes);
        QVERIFY(latest.resumable);
        COMPARE_TEXT(removedBy(scratch.path(), keepLast), "model_epoch1.pt optimizer_1.pt scheduler_epoch1.pt");
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 1, .slims = true}), "optimizer_1.pt");
        QCOMPARE(scan(scratch.path("optimizer_2.pt"), allFrameworks(), {}, {}).runs.at(0)->checkpoints.at(0).holds,
                 Holding::Optimizer);

        makeLink("optimizer_1.pt", scratch.path("needed"));
        COMPARE_TEXT(removedBy(scratch.path(), keepLast), "");
    }

    void anOptimizerThatCouldBeEithersIsNeithers() {
        const auto models = numbered("G_epoch#.pt", {1, 2}) + numbered("D_epoch#.pt", {1, 2});
        COMPARE_TEXT(removedFrom(models + numbered("optimizer_epoch#.pt", {1, 2}, Payload::Optimizer)),
                     "D_epoch1.pt G_epoch1.pt");
        COMPARE_TEXT(removedFrom(models + numbered("optim_G_epoch#.pt", {1, 2}, Payload::Optimizer)),
                     "D_epoch1.pt G_epoch1.pt optim_G_epoch1.pt");
    }

    void externalDataGoesWithItsGraphUnlessAnotherNeedsIt() {
        const Scratch scratch;
        const std::string graph = readFile(fixture("formats/onnx/external.onnx"));
        const std::string data = readFile(fixture("formats/onnx/external.onnx.data"));
        for (const std::string stem : {"epoch_01", "epoch_02", "epoch_04"}) {
            std::string own = graph;
            while (contains(own, "external.onnx"))
                own = replaced(own, "external.onnx", stem + ".onnx");
            scratch.write(stem + ".onnx", own);
            scratch.write(stem + ".onnx.data", data);
        }
        scratch.copy(scratch.path("epoch_02.onnx"), "deployed.onnx");
        QCOMPARE(latestOf(*scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0))->bytes,
                 graph.size() + data.size());
        COMPARE_TEXT(removedBy(scratch.path(), keepLast), "epoch_01.onnx epoch_01.onnx.data epoch_02.onnx");
    }

    void whatAPointerNamesStaysAndIsTheLatest_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("text");
        QTest::newRow("a name") << "run/last_checkpoint"
                                << "iter_20.pth";
        QTest::newRow("a stale path") << "run/last_checkpoint"
                                      << "/old/work/iter_20.pth\n";
        QTest::newRow("saved on Windows") << "run/latest.txt"
                                          << "\uFEFFC:\\my runs\\iter_20.pth\r\n";
        QTest::newRow("a counter") << "run/latest_checkpointed_iteration.txt"
                                   << "20";
        QTest::newRow("JSON") << "run/latest.json"
                              << R"({"path": "out/iter_20.pth", "iteration": 10})";
    }
    void whatAPointerNamesStaysAndIsTheLatest() {
        QFETCH(QString, file);
        QFETCH(QString, text);
        const Scratch scratch;
        for (const char* folder : {"run", "other"})
            writeSaves(scratch.path(folder), numbered("iter_#.pth", {30, 10, 20}, Payload::Resumable));
        scratch.write(file.toStdString(), text.toStdString());
        COMPARE_TEXT(removedBy(scratch.path(), keepLast), "other/iter_10.pth other/iter_20.pth run/iter_10.pth");
        COMPARE_TEXT(resumeCandidates(*scan(scratch.path("run"), allFrameworks(), {}, {}).runs.at(0)).at(0)->name,
                     "iter_20.pth");
    }

    void pointersAndAdaptersOutsideTheFolderCountToo() {
        const Scratch scratch;
        writeSaves(scratch.path("project/weights"), numbered("epoch_#.pt", {1, 2, 3}));
        scratch.write("project/best.txt", "weights/epoch_1.pt");
        COMPARE_TEXT(removedBy(scratch.path("project/weights"), keepLast), "epoch_2.pt");

        makeLink("weights/epoch_2.pt", scratch.path("project/deployed"));
        COMPARE_TEXT(removedBy(scratch.path("project/weights"), keepLast), "");
        removePath(scratch.path("project/deployed"));

        const std::string base = scratch.copy(sample("huggingface"), "project/base");
        COMPARE_TEXT(removedBy(base, keepLast), "checkpoint-550");
        for (const std::string& path :
             {base + "/checkpoint-550/", std::string("./base/checkpoint-550"), std::string("/gone/checkpoint-550")}) {
            scratch.write("project/tuned/checkpoint-5/adapter_config.json",
                          replaced(R"({"base_model_name_or_path": "PATH"})", "PATH", path));
            COMPARE_TEXT(removedBy(base, keepLast), "");
            COMPARE_TEXT(removedBy(scratch.path("project"), keepLast), "weights/epoch_2.pt");
        }
    }

    void linksThatLeadUpwardsAreNotFollowed() {
        const Scratch scratch;
        for (const char* folder : {"lab/run", "lab/neighbour"})
            writeSaves(scratch.path(folder), numbered("epoch_#.pt", {1, 2}));
        for (const auto& [name, target] : {std::pair{"here", "."}, {"up", ".."}, {"top", "../.."}, {"root", "/"}})
            makeLink(target, scratch.path("lab/run/") + name);
        QCOMPARE(scan(scratch.path("lab/run"), allFrameworks(), {}, {}).runs.size(), 1U);
        COMPARE_TEXT(removedBy(scratch.path("lab/run"), keepLast), "epoch_1.pt");
    }

    void aMindsporeRerunIsTheNewerTraining() {
        for (const std::string prefix : {"lenet", "resnet_50"}) {
            const Scratch scratch;
            for (const std::string end : {"-2_4.ckpt", "-3_4.ckpt", "_1-1_4.ckpt", "_1-2_4.ckpt"})
                scratch.copy(fixture("runs/mindspore-rerun/lenet" + end), prefix + end);
            COMPARE_TEXT(latestOf(*scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0))->name,
                         prefix + "_1-2_4.ckpt");
            COMPARE_TEXT(removedBy(scratch.path(), keepLast), prefix + "-2_4.ckpt " + prefix + "_1-1_4.ckpt");
        }
    }

    void aSecondLightningTrainingIsTheNewerAndBothKeepTheirEnds() {
        const Scratch scratch;
        const std::string run = scratch.copy(fixture("runs/lightning-rerun/checkpoints"), "run");
        COMPARE_TEXT(latestOf(*scan(run, allFrameworks(), {}, {}).runs.at(0))->name, "epoch=1-v1.ckpt");
        const std::string removed = removedBy(run, keepLast);
        QVERIFY2(!removed.empty() && !contains(removed, "epoch=1-v1") && !contains(removed, "epoch=2"),
                 removed.c_str());
    }
};

QTEST_APPLESS_MAIN(SeriesTest)
#include "tst_series.moc"
