/// Which records a scan takes for a run's. `tst_runs` checks the scores of the same fixtures.
#include "core/runs/contents/details.h"
#include "core/runs/scan/scan.h"
#include "core/runs/scan/watch.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/saves.h"

#include <fmt/format.h>

#include <atomic>
#include <filesystem>
#include <set>

using namespace cairn;
using namespace cairn::test;

namespace {

std::vector<RunPtr> runsIn(const std::string& path, const std::string& log = {}) {
    return scan(path, allFrameworks(), {.ranking = {.log = log}}, {}).runs;
}

/// In order, between bars. An empty run has a "!" after its name.
std::string namesOfRuns(const std::string& path) {
    std::multiset<std::string> names;
    for (const RunPtr& run : scan(path, allFrameworks(), {.listsEmptyRuns = true}, {}).runs)
        names.insert(run->name + (run->checkpoints.empty() ? "!" : ""));
    std::string text;
    for (const std::string& name : names)
        text += '|' + name;
    return text.erase(0, 1);
}

std::string settingOf(const Run& run, std::string_view name) {
    const Properties all = readDetails(run, run.checkpoints.at(0), allFrameworks(), {}).hyperparameters;
    const auto found = std::ranges::find(all, name, &Property::name);
    return found == all.end() ? "absent" : found->text();
}

std::string bestIn(const std::string& path, const std::string& log = {}) {
    const RunPtr run = runsIn(path, log).at(0);
    return bestOf(*run) != nullptr ? bestOf(*run)->name : "none";
}

std::string warningsOf(const Run& run) {
    std::string text;
    for (const std::string& warning : run.warnings)
        text += warning + '\n';
    return text;
}

/// The first path below the folder that ends so.
std::string find(const std::string& folder, std::string_view ending) {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        if (entry.path().string().ends_with(ending))
            return entry.path();
    }
    return {};
}

/// A run of MLflow's file store, with one validation loss for each epoch from 1.
std::string writeRecord(const std::string& project, int number, const std::string& outputFolder,
                        const std::vector<double>& losses) {
    const std::string run = fmt::format("{}/mlruns/1/{:032x}", project, number);
    writeFile(run + "/meta.yaml", fmt::format("run_name: record-{}\nlifecycle_stage: active\nend_time: 1\n", number));
    if (!outputFolder.empty())
        writeFile(run + "/params/output_dir", outputFolder);
    std::string lines;
    for (std::size_t i = 0; i < losses.size(); ++i)
        lines += fmt::format("{} {} {}\n", i, losses[i], i + 1);
    writeFile(run + "/metrics/val_loss", lines);
    return run;
}

void writeThreeEpochs(const std::string& folder) {
    writeSaves(folder, numbered("epoch_#.pt", {1, 2, 3}));
}

} // namespace

class TrackersTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void runsHaveTheirTrackersNames_data() {
        QTest::addColumn<QString>("names");
        QTest::newRow("wandb-lightning") << "narrow-net";
        QTest::newRow("wandb-lightning-dirpath") << "first-try|second-try";
        QTest::newRow("wandb-loop") << "brave-sun-1|calm-sea-2|deep-sky-3|lost-fog-4!";
        QTest::newRow("mlflow-lightning-files") << "narrow-net";
        QTest::newRow("mlflow-lightning-sqlite") << "narrow-net";
        QTest::newRow("mlflow-loop") << "baseline|blown!";
        QTest::newRow("dvclive-lightning") << "";
        QTest::newRow("dvclive-loop") << "";
        QTest::newRow("hydra-sweep")
            << "lr=0.01 db.password=<hidden>|lr=0.1 db.password=<hidden>|name=wide inside=false";
        QTest::newRow("trackers-huggingface") << "tiny-gpt";
    }
    void runsHaveTheirTrackersNames() {
        QFETCH(QString, names);
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture(std::string("runs/") + QTest::currentDataTag()), "moved");
        const std::string before = describeTree(folder);
        COMPARE_TEXT(namesOfRuns(folder), names.toStdString());
        COMPARE_TEXT(describeTree(folder), before);
    }

    void aScanMayStartAtOneFile() {
        for (const char* name : {"wandb-lightning", "mlflow-lightning-files", "mlflow-lightning-sqlite"}) {
            const RunPtr run =
                runsIn(find(fixture(std::string("runs/") + name), "checkpoints/epoch=2-step=12.ckpt")).at(0);
            COMPARE_TEXT(run->name, "narrow-net");
            QCOMPARE(run->logs.size(), 1U);
            QCOMPARE(run->logs[0].match.value_or(LogMatch()).offset, -1);
            QVERIFY(sameScore(run->checkpoints.at(0).score("val_acc").value_or(0), 0.71));
        }
    }

    void twoLightningTrainingsInOneFolderKeepTheirOwnRecords() {
        const Scratch scratch;
        const std::string project = scratch.copy(fixture("runs/wandb-lightning-dirpath"), "project");
        for (const std::string name : {"epoch=1-step=8.ckpt", "epoch=3-step=16.ckpt"})
            renamePath(joinPath(project + "/saved/b", name), joinPath(project + "/saved/a", name));
        renamePath(project + "/saved/a", project + "/checkpoints");
        const RunPtr run = runsIn(project).at(0);
        for (const auto& [name, accuracy] : {std::pair("epoch=1-step=8.ckpt", 0.61), {"epoch=2-step=12.ckpt", 0.71}})
            QVERIFY(
                sameScore(run->find(joinPath(project + "/checkpoints", name))->score("val_acc").value_or(0), accuracy));
    }

    void hyperparametersAreShownWithoutSecrets() {
        const RunPtr loop = runsIn(fixture("runs/wandb-loop/runs/by-setting")).at(0);
        COMPARE_TEXT(settingOf(*loop, "lr") + settingOf(*loop, "late") + settingOf(*loop, "db.port"), "0.1True5");
        COMPARE_TEXT(settingOf(*loop, "api_key") + settingOf(*loop, "db.password"), "<hidden><hidden>");
        QVERIFY(loop->recordedModes.at("val_loss") == Mode::Min);
        const RunPtr lightning = runsIn(fixture("runs/wandb-lightning")).at(0);
        COMPARE_TEXT(settingOf(*lightning, "width") + ' ' + settingOf(*lightning, "data.batch_size"), "3 8");
        COMPARE_TEXT(settingOf(*runsIn(fixture("runs/dvclive-loop")).at(0), "password"), "<hidden>");
        COMPARE_TEXT(settingOf(*runsIn(fixture("runs/hydra-sweep/saved/wide")).at(0), "save_dir"), "saved/wide");
    }

    void aPruneLeavesATrackersCopiesAlone() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/mlflow-loop"), "project");
        COMPARE_TEXT(removedBy(folder, {.keepBest = 1}), "runs/baseline/epoch_1.pt runs/baseline/epoch_2.pt");
        COMPARE_TEXT(removedBy(find(folder, "/artifacts"), {.keepLast = 1}), "");
        for (const char* copies : {"artifacts/model:v0", "mlartifacts/1", "dvclive/artifacts", ".dvc/cache"}) {
            writeThreeEpochs(scratch.path("other/") + copies);
            COMPARE_TEXT(removedBy(scratch.path("other/") + copies, {.keepLast = 1}), "");
        }
        QVERIFY(runsIn(scratch.path("other")).empty());
    }

    void aFolderThatIsOnlyCalledArtifactsIsARun() {
        const Scratch scratch;
        writeThreeEpochs(scratch.path("artifacts"));
        COMPARE_TEXT(removedBy(scratch.path(), {.keepLast = 2}), "artifacts/epoch_1.pt");
    }

    void aLinkFromWandbSaveTiesItsRecord() {
        const Scratch scratch;
        const std::string project = scratch.copy(fixture("runs/wandb-loop"), "project");
        renamePath(project + "/runs/job-r7m2q8zt", project + "/runs/renamed");
        COMPARE_TEXT(bestIn(project + "/runs/renamed"), "none");
        makeFolder(find(project, "-r7m2q8zt") + "/files");
        makeLink(project + "/runs/renamed/epoch_1.pt", find(project, "-r7m2q8zt") + "/files/epoch_1.pt");
        COMPARE_TEXT(bestIn(project + "/runs/renamed"), "epoch_3.pt");
        QCOMPARE(runsIn(project).size(), 3U);
    }

    void theFilesMayBeNamedAfterTheRecord() {
        const Scratch scratch;
        const std::string project = scratch.copy(fixture("runs/wandb-loop"), "project");
        writeSaves(project + "/by-name", numbered("net-brave-sun-1-epoch#.pt", {1, 2, 3, 4}));
        writeSaves(project + "/by-id", numbered("r7m2q8zt_epoch#.pt", {1, 2, 3, 4}));
        COMPARE_TEXT(bestIn(project + "/by-name"), "net-brave-sun-1-epoch2.pt");
        COMPARE_TEXT(bestIn(project + "/by-id"), "r7m2q8zt_epoch3.pt");
    }

    void twoTrainingsIntoOneFolderNeedTheUsersWord() {
        const Scratch scratch;
        writeThreeEpochs(scratch.path("runs/a"));
        const std::string first = writeRecord(scratch.path(), 1, "runs/a", {0.1, 0.5, 0.6});
        writeRecord(scratch.path(), 2, "runs/a", {0.6, 0.1, 0.5});
        COMPARE_TEXT(bestIn(scratch.path()), "none");
        COMPARE_TEXT(bestIn(scratch.path(), first), "epoch_1.pt");
        editFile(first + "/meta.yaml", [](std::string& text) { text = replaced(text, "active", "deleted"); });
        COMPARE_TEXT(bestIn(scratch.path()), "epoch_2.pt");
    }

    void aRecordOfAnotherFolderIsNotTaken() {
        const Scratch scratch;
        writeThreeEpochs(scratch.path("checkpoints"));
        const std::string record = writeRecord(scratch.path(), 1, "runs/other", {0.6, 0.1, 0.5});
        COMPARE_TEXT(bestIn(scratch.path()), "none");
        removePath(record + "/params");
        COMPARE_TEXT(bestIn(scratch.path()), "epoch_2.pt");
    }

    void aNameAloneDoesNotTellDeeperFoldersApart() {
        const Scratch scratch;
        const std::string record = writeRecord(scratch.path(), 1, "", {0.6, 0.1, 0.5});
        writeThreeEpochs(scratch.path("runs/cifar/record-1"));
        COMPARE_TEXT(bestIn(scratch.path()), "none");
        writeFile(record + "/params/save_dir", "runs/cifar");
        COMPARE_TEXT(bestIn(scratch.path()), "epoch_2.pt");
    }

    void theUserMayNameARecord() {
        const Scratch scratch;
        writeSaves(scratch.path("run"), numbered("epoch_#.pt", {1, 2, 3, 4}));
        const std::string database = fixture("runs/mlflow-loop/mlflow.db");
        const std::string resumed = find(fixture("runs/wandb-loop"), "run-r7m2q8zt.wandb");
        for (const std::string& log : {database + "#baseline", resumed, fixture("runs/dvclive-loop/dvclive")})
            COMPARE_TEXT(bestIn(scratch.path("run"), log), "epoch_3.pt");
        VERIFY_REFUSED(runsIn(scratch.path("run"), database + "#' OR 1 --"), ErrorCode::NotFound, database);
    }

    void aDamagedStoreIsNamedAndTheRunStillLists_data() {
        QTest::addColumn<QString>("name");
        QTest::addColumn<QString>("file");
        QTest::newRow("record") << "wandb-lightning"
                                << ".wandb";
        QTest::newRow("database") << "mlflow-lightning-sqlite"
                                  << "mlflow.db";
        QTest::newRow("metric") << "mlflow-lightning-files"
                                << "metrics/val_acc";
        QTest::newRow("table") << "dvclive-loop"
                               << "val/loss.tsv";
        QTest::newRow("parameters") << "dvclive-loop"
                                    << "params.yaml";
        QTest::newRow("configuration") << "hydra-sweep"
                                       << "0/.hydra/config.yaml";
    }
    void aDamagedStoreIsNamedAndTheRunStillLists() {
        QFETCH(QString, name);
        QFETCH(QString, file);
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/" + name.toStdString()), "project");
        const std::size_t count = runsIn(folder).size();
        const std::string path = find(folder, file.toStdString());
        editFile(path, [](std::string& bytes) { bytes.replace(16, 0, "x\n: [ {\t\t\t1\n"); });
        const std::vector<RunPtr> runs = runsIn(folder);
        QCOMPARE(runs.size(), count);
        VERIFY_CONTAINS(warningsOf(*runs.at(0)), path);
    }

    void withoutARecordFileTheSettingsStillShow() {
        const Scratch scratch;
        writeThreeEpochs(scratch.path("runs/a"));
        scratch.write("wandb/run-20250101_120000-abcd1234/files/config.yaml",
                      "lr:\n  value: 0.5\nsave_dir:\n  value: /old/place/runs/a\n");
        scratch.write("wandb/run-20250101_120000-abcd1234/files/wandb-summary.json", R"({"val_loss": 1, "_step": 3})");
        COMPARE_TEXT(settingOf(*runsIn(scratch.path()).at(0), "lr"), "0.5");
        QCOMPARE(scan(scratch.path(), allFrameworks(), {.listsEmptyRuns = true}, {}).runs.size(), 1U);
    }

    void dvclivesFolderIsFoundThroughDvcYaml() {
        const Scratch scratch;
        const std::string folder = scratch.copy(fixture("runs/dvclive-loop"), "project");
        renamePath(folder + "/dvclive", folder + "/results");
        writeFile(folder + "/dvc.yaml", "plots:\n- results/plots/metrics:\n    x: step\n");
        QCOMPARE(runsIn(folder).size(), 1U);
        COMPARE_TEXT(bestIn(folder), "epoch_3.pt");
    }

    void aHydraRecordThatEachJobOverwritesIsOfNoRun() {
        const Scratch scratch;
        writeThreeEpochs(scratch.path("runs/a"));
        scratch.write(".hydra/config.yaml", "lr: 1\n");
        COMPARE_TEXT(settingOf(*runsIn(scratch.path()).at(0), "lr"), "1");
        scratch.write(".hydra/hydra.yaml", "hydra:\n  run:\n    dir: .\n");
        COMPARE_TEXT(settingOf(*runsIn(scratch.path()).at(0), "lr"), "absent");
    }

    void aWatchSeesARecordComeAndGrow() {
        const Scratch scratch;
        writeThreeEpochs(scratch.path("runs/a"));
        RunWatch watch({scratch.path("runs")}, allFrameworks());
        watch.scan({}, {});
        writeRecord(scratch.path(), 1, "runs/a", {0.6, 0.5});
        COMPARE_TEXT(watch.poll({}).changed.at(0)->name, "record-1");
        writeRecord(scratch.path(), 1, "runs/a", {0.6, 0.5, 0.4});
        QCOMPARE(watch.poll({}).changed.at(0)->history->find("val_loss")->size(), 3U);
    }

    void aProjectsRecordsAreReadOnce_data() {
        QTest::addColumn<bool>("areTied");
        QTest::newRow("tied") << true;
        QTest::newRow("untied") << false;
    }
    void aProjectsRecordsAreReadOnce() {
        QFETCH(bool, areTied);
        const auto accessesFor = [&](int count) {
            const Scratch scratch;
            for (int i = 0; i < count; ++i) {
                const std::string folder = fmt::format("runs/trial{}", i);
                writeThreeEpochs(scratch.path(folder));
                writeRecord(scratch.path(), i, areTied ? folder : "", {0.6, 0.1, 0.5});
            }
            std::atomic<int> accesses = 0;
            const FileSpy spy([&](const Access& /*access*/) {
                ++accesses;
                return 0;
            });
            runsIn(scratch.path());
            return accesses.load();
        };
        QVERIFY(accessesFor(100) < 5 * accessesFor(25));
    }
};

QTEST_GUILESS_MAIN(TrackersTest)
#include "tst_trackers.moc"
