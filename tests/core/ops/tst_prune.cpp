#include "core/base/clock.h"
#include "core/frameworks/lightning/best_k_file.h"
#include "core/frameworks/registry.h"
#include "core/ops/check/check.h"
#include "core/ops/journal/trash.h"
#include "core/ops/prune/prune.h"
#include "core/runs/scan/scan.h"
#include "core/storage/local/file_changes.h"
#include "core/storage/path.h"
#include "tests/support/assertions.h"
#include "tests/support/torch_writer.h"

#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

using namespace cairn;
using namespace cairn::test;
using namespace std::chrono_literals;

namespace {

const std::string lightningFolder = "/lightning_logs/version_0/checkpoints";

std::string fileFor(int epoch) {
    return "e" + std::to_string(epoch) + ".pt";
}

/// Epochs count from 1.
void writeRun(const Scratch& scratch, const std::vector<double>& losses) {
    for (int epoch = 1; epoch <= std::ssize(losses); ++epoch)
        writeTraining(scratch.path(fileFor(epoch)), {.epoch = epoch, .loss = losses[epoch - 1]});
}

PrunePlan planFor(const std::string& folder, const PruneRules& rules) {
    return PruneSurvey(folder).plan(rules, {});
}

std::string namesTo(Action action, const PrunePlan& plan) {
    std::string names;
    for (const RunPlan& run : plan.runs) {
        for (const PlanItem& item : run.items)
            names += item.action == action ? (names.empty() ? "" : " ") + item.checkpoint->name : "";
    }
    return names;
}

std::string reasonsFor(const std::string& name, const PrunePlan& plan) {
    std::string text;
    for (const RunPlan& run : plan.runs) {
        for (const PlanItem& item : run.items) {
            for (const Reason& reason : item.checkpoint->name == name ? item.reasons : std::vector<Reason>())
                text += reason.text + "; ";
        }
    }
    return text;
}

std::string warningsOf(const PrunePlan& plan) {
    std::string text;
    for (const std::string& warning : plan.runs.at(0).warnings)
        text += warning;
    return text;
}

struct Drawn {
    Training training;
    enum Fate { Sound, Flipped, Diverged, Cut } fate;
    bool isLinked;
};

std::vector<Drawn> writeRandomRun(const Scratch& scratch, std::mt19937& random) {
    std::vector<Drawn> run;
    for (int epoch = 1, count = 1 + static_cast<int>(random() % 10); epoch <= count; ++epoch) {
        Drawn drawn{{.epoch = epoch},
                    random() % 3 == 0 ? static_cast<Drawn::Fate>(1 + random() % 3) : Drawn::Sound,
                    random() % 8 == 0};
        if (random() % 6 != 0)
            drawn.training.loss = random() % 8 == 0 ? NAN : static_cast<double>(1 + random() % 6);
        drawn.training.hasOptimizer = random() % 4 != 0;
        drawn.training.bias = drawn.fate == Drawn::Diverged ? NAN : 0;
        const std::string path = scratch.path(fileFor(epoch));
        writeTraining(path, drawn.training);
        if (drawn.fate == Drawn::Flipped)
            flipWeightBit(path);
        if (drawn.fate == Drawn::Cut)
            editFile(path, [](std::string& bytes) { bytes.resize(bytes.size() / 2); });
        if (drawn.isLinked)
            makeLink(fileFor(epoch), scratch.path("pin" + std::to_string(epoch)));
        run.push_back(drawn);
    }
    return run;
}

/// Worked out from what was drawn, and not from what Cairn reads.
std::set<int> epochsThatMustStay(const std::vector<Drawn>& run, const PruneRules& rules) {
    std::set<int> epochs;
    std::vector<Training> sound;
    for (const Drawn& drawn : run) {
        const Training& training = drawn.training;
        if (drawn.fate == Drawn::Sound)
            sound.insert(sound.begin(), training);
        if (drawn.fate == Drawn::Cut || drawn.isLinked || (rules.keepBest && !training.loss) ||
            (rules.keepEvery && drawn.fate == Drawn::Sound && 10 * training.epoch % *rules.keepEvery == 0))
            epochs.insert(training.epoch);
    }
    const auto keepFirst = [&](std::size_t count) {
        for (const Training& training : std::span(sound).first(std::min(count, sound.size())))
            epochs.insert(training.epoch);
    };
    keepFirst(std::max<std::size_t>(1, rules.keepLast.value_or(0)));
    if (const auto resumable = std::ranges::find(sound, true, &Training::hasOptimizer); resumable != sound.end())
        epochs.insert(resumable->epoch);
    std::erase_if(sound, [](const Training& training) { return std::isnan(training.loss.value_or(NAN)); });
    std::ranges::sort(sound, {}, [](const Training& training) { return std::pair(training.loss, training.epoch); });
    keepFirst(std::max<std::size_t>(1, rules.keepBest.value_or(0)));
    return epochs;
}

} // namespace

class PruneTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void anythingThatOneRuleWantsIsKept() {
        const Scratch scratch;
        writeRun(scratch, {5, 1, 4, 2, 6, 7, 8, 9});
        const auto kept = [&](const PruneRules& rules) {
            return namesTo(Action::Keep, planFor(scratch.path(), rules));
        };
        COMPARE_TEXT(kept({.keepBest = 2}), "e2.pt e4.pt e8.pt");
        COMPARE_TEXT(kept({.keepLast = 2}), "e2.pt e7.pt e8.pt");
        COMPARE_TEXT(kept({.keepLast = 0}), "e2.pt e8.pt");
        COMPARE_TEXT(kept({.keepBest = 2, .keepEvery = 30}), "e2.pt e3.pt e4.pt e6.pt e8.pt");
        for (int epoch = 1; epoch <= 8; ++epoch)
            setModified(scratch.path(fileFor(epoch)), nowNs() - std::chrono::nanoseconds((9 - epoch) * 24h).count());
        COMPARE_TEXT(kept({.keepWithin = parseDuration("3d12h")}), "e2.pt e6.pt e7.pt e8.pt");
        VERIFY_ADVISED(kept({}), ErrorCode::Usage, Remedy::ChooseRule);
        VERIFY_REFUSED(parseDuration("2"), ErrorCode::Usage, "not a duration");
    }

    void aDamagedCheckpointFillsNoSlot() {
        const Scratch scratch;
        writeRun(scratch, {5, 1, 2, 6, 7, 8});
        flipWeightBit(scratch.path("e2.pt"));
        writeTraining(scratch.path("e6.pt"), {.epoch = 6, .loss = 8, .biasAverage = NAN});
        const PrunePlan plan = planFor(scratch.path(), {.keepBest = 1});
        COMPARE_TEXT(namesTo(Action::Remove, plan), "e1.pt e4.pt");
        VERIFY_CONTAINS(reasonsFor("e2.pt", plan), "fails its CRC");
        VERIFY_CONTAINS(reasonsFor("e3.pt", plan), "the best");
        VERIFY_CONTAINS(reasonsFor("e5.pt", plan), "sound and resumable");
        COMPARE_TEXT(namesTo(Action::Keep, planFor(scratch.path(), {.keepBest = 1, .removesDamaged = true})),
                     "e3.pt e5.pt");
    }

    void ticksOverrideRulesButNotProtections() {
        const Scratch scratch;
        writeRun(scratch, {3, 1, 2, 4});
        const PruneRules rules{
            .keepBest = 2,
            .choices = {{scratch.path("e1.pt"), true}, {scratch.path("e2.pt"), false}, {scratch.path("e3.pt"), false}}};
        COMPARE_TEXT(namesTo(Action::Remove, planFor(scratch.path(), rules)), "e3.pt");
    }

    void whatIsLinkedToOrOpenForWritingStays() {
        const Scratch scratch;
        writeRun(scratch, {2, 3, 4, 5, 1});
        makeFolder(scratch.path("elsewhere"));
        makeLink("../e1.pt", scratch.path("elsewhere/keeper"));
        const std::ofstream writer(scratch.path("e2.pt"), std::ios::app);
        const std::ifstream reader(scratch.path("e3.pt"));
        const PrunePlan plan = planFor(scratch.path(), {.keepLast = 1});
        COMPARE_TEXT(namesTo(Action::Remove, plan), "e3.pt e4.pt");
        VERIFY_CONTAINS(reasonsFor("e1.pt", plan), "elsewhere/keeper links to it");
        VERIFY_CONTAINS(reasonsFor("e2.pt", plan), "open for writing");
    }

    void aPlanNeverReachesOutside() {
        const Scratch outside;
        writeRun(outside, {3, 2, 1});
        const std::string original = outside.copy(sample("lightning"), "original");
        const Scratch scratch;
        makeLink(outside.path(), scratch.path("linked"));
        const std::string copy = scratch.copy(original, "copy") + lightningFolder;
        writeFile(copy + "/best_k_models.yaml", original + lightningFolder + "/epoch=10-val_loss=0.31.ckpt: 0.31\n");
        const std::string before = describeTree(outside.path());
        const PrunePlan plan = planFor(scratch.path(), {.keepBest = 1});
        COMPARE_TEXT(namesTo(Action::Remove, plan), "epoch=10-val_loss=0.31.ckpt");
        VERIFY_CONTAINS(reasonsFor("e1.pt", plan), "behind a link");
        carryOutPermanently(plan.transaction, {});
        COMPARE_TEXT(describeTree(outside.path()), before);
        COMPARE_TEXT(readFile(copy + "/best_k_models.yaml"), "{}\n");
    }

    void hardLinksCountOnceAndOnlyWhenAllGo() {
        const Scratch scratch;
        writeRun(scratch, {4, 3, 1});
        const std::uint64_t size = fileInfo(scratch.path("e1.pt"), {}).size;
        std::filesystem::create_hard_link(scratch.path("e1.pt"), scratch.path("e01.pt"));
        std::filesystem::create_hard_link(scratch.path("e2.pt"), scratch.path("backup.txt"));
        const PrunePlan plan = planFor(scratch.path(), {.keepLast = 1});
        QCOMPARE(plan.count(Action::Remove), 3U);
        QCOMPARE(plan.bytesFreed, size);
        carryOut(plan.transaction, {});
        QCOMPARE(bytesIn(purge(scratch.path(), {})), size);
    }

    void filesSavedTogetherStayTogetherAndStraysStay() {
        const Scratch scratch;
        for (const int epoch : {1, 2}) {
            for (const std::string part : {"G", "D"})
                writeTraining(scratch.path(part + fileFor(epoch)), {.epoch = epoch});
        }
        scratch.copy(sample("dumps/input_ids/input_ids_1x16.pt"), "vocabulary.pt");
        COMPARE_TEXT(namesTo(Action::Remove, planFor(scratch.path(), {.keepEvery = 1000})), "De1.pt Ge1.pt");
    }

    void noModelStandsInForAnother_data() {
        QTest::addColumn<QString>("files");
        QTest::addColumn<QString>("removed");
        QTest::newRow("two models") << "resnet18_epoch1 resnet18_epoch2 resnet34_epoch4 resnet34_epoch5"
                                    << "resnet18_epoch1.pt resnet34_epoch4.pt";
        QTest::newRow("folds") << "fold1_epoch1 fold1_epoch2 fold2_epoch4 fold2_epoch5"
                               << "fold1_epoch1.pt fold2_epoch4.pt";
        QTest::newRow("a rank is missing") << "rank0_e1 rank1_e1 rank0_e2 rank1_e2 rank0_e3"
                                           << "rank0_e1.pt rank1_e1.pt";
        QTest::newRow("bare companions") << "G_1 G_2 -D_1 -D_2"
                                         << "G_1.pt";
        QTest::newRow("numbers that count nothing")
            << "-seed1 -seed2 -consolidated.01 -consolidated.02 -resnet18 -resnet34"
            << "";
        QTest::newRow("scores and dates") << "m_05-01_acc0.5_1 m_05-02_acc0.75_2"
                                          << "m_05-01_acc0.5_1.pt";
    }
    void noModelStandsInForAnother() {
        QFETCH(QString, files);
        QFETCH(QString, removed);
        const Scratch scratch;
        // A leading dash marks a bare state dict. The others store their last digit as the epoch.
        for (const QString& stem : files.split(' ')) {
            if (stem.startsWith('-'))
                scratch.copy(sample("fastnlp/train/epoch_1.pkl"), stem.toStdString() + ".pt");
            else
                writeTraining(scratch.path(stem.toStdString() + ".pt"), {.epoch = stem.back().digitValue()});
        }
        COMPARE_TEXT(namesTo(Action::Remove, planFor(scratch.path(), {.keepLast = 1})), removed.toStdString());
    }

    void anExperimentIsARunAndNeverACheckpoint() {
        const Scratch scratch;
        for (const std::string context : {"mnli", "qqp_epoch3"}) {
            scratch.copy(sample("huggingface"), context);
            for (const std::string name : {"/model.safetensors", "/config.json", "/trainer_state.json"})
                scratch.copy(sample("huggingface/checkpoint-600" + name), context + name);
        }
        scratch.copy(sample("huggingface/checkpoint-550"), "finished_early");
        scratch.copy(sample("huggingface/checkpoint-550"), "mnli/paper_submission");
        scratch.copy(sample("huggingface"), "qqp_epoch3/checkpoint-550/sft");
        const PrunePlan plan = planFor(scratch.path(), {.keepBest = 1});
        QCOMPARE(plan.transaction.changes.size(), 1U);
        COMPARE_TEXT(plan.transaction.changes[0].target.path(), scratch.path("mnli/checkpoint-550"));
    }

    void everyHopOfALinkAndWhatAMovedOneMeantStay() {
        const Scratch scratch;
        const std::string trainer = scratch.copy(sample("huggingface"), "trainer");
        makeLink("../../notes.txt", trainer + "/checkpoint-550/notes");
        makeLink("../checkpoint-550/notes", trainer + "/checkpoint-600/notes");
        scratch.write("notes.txt", "");
        const std::string folder = scratch.copy(sample("lightning"), "run") + lightningFolder;
        makeLink("/old/run" + lightningFolder + "/epoch=10-val_loss=0.31.ckpt", parentPath(folder) + "/deployed.ckpt");
        COMPARE_TEXT(namesTo(Action::Remove, planFor(scratch.path(), {.keepLast = 1})), "");
    }

    void foldersGoWholeAndSharedFilesAndDumpsStay() {
        const Scratch scratch;
        const std::string samples = scratch.copy(sample(), "samples");
        const std::string dumps = describeTree(samples + "/dumps");
        const std::string slash = scratch.path("slash");
        for (const int epoch : {1, 2, 3}) {
            const std::string folder = slash + "/epoch=" + std::to_string(epoch) + "-val";
            makeFolder(folder);
            writeTraining(folder + "/loss=0.5.ckpt", {.epoch = epoch});
        }
        const std::string ranks = scratch.copy(fixture("runs/deepspeed-zero2"), "ranks");
        writeFile(ranks + "/latest", "global_step5");
        const PrunePlan plan = planFor(scratch.path(), {.keepEvery = 7});
        carryOut(plan.transaction, {});
        COMPARE_TEXT(namesIn(samples + "/huggingface"), "checkpoint-150 checkpoint-600");
        COMPARE_TEXT(namesIn(samples + "/openslu/save/20261225090122643941"),
                     "84 120 label.json outputs.jsonl tokenizer.pkl");
        COMPARE_TEXT(describeTree(samples + "/dumps"), dumps);
        COMPARE_TEXT(namesIn(ranks), "global_step5 global_step10 latest");
        QCOMPARE(listFolder(slash, {}).entries.size(), 2U);
        const BestKScores record = readBestKFile(samples + "/lightning" + lightningFolder + "/best_k_models.yaml", {});
        QCOMPARE(record.size(), 2U);
        VERIFY_CONTAINS(record[0].first + record[1].first, "epoch=9-val_loss=0.29.ckpt");
    }

    void slimmingKeepsWeightsScoresAndTimes() {
        const Scratch scratch;
        for (const char* name : {"lightning", "huggingface", "openslu", "mindspore"})
            scratch.copy(sample(name), name);
        scratch.copy(fixture("runs/deepspeed-zero3"), "ranks");
        const PrunePlan plan = planFor(scratch.path(), {.keepLast = 1, .slims = true});
        COMPARE_TEXT(
            namesTo(Action::Slim, plan),
            "checkpoint-550 epoch=10-val_loss=0.31.ckpt lenet-8_25.ckpt lenet-9_25.ckpt lenet-10_25.ckpt 84 96 108");
        VERIFY_CONTAINS(reasonsFor("global_step5", plan), "not slimmed");
        const FileInfo folder = fileInfo(scratch.path("huggingface/checkpoint-550"), {});
        carryOutPermanently(plan.transaction, {});
        QCOMPARE(fileInfo(scratch.path("huggingface/checkpoint-550"), {}), folder);

        std::uint64_t freed = 0;
        const ScanResult after = scan(scratch.path(), allFrameworks(), {}, {});
        for (std::size_t i = 0; i < plan.runs.size(); ++i) {
            for (const PlanItem& item : plan.runs[i].items) {
                const Checkpoint& now = *after.runs.at(i)->find(item.checkpoint->path);
                QCOMPARE(now.resumable, item.action == Action::Keep);
                QCOMPARE(now.parameters, item.checkpoint->parameters);
                QCOMPARE(now.step, item.checkpoint->step);
                QCOMPARE(now.score(after.runs[i]->monitor), item.checkpoint->score(plan.runs[i].run->monitor));
                QVERIFY(now.modifiedNs <= item.checkpoint->modifiedNs);
                QVERIFY(checkCheckpoint(now, {}).isSound());
                freed += item.checkpoint->bytes - now.bytes;
            }
        }
        QCOMPARE(plan.bytesFreed, freed);
    }

    void oddOrdersAreWarnedOfAndRoundedTiesStay() {
        const Scratch scratch;
        writeRun(scratch, {1, 2, 3, 4});
        COMPARE_TEXT(warningsOf(planFor(scratch.path(), {.keepBest = 1})), "");
        const PrunePlan reversed = planFor(scratch.path(), {.keepBest = 2, .ranking = {"", Mode::Max}});
        VERIFY_CONTAINS(warningsOf(reversed), "its name suggests min");
        COMPARE_TEXT(namesTo(Action::Remove, reversed), "e2.pt");
        setModified(scratch.path("e4.pt"), nanosecondsPerSecond);
        VERIFY_CONTAINS(warningsOf(planFor(scratch.path(), {.keepBest = 1})), "Time and step order disagree");

        const Scratch named;
        for (const int epoch : {1, 2, 3})
            writeTraining(named.path("epoch=" + std::to_string(epoch) + "-val_loss=0.25.pt"), {.epoch = epoch});
        COMPARE_TEXT(namesTo(Action::Remove, planFor(named.path(), {.keepBest = 1})), "");
    }

    void protectionsHoldOverRandomRuns() {
        std::mt19937 random(4);
        std::size_t changed = 0;
        for (int round = 0; round < 150; ++round) {
            const Scratch scratch;
            const std::vector<Drawn> run = writeRandomRun(scratch, random);
            PruneRules rules{.slims = random() % 4 == 0, .removesDamaged = random() % 3 == 0};
            if (random() % 2 == 0)
                rules.keepBest = random() % 3;
            if (random() % 3 == 0)
                rules.keepEvery = 10 * (2 + random() % 3);
            if (random() % 2 == 0 || !rules.hasRule())
                rules.keepLast = random() % 3;
            const std::string before = describeTree(scratch.path());
            const PrunePlan plan = planFor(scratch.path(), rules);
            COMPARE_TEXT(describeTree(scratch.path()), before);
            carryOut(plan.transaction, {});
            changed += plan.transaction.changes.size();

            const std::string after = describeTree(scratch.path());
            const std::set<int> mustStay = epochsThatMustStay(run, rules);
            for (const Drawn& drawn : run) {
                const std::size_t start = before.find("/" + fileFor(drawn.training.epoch));
                const bool isUntouched =
                    contains("\n" + after, "\n" + before.substr(start, before.find('\n', start) - start));
                if (mustStay.contains(drawn.training.epoch) || (drawn.fate == Drawn::Sound && !rules.slims))
                    QVERIFY2(isUntouched == mustStay.contains(drawn.training.epoch),
                             qPrintable(QString("round %1, epoch %2").arg(round).arg(drawn.training.epoch)));
            }
            undo(scratch.path(), {});
            COMPARE_TEXT(describeTree(scratch.path()), before);
        }
        QVERIFY(changed > 100);
    }
};

QTEST_APPLESS_MAIN(PruneTest)
#include "tst_prune.moc"
