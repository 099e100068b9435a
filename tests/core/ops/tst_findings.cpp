#include "core/ops/leaderboard/findings.h"
#include "tests/support/assertions.h"

#include <cmath>
#include <random>

using namespace cairn;

namespace {

using Values = std::vector<double>;

constexpr double notANumber = std::numeric_limits<double>::quiet_NaN();

struct Logged {
    Values scores;
    Values trainingLosses;        ///< Where it is empty, they fall throughout.
    std::vector<int> savedEpochs; ///< Where it is empty, all were saved.
    std::string monitor = "val_loss";
};

Curve curveOf(const Values& values) {
    Curve curve;
    for (const double value : values)
        curve.push_back({std::ssize(curve), value, static_cast<double>(curve.size())});
    return curve;
}

Run runOf(const Logged& logged) {
    Run run{.monitor = logged.monitor, .mode = modeFromName(logged.monitor)};
    Values losses = logged.trainingLosses;
    while (losses.size() < logged.scores.size())
        losses.push_back(1 / static_cast<double>(losses.size() + 1));
    for (int epoch = 0; epoch < std::ssize(logged.scores); ++epoch) {
        if (!logged.savedEpochs.empty() && std::ranges::count(logged.savedEpochs, epoch) == 0)
            continue;
        const std::string name = "epoch_" + std::to_string(epoch);
        Checkpoint row{.path = name, .name = name, .epoch = epoch, .basis = Basis::Stored};
        row.offerMetric(logged.monitor, logged.scores[epoch], MetricSource::Checkpoint);
        row.offerMetric("train_loss", losses[epoch], MetricSource::Checkpoint);
        run.checkpoints.push_back(std::move(row));
    }
    run.setHistory({Axis::Epoch, {{logged.monitor, curveOf(logged.scores)}, {"train_loss", curveOf(losses)}}});
    return run;
}

std::string kindsOf(const Run& run, const Circumstances& circumstances = {}) {
    std::string kinds;
    for (const RunFinding& finding : findingsOf(run, circumstances))
        kinds.append(kinds.empty() ? "" : " ").append(nameOf(finding.kind));
    return kinds;
}

std::string kindsOf(const Logged& logged) {
    return kindsOf(runOf(logged));
}

std::string kindsOfLog(const std::map<std::string, Values>& columns) {
    History history{Axis::Epoch};
    for (const auto& [name, values] : columns)
        history.curves[name] = curveOf(values);
    Run run;
    run.setHistory(std::move(history));
    return kindsOf(run);
}

struct Shape {
    int epochs = 0;
    double noise = 0;  ///< As a share of the final score.
    double memory = 0; ///< How much of one epoch's noise carries over to the next.
    double rise = 0;   ///< Of the validation loss, over the second half.
};

Logged simulate(const Shape& shape, std::mt19937& random) {
    std::normal_distribution<double> normal;
    const double speed = std::uniform_real_distribution(4.0, 20.0)(random);
    Logged logged;
    double noise = 0;
    for (int epoch = 0; epoch < shape.epochs; ++epoch) {
        const double time = static_cast<double>(epoch) / (shape.epochs - 1);
        noise = shape.memory * noise + std::sqrt(1 - shape.memory * shape.memory) * shape.noise * normal(random);
        logged.scores.push_back(1 + 2 * std::exp(-speed * time) + shape.rise * std::max(0.0, 2 * time - 1) + noise);
        logged.trainingLosses.push_back(0.3 + 2 * std::exp(-3 * time) + 0.01 * normal(random));
    }
    return logged;
}

constexpr int trials = 100;

/// How many of the simulated runs get any finding but a tie.
int countFlagged(const Shape& shape, std::mt19937& random) {
    int flagged = 0;
    for (int trial = 0; trial < trials; ++trial)
        flagged += isOneOf(kindsOf(simulate(shape, random)), {"", "tie"}) ? 0 : 1;
    return flagged;
}

} // namespace

class FindingsTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void noisyButHealthyRunsAreLeftAlone() {
        std::mt19937 random(1);
        int flagged = 0;
        int runs = 0;
        for (const int epochs : {5, 8, 12, 20, 50, 200}) {
            for (const double noise : {0.002, 0.01, 0.03, 0.08}) {
                for (const double memory : {0.0, 0.5}) {
                    flagged += countFlagged({epochs, noise, memory}, random);
                    runs += trials;
                }
            }
        }
        qInfo("%d of %d healthy runs were flagged", flagged, runs);
        QVERIFY(flagged * 100 < runs);
    }

    void aClearOverfitIsFoundThroughNoise() {
        std::mt19937 random(2);
        for (const int epochs : {12, 20, 50, 200})
            QVERIFY(countFlagged({.epochs = epochs, .noise = 0.02, .rise = 0.5}, random) >= trials * 95 / 100);
    }

    void overfitNeedsTheTrainingLossToFall() {
        const Values scores{0.8, 0.2, 0.5, 0.9};
        COMPARE_TEXT(kindsOf(Logged{scores}), "overfit");
        COMPARE_TEXT(kindsOf(Logged{scores, {0.8, 0.2, 0.5, 0.9}}), "");
        COMPARE_TEXT(kindsOf({.scores = {0.8, 0.6, 0.2, 0.9}}), "");
        COMPARE_TEXT(kindsOf({.scores = {0.5, 0.8, 0.9, 0.89, 0.88, 0.86, 0.85, 0.83, 0.82}, .monitor = "val_acc"}),
                     "overfit");
    }

    void withoutALogTheCheckpointsMakeTheCurve() {
        Run run = runOf({{0.8, 0.2, 0.5, 0.9}});
        run.setHistory({});
        COMPARE_TEXT(kindsOf(run), "overfit");
        run = runOf({{0.8, notANumber}, {0.7, notANumber}});
        run.setHistory({});
        COMPARE_TEXT(kindsOf(run), "diverged");
    }

    void aRunHasDivergedWhereItsNewestLossIsNotFinite() {
        COMPARE_TEXT(kindsOfLog({{"loss", {1, 2, INFINITY}}}), "diverged");
        COMPARE_TEXT(kindsOfLog({{"loss", {notANumber, notANumber}}}), "diverged");
        COMPARE_TEXT(kindsOfLog({{"loss", {1, 2, 3}}, {"val_loss", {1, notANumber, notANumber}}}), "diverged");
        COMPARE_TEXT(kindsOfLog({{"loss", {1, notANumber, 0.5}}}), "");
        COMPARE_TEXT(kindsOf(runOf({{0.9, 0.8}}), {.badWeights = "fc.weight"}), "diverged");
    }

    void aValueThatWasNotMeasuredIsNoDivergence() {
        const Values falling{4, 3, 2, 1};
        COMPARE_TEXT(kindsOfLog({{"loss", falling}, {"val_loss", {notANumber, 3, notANumber, notANumber}}}), "");
        COMPARE_TEXT(kindsOfLog({{"loss", falling}, {"val_loss", Values(4, notANumber)}}), "");
        COMPARE_TEXT(kindsOfLog({{"loss", falling}, {"mask_loss", {1, 1, 1, notANumber}}}), "");
        COMPARE_TEXT(kindsOfLog({{"loss_scale", {1, INFINITY}}, {"best_loss", {INFINITY, INFINITY}}}), "");
    }

    void aBestBetweenTwoSavesWasNotSaved() {
        const Values scores{0.9, 0.6, 0.1, 0.5};
        COMPARE_TEXT(kindsOf({.scores = scores, .savedEpochs = {1, 3}}), "best_not_saved");
        COMPARE_TEXT(kindsOf({.scores = scores, .savedEpochs = {2, 3}}), "");
        COMPARE_TEXT(kindsOf({.scores = {0.9, 0.6, 0.5, 0.52, 0.499, 0.52, 0.5, 0.52, 0.5}, .savedEpochs = {2}}), "");

        Run named = runOf({.scores = scores, .savedEpochs = {1, 3}});
        named.checkpoints.insert(named.checkpoints.begin(), {.path = "best.pt", .name = "best.pt"});
        COMPARE_TEXT(kindsOf(named), "");

        const Run improving = runOf({.scores = {0.9, 0.6, 0.5}, .savedEpochs = {1}});
        COMPARE_TEXT(kindsOf(improving), "best_not_saved");
        COMPARE_TEXT(kindsOf(improving, {.isRunning = true}), "");
    }

    void aScoreInAnotherUnitIsNotSetAgainstTheLog() {
        Run run = runOf({.scores = {50, 70, 90}, .monitor = "val_acc"});
        for (Checkpoint& row : run.checkpoints)
            row.metrics.at("val_acc").value /= 100;
        COMPARE_TEXT(kindsOf(run), "");
    }

    void aTieIsABestWithinTheNoiseOfTheNewest() {
        COMPARE_TEXT(kindsOf({.scores = {0.9, 0.6, 0.52, 0.5, 0.53, 0.499, 0.53, 0.5}}), "tie");
        COMPARE_TEXT(kindsOf({.scores = {0.9, 0.6, 0.52, 0.5, 0.53, 0.5, 0.53, 0.499}}), "");
        COMPARE_TEXT(kindsOf({.scores = {0.9, 0.8, 0.7, 0.6, 0.5, 0.49, 0.48, 0.47, 0.46, 0.45, 0.44, 0.6}}), "");
    }
};

QTEST_APPLESS_MAIN(FindingsTest)
#include "tst_findings.moc"
