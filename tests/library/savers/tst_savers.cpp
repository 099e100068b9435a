#include "core/formats/read_document.h"
#include "core/frameworks/registry.h"
#include "core/runs/scan/scan.h"
#include "core/storage/local/file_changes.h"
#include "library/savers/guard_keeper.h"
#include "library/savers/name_template.h"
#include "library/savers/step_keeper.h"
#include "library/savers/top_k_keeper.h"
#include "tests/support/assertions.h"
#include "tests/support/file_spy.h"
#include "tests/support/torch_writer.h"

#include <QJsonArray>

#include <atomic>
#include <cmath>

using namespace cairn;
using namespace cairn::test;

namespace {

/// One weight, and a number by which to tell the save.
Filler marked(std::int64_t mark) {
    return [mark](Arena& arena, Value root) {
        const auto* zeros = arena.make<MemoryStorage>(std::string_view("\0\0\0\0", 4));
        addEntry(arena, root, "fc.weight", Value(makeRowMajor(arena, DType::Float32, {}, zeros)));
        addEntry(arena, root, "mark", Value(mark));
    };
}

std::int64_t markOf(const std::string& path) {
    return readDocument(path, {})->root["mark"].integer().value();
}

/// Has the disk fail for good from each of its calls in turn, as if the process had died there.
void dieAtEveryCall(const std::function<void(const Scratch&)>& prepare, const std::function<void(const Scratch&)>& act,
                    const std::function<void(const Scratch&)>& verify) {
    for (int fatal = 0;; ++fatal) {
        const Scratch scratch;
        prepare(scratch);
        std::atomic<int> calls = 0;
        {
            const FileSpy spy(
                [&](const Access& access) { return !access.change.empty() && calls++ >= fatal ? EIO : 0; });
            const bool failed = errorOf([&] { act(scratch); }).has_value();
            QCOMPARE(failed, calls > fatal);
        }
        verify(scratch);
        if (calls <= fatal || QTest::currentTestFailed()) {
            QVERIFY(fatal > 8);
            return;
        }
    }
}

} // namespace

class SaversTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void formatsAreThoseOfPython() {
        const QJsonArray cases = readJson(fixture("python-formats.json"))["cases"].toArray();
        QVERIFY(cases.size() > 300);
        for (const QJsonValue one : cases) {
            const std::string text = one[0].toString().toStdString();
            const PythonNumber number = parseInteger(text) ? PythonNumber(*parseInteger(text)) : *parseNumber(text);
            const std::string spec = one[1].toString().toStdString();
            COMPARE_TEXT(spec + ' ' + formatAsPython(number, spec), spec + ' ' + one[2].toString().toStdString());
        }
        COMPARE_TEXT(fillTemplate("{epoch:03d}-{val_loss:.2f}-{none:d}-{step}", {2, 7}, {{"val_loss", 0.123456}}),
                     "epoch=002-val_loss=0.12-none=0-step=7");
        for (const char* bad : {"{", "}", "{}", "{a:d}", "{a:q}", "{a:.f}", "{a:999}"})
            QVERIFY2(errorOf([&] { fillTemplate(bad, {}, {{"a", 0.5}}); }), bad);
    }

    void badTopKOptionsAreExplained() {
        const Scratch scratch;
        const std::string folder = scratch.path();
        VERIFY_REFUSED(TopKKeeper({.folder = folder, .saveTopK = -2}), ErrorCode::Usage, "saveTopK is -2");
        VERIFY_REFUSED(TopKKeeper({.folder = folder, .saveTopK = 2}), ErrorCode::Usage, "no monitor");
        VERIFY_REFUSED(TopKKeeper({.folder = folder, .saveLast = true}), ErrorCode::Usage, "needs a monitor");
        VERIFY_REFUSED(TopKKeeper({.folder = folder, .monitor = "f1"}).onValidationEnd({}, {{"acc", 1}}, marked(0)),
                       ErrorCode::Usage, "\"f1\" is not among the metrics (acc)");
        VERIFY_REFUSED(TopKKeeper({.folder = folder, .filename = "../a"}).onValidationEnd({}, {}, marked(0)),
                       ErrorCode::Usage, "out of the folder");
        COMPARE_TEXT(describeTree(folder), "");
    }

    void topKFallsBackAndSavesOncePerStep() {
        const Scratch scratch;
        TopKKeeper unknownMode(
            {.filename = "{val/acc:.1f}", .monitor = "val/acc", .mode = "up", .root = scratch.path()});
        unknownMode.onValidationEnd({0, 1}, {{"val/acc", 0.1}}, marked(0));
        unknownMode.onValidationEnd({1, 2}, {{"val/acc", 0.2}}, marked(0));
        unknownMode.onValidationEnd({1, 2}, {{"val/acc", 0.3}}, marked(0));
        COMPARE_TEXT(namesIn(scratch.path("lightning_logs/version_0/checkpoints/val")), "acc=0.2.ckpt");

        TopKKeeper fallback({.root = scratch.path()});
        fallback.onValidationEnd({0, 1}, {{"checkpoint_on", 1}}, marked(0));
        fallback.onValidationEnd({1, 2}, {{"checkpoint_on", 2}}, marked(0));
        COMPARE_TEXT(fallback.best()->path, scratch.path("lightning_logs/version_1/checkpoints/epoch=0.ckpt"));
        const RunPtr run = scan(fallback.folder(), allFrameworks(), {}, {}).runs.at(0);
        COMPARE_TEXT(run->monitor, "checkpoint_on");
        VERIFY_CONTAINS(run->bestK.at(0).origin, "best_k_models.yaml");
    }

    void othersFilesAreNeverRemoved() {
        const Scratch scratch;
        const train::TopKOptions options{.folder = scratch.path(), .monitor = "loss", .saveLast = true};
        writeTraining(scratch.path("last.ckpt"), {});
        TopKKeeper(options).onValidationEnd({0, 1}, {{"loss", 3}}, marked(0));
        scratch.copy(scratch.path("epoch=0.ckpt"), "keep me.ckpt");
        TopKKeeper({.folder = scratch.path(), .monitor = "acc"}).onValidationEnd({0, 1}, {{"acc", 3}}, marked(0));
        TopKKeeper(options).onValidationEnd({1, 2}, {{"loss", 2}}, marked(0));
        COMPARE_TEXT(namesIn(scratch.path()),
                     "best_k_models.yaml epoch=0-v0.ckpt epoch=1.ckpt keep me.ckpt last-v0.ckpt last.ckpt");

        writeTraining(scratch.path("pool/model.pkl"), {});
        StepKeeper({.saveDir = scratch.path("pool")}).save({}, {marked(0), marked(0)});
        COMPARE_TEXT(namesIn(scratch.path("pool")), "label.json model-v0.pkl model.pkl train_state.pkl");
        StepKeeper pool({.saveDir = scratch.path("steps"), .maxSaveNum = 2});
        scratch.write("steps/1/notes.txt", "mine");
        for (const std::int64_t step : {1, 2, 3})
            pool.save({0, step}, {marked(0), marked(0)});
        COMPARE_TEXT(namesIn(scratch.path("steps/1")), "notes.txt");
    }

    void aReplayOrASmallerKCostsNoCheckpoint() {
        const Scratch scratch;
        const auto validate = [&](int room, std::int64_t epoch) {
            TopKKeeper({.folder = scratch.path(), .monitor = "acc", .saveTopK = room})
                .onValidationEnd({epoch, epoch}, {{"acc", static_cast<double>(epoch)}}, marked(epoch));
        };
        for (const std::int64_t epoch : {1, 2, 3, 2, 3})
            validate(3, epoch);
        COMPARE_TEXT(namesIn(scratch.path()), "best_k_models.yaml epoch=1.ckpt epoch=2.ckpt epoch=3.ckpt");
        for (const std::int64_t epoch : {4, 5})
            validate(1, epoch);
        COMPARE_TEXT(namesIn(scratch.path()), "best_k_models.yaml epoch=1.ckpt epoch=2.ckpt epoch=3.ckpt epoch=5.ckpt");
    }

    void aSecondTopKRunSparesTheFirst() {
        const Scratch scratch;
        const train::TopKOptions options{.folder = scratch.path(), .monitor = "loss", .saveLast = true};
        const auto train = [&](TopKKeeper keeper, std::int64_t firstEpoch, const std::vector<double>& losses) {
            for (std::int64_t epoch = firstEpoch; const double loss : losses) {
                keeper.onValidationEnd({epoch, epoch}, {{"loss", loss}}, marked(static_cast<std::int64_t>(loss)));
                ++epoch;
            }
        };
        train(TopKKeeper(options), 1, {50, 40, 45});
        train(TopKKeeper(options), 1, {30, 35});
        // A restart of the second run competes with the second alone.
        train(TopKKeeper(options), 3, {20, 25});
        COMPARE_TEXT(namesIn(scratch.path()), "best_k_models.yaml epoch=2.ckpt epoch=3.ckpt last-v0.ckpt last.ckpt");
        QCOMPARE(markOf(scratch.path("epoch=2.ckpt")), 40);
        QCOMPARE(markOf(scratch.path("last-v0.ckpt")), 45);

        TopKKeeper resumed(options);
        resumed.continueRun();
        train(resumed, 1, {10});
        COMPARE_TEXT(namesIn(scratch.path()), "best_k_models.yaml epoch=1.ckpt epoch=2.ckpt last-v0.ckpt last.ckpt");
    }

    void aReplayFromTheStartKeepsTheLaterLast() {
        const Scratch scratch;
        const train::TopKOptions options{.folder = scratch.path(), .monitor = "loss", .saveLast = true};
        for (const std::int64_t epoch : {1, 2, 1})
            TopKKeeper(options).onValidationEnd({epoch, epoch}, {{"loss", epoch}}, marked(epoch));
        QCOMPARE(markOf(scratch.path("last.ckpt")), 2);
    }

    void aSecondPoolSparesTheFirst() {
        const Scratch scratch;
        const auto train = [&](int most, std::int64_t mark, const std::vector<std::int64_t>& steps) {
            StepKeeper pool({.saveDir = scratch.path(std::to_string(most)), .maxSaveNum = most});
            pool.saveLabels({.intents = {{std::to_string(mark)}}});
            for (const std::int64_t step : steps)
                QVERIFY(pool.onEvaluation({0, step}, static_cast<double>(step - mark), {marked(mark), marked(mark)}));
        };
        for (const int most : {1, 2}) {
            train(most, 100, {10, 20});
            train(most, 200, {5, 15});
            train(most, 200, {25});
        }
        COMPARE_TEXT(namesIn(scratch.path("2")), "10 15 20 25 label-v0.json label.json");
        COMPARE_TEXT(namesIn(scratch.path("1")),
                     "label-v0.json label.json model-v0.pkl model.pkl train_state-v0.pkl train_state.pkl");
        QCOMPARE(markOf(scratch.path("1/model-v0.pkl")), 100);
        VERIFY_CONTAINS(readFile(scratch.path("1/label-v0.json")), "100");
    }

    void aSecondGuardMovesTheFirstRunAside() {
        const Scratch scratch;
        const auto train = [&](std::int64_t mark, std::int64_t epochs, bool hasResumed) {
            GuardKeeper guard({.root = scratch.path(), .echo = false}, {}, {marked(mark), marked(mark)});
            if (hasResumed)
                guard.continueRun();
            for (std::int64_t epoch = 1; epoch <= epochs; ++epoch) {
                guard.beginEpoch(epoch);
                guard.endEpoch();
            }
        };
        scratch.write("train/images.csv", "the user's");
        train(1, 2, false);
        train(2, 1, false);
        train(3, 1, true);
        COMPARE_TEXT(namesIn(scratch.path()), "log run-v0 train");
        COMPARE_TEXT(namesIn(scratch.path("train")), "epoch_1.pkl images.csv last.pkl");
        COMPARE_TEXT(namesIn(scratch.path("run-v0/train")), "epoch_1.pkl epoch_2.pkl last.pkl");
        QCOMPARE(markOf(scratch.path("run-v0/train/epoch_1.pkl")), 1);
        QCOMPARE(markOf(scratch.path("train/epoch_1.pkl")), 3);
    }

    void topKSurvivesDeathAtAnyCall() {
        const auto validate = [](const Scratch& scratch, std::int64_t epoch) {
            TopKKeeper({.folder = scratch.path(), .monitor = "loss", .saveLast = true})
                .onValidationEnd({epoch, epoch}, {{"loss", 1.0 / static_cast<double>(epoch)}}, marked(epoch));
        };
        dieAtEveryCall([&](const Scratch& scratch) { validate(scratch, 1); },
                       [&](const Scratch& scratch) { validate(scratch, 2); },
                       [&](const Scratch& scratch) {
                           const RunPtr run = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
                           QVERIFY(run->checkpoints.size() >= 2 &&
                                   std::ranges::none_of(run->checkpoints,
                                                        [](const auto& one) { return one.problem.has_value(); }));
                           validate(scratch, 2);
                           COMPARE_TEXT(namesIn(scratch.path()), "best_k_models.yaml epoch=2.ckpt last.ckpt");
                           QCOMPARE(markOf(scratch.path("last.ckpt")), 2);
                           QCOMPARE(listNames(scratch.path(), {}).size(), 3U);
                       });
    }

    void nothingGoesBeforeItsSuccessorIsDurable() {
        const Scratch scratch;
        TopKKeeper keeper({.folder = scratch.path()});
        keeper.onValidationEnd({0, 0}, {}, marked(0));
        std::string calls;
        const FileSpy spy([&](const Access& access) {
            calls += isOneOf(access.change, {"", "pwrite"}) ? "" : std::string(access.change) + ' ';
            return 0;
        });
        keeper.onValidationEnd({1, 1}, {}, marked(1));
        // The first deletion is that of the new file's lock.
        COMPARE_TEXT(calls.substr(calls.find("fsync")), "fsync renameat2 fsync unlink unlink ");
    }

    void aPoolsPairStaysAPairThroughDeathAtAnyCall() {
        for (const int most : {1, 2}) {
            const auto poolIn = [most](const Scratch& scratch) {
                return StepKeeper({.saveDir = scratch.path(), .maxSaveNum = most});
            };
            const auto save = [&](const Scratch& scratch, std::int64_t step) {
                poolIn(scratch).save({0, step}, {marked(step), marked(step)});
            };
            dieAtEveryCall([&](const Scratch& scratch) { save(scratch, 1), save(scratch, 2); },
                           [&](const Scratch& scratch) { save(scratch, 3); },
                           [&](const Scratch& scratch) {
                               const auto kept = poolIn(scratch).checkpoints();
                               QVERIFY(std::ssize(kept) >= most && markOf(kept.back().files[0].path) >= 2);
                               for (const Checkpoint& checkpoint : kept)
                                   QCOMPARE(markOf(checkpoint.files[0].path), markOf(checkpoint.files[1].path));
                               save(scratch, 4);
                               QCOMPARE(listNames(scratch.path(), {}).size(), 3U);
                           });
        }
    }

    void aPoolSavesByStepOrByEvaluation() {
        const Scratch scratch;
        const StepKeeper::Fillers fill{marked(0), marked(0)};
        StepKeeper byStep({.saveDir = scratch.path("steps"), .saveStep = 5, .maxSaveNum = 9});
        for (std::int64_t step = 0; step < 13; ++step) {
            byStep.onEvaluation({0, step}, static_cast<double>(step), fill);
            byStep.onStep({0, step}, fill);
        }
        COMPARE_TEXT(namesIn(byStep.folder()), "5 10 label.json");
        QVERIFY(bestOf(*scan(byStep.folder(), allFrameworks(), {}, {}).runs.at(0)) == nullptr);

        const train::StepPoolOptions options{.saveDir = scratch.path("scores"), .maxSaveNum = 2};
        std::int64_t step = 0;
        for (const double score : {-3.0, -2.0, -2.0, std::nan(""), -1.0, -4.0})
            StepKeeper(options).onEvaluation({0, ++step}, score, fill);
        const StepKeeper byScore(options);
        byScore.saveLabels({.slotNames = {{"O", "B-\"é\""}}});
        byScore.saveTokenizer("any bytes");
        byScore.saveOutputs({{{"hi"}, "a", {"O"}, "b", {"O"}}});
        COMPARE_TEXT(namesIn(byScore.folder()), "2 5 label.json outputs.jsonl tokenizer.pkl");
        QCOMPARE(bestOf(*scan(byScore.folder(), allFrameworks(), {}, {}).runs.at(0))->step, 5);
        QVERIFY(!byScore.labels().intents && byScore.labels().slotNames->back() == "B-\"é\"");
        COMPARE_TEXT(byScore.tokenizer(), "any bytes");
        COMPARE_TEXT(readFile(byScore.folder() + "/outputs.jsonl"),
                     R"({"pred_intent":"a","pred_slot":["O"],"text":["hi"],"golden_intent":"b","golden_slot":["O"]})"
                     "\n");
    }

    void theGuardCountsMissesAcrossRestarts() {
        const Scratch scratch;
        const auto runEpoch = [&](std::int64_t epoch, double loss, double score) {
            GuardKeeper guard({.root = scratch.path(), .echo = false, .total = {9, 18}}, {},
                              {marked(epoch), marked(epoch)});
            guard.beginEpoch(epoch);
            guard.addLoss(loss - 0.5);
            guard.addLoss(loss + 0.5);
            const bool goesOn = guard.endValidation({{"f", score}}, {});
            if (goesOn)
                guard.endEpoch();
            return goesOn;
        };
        const std::string early = scratch.path("train/earlystop.pkl");
        QVERIFY(runEpoch(1, 2, 0.5) && runEpoch(2, 2, 0.7) && !entryInfo(early, {}));
        QVERIFY(runEpoch(3, 3, 0.7));
        QCOMPARE(markOf(early), 3);
        // The sum starts afresh, so a good epoch after a bad one is good.
        QVERIFY(runEpoch(4, 1, 0.6) && runEpoch(5, 0.75, 0.6));
        QCOMPARE(markOf(early), 3);
        QVERIFY(!runEpoch(6, 0.5, 0.6));
        QCOMPARE(markOf(early), 6);

        const std::string log = readFile(scratch.path("log/train.log"));
        VERIFY_CONTAINS(log, " - Callback - [INFO] - Evaluation on dev at Epoch 4/9. Step:8/18: \n");
        VERIFY_CONTAINS(log, "s | train loss: 1.000000\n");
        const RunPtr run = scan(scratch.path(), allFrameworks(), {}, {}).runs.at(0);
        COMPARE_TEXT(bestOf(*run)->name, "epoch_2.pkl");
        VERIFY_CONTAINS(run->find(early)->notes.at(0), "patience ran out");
        QVERIFY(runEpoch(1, 9, 0.1));
    }
};

QTEST_APPLESS_MAIN(SaversTest)
#include "tst_savers.moc"
