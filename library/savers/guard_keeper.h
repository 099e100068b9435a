/// The part of `TrainingGuard` that needs no LibTorch.
#pragma once

#include "core/runs/run.h"
#include "core/storage/local/interrupt.h"
#include "library/savers/publishing.h"

#include <chrono>

namespace cairn {

/// The decisions, files and log of a `TrainingGuard`.
class GuardKeeper {
public:
    /// The model's weights alone, and all that resuming needs.
    struct Fillers {
        Filler model;
        Filler state;
    };

    /// `learningRates` are each parameter group's at the start of training. A run that carries on takes them from the
    /// disk.
    GuardKeeper(train::GuardOptions options, std::vector<double> learningRates, Fillers fill);

    /// Whether it is still open if the files in the folder are those of this run or of an earlier one.
    bool isRunInDoubt() const { return !ownsFolder_; }
    /// Says that the program has resumed, so the files in the folder are those of its own run.
    void continueRun() { ownsFolder_ = true; }
    void beginEpoch(std::int64_t epoch);
    void addLoss(double loss);
    [[noreturn]] void stopForLoss(double loss, const std::vector<std::pair<std::string, double>>& gradientSums);
    void beginValidation();
    /// Returns false where patience has run out. `setRates` is called where they are to decay.
    bool endValidation(const train::Metrics& metrics, const std::function<void(std::span<const double>)>& setRates);
    /// `step` replaces its own count of losses.
    void endEpoch(std::optional<std::int64_t> step = {});
    void endTraining();

    bool wasInterrupted() const { return wasInterrupted_; }
    bool writes() const { return writes_; }
    const train::GuardOptions& options() const { return options_; }
    std::string statePath() const { return pathOf("last"); }
    const Context& context() const { return context_; }

private:
    using Clock = std::chrono::steady_clock;
    struct Event {
        train::Position position;
        double value;
    };

    std::string pathOf(std::string_view stem) const;
    void pickUp();
    void spareEarlierRun(std::int64_t firstEpoch);
    void log(const std::string& message, std::string_view level = "INFO") const;
    void saveModel(std::string_view stem) const;
    void saveState() const;
    void answerInterrupt();
    std::string monitorIn(const train::Metrics& metrics) const;
    /// Null before the first score that is a number.
    const Event* bestValidation() const;

    train::GuardOptions options_;
    Context context_ = contextFor(options_.root);
    bool writes_;
    Fillers fill_;
    InterruptFlag interrupt_;
    bool wasInterrupted_ = false;
    bool ownsFolder_ = false;
    std::vector<double> givenRates_;
    std::vector<double> learningRates_;
    std::string monitor_;
    /// The mean loss of each epoch, and the score of each validation. The counters follow from these.
    std::vector<Event> epochs_;
    std::vector<Event> validations_;
    train::Position position_;
    double lossSum_ = 0;
    std::int64_t lossCount_ = 0;
    Clock::time_point epochStart_ = Clock::now();
    Clock::time_point validationStart_ = Clock::now();
};

} // namespace cairn
