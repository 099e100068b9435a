#include "core/frameworks/registry.h"
#include "core/ops/tensors/tensor_listing.h"
#include "core/runs/contents/details.h"
#include "core/runs/disk_use.h"
#include "core/runs/ranking/leaderboard.h"
#include "core/runs/scan/scan.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/torch_writer.h"

#include <QDir>
#include <QJsonArray>
#include <QJsonObject>

#include <atomic>
#include <cmath>
#include <filesystem>

using namespace cairn;
using namespace cairn::test;

namespace {

const std::string lightningFolder = "lightning_logs/version_0/checkpoints/";

std::string folderOfCase(const std::string& name) {
    return name.starts_with("sample-") ? sample(name.substr(7)) : fixture("runs/" + name);
}

const Checkpoint* findIn(const ScanResult& result, const std::string& path) {
    for (const RunPtr& run : result.runs) {
        if (const Checkpoint* checkpoint = run->find(path))
            return checkpoint;
    }
    return nullptr;
}

QString pathBelow(const Checkpoint* checkpoint, const std::string& folder) {
    return checkpoint == nullptr ? QString() : QString::fromStdString(checkpoint->path.substr(folder.size() + 1));
}

std::string valueOf(const Properties& properties, std::string_view nameEnding) {
    const auto found =
        std::ranges::find_if(properties, [&](const Property& property) { return property.name.ends_with(nameEnding); });
    return found == properties.end() ? "absent" : found->text();
}

std::string joined(const std::vector<std::string>& lines) {
    std::string all;
    for (const std::string& line : lines)
        all += line + "\n";
    return all;
}

/// The truth files hold what the generators saw while the real frameworks trained.
void compareCheckpoints(const ScanResult& result, const std::string& folder, const QJsonObject& truths) {
    std::size_t rows = 0;
    for (const RunPtr& run : result.runs)
        rows += run->checkpoints.size();
    QCOMPARE(rows, static_cast<std::size_t>(truths.size()));
    for (const QString& name : truths.keys()) {
        const QJsonObject truth = truths[name].toObject();
        const Checkpoint* checkpoint = findIn(result, joinPath(folder, name.toStdString()));
        QVERIFY2(checkpoint != nullptr, qPrintable(name));
        COMPARE_TEXT(nameOf(checkpoint->status()), truth["status"].toString("ok").toStdString());
        if (checkpoint->problem)
            continue;
        if (truth["epoch"].isDouble())
            QVERIFY2(std::abs(checkpoint->epoch.value_or(-1) - truth["epoch"].toDouble()) < 1e-6, qPrintable(name));
        if (truth["step"].isDouble())
            QCOMPARE(checkpoint->step.value_or(-1), truth["step"].toInteger());
        if (truth.contains("parameters"))
            QCOMPARE(checkpoint->parameters.value_or(-1), truth["parameters"].toInteger());
        const QJsonObject metrics = truth["metrics"].toObject();
        for (const QString& metric : metrics.keys()) {
            const auto score = checkpoint->score(metric.toStdString());
            const double expected = numberOf(metrics[metric]);
            QVERIFY2(score.has_value(), qPrintable(name + " lacks " + metric));
            QVERIFY2(std::isnan(expected) ? std::isnan(*score) : std::abs(*score - expected) < 1e-4,
                     qPrintable(QString("%1 has %2 = %3, not %4").arg(name, metric).arg(*score).arg(expected)));
        }
    }
}

void compareRanking(const Run& run, const std::string& folder, const QJsonObject& truth) {
    if (truth["monitor"].isString()) {
        COMPARE_TEXT(run.monitor, truth["monitor"].toString().toStdString());
        COMPARE_TEXT(nameOf(run.mode.value()), truth["mode"].toString().toStdString());
        const QString best = pathBelow(bestOf(run), folder);
        QVERIFY2(truth["best_ties"].toArray().contains(best), qPrintable(best));
    }
    const QString latest = pathBelow(latestOf(run), folder);
    if (truth["latest"].isString())
        QVERIFY2(truth["latest_ties"].toArray().contains(latest), qPrintable(latest));
}

void addCases() {
    QTest::addColumn<QString>("name");
    for (QString name : QDir(QString::fromStdString(fixture("runs"))).entryList({"*.truth.json"}))
        QTest::newRow(qPrintable(name.remove(".truth.json"))) << name;
}

} // namespace

class RunsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aCopyMatchesWhatTheFrameworkDid_data() { addCases(); }
    void aCopyMatchesWhatTheFrameworkDid() {
        QFETCH(QString, name);
        const Scratch scratch;
        const std::string folder = scratch.copy(folderOfCase(name.toStdString()), "moved here/" + name.toStdString());
        const QJsonObject truth = readJson(fixture("runs/" + name.toStdString() + ".truth.json"));
        const ScanResult result = scan(folder, allFrameworks(), {}, {});
        QVERIFY(result.errors.empty());
        compareCheckpoints(result, folder, truth["checkpoints"].toObject());
        QCOMPARE(result.runs.size(), std::max<std::size_t>(1, truth["runs"].toObject().size()));
        if (result.runs.size() == 1)
            compareRanking(*result.runs.front(), folder, truth);
        for (const RunPtr& run : result.runs)
            COMPARE_TEXT(joined(run->warnings), "");
    }

    void folderCheckpointsShowWholeTensors_data() {
        QTest::addColumn<QString>("name");
        for (const char* name : {"accelerate", "deepspeed-zero2", "deepspeed-zero3", "distributed", "openslu-flat",
                                 "huggingface-sharded-bin", "huggingface-sharded-safetensors", "openslu-accelerate",
                                 "sample-huggingface", "sample-openslu", "sample-dumps"})
            QTest::newRow(name) << name;
    }
    void folderCheckpointsShowWholeTensors() {
        QFETCH(QString, name);
        const QJsonObject truths =
            readJson(fixture("runs/" + name.toStdString() + ".truth.json"))["tensors"].toObject();
        QVERIFY(!truths.isEmpty());
        for (const QString& path : truths.keys()) {
            std::vector<ListedFile> files;
            const auto problems = listTensors(joinPath(folderOfCase(name.toStdString()), path.toStdString()),
                                              {true, {}}, {}, [&](const ListedFile& file) { files.push_back(file); });
            QVERIFY(problems.empty());
            for (const auto& entry : truths[path].toArray()) {
                const QJsonObject truth = entry.toObject();
                const auto matches = [&](const ListedTensor& listed) {
                    QJsonArray shape;
                    for (const std::int64_t extent : listed.named.tensor->shape)
                        shape.append(qint64{extent});
                    const auto finite = listed.result.statistics.value_or(Statistics{}).finite;
                    return listed.named.name.ends_with(truth["name"].toString().toStdString()) &&
                           shape == truth["shape"].toArray() && finite &&
                           std::abs(finite->mean - truth["mean"].toDouble()) < 1e-6 &&
                           std::abs(finite->std - truth["std"].toDouble()) < 1e-6;
                };
                QVERIFY2(std::ranges::any_of(
                             files, [&](const ListedFile& file) { return std::ranges::any_of(file.tensors, matches); }),
                         qPrintable(path + ": " + truth["name"].toString()));
            }
        }
    }

    void everyLayoutIsFoundBelowOneFolder() {
        std::map<std::string, int> layouts;
        for (const RunPtr& run : scan(sample(), allFrameworks(), {}, {}).runs)
            ++layouts[std::string(run->layout)];
        const std::map<std::string, int> expected{{"dumps", 1},      {"fastnlp", 1},   {"huggingface", 1},
                                                  {"lightning", 25}, {"mindspore", 1}, {"openslu", 1}};
        QCOMPARE(layouts, expected);
        for (const char* layout : {"accelerate", "distributed"})
            COMPARE_TEXT(scan(fixture(std::string("runs/") + layout), allFrameworks(), {}, {}).runs.at(0)->layout,
                         layout);
        COMPARE_TEXT(scan(fixture("runs/deepspeed-zero2"), allFrameworks(), {}, {}).runs.at(0)->layout, "deepspeed");
    }

    void aFolderCheckpointSumsItsFiles() {
        const std::string folder = sample("huggingface/checkpoint-150");
        std::uint64_t bytes = 0;
        for (const QFileInfo& file : QDir(QString::fromStdString(folder)).entryInfoList(QDir::Files))
            bytes += file.size();
        const ScanResult result = scan(sample("huggingface"), allFrameworks(), {}, {});
        QCOMPARE(findIn(result, folder)->bytes, bytes);
    }

    void aStepMayBeQuotedOrHaveAPoint() {
        for (const char* step : {"600.0", "\"600\""}) {
            const Scratch scratch;
            const std::string state = scratch.copy(sample("huggingface"), "run") + "/checkpoint-600/trainer_state.json";
            writeFile(state,
                      replaced(readFile(state), "\"global_step\": 600", std::string("\"global_step\": ") + step));
            COMPARE_TEXT(latestOf(*scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0))->name, "checkpoint-600");
        }
    }

    void listingLeavesTensorsUnread() {
        const Scratch scratch;
        TorchFile file;
        file.write(scratch.path("big.pt"),
                   dict({{"epoch", integer(3)}, {"model", dict({{"w", file.hollowTensor(100'000'000, {1})}})}}));
        std::atomic<std::uint64_t> bytesRead = 0;
        const FileSpy spy([&](const Access& access) {
            bytesRead += access.bytes;
            return 0;
        });
        QCOMPARE(scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0)->checkpoints.at(0).parameters.value_or(0),
                 100'000'000);
        QVERIFY(bytesRead > 0 && bytesRead < 300'000);
    }

    void theRecordTellsPresentMissingAndUntracked() {
        const Scratch scratch;
        const std::string folder = scratch.copy(sample("lightning"), "run") + "/" + lightningFolder;
        removePath(folder + "epoch=10-val_loss=0.31.ckpt");
        scratch.copy(fixture("runs/lightning-defaults/" + lightningFolder + "epoch=4-step=20.ckpt"),
                     "run/" + lightningFolder + "stray.ckpt");
        scratch.copy(sample("huggingface/checkpoint-150/model.safetensors"),
                     "run/" + lightningFolder + "other.safetensors");
        const RunPtr run = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
        std::map<std::string, std::string> states;
        for (const BestKEntry& entry : run->bestK)
            states[entry.name] = nameOf(entry.state);
        COMPARE_TEXT(states["epoch=9-val_loss=0.29.ckpt"], "present");
        COMPARE_TEXT(states["epoch=10-val_loss=0.31.ckpt"], "missing");
        COMPARE_TEXT(states["stray.ckpt"], "untracked");
        QVERIFY(run->find(folder + "other.safetensors") != nullptr);
        QVERIFY(!states.contains("other.safetensors"));
    }

    void aMetricThatWasNeverLoggedIsNoScore() {
        const RunPtr run = scan(fixture("runs/lightning-unlogged-name"), allFrameworks(), {}, {}).runs.at(0);
        for (const Checkpoint& checkpoint : run->checkpoints)
            QVERIFY(!checkpoint.score("val_loss"));
    }

    void aChosenMetricGetsItsDirectionFromItsName() {
        const RunPtr run = scan(fixture("runs/lightning-2.6.6"), allFrameworks(), {{"val_acc", {}}, {}}, {}).runs.at(0);
        QVERIFY(run->mode == Mode::Max && run->modeSource == ModeSource::Name);
        COMPARE_TEXT(bestOf(*run)->name, "epoch=4-val_loss=0.45.ckpt");
    }

    void trainStateAndHyperparametersAreShown() {
        const RunPtr run = scan(sample("lightning"), allFrameworks(), {}, {}).runs.at(0);
        const Checkpoint& best = *bestOf(*run);
        const Details details = readDetails(*run, best, allFrameworks(), {});
        COMPARE_TEXT(valueOf(details.trainState, "epoch"), "9");
        VERIFY_CONTAINS(valueOf(details.trainState, "optimizer"), "Adam");
        QVERIFY(valueOf(details.trainState, "learning_rate") != "absent");
        QVERIFY(valueOf(details.hyperparameters, "lr") != "absent");
        QCOMPARE(sumOf(details.sectionBytes), best.bytes);
        QVERIFY(details.sectionBytes[static_cast<std::size_t>(Section::Optimizer)] >
                details.sectionBytes[static_cast<std::size_t>(Section::Weights)]);
    }

    void earlystopSaysWhyItWasWritten() {
        for (const auto& [name, reason] :
             {std::pair{"interrupt", "interrupt"}, {"patience", "patience"}, {"rising-loss", "training loss"}}) {
            const std::string folder = fixture(std::string("runs/fastnlp-") + name);
            const ScanResult result = scan(folder, allFrameworks(), {}, {});
            VERIFY_CONTAINS(joined(findIn(result, folder + "/train/earlystop.pkl")->notes), reason);
        }
    }

    void dumpsAreNoCheckpointsAndWrongNamesAreFlagged() {
        const RunPtr run = scan(sample("dumps"), allFrameworks(), {}, {}).runs.at(0);
        QVERIFY(run->checkpoints.empty());
        std::vector<std::string> misnamed;
        for (const Dump& dump : run->dumps) {
            if (dump.contradictsName())
                misnamed.emplace_back(relativePath(dump.path, run->path));
        }
        COMPARE_TEXT(joined(misnamed), "act_range/layers.0.fc2_32.pt\n");
        QVERIFY(std::ranges::count(run->dumps, "layers.1.fc1", &Dump::layer) >= 4);
    }

    void homeMadeFilesGetEpochStepAndMetrics() {
        const Scratch scratch;
        for (const auto& [epoch, accuracy] : {std::pair{1, 0.5}, {2, 0.9}, {10, 0.7}}) {
            TorchFile file;
            file.write(scratch.path("net" + std::to_string(epoch) + ".pth"),
                       dict({{"epoch", integer(epoch)},
                             {"global_step", integer(epoch * 100)},
                             {"model", dict({{"w", file.tensor({1, 2, 3})}})},
                             {"best_acc", real(accuracy)}}));
        }
        const RunPtr run = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
        COMPARE_TEXT(run->layout, "plain");
        COMPARE_TEXT(bestOf(*run)->name, "net2.pth");
        QCOMPARE(latestOf(*run)->epoch.value_or(0), 10.0);
        QCOMPARE(latestOf(*run)->step.value_or(0), 1000);
        QVERIFY(!latestOf(*run)->resumable);
    }

    void sectionsAddUpAndHardLinksCountOnce() {
        for (const RunPtr& run : scan(sample(), allFrameworks(), {}, {}).runs)
            QCOMPARE(sumOf(sectionBytesOf(*run)), run->bytes());
        const Scratch scratch;
        writeTraining(scratch.path("a.pt"), {});
        const RunPtr alone = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
        std::filesystem::create_hard_link(scratch.path("a.pt"), scratch.path("b.pt"));
        const RunPtr linked = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
        QCOMPARE(linked->checkpoints.size(), 2U);
        QCOMPARE(sectionBytesOf(*linked), sectionBytesOf(*alone));
        QCOMPARE(linked->bytes(), alone->bytes());
    }

    void runsAreRankedOnlyAgainstTheirLike() {
        const std::vector<Standing> standings = rankRuns(scan(sample(), allFrameworks(), {}, {}).runs);
        VERIFY_CONTAINS(standings.at(0).run->path, "adamw_lr4.1e-02_wd0.05_shift");
        VERIFY_CONTAINS(standings.at(20).run->path, "lr0.05-width8");
        for (std::size_t i = 1; i < standings.size(); ++i) {
            if (standings[i].place > 1) {
                COMPARE_TEXT(standings[i].run->monitor, standings[i - 1].run->monitor);
                QVERIFY(!isBetter(standings[i].score, standings[i - 1].score, standings[i].run->mode.value()));
            }
        }
        QVERIFY(standings.back().best == nullptr);
    }

    void anAbsentHyperparameterDiffersOnlyWithinAFamily() {
        const Properties a{{"out_dir", "a"}, {"lr", 0.1}, {"depth", std::int64_t{2}}, {"warmup", true}};
        const Properties b{{"out_dir", "b"}, {"lr", 0.2}, {"depth", 2.0}};
        const Properties other{{"vocabulary", std::int64_t{9}}};
        std::string names;
        for (const Variation& found :
             findVariations(std::array<Configuration, 3>{{{"x", &a}, {"x", &b}, {"y", &other}}}))
            names += found.name + ' ';
        COMPARE_TEXT(names, "lr warmup out_dir ");
    }
};

QTEST_APPLESS_MAIN(RunsTest)
#include "tst_runs.moc"
