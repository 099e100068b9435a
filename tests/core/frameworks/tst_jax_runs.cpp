// The runs of Orbax and Flax, and NeMo's archives among its checkpoints.

#include "core/base/text.h"
#include "core/ops/check/check.h"
#include "core/ops/journal/guarded_folders.h"
#include "core/ops/prune/slim.h"
#include "core/runs/contents/details.h"
#include "core/runs/order.h"
#include "core/runs/ranking/ranking.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/trainer_runs.h"

#include <filesystem>

using namespace cairn;
using namespace cairn::test;

namespace {

constexpr std::string_view weightNames = "BatchNorm_0.bias BatchNorm_0.scale Dense_0.bias Dense_0.kernel";

void copyTree(const std::string& from, const std::string& to) {
    makeFolder(parentPath(to));
    std::filesystem::copy(from, to, std::filesystem::copy_options::recursive);
}

RunPtr runAt(const std::string& path) {
    return scan(path, allFrameworks(), {}, {}).runs.at(0);
}

std::string settingOf(const Run& run, const Checkpoint& row, std::string_view name) {
    const Properties settings = readDetails(run, row, allFrameworks(), {}).hyperparameters;
    const auto found = std::ranges::find(settings, name, &Property::name);
    return found == settings.end() ? "absent" : found->text();
}

} // namespace

class JaxRunsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aStateIsSortedIntoSections_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("layout");
        QTest::newRow("manager") << "orbax"
                                 << "orbax";
        QTest::newRow("file") << "flax-legacy"
                              << "flax";
        QTest::newRow("folder") << "flax-orbax"
                                << "flax";
    }
    void aStateIsSortedIntoSections() {
        QFETCH(QString, name);
        QFETCH(QString, layout);
        const RunPtr run = runAt(fixture("runs/" + name.toStdString()));
        COMPARE_TEXT(run->layout, layout.toStdString());
        const Checkpoint& row = run->checkpoints.at(0);
        QVERIFY(row.resumable);
        const Contents contents = openContents(row, allFrameworks(), {});
        const auto count = [&](Section section) { return std::ranges::count(contents.parts.at(0).sections, section); };
        QCOMPARE(count(Section::Weights), 6);
        QCOMPARE(count(Section::Ema), 4);
        QCOMPARE(count(Section::Optimizer), 9);
        VERIFY_CONTAINS(exportedNames(row), "batch_stats.BatchNorm_0.var");
        QVERIFY(!contains(exportedNames(row), "params") && !contains(exportedNames(row), "opt_state"));
        QVERIFY(checkCheckpoint(row, {}).isSound());
    }

    void aManagersRunIsPrunedByItsMetrics() {
        const RunCopy copy("orbax");
        const RunPtr run = copy.run();
        COMPARE_TEXT(settingOf(*run, run->checkpoints.at(0), "rate"), "0.1");
        QVERIFY(exportedNames(run->checkpoints.at(0)).starts_with(weightNames));
        letAge(copy.path());
        copy.prune({.keepBest = 2});
        COMPARE_TEXT(namesIn(copy.path()), "4 6 10");
    }

    void aMetricWithoutADirectionRemovesNothing() {
        const RunCopy copy("orbax");
        for (const std::string step : {"2", "4", "6", "8", "10"})
            writeFile(copy.path(step + "/metrics/metrics"), R"({"eval": {"drift": )" + step + "}}");
        letAge(copy.path());
        COMPARE_TEXT(removedBy(copy.path(), {.keepBest = 1}), "");
        PruneRules rules{.keepBest = 1};
        rules.ranking.metric = "eval.drift";
        COMPARE_TEXT(removedBy(copy.path(), rules), "");
        rules.ranking.mode = Mode::Min;
        COMPARE_TEXT(removedBy(copy.path(), rules), "4 6 8");
    }

    void aRowOwnsEveryFileBelowItsFolder() {
        const RunCopy copy("orbax");
        copyTree(fixture("formats/orbax/plain-zarr3"), copy.path("2/extra"));
        writeFile(copy.path("2/extra/a/b/c/d/e/f/deep.pt"), "not opened");
        std::set<std::string> onDisk;
        std::uint64_t bytes = 0;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(copy.path("2"))) {
            if (entry.is_regular_file() && onDisk.insert(entry.path()).second)
                bytes += entry.file_size();
        }
        const ScanResult result = scan(copy.path(), allFrameworks(), {}, {});
        QCOMPARE(result.runs.size(), 1U);
        const Checkpoint& row = rowNamed(*result.runs.front(), "2");
        std::set<std::string> owned;
        for (const CheckpointFile& file : row.files)
            owned.insert(file.path);
        QCOMPARE(owned, onDisk);
        QCOMPARE(row.bytes, bytes);
        QCOMPARE(row.status(), Status::Ok);
    }

    void aCheckKeepsADigestOfEveryDataFile() {
        const RunCopy copy("orbax");
        const RunPtr run = runAt(copy.path());
        const Checkpoint& row = rowNamed(*run, "2");
        std::set<std::string> digested;
        for (const FileDigest& digest : checkCheckpoint(row, {}).digests)
            digested.insert(copy.path(digest.name));
        QVERIFY(std::ranges::any_of(digested, [](const std::string& path) { return contains(path, "/d/"); }));
    }

    void unfinishedSavesAreIncompleteAndKept() {
        const RunCopy copy("orbax");
        renamePath(copy.path("10"), copy.path("10.orbax-checkpoint-tmp"));
        makeFolder(copy.path("12.orbax-checkpoint-tmp-3"));
        removePath(copy.path("8/commit_success.txt"));
        letAge(copy.path());
        const RunPtr run = copy.run();
        for (const char* name : {"8", "10.orbax-checkpoint-tmp", "12.orbax-checkpoint-tmp-3"})
            QCOMPARE(rowNamed(*run, name).status(), Status::Incomplete);
        VERIFY_CONTAINS(rowNamed(*run, "8").explanation(), "no commit mark");
        COMPARE_TEXT(latestOf(*run)->name, "6");
        COMPARE_TEXT(removedBy(copy.path(), {.keepLast = 1}), "2");
    }

    void whatASaveLacksIsNamed() {
        const RunCopy copy("orbax");
        removePath(copy.path("2/state/_METADATA"));
        removePath(copy.path("4/state/manifest.ocdbt"));
        removePath(copy.path("6/config"));
        const RunPtr run = copy.run();
        VERIFY_CONTAINS(rowNamed(*run, "2").explanation(), "state/_METADATA is missing");
        VERIFY_CONTAINS(rowNamed(*run, "4").explanation(), "manifest.ocdbt is missing");
        QVERIFY(rowNamed(*run, "6").isWholeModel() && !rowNamed(*run, "6").resumable);
    }

    void stepsOfOlderReleasesHaveOnlyTheirItems() {
        const Scratch scratch;
        for (const std::string step : {"2", "4", "6"})
            scratch.copy(fixture("runs/flax-legacy/checkpoint_" + step), "run/" + step + "00/default/checkpoint");
        const RunPtr run = runAt(scratch.path("run"));
        COMPARE_TEXT(run->layout, "orbax");
        QCOMPARE(run->checkpoints.at(0).step, 200);
        QCOMPARE(run->checkpoints.at(0).parameters, 21);
        COMPARE_TEXT(removedBy(scratch.path("run"), {.keepLast = 1}), "200 400");
    }

    void anIndexTakesAggregatedLeavesFromTheFileBesideIt() {
        const Scratch scratch;
        scratch.copy(fixture("formats/flax/chunked_100"), "run/5/default/checkpoint");
        scratch.write("run/5/default/_METADATA", R"json({"tree_metadata": {"('kernel',)": {
            "key_metadata": [{"key": "kernel", "key_type": 2}],
            "value_metadata": {"value_type": "np.ndarray", "skip_deserialize": true}}}})json");
        const Checkpoint row = runAt(scratch.path("run"))->checkpoints.at(0);
        QCOMPARE(row.parameters, 9 * 13);
        COMPARE_TEXT(exportedNames(row), "kernel");
    }

    void withoutAnIndexPlaceholdersNameTheArrays() {
        const Scratch scratch;
        scratch.copy(fixture("formats/orbax/plain-zarr2/kernel"), "model/kernel");
        scratch.write("model/checkpoint", "\x81\xA6kernel\xB4PLACEHOLDER://kernel");
        const Checkpoint row = runAt(scratch.path("model"))->checkpoints.at(0);
        QCOMPARE(row.parameters, 6 * 4);
        COMPARE_TEXT(exportedNames(row), "kernel");
        removePath(scratch.path("model/kernel/0.0"));
        VERIFY_CONTAINS(runAt(scratch.path("model"))->checkpoints.at(0).explanation(), "kernel/0.0 is missing");
    }

    void slimmingLeavesThemWhole() {
        for (const char* name : {"runs/orbax", "runs/flax-legacy", "runs/flax-orbax"}) {
            const Slimming slimming = planSlimming(runAt(fixture(name))->checkpoints.at(0), allFrameworks(), {});
            QVERIFY(slimming.changes.empty() && !contains(slimming.refusal, "no optimizer"));
        }
    }

    void numberedExperimentsAndSeedsAreNoSteps() {
        const Scratch scratch;
        for (const std::string number : {"1", "2", "3"}) {
            scratch.copy(fixture("runs/flax-orbax/checkpoint_2"), "experiments/" + number + "/model");
            scratch.copy(fixture("formats/flax/chunked_100"), "old/" + number + "/model/checkpoint");
            scratch.copy(fixture("runs/orbax/4"), "seeds/seed_" + number);
            scratch.copy(fixture("runs/orbax/4"), "alike/" + number);
        }
        letAge(scratch.path());
        for (const char* folder : {"experiments", "old", "seeds", "alike"})
            COMPARE_TEXT(removedBy(scratch.path(folder), {.keepLast = 1}), "");
    }

    void flaxRunsArePrunedByTheirSteps() {
        const RunCopy copy("flax-legacy");
        COMPARE_TEXT(removedBy(copy.path(), {.keepBest = 1}), "");
        makeFolder(copy.path("checkpoint_4_gda"));
        COMPARE_TEXT(removedBy(copy.path(), {.keepLast = 2}), "checkpoint_2 checkpoint_6");
    }

    void flaxsLatestStaysWhateverStepItStores() {
        const RunCopy copy("flax-legacy");
        renamePath(copy.path("checkpoint_2"), copy.path("checkpoint_99"));
        QVERIFY(!contains(removedBy(copy.path(), {.keepLast = 1}), "checkpoint_99"));
    }

    void flaxSavesThatCannotBeUsedAreListed() {
        const RunCopy copy("flax-legacy");
        renamePath(copy.path("checkpoint_10"), copy.path("checkpoint_tmp"));
        writeFile(copy.path("checkpoint_8"), "");
        const RunPtr run = copy.run();
        QCOMPARE(rowNamed(*run, "checkpoint_tmp").status(), Status::Incomplete);
        QCOMPARE(rowNamed(*run, "checkpoint_8").status(), Status::Damaged);
        VERIFY_CONTAINS(run->notes.at(0), "Flax would resume from checkpoint_8");
        COMPARE_TEXT(removedBy(copy.path(), {.keepLast = 1}), "checkpoint_2 checkpoint_4");
    }

    void onlyAnEmptyPrefixKeepsTheTrashOut() {
        const RunCopy copy("flax-legacy");
        COMPARE_TEXT(trainerGuarding(copy.path(), {}), "");
        COMPARE_TEXT(trainerGuarding(fixture("runs/orbax"), {}), "");
        renamePath(copy.path("checkpoint_2"), copy.path("2"));
        COMPARE_TEXT(trainerGuarding(copy.path(), {}), "flax");
    }

    void aHubFolderIsOneModelInAnyForm() {
        const Scratch scratch;
        scratch.write("model/config.json", "{}");
        scratch.copy(fixture("formats/flax/wide.msgpack"), "model/flax_model.msgpack");
        const auto onlyRow = [&] {
            const RunPtr run = runAt(scratch.path("model"));
            return run->checkpoints.size() == 1 ? run->checkpoints.front() : Checkpoint();
        };
        QCOMPARE(onlyRow().parameters, 20);
        COMPARE_TEXT(onlyRow().format, "flax");
        writeSaves(scratch.path("model"), {{"pytorch_model.bin"}});
        COMPARE_TEXT(onlyRow().format, "torch");
        QCOMPARE(onlyRow().files.size(), 3U);
        QVERIFY(!contains(exportedNames(onlyRow()), "layer_0"));
    }

    void anIndexOfFlaxShardsJoinsKeysWithSlashes() {
        const Scratch scratch;
        scratch.write("model/config.json", "{}");
        scratch.copy(fixture("formats/flax/types.msgpack"), "model/flax_model-00001-of-00002.msgpack");
        scratch.copy(fixture("formats/flax/chunked_100"), "model/flax_model-00002-of-00002.msgpack");
        scratch.write("model/flax_model.msgpack.index.json",
                      R"({"weight_map": {"params/dense/kernel": "flax_model-00001-of-00002.msgpack",
                                         "kernel": "flax_model-00002-of-00002.msgpack"}})");
        const RunPtr run = runAt(scratch.path("model"));
        COMPARE_TEXT(run->checkpoints.at(0).explanation(), "");
        QCOMPARE(run->checkpoints.at(0).parameters, 20 * 18 + 9 * 13);
        removePath(scratch.path("model/flax_model-00002-of-00002.msgpack"));
        VERIFY_CONTAINS(runAt(scratch.path("model"))->checkpoints.at(0).explanation(), "00002.msgpack is missing");
    }

    void anArchiveIsAModelWithItsConfiguration() {
        const RunPtr run = runAt(fixture("formats/nemo"));
        const Checkpoint& row = rowNamed(*run, "gzipped.nemo");
        QCOMPARE(row.parameters, 21);
        COMPARE_TEXT(checkCheckpoint(row, {}).describeRefusal(), "");
        COMPARE_TEXT(settingOf(*run, row, "encoder.d_model"), "4");
        QVERIFY(!contains(settingOf(*run, row, "wandb_api_key"), "hunter2"));
        QVERIFY(exportedNames(row).starts_with("0.weight 0.bias"));
    }

    void anArchivesRanksAreNamedAndNotJoined() {
        const Scratch scratch;
        const std::string path = scratch.copy(fixture("formats/nemo/ranks.nemo"), "ranks.nemo");
        const Checkpoint row = runAt(path)->checkpoints.at(0);
        QVERIFY(row.isWholeModel() && !row.parameters);
        VERIFY_CONTAINS(row.notes.at(0), "mp_rank_00 to mp_rank_01");
        VERIFY_REFUSED(exportedNames(row), ErrorCode::Unsupported, "split among ranks");
        editFile(path, [](std::string& bytes) { bytes = replaced(bytes, "parallel_size: 2", "parallel_size: 4"); });
        VERIFY_CONTAINS(runAt(path)->checkpoints.at(0).explanation(), "only 2 of its 4 ranks");
    }

    void archivesChangeNothingInTheirRunAndAreNeverPruned() {
        const RunCopy copy("nemo");
        const PruneRules rules{.keepBest = 1, .keepLast = 1};
        const std::string removed = removedBy(copy.path(), rules);
        const RunPtr before = copy.run();
        for (const std::string name : {"asr", "asr-v1", "asr-final", "asr_step1", "asr_step2", "asr_step900"})
            copyTree(fixture("formats/nemo/plain.nemo"), copy.path("checkpoints/" + name + ".nemo"));
        const RunPtr after = copy.run();
        QVERIFY(rowNamed(*after, "asr.nemo").isWholeModel() && !removed.empty());
        COMPARE_TEXT(removedBy(copy.path(), rules), removed);
        QVERIFY(!contains(removedBy(copy.path(), {.keepLast = 1}), ".nemo"));
        COMPARE_TEXT(bestOf(*after)->name, bestOf(*before)->name);
        COMPARE_TEXT(latestOf(*after)->name, latestOf(*before)->name);
    }

    void oneDownloadedFileLeavesARunAsItIs() {
        for (const std::string file : {"nemo/plain.nemo", "flax/types.msgpack"}) {
            const Scratch scratch;
            writeSaves(scratch.path("run"), numbered("model_epoch#.pt", {1, 2, 3}));
            scratch.copy(fixture("formats/" + file), "run/" + std::string(fileName(file)));
            COMPARE_TEXT(runAt(scratch.path("run"))->layout, "plain");
            COMPARE_TEXT(removedBy(scratch.path("run"), {.keepLast = 1}), "model_epoch1.pt model_epoch2.pt");
        }
    }
};

QTEST_APPLESS_MAIN(JaxRunsTest)
#include "tst_jax_runs.moc"
