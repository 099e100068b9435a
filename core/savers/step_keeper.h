#pragma once

#include "core/runs/checkpoint.h"
#include "core/savers/publishing.h"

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

    /// Reads the folder again.
    void pickUp();
    const std::vector<std::string>& damaged() const { return damaged_; }
    bool writes() const { return writes_; }
    const std::string& folder() const { return folder_; }
    const std::optional<double>& bestScore() const { return bestScore_; }
    /// Oldest first.
    std::vector<Checkpoint> checkpoints() const;

private:
    struct Kept {
        std::string folder;
        std::int64_t serial = 0;
    };

    /// `ownScore` is that of the evaluation which causes the save, if one does.
    void write(train::Position position, std::optional<double> ownScore, const Fillers& fill);
    static void finishReplacing(const std::string& folder);
    void evict();

    train::StepPoolOptions options_;
    bool writes_;
    std::string folder_;
    std::vector<Kept> kept_;
    std::vector<std::string> damaged_;
    std::optional<double> bestScore_;
};

} // namespace cairn
