/// The part of `StepPool` that needs no LibTorch.
#pragma once

#include "core/base/context.h"
#include "core/runs/checkpoint.h"
#include "library/savers/publishing.h"

namespace cairn {

/// The files of a `StepPool`.
class StepKeeper {
public:
    /// For `model.pkl` and for `train_state.pkl`.
    struct Fillers {
        Filler model;
        Filler trainState;
    };

    explicit StepKeeper(train::StepPoolOptions options);

    bool onStep(train::Position position, const Fillers& fill);
    bool onEvaluation(train::Position position, double score, const Fillers& fill);
    void save(train::Position position, const Fillers& fill);

    void saveLabels(const train::Labels& labels) const;
    void saveTokenizer(std::string_view bytes) const;
    void saveOutputs(const std::vector<train::Prediction>& predictions) const;
    train::Labels labels() const;
    std::string tokenizer() const;

    /// Whether it is still open if the files in the folder are those of this run or of an earlier one.
    bool isRunInDoubt() const { return inheritedStep_.has_value(); }
    /// Says that the program has resumed, so the newest run in the folder is its own.
    void continueRun() { inheritedStep_.reset(); }
    /// Reads the folder again.
    void pickUp();
    const std::vector<std::string>& damaged() const { return damaged_; }
    bool writes() const { return writes_; }
    const std::string& folder() const { return folder_; }
    const std::optional<double>& bestScore() const { return bestScore_; }
    /// Those of the newest run, oldest first.
    std::vector<Checkpoint> checkpoints() const;
    const Context& context() const { return context_; }

private:
    struct Kept {
        std::string folder;
        std::int64_t serial = 0;
        std::int64_t step = 0;
        std::int64_t run = 0; ///< Which of the trainings in the folder saved it.
    };

    /// `ownScore` is that of the evaluation which causes the save, if one does.
    void write(train::Position position, std::optional<double> ownScore, const Fillers& fill);
    void spareEarlierRun(std::int64_t step);
    void saveCompanion(std::string_view name, std::string_view bytes) const;
    static void finishReplacing(const std::string& folder, const Context& context);
    void evict();

    train::StepPoolOptions options_;
    Context context_ = contextFor(options_.saveDir);
    bool writes_;
    std::string folder_;
    std::vector<Kept> kept_;
    std::vector<std::string> damaged_;
    std::optional<double> bestScore_;
    std::int64_t run_ = 0;
    /// The highest step in the folder at the start, for as long as it is open whether this is the same run.
    std::optional<std::int64_t> inheritedStep_;
    /// The labels and the tokenizer of the checkpoints that were there at the start.
    std::vector<FileInfo> inheritedCompanions_;
};

} // namespace cairn
