/// The charts below the leaderboard. Their curves are made off the GUI thread, since each can have a million points.
#pragma once

#include "model/runs/curves.h"
#include "model/shell/selection.h"

namespace cairn {

/// One metric, with that of the training beside it where it is a validation score.
struct ChartTopic {
    std::string title;
    std::string metric;
    std::string trainingMetric;

    bool operator==(const ChartTopic&) const = default;
};

struct Chart {
    ChartTopic topic;
    std::vector<PlottedCurve> curves; ///< The faint ones first.
    std::size_t omitted = 0;          ///< Runs that have the metric, and are not drawn.
};

struct ChartOptions {
    std::size_t count = 0;
    std::map<std::size_t, std::string> metrics; ///< Those that the user chose, by the chart's position.
    std::optional<ChartAxis> axis;
    std::optional<double> smoothing; ///< Without one, only the curves that have many points are smoothed.
    std::string groupBy;             ///< A hyperparameter, or "".

    bool operator==(const ChartOptions&) const = default;
};

/// `names` has the most telling first, and so has the result.
std::vector<ChartTopic> pairMetrics(std::span<const std::string> names);

class Charts : public QObject {
    Q_OBJECT

public:
    Charts(const Board& board, const Selection& selection);

    const ChartOptions& options() const { return options_; }
    void setOptions(ChartOptions options);
    const std::vector<Chart>& charts() const { return made_.charts; }
    const std::vector<ChartTopic>& topics() const { return made_.topics; }
    ChartAxis axis() const { return made_.axis; }
    /// Whether any run can be drawn against it.
    bool offers(ChartAxis axis) const { return made_.runsByAxis.at(static_cast<std::size_t>(axis)) > 0; }
    const JobLane& lane() const { return lane_; }

    struct Made {
        std::vector<Chart> charts;
        std::vector<ChartTopic> topics;
        ChartAxis axis = ChartAxis::Step;
        std::array<std::size_t, 3> runsByAxis{};
    };

Q_SIGNALS:
    void changed();

private:
    void remake();

    const Board& board_;
    const Selection& selection_;
    ChartOptions options_;
    Made made_;
    StandingsPtr drawn_;
    std::map<std::string, int> colors_;
    std::string focus_; ///< Set only where the runs have different monitors.
    JobLane lane_;
};

} // namespace cairn
