#include "core/document/tensor_reader.h"
#include "core/ops/check/check.h"
#include "core/ops/choose/choose.h"
#include "core/ops/export/weights.h"
#include "core/ops/prune/prune.h"
#include "core/ops/repair/repair.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/saves.h"

#include <filesystem>

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr std::int64_t layerParameters = 44;
const std::string verlSteps = "checkpoints/math/ppo/";
const std::string pointerName = "latest_checkpointed_iteration.txt";

/// A copy of one of the fixtures.
class Copy {
public:
    explicit Copy(const std::string& name) : root_(scratch_.copy(fixture("runs/" + name), "copy")) {}

    std::string operator/(const std::string& relative) const { return joinPath(root_, relative); }
    const std::string& root() const { return root_; }
    RunPtr run() const { return scan(root_, allFrameworks(), {}, {}).runs.at(0); }
    Checkpoint row(const std::string& relative) const { return *chooseCheckpoint(*this / relative, {}).checkpoint; }
    void duplicate(const std::string& from, const std::string& to) const { scratch_.copy(*this / from, "copy/" + to); }

private:
    Scratch scratch_;
    std::string root_;
};

/// The values of each weight that an export takes.
std::map<std::string, std::vector<double>> exported(const Checkpoint& checkpoint, const std::string& section = {}) {
    OutputPlan plan;
    const Context context;
    SourceCache cache(context);
    std::map<std::string, std::vector<double>> weights;
    for (const Weight& weight : findWeights(checkpoint, {section}, plan, context)) {
        std::vector<double>& values = weights[weight.name];
        values.resize(static_cast<std::size_t>(weight.tensor->elementCount));
        TensorReader(*weight.tensor, ElementLayout::rowMajor(*weight.tensor), cache).read(0, values);
    }
    return weights;
}

std::string settingOf(const RunPtr& run, const std::string& name) {
    const Properties settings = readDetails(*run, run->checkpoints.back(), allFrameworks(), {}).hyperparameters;
    const auto found = std::ranges::find(settings, name, &Property::name);
    return found == settings.end() ? "absent" : found->text();
}

std::string resumesFrom(const RunPtr& run) {
    return std::string(fileName(checkRuns({&run, 1}, {}).front().resumeFrom));
}

bool mentions(const std::vector<std::string>& lines, std::string_view name) {
    return std::ranges::any_of(lines, [&](const std::string& line) { return contains(line, name); });
}

void prune(const std::string& folder, const PruneRules& rules) {
    carryOut(PruneSurvey(folder).plan(rules, {}).transaction, {});
}

} // namespace

class LargeTrainersTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void eachRunIsItsTrainers_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("layout");
        QTest::addColumn<QString>("setting");
        QTest::addColumn<QString>("value");
        QTest::newRow("diffusers") << "diffusers-ema"
                                   << "diffusers"
                                   << "learning_rate"
                                   << "0.02";
        QTest::newRow("kohya") << "kohya"
                               << "kohya"
                               << "ss_network_dim"
                               << "2";
        QTest::newRow("ranks") << "megatron-ranks"
                               << "megatron"
                               << "lr"
                               << "0.0001";
        QTest::newRow("embedded state") << "megatron-dist"
                                        << "megatron"
                                        << "lr"
                                        << "0.0001";
        QTest::newRow("nemo") << "nemo"
                              << "nemo"
                              << "lr"
                              << "absent";
        QTest::newRow("torchtitan") << "torchtitan"
                                    << "torchtitan"
                                    << "lr"
                                    << "absent";
        QTest::newRow("verl") << "verl"
                              << "verl"
                              << "lr"
                              << "absent";
    }
    void eachRunIsItsTrainers() {
        QFETCH(QString, name);
        QFETCH(QString, layout);
        QFETCH(QString, setting);
        QFETCH(QString, value);
        const Copy copy(name.toStdString());
        COMPARE_TEXT(copy.run()->layout, layout.toStdString());
        COMPARE_TEXT(settingOf(copy.run(), setting.toStdString()), value.toStdString());
    }

    void aFileThatResumingNeedsIsNamed_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("row");
        QTest::addColumn<QString>("file");
        QTest::newRow("optimizer") << "diffusers-ema"
                                   << "run/checkpoint-6"
                                   << "run/checkpoint-6/optimizer.bin";
        QTest::newRow("scheduler") << "diffusers-lora"
                                   << "run/checkpoint-6"
                                   << "run/checkpoint-6/scheduler.bin";
        QTest::newRow("trainer") << "peft"
                                 << "run/checkpoint-6"
                                 << "run/checkpoint-6/scheduler.pt";
        QTest::newRow("state") << "kohya"
                               << "model/style-000003.safetensors"
                               << "model/style-000003-state/optimizer.bin";
        QTest::newRow("megatron") << "megatron-ranks"
                                  << "saves/iter_0000040"
                                  << "saves/iter_0000040/mp_rank_01/distrib_optim.pt";
        QTest::newRow("verl") << "verl"
                              << "checkpoints/math/ppo/global_step_40"
                              << "checkpoints/math/ppo/global_step_40/critic/optim_world_size_2_rank_1.pt";
        QTest::newRow("average") << "nemo"
                                 << "checkpoints/asr--val_wer=0.4000-epoch=1.ckpt"
                                 << "checkpoints/asr--val_wer=0.4000-epoch=1-EMA.ckpt";
    }
    void aFileThatResumingNeedsIsNamed() {
        QFETCH(QString, name);
        QFETCH(QString, row);
        QFETCH(QString, file);
        const Copy copy(name.toStdString());
        const std::string path = copy / file.toStdString();
        QVERIFY(copy.row(row.toStdString()).resumable);
        removePath(path);
        const Checkpoint lacking = copy.row(row.toStdString());
        QVERIFY(lacking.isWholeModel() && !lacking.resumable);
        QVERIFY(mentions(lacking.notes, fileName(path)));
        const Verdict verdict = checkCheckpoint(lacking, {});
        QVERIFY(verdict.isSound());
        QVERIFY(mentions(verdict.remarks, fileName(path)));
    }

    void aSaveThatLacksAPartIsIncomplete_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("row");
        QTest::addColumn<QString>("part");
        QTest::newRow("component") << "diffusers-ema"
                                   << "run"
                                   << "vqvae";
        QTest::newRow("its weights") << "diffusers-ema"
                                     << "run"
                                     << "vqvae/diffusion_pytorch_model.safetensors";
        QTest::newRow("the model of an average") << "diffusers-ema"
                                                 << "run/checkpoint-6"
                                                 << "unet";
        QTest::newRow("a step's weights") << "diffusers-ema"
                                          << "run/checkpoint-6"
                                          << "unet/diffusion_pytorch_model.safetensors";
        QTest::newRow("an average's weights") << "diffusers-ema"
                                              << "run/checkpoint-6"
                                              << "unet_ema/diffusion_pytorch_model.safetensors";
        QTest::newRow("a configuration") << "diffusers-ema"
                                         << "run/checkpoint-6"
                                         << "unet/config.json";
        QTest::newRow("module") << "sentence-transformers"
                                << "run/checkpoint-6"
                                << "2_Dense";
        QTest::newRow("rank") << "megatron-ranks"
                              << "saves/iter_0000040"
                              << "mp_rank_00";
        QTest::newRow("last file") << "megatron-dist"
                                   << "saves/iter_0000040"
                                   << "metadata.json";
        QTest::newRow("index") << "torchtitan"
                               << "checkpoint/step-30"
                               << ".metadata";
        QTest::newRow("shard") << "verl"
                               << "checkpoints/math/ppo/global_step_40"
                               << "actor/model_world_size_2_rank_0.pt";
    }
    void aSaveThatLacksAPartIsIncomplete() {
        QFETCH(QString, name);
        QFETCH(QString, row);
        QFETCH(QString, part);
        const Copy copy(name.toStdString());
        const std::string path = copy / row.toStdString();
        removePath(joinPath(path, part.toStdString()));
        QCOMPARE(copy.run()->find(path)->status(), Status::Incomplete);
    }

    void diffusersShipsItsAverage() {
        const Copy copy("diffusers-ema");
        const Checkpoint step = copy.row("run/checkpoint-6");
        QCOMPARE(exported(step), exported(copy.row("run/checkpoint-6/unet_ema")));
        QCOMPARE(exported(step, "weights"), exported(copy.row("run/checkpoint-6/unet")));
        QVERIFY(exported(step) != exported(step, "unet"));
    }

    void aPipelineIsOneModelWithoutItsVariants() {
        const Copy copy("diffusers-ema");
        const Checkpoint before = *copy.run()->find(copy / "run");
        for (const std::string variant : {"fp16", "non_ema"})
            copy.duplicate("run/checkpoint-3/unet/diffusion_pytorch_model.safetensors",
                           "run/unet/diffusion_pytorch_model." + variant + ".safetensors");
        const Checkpoint pipeline = *copy.run()->find(copy / "run");
        QCOMPARE(pipeline.parameters, before.parameters);
        QCOMPARE(exported(pipeline), exported(before));
        QCOMPARE(exported(pipeline).at("unet.conv_in.weight"), exported(pipeline, "unet").at("conv_in.weight"));
        COMPARE_TEXT(removedBy(copy.root(), {.keepLast = 1}), "run/checkpoint-3");
    }

    void aBrokenPipelineIndexIsNamed() {
        const Copy copy("diffusers-ema");
        writeFile(copy / "run/model_index.json", "{\"unet\": [");
        QCOMPARE(scan(copy.root(), allFrameworks(), {}, {}).runs.size(), 1U);
        VERIFY_CONTAINS(copy.run()->find(copy / "run")->explanation(), "model_index.json");
    }

    void aLoraShipsWithoutTheModelThatAccelerateSaved() {
        const Copy copy("diffusers-lora");
        const Checkpoint before = copy.row("run/checkpoint-6");
        std::filesystem::copy(fixture("runs/kohya/model/style.safetensors"),
                              copy / "run/checkpoint-6/model.safetensors");
        QCOMPARE(copy.row("run/checkpoint-6").parameters, before.parameters);
        QCOMPARE(exported(copy.row("run/checkpoint-6")), exported(before));
    }

    void aNameThatBreaksTheScriptIsNoted() {
        const Copy copy("diffusers-lora");
        QVERIFY(copy.run()->notes.empty());
        writeFile(copy / "run/checkpoint-best.txt", "");
        QVERIFY(mentions(copy.run()->notes, "checkpoint-best.txt"));
    }

    void anAcceleratesFolderNameGivesItsStep() {
        const Copy copy("diffusers-lora");
        const std::string folder = copy / "other/checkpoint-1000-epoch-1-val-wer-10.400";
        copy.duplicate("run/checkpoint-2", "other/" + std::string(fileName(folder)));
        renamePath(folder + "/pytorch_lora_weights.safetensors", folder + "/model.safetensors");
        const Checkpoint row = *chooseCheckpoint(folder, {}).checkpoint;
        QCOMPARE(row.step, 1000);
        QCOMPARE(row.epoch, 1);
        QCOMPARE(row.score("val-wer"), 10.4);
    }

    void theDefaultAdapterShips() {
        const Copy copy("peft");
        const Checkpoint step = copy.row("run/checkpoint-6");
        QCOMPARE(exported(step), exported(step, "adapter_model.safetensors"));
        QVERIFY(exported(step) != exported(step, "ref"));
    }

    void oldSentenceModelsNeedAPatternSinceTheyMayBeFolds() {
        const Copy copy("sentence-transformers");
        for (const std::string step : {"2", "4", "6"}) {
            removePath(copy / ("run/checkpoint-" + step + "/trainer_state.json"));
            renamePath(copy / ("run/checkpoint-" + step), copy / ("run/" + step));
        }
        COMPARE_TEXT(removedBy(copy.root(), {.keepLast = 2}), "");
        COMPARE_TEXT(removedBy(copy.root(), {.keepLast = 2, .ranking = {.patterns = {NamePattern("{step}")}}}),
                     "run/2");
    }

    void kohyaStatesGoWithTheirWeights() {
        const Copy copy("kohya");
        COMPARE_TEXT(resumesFrom(copy.run()), "style-000003.safetensors");
        QCOMPARE(exported(copy.row("model/style-000003.safetensors")).size(), 4U);
        prune(copy.root(), {.keepLast = 1});
        COMPARE_TEXT(namesIn(copy / "model"),
                     "style-000002.safetensors style-000003-state style-000003.safetensors style.safetensors");
    }

    void kohyaTrainingsInOneFolderAreApart() {
        const Copy copy("kohya");
        editFile(copy / "model/style-step00000025.safetensors", [](std::string& bytes) {
            bytes = replaced(bytes, R"("ss_session_id":"7")", R"("ss_session_id":"8")");
        });
        copy.duplicate("model/style-000001.safetensors", "model/favourite2.safetensors");
        const std::string removed = removedBy(copy.root(), {.keepLast = 1});
        QVERIFY(contains(removed, "style-000001.safetensors"));
        QVERIFY(!contains(removed, "step00000025") && !contains(removed, "favourite2"));
    }

    void kohyaTakesNoOtherTrainingsLog() {
        const Copy copy("kohya");
        removePath(copy / "log/20260101110000");
        COMPARE_TEXT(removedBy(copy.root(), {.keepBest = 1}), "");
    }

    void eachOfVerlsRolesIsJoined() {
        const Copy verl("verl");
        const Checkpoint step = verl.row(verlSteps + "global_step_40");
        for (const auto& [section, seed] : {std::pair{"", 40.0}, {"actor", 40.0}, {"critic", 41.0}})
            QCOMPARE(exported(step, section).at("2.bias"), std::vector(2, seed));
    }

    void slicesThatOnlyTheModelCanJoinAreNeverExported() {
        const Copy nemo("nemo");
        nemo.duplicate("checkpoints", "parallel/mp_rank_01");
        VERIFY_REFUSED(exported(nemo.row("parallel/mp_rank_01")), ErrorCode::Unsupported, "epoch=1");
        const Copy megatron("megatron-ranks");
        for (const char* path : {"saves/iter_0000040", "saves/iter_0000040/mp_rank_01/model_optim_rng.pt"})
            VERIFY_REFUSED(exported(megatron.row(path)), ErrorCode::Unsupported, "model_optim_rng.pt");
    }

    void verlShipsTheActorsHubModel() {
        const Copy copy("verl");
        for (const std::string role : {"actor", "critic"}) {
            const std::string folder = copy / (verlSteps + "global_step_40/" + role + "/huggingface");
            const std::string source = role == "actor" ? "style.safetensors" : "style-000001.safetensors";
            writeFile(folder + "/model.safetensors", readFile(fixture("runs/kohya/model/" + source)));
        }
        const Checkpoint step = copy.row(verlSteps + "global_step_40");
        QCOMPARE(step.parameters, layerParameters);
        QCOMPARE(exported(step).at("2.bias").front(), 40);
        QCOMPARE(exported(step, "critic/huggingface").at("2.bias").front(), 10);
    }

    void verlHusksAreNoCheckpoints() {
        const Copy copy("verl");
        const RunPtr run = copy.run();
        QCOMPARE(run->modelCount(), 3U);
        QVERIFY(checkRuns({&run, 1}, {}).front().isSound());
        COMPARE_TEXT(removedBy(copy.root(), {.keepBest = 1}), verlSteps + "global_step_30");
    }

    void verlNeedsItsCriticToResume() {
        const Copy copy("verl");
        removePath(copy / (verlSteps + "global_step_40/critic"));
        COMPARE_TEXT(resumesFrom(copy.run()), "global_step_30");
    }

    void aPointerToNoModelIsNamedAndRepaired_data() {
        QTest::addColumn<QString>("text");
        for (const char* text : {"10", "50", ""})
            QTest::newRow(*text == 0 ? "empty" : text) << text;
    }
    void aPointerToNoModelIsNamedAndRepaired() {
        QFETCH(QString, text);
        const Copy copy("verl");
        QVERIFY(planRepair(copy.root(), {}).repairs.empty());
        writeFile(copy / (verlSteps + pointerName), text.toStdString());
        QVERIFY(mentions(copy.run()->warnings, pointerName));
        carryOut(planRepair(copy.root(), {}).transaction, {});
        COMPARE_TEXT(readFile(copy / (verlSteps + pointerName)), "40");
    }

    void megatronKeepsWhatItsPointerNames() {
        const Copy copy("megatron-ranks");
        writeFile(copy / ("saves/" + pointerName), "10");
        COMPARE_TEXT(resumesFrom(copy.run()), "iter_0000010");
        COMPARE_TEXT(removedBy(copy.root(), {.keepBest = 1}), "saves/iter_0000030");
    }

    void joinedStepsExportOnlyTheModel() {
        const Copy megatron("megatron-dist");
        const Copy titan("torchtitan");
        for (const Checkpoint& row : {megatron.row("saves/iter_0000010"), megatron.row("saves/iter_0000030"),
                                      titan.row("checkpoint/step-30"), titan.row("checkpoint/step-40")}) {
            QCOMPARE(exported(row).size(), 4U);
            QCOMPARE(exported(row).at("2.bias").front(), static_cast<double>(row.step.value()));
        }
    }

    void torchtitanKeepsTheLastStepThatCanResume() {
        const Copy copy("torchtitan");
        COMPARE_TEXT(resumesFrom(copy.run()), "step-30");
        COMPARE_TEXT(removedBy(copy.root(), {.keepLast = 1}), "checkpoint/step-10");
    }

    void torchtitanPassesOverALaterJobThatSavedNothing() {
        const Copy copy("torchtitan");
        const std::string first = copy / "tb/20260101-0900";
        const std::string events = readFile(joinPath(first, namesIn(first)));
        writeFile(copy / "tb/20990101-0900/events.out.tfevents.4070941200.trainer.1.0", events);
        QCOMPARE(copy.run()->history->curves.at("validation_metrics/loss").size(), 4U);
    }

    void aStepIsTheSameFromWithin() {
        for (const auto& [name, step] : {std::pair<std::string, std::string>("verl", verlSteps + "global_step_20"),
                                         {"megatron-ranks", "saves/iter_0000020"},
                                         {"diffusers-ema", "run/checkpoint-3"}}) {
            const Copy copy(name);
            QCOMPARE(copy.row(step + "/.").files.size(), copy.row(step).files.size());
            COMPARE_TEXT(copy.row(step + "/.").family, copy.row(step).family);
        }
    }

    void aBrokenLogIsNamed_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("folder");
        QTest::newRow("verl") << "verl"
                              << "math";
        QTest::newRow("megatron") << "megatron-dist"
                                  << "boards";
        QTest::newRow("kohya") << "kohya"
                               << "log/20260101110000/network_train";
    }
    void aBrokenLogIsNamed() {
        QFETCH(QString, name);
        QFETCH(QString, folder);
        const Copy copy(name.toStdString());
        const std::size_t rows = copy.run()->checkpoints.size();
        const std::string logs = copy / folder.toStdString();
        editFile(joinPath(logs, namesIn(logs)), [](std::string& bytes) { bytes.insert(bytes.size() / 2, "\n\"}{\n"); });
        QCOMPARE(copy.run()->checkpoints.size(), rows);
        QVERIFY(mentions(copy.run()->warnings, folder.toStdString()));
    }

    void nemoShipsItsAverage() {
        const Copy copy("nemo");
        const Checkpoint best = copy.row("checkpoints");
        QCOMPARE(exported(best).at("net.2.bias").front(), 101);
        QVERIFY(exported(best, "weights").at("net.2.bias").front() < 1);
    }

    void nemoFindsNoFolderAmongItsCheckpoints() {
        const Copy copy("nemo");
        prune(copy / "checkpoints", {.keepBest = 1});
        QVERIFY(!std::filesystem::exists(copy / "checkpoints/.cairn"));
        COMPARE_TEXT(namesIn(copy / "checkpoints"),
                     "asr--val_wer=0.4000-epoch=1-EMA.ckpt asr--val_wer=0.4000-epoch=1.ckpt "
                     "asr--val_wer=0.7000-epoch=3-last-EMA.ckpt asr--val_wer=0.7000-epoch=3-last.ckpt");
    }

    void nemoPassesOverAnUnfinishedSave() {
        const Copy copy("nemo");
        const std::string stem = copy / "checkpoints/asr--val_wer=0.7000-epoch=3-last";
        COMPARE_TEXT(resumesFrom(copy.run()), fileName(stem + ".ckpt"));
        writeFile(stem + "-unfinished", "");
        QCOMPARE(copy.run()->find(stem + ".ckpt")->status(), Status::Incomplete);
        COMPARE_TEXT(resumesFrom(copy.run()), "asr--val_wer=0.7000-epoch=3.ckpt");
    }

    void nemoFoldersHoldTheirWeightsALevelDown() {
        const Copy copy("megatron-dist");
        for (const std::string step : {"10", "20", "30"}) {
            const std::string folder =
                "nemo/gpt--val_loss=0." + step + "-step=" + step + "-consumed_samples=" + step + ".0";
            copy.duplicate("saves/iter_00000" + step, folder + "/weights");
            writeFile(copy / (folder + "/context/model.yaml"), "layers: 2\n");
        }
        const RunPtr run = scan(copy / "nemo", allFrameworks(), {}, {}).runs.at(0);
        COMPARE_TEXT(removedBy(copy / "nemo", {.keepBest = 1}), "gpt--val_loss=0.20-step=20-consumed_samples=20.0");
        QCOMPARE(bestOf(*run)->step, 10);
        QCOMPARE(bestOf(*run)->parameters, layerParameters);
    }

    void lookAlikesAreNotClaimed() {
        const Scratch scratch;
        writeSaves(scratch.path("a"), {{"model.ckpt"}, {"model-EMA.ckpt"}});
        writeSaves(scratch.path("b"), {{"net.pt"}});
        scratch.write("b/net-state/notes.txt", "");
        scratch.write("b/release/config.json", "{}");
        writeSaves(scratch.path("c/iter_0000010"), {{"model.pt"}});
        writeSaves(scratch.path("d/global_step_10"), {{"model.pt"}});
        std::size_t rows = 0;
        for (const RunPtr& run : scan(scratch.path(), allFrameworks(), {}, {}).runs) {
            COMPARE_TEXT(run->layout, "plain");
            rows += run->checkpoints.size();
        }
        QCOMPARE(rows, 5U);
    }
};

QTEST_APPLESS_MAIN(LargeTrainersTest)
#include "tst_large_trainers.moc"
