#include "core/analysis/conversion.h"
#include "core/analysis/value_reader.h"
#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/ops/check/check.h"
#include "core/ops/choose/choose.h"
#include "core/ops/compare/compare.h"
#include "core/ops/export/average.h"
#include "core/ops/remove/pinning.h"
#include "core/ops/ship/export_offer.h"
#include "core/ops/tensors/tensor_listing.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/memory_tensor.h"
#include "tests/support/saves.h"
#include "tests/support/torch_writer.h"

#include <QDir>
#include <QScopeGuard>
#include <hwy/targets.h>

#include <cmath>
#include <random>

using namespace cairn;
using namespace cairn::test;

namespace {

Checkpoint checkpointAt(const std::string& path) {
    return *chooseCheckpoint(path, {}).checkpoint;
}

OutputPlan exportOf(const std::string& path, const ExportOptions& options) {
    return planExport(checkpointAt(path), options, {});
}

Comparison compareWeights(const std::string& a, const std::string& b, const std::string& match = {}) {
    return compare(findSubject(a, {}), findSubject(b, {}), {{.absolute = 1e-6}, Compared::Weights, match}, {});
}

std::size_t countDiffering(const std::string& a, const std::string& b) {
    const Comparison comparison = compareWeights(a, b);
    return comparison.tensors.size() - comparison.count(Agreement::Same);
}

/// A copy of a DoRA, its base, and what PEFT's own merge gave.
struct Dora {
    Scratch scratch;
    std::string root = scratch.copy(fixture("contents/dora"), "copy");
    std::string adapter = joinPath(root, "saved");
    std::string base = joinPath(root, "base");
    std::string expected = joinPath(root, "expected.safetensors");
    std::string output = scratch.path("out");

    void set(std::string_view from, std::string_view to) const {
        editFile(joinPath(adapter, "adapter_config.json"), [&](std::string& text) { text = replaced(text, from, to); });
    }
    OutputPlan merge() const { return exportOf(adapter, {.output = output, .merges = true}); }
};

std::vector<float> randomValues(std::size_t count, std::mt19937& random) {
    std::vector<float> values(count);
    std::ranges::generate(values, [&] { return std::uniform_real_distribution<float>(-1, 1)(random); });
    return values;
}

} // namespace

class ShippingTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aSumIsTheSameWhereverAReadBeginsAndOnEveryTarget() {
        constexpr std::int64_t rows = 9;
        constexpr std::int64_t columns = 150;
        constexpr std::int64_t rank = 3;
        std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the test has to repeat.
        const auto weight = randomValues(rows * columns, random);
        const auto up = randomValues(rows * rank, random);
        const auto down = randomValues(rank * columns, random);
        const MemoryTensor base(weight, {rows, columns});
        const MemoryTensor left(up, {rows, rank});
        const MemoryTensor right(down, {rank, columns});
        const auto restore = qScopeGuard([] { hwy::SetSupportedTargetsForTest(0); });
        for (const auto target : hwy::SupportedAndGeneratedTargets()) {
            hwy::SetSupportedTargetsForTest(target);
            LowRankSums sums;
            SourceCache cache{Context()};
            ValueReader reader(*sums.add(*base.tensor, {left.tensor, right.tensor, 0.5}), cache);
            std::vector<double> whole(weight.size());
            reader.read(0, whole);
            for (std::int64_t i = 0; i < rows * columns; ++i) {
                double product = 0;
                for (std::int64_t k = 0; k < rank; ++k)
                    product += double{up[i / columns * rank + k]} * down[k * columns + i % columns];
                QVERIFY(std::abs(whole[i] - (weight[i] + product / 2)) < 1e-6);
            }
            std::vector<double> piece(401);
            reader.read(77, piece);
            QVERIFY(std::equal(piece.begin(), piece.end(), whole.begin() + 77));
        }
    }

    void aMergeEqualsPeftsAndIsAFolderWithoutTheAdapter() {
        const Dora dora;
        const OutputPlan plan = dora.merge();
        QCOMPARE(plan.lines.front().effect, Effect::Take);
        QCOMPARE(std::ranges::count(plan.lines, Effect::Merge, &PlanLine::effect), 6);
        writeOutput(plan, false, {});
        COMPARE_TEXT(namesIn(dora.output), "config.json generation_config.json model.safetensors");
        QCOMPARE(countDiffering(dora.output, dora.expected), 0U);
    }

    void anAdapterComparesWithItsBase() {
        const Dora dora;
        QCOMPARE(countDiffering(dora.adapter, dora.expected), 0U);
        QCOMPARE(countDiffering(dora.adapter, dora.base), 6U);
        QCOMPARE(compareWeights(dora.base, dora.adapter, "*.h.1.*c_attn.*").tensors.size(), 2U);
        VERIFY_REFUSED(compareWeights(dora.base, dora.adapter, "absent"), ErrorCode::NotFound, "absent");
        writeOutput(exportOf(dora.adapter, {.output = dora.output + ".pt"}), false, {});
        QCOMPARE(countDiffering(dora.adapter, dora.output + ".pt"), 0U);
    }

    void anAdapterIsSummarized() {
        const Choice choice = chooseCheckpoint(fixture("contents/dora/saved"), {});
        const AdapterSummary summary =
            readDetails(*choice.run, *choice.checkpoint, allFrameworks(), {}).adapter.value_or(AdapterSummary());
        QCOMPARE(summary.rank, 2);
        QCOMPARE(summary.alpha, 5);
        QCOMPARE(summary.targets, (std::vector<std::string>{"c_attn", "c_proj"}));
        COMPARE_TEXT(summary.base, "./base");
    }

    void aBaseIsFoundInTheCacheByItsRevision() {
        const Dora dora;
        const std::string repository = dora.scratch.path("cache/models--org--name");
        qputenv("HF_HUB_CACHE", dora.scratch.path("cache").c_str());
        const auto restore = qScopeGuard([] { qunsetenv("HF_HUB_CACHE"); });
        dora.set("./base", "org/name");
        VERIFY_ADVISED(dora.merge(), ErrorCode::NotFound, Remedy::GiveBase);
        writeFile(repository + "/refs/main", "abc\n");
        dora.scratch.copy(dora.base, "cache/models--org--name/snapshots/abc");
        VERIFY_CONTAINS(dora.merge().inputs.at(1).path(), repository + "/snapshots/abc/");
        dora.set(R"("revision": null)", R"("revision": "v2")");
        VERIFY_ADVISED(dora.merge(), ErrorCode::NotFound, Remedy::GiveBase);
    }

    void settingsThatWouldMakeAMergeWrongAreRefused_data() {
        QTest::addColumn<QString>("from");
        QTest::addColumn<QString>("to");
        QTest::addColumn<QString>("cause");
        const auto add = [](const char* from, const char* to, const char* cause) {
            QTest::newRow(cause) << from << to << cause;
        };
        add("\"init_lora_weights\": true", "\"init_lora_weights\": \"pissa_niter_4\"", "pissa_niter_4");
        add("\"use_qalora\": false", "\"use_something_new\": true", "use_something_new");
        add("\"use_rslora\": false", "\"use_rslora\": \"false\"", "use_rslora");
        add("\"LORA\"", "\"LOHA\"", "LOHA");
        add("\"r\": 2", "\"r\": 4", "rank 4");
        add("\"use_dora\": true", "\"use_dora\": false", "DoRA");
        add("\"c_attn\": 3", "\"(c_attn\": 3", "(c_attn");
        add("\"lora_alpha\": 5", "\"lora_alpha\": \"five\"", "lora_alpha");
    }

    void settingsThatWouldMakeAMergeWrongAreRefused() {
        QFETCH(QString, from);
        QFETCH(QString, to);
        QFETCH(QString, cause);
        const Dora dora;
        dora.set(from.toStdString(), to.toStdString());
        const Error refusal = errorOf([&] { dora.merge(); }).value_or(Error(ErrorCode::Usage, "none"));
        VERIFY_CONTAINS(refusal.cause(), cause.toStdString());
        VERIFY_CONTAINS(refusal.path(), dora.adapter);
    }

    void aPatternCannotBacktrackWithoutEnd() {
        const Dora dora;
        dora.set(R"("c_attn": 3)", R"("((.*)*)*(.*)*!": 1, "c_attn": 3)");
        QCOMPARE(dora.merge().tensorCount, 28U);
    }

    void neitherTheBaseNorAnotherModelsFilesAreWrittenOver() {
        const Dora dora;
        const std::string before = describeTree(dora.root);
        for (const std::string& output : {dora.base, dora.adapter})
            QVERIFY(
                errorOf([&] { writeOutput(exportOf(dora.adapter, {.output = output, .merges = true}), true, {}); }));
        COMPARE_TEXT(describeTree(dora.root), before);
        writeFile(dora.output + "/tokenizer.json", "{}");
        VERIFY_REFUSED(dora.merge(), ErrorCode::Exists, "tokenizer.json");
    }

    void aHubFolderHasItsTrueDTypeAndALineForAllElse() {
        const Scratch scratch;
        const std::string source = scratch.copy(sample("huggingface/checkpoint-600"), "checkpoint-600");
        writeFile(source + "/notes/key.txt", "private");
        const OutputPlan plan =
            exportOf(source, {.output = scratch.path("out"), .format = "hub", .dtype = DType::Float16});
        writeOutput(plan, false, {});
        const QJsonObject configuration = readJson(scratch.path("out/config.json"));
        QCOMPARE(configuration["dtype"].toString(configuration["torch_dtype"].toString()), "float16");
        for (const std::string& name : listNames(source, {})) {
            const bool isWritten = fileInfo(scratch.path("out/" + name), {}).type == FileType::Regular;
            const auto isLeftOut = [&](const PlanLine& line) {
                return line.name == name && line.effect == Effect::LeftOut;
            };
            QVERIFY2(isWritten != std::ranges::any_of(plan.lines, isLeftOut), name.c_str());
        }
        VERIFY_ADVISED(exportOf(sample("lightning"), {.output = scratch.path("other"), .format = "hub"}),
                       ErrorCode::NotFound, Remedy::GiveConfiguration);
    }

    void aModulesFolderShipsOnlyWhatLoadersRead() {
        const Scratch scratch;
        const std::string source = scratch.copy(fixture("runs/sentence-transformers/run/checkpoint-6"), "checkpoint-6");
        const std::vector<std::string> strays{"1_Pooling/.env", "2_Dense/train.jsonl", "patient_vocab.json",
                                              "train.py"};
        for (const std::string& name : strays)
            writeFile(joinPath(source, name), "private");
        editFile(source + "/config.json",
                 [](std::string& text) { text.replace(0, 1, "\xEF\xBB\xBF{\"x\": \"train.out\","); });
        const ExportOptions options{.output = scratch.path("out"), .format = "hub"};
        const OutputPlan plan = exportOf(source, options);
        writeOutput(plan, false, {});
        for (const std::string& name : strays) {
            QVERIFY2(!entryInfo(scratch.path("out/" + name), {}), name.c_str());
            QCOMPARE(std::ranges::count(plan.lines, name, &PlanLine::name), 1);
        }
        QVERIFY(readFile(scratch.path("out/config.json")).starts_with('{'));
        renamePath(scratch.path("out/2_Dense"), scratch.path("elsewhere"));
        makeLink(scratch.path("elsewhere"), scratch.path("out/2_Dense"));
        VERIFY_REFUSED(writeOutput(exportOf(source, options), true, {}), ErrorCode::Exists, "2_Dense");
    }

    void theModelThatLendsItsFilesAndTheHubsCacheAreNeverReplaced() {
        const Scratch scratch;
        const std::string source = sample("huggingface/checkpoint-600");
        const std::string base = scratch.copy(sample("huggingface/checkpoint-150"), "base");
        VERIFY_REFUSED(exportOf(source, {.output = base + "/", .format = "hub", .base = base}), ErrorCode::Usage, base);
        const std::string snapshot = scratch.copy(base, "models--a--b/snapshots/c");
        VERIFY_REFUSED(writeOutput(exportOf(source, {.output = snapshot, .format = "hub"}), true, {}),
                       ErrorCode::Denied, snapshot);
    }

    void aFolderWithAnAdapterAndAWholeModelIsNotMergedTwice() {
        const Dora dora;
        writeFile(dora.adapter + "/model.safetensors", readFile(dora.expected));
        VERIFY_ADVISED(dora.merge(), ErrorCode::Usage, Remedy::ChooseSection);
    }

    void aBaseThatTwoFoldersCouldBeIsNotGuessed() {
        const Dora dora;
        dora.scratch.copy(dora.base, "elsewhere/base");
        const auto restore = qScopeGuard([before = QDir::currentPath()] { QDir::setCurrent(before); });
        QDir::setCurrent(QString::fromStdString(dora.scratch.path("elsewhere")));
        VERIFY_ADVISED(dora.merge(), ErrorCode::Usage, Remedy::GiveBase);
    }

    void ranksOfDifferentSavesAreNotJoined() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("contents/ranks-on-a-mesh/saved"), "run");
        writeFile(folder + "/model_step30_rank1.pt", readFile(fixture("contents/ranks-on-a-mesh/earlier_rank1.pt")));
        QCOMPARE(checkpointAt(folder + "/model_step30_rank0.pt").status(), Status::Incomplete);
    }

    void anyRanksFileStandsForItsCheckpointAndNoStrangerJoinsIt() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("contents/ranks-on-a-mesh/saved"), "run");
        writeFile(folder + "/model_step30_rank64.pt", readFile(fixture("runs/timm/last.pth.tar")));
        pin(std::array{folder + "/model_step30_rank2.pt"}, "", {});
        const Checkpoint row = checkpointAt(folder + "/model_step30_rank0.pt");
        QVERIFY(row.pin && row.isWholeModel());
        QCOMPARE(row.files.size(), 8U);
        VERIFY_ADVISED(
            writeOutput(exportOf(sample("lightning"), {.output = folder + "/model_step30_rank3.pt"}), true, {}),
            ErrorCode::Denied, Remedy::Unpin);
    }

    void aPointerToAnyRanksFileNamesItsCheckpoint() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("contents/ranks-on-a-mesh/saved"), "run");
        writeFile(folder + "/resume.txt", "model_step30_rank2.pt\n");
        const RunPtr run = scan(folder, allFrameworks(), {}, {}).runs.at(0);
        QCOMPARE(run->mentions.size(), 1U);
        COMPARE_TEXT(run->mentions.front().path, folder + "/model_step30_rank0.pt");
    }

    void theFirstLineNamesTheWeightsAndANativeFileHasOnlyThose_data() {
        QTest::addColumn<QString>("run");
        QTest::addColumn<QString>("taken");
        QTest::addColumn<QString>("key");
        const auto add = [](const char* run, const char* taken, const char* key) {
            QTest::newRow(run) << run << taken << key;
        };
        add("runs/timm", "state_dict_ema", "state_dict.");
        add("runs/mmengine", "state_dict", "state_dict.");
        add("runs/ultralytics-interrupted", "ema", "model.");
        add("runs/nemo", "EMA.ckpt", "state_dict.");
        add("runs/lightning-2.6.6", "state_dict", "state_dict.");
    }

    void theFirstLineNamesTheWeightsAndANativeFileHasOnlyThose() {
        QFETCH(QString, run);
        QFETCH(QString, taken);
        QFETCH(QString, key);
        const Scratch scratch;
        const Checkpoint source = checkpointAt(fixture(run.toStdString()));
        QVERIFY(offerExport(source, {}).hasNativeForm);
        const OutputPlan plan = planExport(source, {.output = scratch.path("out.pt"), .format = "native"}, {});
        QVERIFY2(plan.lines.front().name.ends_with(taken.toStdString()), plan.lines.front().name.c_str());
        writeOutput(plan, false, {});
        const DocumentPtr written = readDocument(scratch.path("out.pt"), {});
        for (const NamedTensor& named : written->tensors)
            QVERIFY2(named.name.starts_with(key.toStdString()) || named.tensor->elementCount == 1,
                     std::string(named.name).c_str());
        QCOMPARE(countDiffering(source.path, scratch.path("out.pt")), 0U);
        VERIFY_REFUSED(planExport(source, {.output = scratch.path("out.safetensors"), .format = "native"}, {}),
                       ErrorCode::Usage, "safetensors");
    }

    void anAverageThatNothingVouchesForIsOnlyOffered() {
        const Scratch scratch;
        TorchFile file;
        const auto layer = [&](float value) { return dict({{"fc.weight", file.tensor({value, value})}}); };
        file.write(scratch.path("a.pt"), dict({{"model", layer(1)}, {"ema", layer(2)}}));
        const OutputPlan plan = exportOf(scratch.path("a.pt"), {.output = scratch.path("out.npz")});
        COMPARE_TEXT(plan.lines.front().name, "model");
        QCOMPARE(plan.notes.at(0).advice.remedy, Remedy::TakeAverage);
        COMPARE_TEXT(offerExport(checkpointAt(scratch.path("a.pt")), {}).sources.at(1).section, "ema");
    }

    void theFilesOfRanksAreOneRowWithWholeTensors() {
        const std::string folder = fixture("contents/ranks-on-a-mesh/saved");
        const RunPtr run = scan(folder, allFrameworks(), {}, {}).runs.at(0);
        QCOMPARE(run->checkpoints.size(), 1U);
        const Checkpoint& row = run->checkpoints.front();
        QVERIFY(row.isWholeModel() && row.resumable);
        QCOMPARE(row.files.size(), 8U);
        QCOMPARE(row.parameters, 4 * 21);
        QCOMPARE(row.step, 30);
        QCOMPARE(
            countDiffering(folder + "/model_step30_rank3.pt", fixture("contents/ranks-on-a-mesh/expected.safetensors")),
            0U);
        std::vector<std::int64_t> sizes;
        listTensors(folder, {}, {}, [&](const ListedFile& file) {
            for (const ListedTensor& listed : file.tensors)
                sizes.push_back(listed.named.tensor->elementCount);
        });
        QCOMPARE(sizes, std::vector<std::int64_t>(5, 21));
    }

    void aRankThatIsMissingOrDamagedIsNeverExportedOrPruned() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("contents/ranks-on-a-mesh/saved"), "run");
        const std::string rank = folder + "/model_step30_rank2.pt";
        const ExportOptions options{.output = scratch.path("out.safetensors"), .choice = {.salvages = true}};
        rot(rank, readFile(rank).find(bytesOf(std::vector<float>{12, 13, 15, 16})));
        QVERIFY(!checkCheckpoint(checkpointAt(folder), {}).isSound());
        VERIFY_REFUSED(writeOutput(exportOf(folder, options), false, {}), ErrorCode::Corrupt, "rank2");

        removePath(rank);
        letAge(folder);
        const RunPtr run = scan(folder, allFrameworks(), {}, {}).runs.at(0);
        QCOMPARE(run->find(folder + "/model_step30_rank0.pt")->status(), Status::Incomplete);
        QVERIFY(errorOf([&] { exportOf(folder + "/model_step30_rank1.pt", options); }));
        COMPARE_TEXT(removedBy(folder, {.keepLast = 1}), "");
    }
};

QTEST_GUILESS_MAIN(ShippingTest)
#include "tst_shipping.moc"
