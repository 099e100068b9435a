#include "core/analysis/conversion.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/ops/check/check.h"
#include "core/ops/choose/choose.h"
#include "core/ops/export/editing.h"
#include "core/ops/export/export.h"
#include "core/ops/export/resave.h"
#include "core/runs/contents/contents.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/program.h"
#include "tests/support/torch_writer.h"

#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

using Entries = std::vector<std::pair<std::string, std::string>>;

std::string savedBy(const std::string& name) {
    return fixture("contents/" + name + "/saved");
}

Checkpoint checkpointAt(const std::string& path) {
    return *chooseCheckpoint(path, {}).checkpoint;
}

OutputPlan exportPlan(const std::string& path, const WeightChoice& choice = {}) {
    return planExport(checkpointAt(path), {.output = "out.safetensors", .choice = choice}, {});
}

/// Sorted, between spaces.
std::string exportedNames(const std::string& path, const WeightChoice& choice = {}) {
    OutputPlan plan;
    std::set<std::string> names;
    for (const Weight& weight : findWeights(checkpointAt(path), choice, plan, {}))
        names.insert(weight.name);
    std::string text;
    for (const std::string& name : names)
        text += (text.empty() ? "" : " ") + name;
    return text;
}

bool hasLine(const OutputPlan& plan, Effect effect, const std::string& name) {
    return std::ranges::any_of(plan.lines,
                               [&](const PlanLine& line) { return line.effect == effect && line.name == name; });
}

std::string nonFiniteTensors(const std::string& path) {
    std::string names;
    for (const Finding& finding : checkCheckpoint(checkpointAt(path), {}).findings) {
        if (finding.kind == ProblemKind::NonFinite)
            names += finding.tensor;
    }
    return names;
}

void writeWeights(const std::string& path, const std::vector<std::string>& names, float value = 1) {
    TorchFile file;
    Entries entries;
    for (const std::string& name : names)
        entries.emplace_back(name, file.tensor({value, value}));
    makeFolder(parentPath(path));
    file.write(path, dict(entries));
}

std::string safetensorsFile(const std::string& header, const std::string& data) {
    std::string bytes;
    appendLittle(bytes, std::uint64_t{header.size()});
    return bytes + header + data;
}

void compareWithExpected(const std::string& name, const WeightChoice& choice = {}) {
    OutputPlan plan;
    const WeightList weights = findWeights(checkpointAt(savedBy(name)), choice, plan, {});
    const DocumentPtr expected = readDocument(fixture("contents/" + name + "/expected.safetensors"), {});
    QCOMPARE(weights.size(), expected->tensors.size());
    for (const Weight& weight : weights) {
        const Tensor* wanted = expected->root[weight.name].tensor();
        QVERIFY2(wanted != nullptr && holdSameValues(*weight.tensor, *wanted, wanted->dtype, {}), weight.name.c_str());
    }
}

} // namespace

class CheckpointContentsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void exportsAreTheFrameworksOwnWeights_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<int>("parameters");
        const std::map<std::string, int> parametersByFixture{{"zero1-frozen", 79},
                                                             {"zero2-aligned", 79},
                                                             {"distributed-bare", 44},
                                                             {"distributed-rank-metadata", 44},
                                                             {"distributed-safetensors", 44},
                                                             {"distributed-replicated", 44},
                                                             {"weight-averaging", 3},
                                                             {"mindspore-safetensors", 8}};
        for (const auto& [name, parameters] : parametersByFixture)
            QTest::newRow(name.c_str()) << QString::fromStdString(name) << parameters;
    }
    void exportsAreTheFrameworksOwnWeights() {
        QFETCH(QString, name);
        QFETCH(int, parameters);
        const Checkpoint checkpoint = checkpointAt(savedBy(name.toStdString()));
        QVERIFY(checkCheckpoint(checkpoint, {}).isSound());
        QCOMPARE(checkpoint.parameters, parameters);
        compareWithExpected(name.toStdString());
    }

    void weightsUnderAnyKeyAreCheckedAndExported_data() {
        QTest::addColumn<QString>("key");
        QTest::addColumn<QString>("member");
        for (const char* key : {"hyper_net", "metric_fc", "meta_learner", "random_projection", "history", "teacher"})
            QTest::newRow(key) << key << "weight";
        QTest::newRow("proxies") << "loss"
                                 << "proxies";
        for (const char* key : {"soft_prompt", "best_prompt", "class_centers"})
            QTest::newRow(key) << key << "";
    }
    void weightsUnderAnyKeyAreCheckedAndExported() {
        QFETCH(QString, key);
        QFETCH(QString, member);
        const std::string name = (member.isEmpty() ? key : key + "." + member).toStdString();
        for (const bool isLightning : {false, true}) {
            const Scratch scratch;
            TorchFile file;
            const std::string tensor = file.tensor({1, NAN}, {1, 2});
            Entries entries{{"state_dict", dict({{"a.w", file.tensor({1})}})},
                            {key.toStdString(), member.isEmpty() ? tensor : dict({{member.toStdString(), tensor}})}};
            if (isLightning)
                entries.emplace_back("pytorch-lightning_version", text("2.6.6"));
            file.write(scratch.path("a.pt"), dict(entries));
            COMPARE_TEXT(nonFiniteTensors(scratch.path("a.pt")), name);
            COMPARE_TEXT(exportedNames(scratch.path("a.pt")), "a.w " + name);
            COMPARE_TEXT(exportedNames(scratch.path("a.pt"), {"weights"}), "a.w");
        }
    }

    void bookkeepingMayBeInfiniteAndIsNamed() {
        for (const char* key : {"best_loss", "val_losses", "best_dice", "acc_per_class", "best_acc1"}) {
            const Scratch scratch;
            TorchFile file;
            const std::string path = scratch.path("a.pt");
            file.write(path, dict({{"model", dict({{"w", file.tensor({1})}})},
                                   {key, file.tensor({INFINITY})},
                                   {"history", dict({{"psnr", file.tensor({NAN, 1})}})}}));
            const Verdict verdict = checkCheckpoint(checkpointAt(path), {});
            QVERIFY2(verdict.isSound(), key);
            VERIFY_CONTAINS(verdict.remarks.at(0), key);
            COMPARE_TEXT(exportedNames(path), "w");
            QVERIFY(hasLine(exportPlan(path), Effect::LeftOut, key));
        }
    }

    void anOptimizersOwnFileHoldsNoWeights() {
        const Scratch scratch;
        TorchFile file;
        const std::string state = dict({{"0", dict({{"exp_avg", file.tensor({1, 2})}})}});
        file.write(scratch.path("a.pt"), dict({{"state", state}, {"param_groups", list({dict({{"lr", real(1)}})})}}));
        const DocumentPtr document = readDocument(scratch.path("a.pt"), {});
        QVERIFY(makePart(FileRole::Whole, document, allFrameworks()).sections == std::vector{Section::Optimizer});
    }

    void theAverageIsShippedAndTheLiveWeightsAreChecked() {
        compareWithExpected("weight-averaging", {"ema"});
        QVERIFY(hasLine(exportPlan(savedBy("weight-averaging")), Effect::LeftOut, "current_model_state"));
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("a.ckpt"), dict({{"pytorch-lightning_version", text("2.6.6")},
                                                 {"state_dict", dict({{"a.w", file.tensor({1})}})},
                                                 {"current_model_state", dict({{"a.w", file.tensor({NAN})}})}}));
        COMPARE_TEXT(nonFiniteTensors(scratch.path("a.ckpt")), "current_model_state.a.w");
    }

    void aSideFileWithANetworkIsCheckedAndExported() {
        const Scratch scratch;
        scratch.write("m/config.json", "{}");
        writeWeights(scratch.path("m/pytorch_model.bin"), {"a.weight", "b.weight"});
        writeWeights(scratch.path("m/random_states_0.pkl"), {"torch_manual_seed"}, NAN);
        writeWeights(scratch.path("m/value_head.pt"), {"v.weight"}, NAN);
        writeWeights(scratch.path("m/pytorch_model.fp16.bin"), {"a.weight", "b.weight"});
        writeWeights(scratch.path("m/ema/pytorch_model.bin"), {"a.weight", "b.weight"});
        COMPARE_TEXT(nonFiniteTensors(scratch.path("m")), "v.weight");
        COMPARE_TEXT(exportedNames(scratch.path("m")), "a.weight b.weight v.weight");
        COMPARE_TEXT(exportedNames(scratch.path("m"), {"ema"}), "a.weight b.weight");
        QVERIFY(hasLine(exportPlan(scratch.path("m")), Effect::LeftOut, "pytorch_model.fp16.bin"));
        QCOMPARE(checkpointAt(scratch.path("m")).parameters, 6);
    }

    void buffersAndCopiesAreNotParameters() {
        const Scratch scratch;
        TorchFile file;
        const auto model = [&] {
            return dict({{"attn.bias", file.tensor({1, 0, 1, 1}, {1, 1, 2, 2})},
                         {"bn.running_mean", file.tensor({1, 2})},
                         {"fc.bias", file.tensor({1, 2, 3})},
                         {"mask_token", file.tensor({1})}});
        };
        file.write(scratch.path("a.pt"), dict({{"model", model()}, {"best_model", model()}, {"ema", model()}}));
        QCOMPARE(checkpointAt(scratch.path("a.pt")).parameters, 4);
        COMPARE_TEXT(exportedNames(scratch.path("a.pt")), "attn.bias bn.running_mean fc.bias mask_token");
    }

    void zeroOffsetsMustUseUpTheVector() {
        const Scratch scratch;
        const std::string folder = scratch.copy(savedBy("zero2-aligned"), "saved");
        // The same parameters, from a run without alignment, need fewer values than these ranks hold.
        for (const char* rank : {"0", "1"}) {
            const std::string path = folder + "/zero_pp_rank_" + rank + "_mp_rank_00_optim_states.pt";
            const auto document = readEditableDocument(path, {});
            setMember(document->root["optimizer_state_dict"], "param_alignment_paddings", {});
            blueprintOf(*document, {}).write(scratch.path("changed"), {});
            removePath(path);
            renamePath(scratch.path("changed"), path);
        }
        QCOMPARE(checkpointAt(folder).status(), Status::Damaged);
        VERIFY_REFUSED(exportPlan(folder), ErrorCode::Corrupt, "71");
    }

    void whatIsNoTensorGetsALine() {
        const Scratch scratch;
        TorchFile file;
        const std::string model = dict({{"0.w", file.tensor({1})}, {"0._extra_state", dict({{"scale", integer(2)}})}});
        file.write(scratch.path("bare.pt"), model);
        QVERIFY(hasLine(exportPlan(scratch.path("bare.pt")), Effect::LeftOut, "0._extra_state"));
        file.write(scratch.path("wrapped.pt"), dict({{"state_dict", model}}));
        QVERIFY(hasLine(exportPlan(scratch.path("wrapped.pt")), Effect::LeftOut, "state_dict.0._extra_state"));
    }

    void aWeightOfAnUnknownDTypeIsNotDroppedByDefault() {
        const std::string path = savedBy("onnx-int2");
        VERIFY_REFUSED(exportPlan(path), ErrorCode::Unsupported, "codes");
        QVERIFY(hasLine(exportPlan(path, {.salvages = true}), Effect::Lost, "codes"));
        COMPARE_TEXT(exportedNames(path, {"scale"}), "scale");
        VERIFY_CONTAINS(checkCheckpoint(checkpointAt(path), {}).remarks.at(0), "codes");
    }

    void oneRanksShareIsIncomplete() {
        for (const char* name : {"distributed-one-rank", "distributed-sharded-tensor"}) {
            QCOMPARE(checkpointAt(savedBy(name)).status(), Status::Incomplete);
            VERIFY_REFUSED(exportPlan(savedBy(name), {.salvages = true}), ErrorCode::Corrupt, savedBy(name));
        }
    }

    void aLostRankIsNoticedWithoutSharedMetadata() {
        const std::vector<std::vector<std::string>> losses{
            {"__1.metadata"}, {"__1.metadata", "__1_0.distcp"}, {"__0.metadata", "__0_0.distcp"}};
        for (const auto& lost : losses) {
            const Scratch scratch;
            const std::string folder = scratch.copy(savedBy("distributed-rank-metadata"), "saved");
            for (const std::string& name : lost)
                removePath(joinPath(folder, name));
            QCOMPARE(checkpointAt(folder).status(), Status::Incomplete);
        }
    }

    void theIndexDecidesWhatShardsHold() {
        const Scratch scratch;
        writeWeights(scratch.path("m/pytorch_model-00001-of-00002.bin"), {"a", "b", "retired"}, 1);
        writeWeights(scratch.path("m/pytorch_model-00002-of-00002.bin"), {"b"}, 2);
        writeWeights(scratch.path("m/pytorch_model-00001-of-00003.bin"), {"a"}, 3);
        scratch.write("m/pytorch_model.bin.index.json", R"({"weight_map": {"a": "pytorch_model-00001-of-00002.bin",
                                                                         "b": "pytorch_model-00002-of-00002.bin"}})");
        const Checkpoint checkpoint = checkpointAt(scratch.path("m"));
        QCOMPARE(checkpoint.parameters, 4);
        const Verdict verdict = checkCheckpoint(checkpoint, {});
        QVERIFY(verdict.isSound());
        QCOMPARE(verdict.remarks.size(), 2U);
        VERIFY_CONTAINS(verdict.remarks.front(), "retired");
        QVERIFY(hasLine(exportPlan(scratch.path("m")), Effect::LeftOut, "retired"));
        writeOutput(planExport(checkpoint, {.output = scratch.path("b.csv"), .choice = {"b"}}, {}), false, {});
        COMPARE_TEXT(readFile(scratch.path("b.csv")), "2\n2\n");
    }

    void componentsMayShareShardNames() {
        const Scratch scratch;
        writeWeights(scratch.path("checkpoint-1/random_states_0.pkl"), {"torch_manual_seed"});
        for (const std::string component : {"encoder", "encoder_2"}) {
            const std::string folder = "checkpoint-1/" + component + "/";
            writeWeights(scratch.path(folder + "model-00001-of-00001.bin"), {component + ".w"});
            scratch.write(folder + "model.bin.index.json",
                          R"({"weight_map": {")" + component + R"(.w": "model-00001-of-00001.bin"}})");
        }
        QCOMPARE(checkpointAt(scratch.path("checkpoint-1")).status(), Status::Ok);
        COMPARE_TEXT(exportedNames(scratch.path("checkpoint-1"), {"encoder_2"}), "encoder_2.w");
    }

    void twoModelsAreOfferedByName() {
        const Scratch scratch;
        const std::string folder = scratch.path("checkpoint_0");
        writeWeights(folder + "/random_states_0.pkl", {"torch_manual_seed"});
        writeWeights(folder + "/pytorch_model.bin", {"w", "first"});
        writeWeights(folder + "/pytorch_model_1.bin", {"w", "second"});
        VERIFY_ADVISED(exportPlan(folder), ErrorCode::Usage, Remedy::ChooseSection);
        VERIFY_CONTAINS(errorOf([&] { exportPlan(folder); })->advice().detail, "pytorch_model_1.bin");
        COMPARE_TEXT(exportedNames(folder, {"pytorch_model_1.bin"}), "second w");
    }

    void subfoldersStayApartHoweverTheFolderIsTyped() {
        const Scratch scratch;
        scratch.write("checkpoint-1/trainer_state.json", "{}");
        for (const std::string folder : {"checkpoint-1/", "checkpoint-1/reference/"}) {
            writeWeights(scratch.path(folder + "adapter_model.bin"), {"lora_A.weight"});
            scratch.write(folder + "adapter_config.json", "{}");
        }
        VERIFY_CONTAINS(runCairn({"export", "checkpoint-1", "-o", "w.pt"}, scratch.path()).output,
                        "reference/adapter_model.bin");
        QCOMPARE(runCairn({"resave", "checkpoint-1", "-o", "out"}, scratch.path()).code, 0);
        COMPARE_TEXT(namesIn(scratch.path("out/reference")), "adapter_config.json adapter_model.bin");
    }

    void unfinishedFoldersAreIncomplete() {
        const Scratch scratch;
        const auto writeAdapter = [&](const std::string& folder, const std::vector<std::string>& names) {
            writeWeights(scratch.path(folder + "/adapter_model.bin"), names);
            scratch.write(folder + "/adapter_config.json", "{}");
            return scratch.path(folder);
        };
        QCOMPARE(checkpointAt(writeAdapter("whole", {"lora_A.weight"})).status(), Status::Ok);
        QCOMPARE(checkpointAt(writeAdapter("empty", {})).status(), Status::Incomplete);
        QCOMPARE(checkpointAt(writeAdapter("run/tmp-checkpoint-8", {"lora_A.weight"})).status(), Status::Incomplete);
        removePath(scratch.path("whole/adapter_config.json"));
        QCOMPARE(checkpointAt(scratch.path("whole")).status(), Status::Incomplete);
    }

    void theLastOfTwoEqualKeysCounts() {
        const Scratch scratch;
        const std::string header = R"({"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]},)"
                                   R"("w":{"dtype":"U8","shape":[4],"data_offsets":[0,4]}})";
        const DocumentPtr document = readDocument(scratch.write("a.safetensors", safetensorsFile(header, "abcd")), {});
        QCOMPARE(document->tensors.size(), 1U);
        QCOMPARE(document->tensors.front().tensor->dtype, DType::UInt8);
    }

    void mindsporesChecksumIsVerifiedAndRenewed() {
        const Scratch scratch;
        const std::string path = scratch.copy(savedBy("mindspore-safetensors"), "in/net-2_3.safetensors");
        const Checkpoint checkpoint = checkpointAt(path);
        QVERIFY(checkpoint.resumable && checkpoint.epoch == 2);
        const std::string output = scratch.path("small.safetensors");
        writeOutput(planResave(checkpoint, {.output = output, .weightsOnly = true, .dtype = DType::Float16}, {}), false,
                    {});
        const Verdict resaved = checkCheckpoint(checkpointAt(output), {});
        QVERIFY(resaved.isSound() && resaved.hasChecksums && !checkpointAt(output).resumable);
        editFile(path, [](std::string& bytes) { bytes[bytes.size() - 12] ^= 1; });
        QCOMPARE(checkCheckpoint(checkpointAt(path), {}).findings.at(0).kind, ProblemKind::Checksum);
    }

    void aResavedFolderKeepsWhatBelongsToItsModel() {
        const Scratch scratch;
        writeWeights(scratch.path("m/pytorch_model.bin"), {"a.weight"});
        scratch.write("m/config.json", R"({"limit": Infinity, "dtype": "float32", "text": {"torch_dtype":"float32"}})");
        for (const char* name : {"chat_template.jinja", "modeling_toy.py", "1_Pooling/config.json", "runs/a/events",
                                 "train.log", "checkpoint-5/notes.txt"})
            scratch.write(std::string("m/") + name, "{}");
        const Checkpoint checkpoint = checkpointAt(scratch.path("m"));
        const OutputPlan plan = planResave(checkpoint, {.output = scratch.path("out"), .dtype = DType::BFloat16}, {});
        for (const char* name : {"runs", "train.log", "checkpoint-5"})
            QVERIFY2(hasLine(plan, Effect::LeftOut, name), name);
        COMPARE_TEXT(fileName(plan.files.front().path), "pytorch_model.bin");
        writeOutput(plan, false, {});
        COMPARE_TEXT(namesIn(scratch.path("out")),
                     "1_Pooling chat_template.jinja config.json modeling_toy.py pytorch_model.bin");
        const std::string updated = R"({"limit": Infinity, "dtype": "bfloat16", "text": {"torch_dtype":"bfloat16"}})";
        COMPARE_TEXT(readFile(scratch.path("out/config.json")), updated);
        writeOutput(planResave(checkpoint, {.dtype = DType::BFloat16}, {}), false, {});
        COMPARE_TEXT(readFile(scratch.path("m/config.json")), updated);
    }

    void theModulesOfASentenceTransformerAreOneModel() {
        const Scratch scratch;
        scratch.write("m/modules.json", "[]");
        for (const std::string folder : {"m/", "m/2_Dense/"}) {
            writeWeights(scratch.path(folder + "pytorch_model.bin"), {"a.weight"});
            scratch.write(folder + "config.json", "{}");
        }
        const ResaveOptions options{.output = scratch.path("out"), .dtype = DType::Float16};
        writeOutput(planResave(checkpointAt(scratch.path("m")), options, {}), false, {});
        COMPARE_TEXT(namesIn(scratch.path("out")), "2_Dense config.json modules.json pytorch_model.bin");
        QCOMPARE(readDocument(scratch.path("out/2_Dense/pytorch_model.bin"), {})->tensors.at(0).tensor->dtype,
                 DType::Float16);
    }

    void ofSeveralLooseFilesOnlyTheFirstIsResaved() {
        const Scratch scratch;
        writeWeights(scratch.path("model_5.pt"), {"a.weight"});
        writeWeights(scratch.path("moments/5.pt"), {"exp_avg"}, NAN);
        Checkpoint checkpoint = checkpointAt(scratch.path("model_5.pt"));
        checkpoint.files.push_back({scratch.path("moments/5.pt"), FileRole::Optimizer});
        checkpoint.resumable = true;
        COMPARE_TEXT(checkCheckpoint(checkpoint, {}).findings.at(0).path, scratch.path("moments/5.pt"));
        QCOMPARE(planExport(checkpoint, {scratch.path("w.pt")}, {}).tensorCount, 1U);
        const OutputPlan plan = planResave(checkpoint, {.weightsOnly = true}, {});
        QVERIFY(plan.files.size() == 1 && plan.inPlace->changes.empty() && hasLine(plan, Effect::LeftOut, "5.pt"));
    }

    void anUnreadFormatIsNeitherSoundNorFaulty() {
        const Scratch scratch;
        const std::string gguf = scratch.write("a/model.gguf", std::string("GGUF\1", 5) + std::string(19, '\0'));
        const RunCheck check = checkRuns(scan(gguf, allFrameworks(), {}, {}).runs, {}).at(0);
        QVERIFY(!check.isSound() && !check.isFaulty());
        QCOMPARE(runCairn({"check", gguf}).code, 0);
        QCOMPARE(runCairn({"check", scratch.write("b/model.pt", "no format at all")}).code, 1);
    }

    void aCheckpointThatIsRotatedAwayIsNoFault() {
        const Scratch scratch;
        const std::string run = scratch.copy(sample("huggingface"), "run");
        writeTraining(scratch.path("loose/epoch_1.pt"), {.epoch = 1});
        const auto runs = scan(scratch.path(), allFrameworks(), {}, {}).runs;
        removePath(run + "/checkpoint-150/model.safetensors");
        removePath(run + "/checkpoint-550");
        removePath(scratch.path("loose/epoch_1.pt"));
        for (const RunCheck& check : checkRuns(runs, {}))
            QVERIFY(!check.isSound() && !check.isFaulty());
        QVERIFY(checkRuns(scan(run, allFrameworks(), {}, {}).runs, {}).at(0).isFaulty());
    }
};

QTEST_APPLESS_MAIN(CheckpointContentsTest)
#include "tst_checkpoint_contents.moc"
