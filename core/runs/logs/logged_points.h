/// Making curves of a log that was written across restarts.
#pragma once

#include "core/runs/logs/history.h"
#include <span>
#include <unordered_map>

namespace cairn {

/// Stands for a curve's name within one `LoggedPoints`.
enum class CurveId : std::size_t {};

/// A log's points in the order of their writing, from which the curves are made without what a restart abandoned.
///
/// A job that dies at step 900 and resumes from step 500 leaves points from 500 to 900 that belong to no living model.
/// As in TensorBoard, a curve that goes back loses its tail, and a marked restart cuts every curve. The step of one
/// curve is never held against another's, because curves can lag, or count different things.
class LoggedPoints {
public:
    struct Logged {
        Point point;
        std::uint32_t position;            ///< Among all the points of the log.
        std::uint32_t writerPosition : 31; ///< Of the first point of the process that wrote it.
        bool ranAlongside : 1;             ///< An earlier writer was still at work, as another rank would be.
    };
    struct Restart {
        std::size_t position; ///< Points before this one can be abandoned.
        std::int64_t step;    ///< The first that is.
    };

    CurveId curveNamed(std::string_view name);
    /// Throws past the limit on points.
    void add(CurveId curve, Point point);
    void add(std::string_view name, Point point) { add(curveNamed(name), point); }
    /// Notes that the writer says it has restarted at this step.
    void markRestart(std::int64_t step);
    /// Adds what another process wrote to a file of its own. `ranAlongside` says that it ran beside an earlier one.
    void addWriter(LoggedPoints writer, bool ranAlongside);

    /// Whether a score has two points at one step, whatever the reason.
    bool repeatsScore() const;
    /// Each in the order of its writing.
    std::map<std::string, Curve> curves() const;

private:
    struct NameHash : std::hash<std::string_view> {
        using is_transparent = void; // NOLINT(readability-identifier-naming): the standard library looks for this name.
    };

    const std::vector<Logged>& pointsOf(CurveId curve) const { return points_[static_cast<std::size_t>(curve)]; }

    std::unordered_map<std::string, CurveId, NameHash, std::equal_to<>> ids_;
    std::vector<std::vector<Logged>> points_; ///< By `CurveId`.
    std::vector<Restart> marked_;
    std::uint32_t count_ = 0;
};

} // namespace cairn
