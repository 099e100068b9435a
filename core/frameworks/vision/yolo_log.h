/// The logs of Ultralytics and YOLOv5, which have no column for the fitness that ranks their checkpoints.
#pragma once

#include "core/base/context.h"
#include "core/document/value.h"
#include "core/runs/logs/history.h"

#include <span>

namespace cairn {

constexpr std::string_view fitnessName = "fitness";

/// The results of one validation, by the names of the log's columns.
using YoloScores = std::map<std::string, double>;

/// `results.txt`, the table without a header that YOLOv5 wrote before version 6, and that YOLOv7 still writes.
History parseYoloTextLog(std::string_view text, const Context& context);
/// The log in a run's folder. It has no curves where there is none, or where the file is another program's.
History readYoloLog(const std::string& folder, const Context& context);
/// The copy of the log that a checkpoint holds as a list for each column.
History embeddedYoloLog(Value columns, SourceCache& cache);

std::optional<std::int64_t> firstEpochOf(const History& log);
std::optional<std::int64_t> lastEpochOf(const History& log);
/// Whether the epoch's row has these scores, to the digits that the log prints.
bool hasScoresAt(const History& log, std::int64_t epoch, const YoloScores& scores);
/// The epoch whose row fits the scores best, and the later of two that fit alike.
std::optional<std::int64_t> findEpochWith(const History& log, const YoloScores& scores);

/// Adds the curve of fitness, by the formula that gives what the checkpoints store. Adds none where no known formula
/// does. `judgesByTop5` is for the first releases of Ultralytics, whose checkpoints store no scores.
void addFitness(History& log, std::span<const YoloScores* const> stored, bool judgesByTop5);

} // namespace cairn
