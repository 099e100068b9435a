/// The part of `TopKSaver` that needs no LibTorch.
#pragma once

#include "core/runs/run.h"
#include "library/savers/publishing.h"

namespace cairn {

/// The files of a `TopKSaver`. Each carries its own score and its place in the order of saves, so the folder is the
/// whole state: a file that was deleted is forgotten, and one that a killed save should have removed goes at the next.
class TopKKeeper {
public:
    enum class Role : std::uint8_t { Ranked, Last, Unranked };
    struct Kept {
        std::string path;
        Role role = Role::Ranked;
        std::int64_t serial = 0;
        std::int64_t step = 0;
        double score = 0;      ///< The worst infinity for NaN.
        bool isSpared = false; ///< It was saved under a larger `saveTopK`, so it loses its place but is not removed.
        std::int64_t run = 0;  ///< Which of the trainings in the folder saved it.
    };

    explicit TopKKeeper(train::TopKOptions options);

    void onValidationEnd(train::Position position, const train::Metrics& metrics, const Filler& fill);
    /// Whether it is still open if the files in the folder are those of this run or of an earlier one.
    bool isRunInDoubt() const { return inheritedStep_.has_value(); }
    /// Says that the program has resumed, so the newest run in the folder is its own.
    void continueRun() { inheritedStep_.reset(); }
    /// Reads the folder again.
    void pickUp();

    bool writes() const { return writes_; }
    const train::TopKOptions& options() const { return options_; }
    const std::string& folder() const { return folder_; }
    /// Those of the newest run, oldest first.
    const std::vector<Kept>& files() const { return files_; }
    /// The checkpoints in the folder that are too damaged to tell whose they are.
    const std::vector<std::string>& damaged() const { return damaged_; }
    /// The newest where nothing is ranked. Null where there is none, like `last`.
    const Kept* best() const { return bestOf(files_); }
    const Kept* last() const { return lastOf(files_); }
    const Context& context() const { return context_; }

private:
    void findFolder();
    void spareEarlierRun(std::int64_t step, double score);
    void settleMonitor(const train::Metrics& metrics);
    std::string nameFor(std::string_view stem) const;
    std::string freePath(train::Position position, const train::Metrics& metrics) const;
    const Kept* bestOf(const std::vector<Kept>& files) const;
    const Kept* worstOf(const std::vector<Kept>& files) const;
    static const Kept* lastOf(const std::vector<Kept>& files);
    std::int64_t room() const;
    bool isFull(const std::vector<Kept>& files, int spare = 0) const;
    std::vector<Kept> survivorsOf(std::vector<Kept> files) const;
    void save(const Kept& file, train::Position position, const Filler& fill);
    Value describeCallback(Arena& arena, const std::vector<Kept>& files) const;
    void tidyUp();

    train::TopKOptions options_;
    Context context_ = contextFor(options_.folder.empty() ? options_.root : options_.folder);
    bool writes_;
    Mode mode_ = Mode::Min;
    std::string identity_;
    std::string monitor_;
    std::string folder_;
    std::vector<Kept> files_;
    std::vector<std::string> damaged_;
    std::optional<std::int64_t> lastStep_;
    std::int64_t run_ = 0;
    /// The highest step in the folder at the start, for as long as it is open whether this is the same run.
    std::optional<std::int64_t> inheritedStep_;
};

} // namespace cairn
