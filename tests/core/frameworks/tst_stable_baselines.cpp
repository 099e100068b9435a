#include "core/containers/text_codes.h"
#include "core/formats/python_snippet.h"
#include "core/formats/read_document.h"
#include "core/ops/check/check.h"
#include "core/runs/contents/details.h"
#include "core/runs/scan/scan.h"
#include "tests/support/assertions.h"
#include "tests/support/trainer_runs.h"

using namespace cairn;
using namespace cairn::test;

namespace {

const std::string reward = "eval/mean_reward";

void cutInHalf(const std::string& path) {
    editFile(path, [](std::string& bytes) { bytes.resize(bytes.size() / 2); });
}

} // namespace

class StableBaselinesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void theFinalAgentIsLatestAndHasNoScoreOfItsOwn() {
        const RunPtr run = RunCopy("stable-baselines3-ppo").run();
        COMPARE_TEXT(run->layout, "stable-baselines3");
        COMPARE_TEXT(latestOf(*run)->name, "final.zip");
        QVERIFY(!latestOf(*run)->score(reward));
        QCOMPARE(run->history->curves.at(reward).size(), 5U);
    }

    void aPruneKeepsTheBestItsCopyAndTheNewest() {
        const RunCopy copy("stable-baselines3-ppo");
        COMPARE_TEXT(removedBy(copy.path(), {.keepBest = 1}),
                     "rl_model_32_steps.zip rl_model_96_steps.zip rl_model_128_steps.zip");
    }

    void companionsGoWithTheirAgent() {
        const RunCopy copy("stable-baselines3-sac");
        copy.prune({.keepLast = 1});
        COMPARE_TEXT(namesIn(copy.path("saves")),
                     "rl_model_40_steps.zip rl_model_replay_buffer_40_steps.pkl rl_model_vecnormalize_40_steps.pkl");
    }

    void theStatisticsOfTheBestAgentsStepStay() {
        const RunCopy copy("stable-baselines3-sac");
        removePath(copy.path("results"));
        removePath(copy.path("boards"));
        writeFile(copy.path("saves/best_model.zip"), readFile(copy.path("saves/rl_model_20_steps.zip")));
        copy.prune({.keepLast = 1});
        VERIFY_CONTAINS(namesIn(copy.path("saves")), "rl_model_vecnormalize_20_steps.pkl");
    }

    void anAgentWithoutItsStatisticsCannotResume() {
        const RunCopy copy("stable-baselines3-sac");
        removePath(copy.path("saves/rl_model_vecnormalize_40_steps.pkl"));
        const RunPtr run = copy.run("saves");
        COMPARE_TEXT(resumeCandidates(*run).at(0)->name, "rl_model_30_steps.zip");
    }

    void anExportIsThePolicyWithItsTargets() {
        const RunCopy copy("stable-baselines3-sac");
        const std::string names = exportedNames(copy.run("best")->checkpoints.at(0));
        QVERIFY(names.starts_with("actor."));
        VERIFY_CONTAINS(names, " critic_target.qf0.0.weight");
        QVERIFY(!contains(names, "exp_avg") && !contains(names, "log_ent_coef"));
    }

    void settingsAreShownWithoutTheirPickles() {
        const RunCopy copy("stable-baselines3-ppo");
        const RunPtr run = copy.run();
        const Properties settings = readDetails(*run, *bestOf(*run), allFrameworks(), {}).hyperparameters;
        QCOMPARE(std::ranges::count(settings, Property{"learning_rate", 0.02}), 1);
        QVERIFY(std::ranges::none_of(settings, [](const Property& one) { return contains(one.name, ":serialized:"); }));
    }

    void theClassesInItsDataAreKnownToACheck() {
        const DocumentPtr document = readDocument(fixture("runs/stable-baselines3-ppo/final.zip"), {});
        QCOMPARE(std::ranges::count(document->globals, "stable_baselines3.common.policies.ActorCriticPolicy"), 1);
        const auto weight = std::ranges::find(document->tensors, "policy.action_net.weight", &NamedTensor::name);
        VERIFY_CONTAINS(pythonToLoad({document, *weight}, {}), "policy.pth");
    }

    void eventsAreFoundByTheTimeOfTheirOpening() {
        const RunCopy copy("stable-baselines3-sac");
        removePath(copy.path("results"));
        const RunPtr run = copy.run("saves");
        QVERIFY(run->history->find("rollout/ep_rew_mean") != nullptr);
        QVERIFY(rowNamed(*run, "rl_model_20_steps.zip").score(reward));
        QVERIFY(!rowNamed(*run, "rl_model_30_steps.zip").score(reward));
    }

    void anotherRunsEvaluationsScoreNothing() {
        const RunCopy copy("stable-baselines3-sac");
        removePath(copy.path("boards"));
        QVERIFY(rowNamed(*copy.run("saves"), "rl_model_20_steps.zip").score(reward));
        writeFile(copy.path("best/best_model.zip"), readFile(fixture("runs/stable-baselines3-ppo/best_model.zip")));
        QVERIFY(!rowNamed(*copy.run("saves"), "rl_model_20_steps.zip").score(reward));
    }

    void aSecondTrainingInTheFolderIsASeriesOfItsOwn() {
        const RunCopy copy("stable-baselines3-ppo");
        writeFile(copy.path("rl_model_40_steps.zip"),
                  readFile(fixture("runs/stable-baselines3-sac/saves/rl_model_40_steps.zip")));
        const RunPtr run = copy.run();
        COMPARE_TEXT(latestOf(*run)->name, "rl_model_40_steps.zip");
        QVERIFY(rowNamed(*run, "rl_model_64_steps.zip").score(reward));
        QVERIFY(!contains(removedBy(copy.path(), {.keepLast = 1}), "_40_"));
    }

    void whatAResumeLeftBehindTakesNoSlot() {
        const RunCopy copy("stable-baselines3-resumed");
        COMPARE_TEXT(removedBy(copy.path(), {.keepLast = 2}), "rl_model_32_steps.zip");
    }

    void aCutLogWarnsAndLeavesTheNamedBest() {
        const RunCopy copy("stable-baselines3-ppo");
        cutInHalf(copy.path("evaluations.npz"));
        const RunPtr run = copy.run();
        VERIFY_CONTAINS(run->warnings.at(0), "evaluations.npz");
        COMPARE_TEXT(bestOf(*run)->name, "best_model.zip");
        COMPARE_TEXT(removedBy(copy.path(), {.keepBest = 1}), "");
    }

    void damagedZipsAreListedAndOtherZipsAreNot() {
        const RunCopy copy("stable-baselines3-ppo");
        cutInHalf(copy.path("rl_model_160_steps.zip"));
        writeFile(copy.path("old_model.zip"), readFile(fixture("archives/run.zip")));
        const RunPtr run = copy.run();
        QCOMPARE(run->checkpoints.size(), 7U);
        QCOMPARE(rowNamed(*run, "rl_model_160_steps.zip").status(), Status::Damaged);
    }

    void aFlippedBitFailsTheCheck() {
        const RunCopy copy("stable-baselines3-ppo");
        QVERIFY(checkCheckpoint(rowNamed(*copy.run(), "final.zip"), {}).isSound());
        editFile(copy.path("final.zip"), [](std::string& bytes) { bytes.at(bytes.find("/data/0") + 20) ^= 1; });
        QVERIFY(!checkCheckpoint(rowNamed(*copy.run(), "final.zip"), {}).isSound());
    }

    void textCodesAreDecoded() {
        COMPARE_TEXT(decodeBase64("gAV9\nlC4="), "\x80\x05}\x94.");
        COMPARE_TEXT(decodeHex("80fF2e"), "\x80\xFF.");
        VERIFY_REFUSED(decodeHex("802"), ErrorCode::Corrupt, "");
    }

    void thePublicZooRunIsRankedByItsEvaluations() {
        const std::string folder = shared("runs/nize+rl-baselines3-zoo");
        if (folder.empty())
            QSKIP("the shared material is absent");
        const RunPtr run = scan(folder, allFrameworks(), {}, {}).runs.at(0);
        QCOMPARE(run->checkpoints.size(), 2U);
        COMPARE_TEXT(bestOf(*run)->name, "best_model.zip");
        QCOMPARE(bestOf(*run)->step, 20'000);
        QCOMPARE(bestOf(*run)->score(reward), 500.0);
    }
};

QTEST_APPLESS_MAIN(StableBaselinesTest)
#include "tst_stable_baselines.moc"
