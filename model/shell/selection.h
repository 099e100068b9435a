/// The one selection, which the table, the charts, the pages and the actions all go by.
#pragma once

#include "model/runs/board.h"

namespace cairn {

/// A run, or one of its checkpoints.
struct Pick {
    std::string run;
    std::string checkpoint; ///< Empty for the whole run.

    const std::string& path() const { return checkpoint.empty() ? run : checkpoint; }
    auto operator<=>(const Pick&) const = default;
};

/// A run stands for its best or latest checkpoint. Where that is a guess, the remarks say why.
Subject subjectOf(const RunEntry& entry);

class Selection : public QObject {
    Q_OBJECT

public:
    static constexpr int faint = -1;
    static constexpr int colorCount = 8;

    explicit Selection(const Board& board);

    /// The last is the current one, unless another is given.
    void set(std::vector<Pick> picks, std::optional<Pick> current = {});
    /// The run or checkpoint at a path. Returns false where there is none.
    bool select(const std::string& path);
    /// Moves to a later or an earlier checkpoint of the current run.
    void step(int by);
    void setHovered(const std::string& run);

    /// Those that are still there, and that the filter shows.
    const std::vector<Pick>& picks() const { return shown_; }
    /// It stays as it is when it is deleted or filtered away, so that nothing jumps.
    const std::optional<Pick>& current() const { return current_; }
    const std::string& hovered() const { return hovered_; }

    /// The current run, or else the first that is shown. Null where there is none, or the current one has gone.
    const RunEntry* focusRun() const;
    /// Its current checkpoint, or else its most notable. Null where there is none, or the current one has gone.
    const Checkpoint* focusCheckpoint() const;
    /// The runs that the picks are in, or all that are shown where the filter leaves none. It does not widen because
    /// something was deleted.
    std::vector<const RunEntry*> scope() const;
    /// What each pick stands for. Until something is selected, that is the first run.
    std::vector<Subject> subjects() const;
    /// "12 runs, 61 MB"
    std::string describe() const;
    /// A run that saves into a folder such as "weights" goes by the folder above, which has its logs too.
    std::vector<std::string> paths() const;
    bool isAllPinned() const;

    /// The number of a run's colour, or `faint`. A run keeps its colour from one selection to the next.
    int colorOf(std::string_view run) const;
    /// The runs that are in colour, by rank.
    const std::vector<std::string>& colored() const { return colored_; }

Q_SIGNALS:
    /// Also when the standings change, after this has caught up with them.
    void changed();
    /// Only when the user, or the window on their behalf, has picked something else.
    void moved();
    void hoverChanged();

private:
    void follow();
    void assignColors();

    const Board& board_;
    std::vector<Pick> picks_;
    std::vector<Pick> shown_;
    std::optional<Pick> current_;
    std::string hovered_;
    std::vector<std::string> colored_;
    std::map<std::string, int, std::less<>> colors_; ///< Of every run that has had one.
};

} // namespace cairn
