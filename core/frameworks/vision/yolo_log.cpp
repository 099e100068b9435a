#include "core/frameworks/vision/yolo_log.h"

#include "core/base/text.h"
#include "core/document/tensor_reader.h"
#include "core/runs/logs/logs.h"
#include "core/runs/scan/folder.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace cairn {
namespace {

/// The weight of each column in the fitness. Those that a task does not log count for nothing.
using Formula = std::map<std::string, double>;

/// Logs print five or six digits, and scores are rounded to five decimals before they are stored.
constexpr double printedTolerance = 6e-5;
constexpr double fitnessTolerance = 2e-4;

bool isValidated(std::string_view column) {
    return column.starts_with("metrics/") || column.starts_with("val/") || column.starts_with("test/");
}

/// An epoch that was not validated is logged with zeros.
void dropUnvalidated(History& log) {
    std::set<std::int64_t> validated;
    for (const auto& [name, curve] : log.curves) {
        for (const Point& point : curve) {
            if (isValidated(name) && point.value != 0)
                validated.insert(point.step);
        }
    }
    for (auto& [name, curve] : log.curves) {
        if (isValidated(name))
            std::erase_if(curve, [&](const Point& point) { return !validated.contains(point.step); });
    }
    log.tidy();
}

double differenceOf(double logged, double score) {
    if (sameScore(logged, score))
        return 0;
    if (!std::isfinite(logged) || !std::isfinite(score))
        return 1;
    const double difference = std::abs(logged - score) / std::max(std::abs(logged), std::abs(score));
    // A score such as 3.98155 is as near to the row that printed it as to one that did not.
    const bool printsSo = difference <= printedTolerance && parseNumber(fmt::format("{:.5g}", score)) == logged;
    return printsSo ? 0 : difference;
}

/// The greatest relative difference between a row and the scores. Nothing where they have no column in common.
std::optional<double> distanceAt(const History& log, std::int64_t epoch, const YoloScores& scores) {
    std::optional<double> distance;
    for (const auto& [name, score] : scores) {
        const auto curve = log.curves.find(name);
        const Point* point = curve != log.curves.end() && isValidated(name) ? pointAt(curve->second, epoch) : nullptr;
        if (point != nullptr)
            distance = std::max(distance.value_or(0), differenceOf(point->value, score));
    }
    return distance;
}

/// Boxes, masks and poses each add a term.
Formula detectionFormula(double weightOfMap50) {
    Formula formula;
    for (const std::string part : {"", "(B)", "(M)", "(P)"}) {
        for (const char* column : {"metrics/mAP50", "metrics/mAP_0.5"})
            formula[column + part] = weightOfMap50;
        for (const char* column : {"metrics/mAP50-95", "metrics/mAP_0.5:0.95"})
            formula[column + part] = 1 - weightOfMap50;
    }
    std::erase_if(formula, [](const auto& term) { return term.second == 0; });
    return formula;
}

/// Those that the log has columns for. The first is the one of the releases whose checkpoints store no fitness.
std::vector<Formula> formulasFor(const History& log, bool judgesByTop5) {
    const std::string top1 = "metrics/accuracy_top1";
    const std::string top5 = "metrics/accuracy_top5";
    std::vector<Formula> formulas{detectionFormula(0.1),      detectionFormula(0),   {{judgesByTop5 ? top5 : top1, 1}},
                                  {{top1, 0.5}, {top5, 0.5}}, {{"metrics/mIoU", 1}}, {{"metrics/delta1", 1}}};
    // Only YOLOv5, which names its rates so, goes by the top-1 accuracy alone.
    if (!judgesByTop5 && !log.curves.contains("lr/0"))
        std::swap(formulas[2], formulas[3]);
    for (Formula& formula : formulas)
        std::erase_if(formula, [&](const auto& term) { return !log.curves.contains(term.first); });
    std::erase(formulas, Formula());
    return formulas;
}

/// The furthest that the formula is from a stored fitness.
double errorOf(const Formula& formula, std::span<const YoloScores* const> stored) {
    double error = 0;
    for (const YoloScores* scores : stored) {
        const auto fitness = scores->find(std::string(fitnessName));
        if (fitness == scores->end())
            continue;
        double sum = 0;
        for (const auto& [name, weight] : formula)
            sum += scores->contains(name) ? weight * scores->at(name) : 0;
        error = std::max(error, std::abs(sum - fitness->second));
    }
    return error;
}

Curve curveBy(const Formula& formula, const History& log) {
    Curve fitness;
    for (Point point : log.curves.at(formula.begin()->first)) {
        point.value = 0;
        bool isWhole = true;
        for (const auto& [name, weight] : formula) {
            const Point* term = pointAt(log.curves.at(name), point.step);
            isWhole = isWhole && term != nullptr;
            point.value += term != nullptr ? weight * term->value : 0;
        }
        if (isWhole)
            fitness.push_back(point);
    }
    return fitness;
}

/// A line has the epoch as "3/299", the memory, the losses, the number of labels, the image size and seven results.
/// Variants of the model add losses, so the results are counted from the end.
std::string tableRowOf(std::string_view line) {
    constexpr std::size_t fewestCells = 15;
    constexpr std::size_t resultCount = 7;
    constexpr std::int64_t smallestImage = 32;
    std::vector<std::string_view> cells = split(line, ' ');
    std::erase(cells, "");
    if (cells.size() < fewestCells || !contains(cells.front(), "/") ||
        parseInteger(cells[cells.size() - resultCount - 1]) < smallestImage)
        return "";
    return fmt::format("{},{},{}", split(cells.front(), '/').front(), fmt::join(std::span(cells).subspan(2, 3), ","),
                       fmt::join(std::span(cells).last(resultCount), ","));
}

History readYoloTextLog(const std::string& path, const Context& context) {
    History log;
    try {
        log = parseYoloTextLog(readTextFile(path, limits::logBytes, context), context);
    } catch (const Error& error) {
        log.warnings = {error.cause()};
    }
    for (std::string& warning : log.warnings)
        warning.insert(0, path + ": ");
    log.source = path;
    return log;
}

} // namespace

History parseYoloTextLog(std::string_view text, const Context& context) {
    std::string table = "epoch,train/box_loss,train/obj_loss,train/cls_loss,metrics/precision,metrics/recall,"
                        "metrics/mAP_0.5,metrics/mAP_0.5:0.95,val/box_loss,val/obj_loss,val/cls_loss\n";
    // A last line without its end is still being written.
    while (contains(text, "\n"))
        table += tableRowOf(takeLine(text)) + '\n';
    return parseCsvLog(table, {}, context);
}

History readYoloLog(const std::string& folder, const Context& context) {
    const std::vector<FolderEntry> entries = entriesOrNone(folder, context);
    History log;
    if (const std::string table = findFile(folder, entries, "results.csv"); !table.empty())
        log = readTextLog(table, {}, context);
    else if (const std::string text = findFile(folder, entries, "results.txt"); !text.empty())
        log = readYoloTextLog(text, context);
    const auto isMetric = [](const auto& named) { return named.first.starts_with("metrics/"); };
    if (log.axis != Axis::Epoch || std::ranges::none_of(log.curves, isMetric))
        log.curves.clear();
    dropUnvalidated(log);
    return log;
}

History embeddedYoloLog(Value columns, SourceCache& cache) {
    History log;
    log.axis = Axis::Epoch;
    const std::span<const Value> epochs = columns["epoch"].items();
    for (const Entry& column : columns.entries()) {
        const std::string name(trimmed(column.key.string()));
        const std::span<const Value> cells = column.value.items();
        if (name == "epoch")
            continue;
        Curve& curve = log.curves[name];
        for (std::size_t row = 0; row < std::min(cells.size(), epochs.size()); ++row) {
            const auto epoch = wholeNumber(epochs[row].number().value_or(-1));
            // A padded "nan" turns its whole column into text.
            const std::string_view text = trimmed(cells[row].string());
            const auto value = text.empty() ? readScalar(cells[row], cache) : parseNumber(text);
            if (epoch && *epoch >= 0 && value)
                curve.push_back({*epoch, *value, static_cast<double>(*epoch)});
        }
    }
    log.tidy();
    dropUnvalidated(log);
    return log;
}

std::optional<std::int64_t> firstEpochOf(const History& log) {
    std::optional<std::int64_t> first;
    for (const auto& [name, curve] : log.curves)
        first = std::min(first.value_or(INT64_MAX), curve.front().step);
    return first;
}

std::optional<std::int64_t> lastEpochOf(const History& log) {
    // After a second training in one folder, only the curves of training are sure to have lost the first one's tail.
    const auto training = log.curves.lower_bound("train/");
    if (training != log.curves.end() && training->first.starts_with("train/"))
        return training->second.back().step;
    return log.curves.empty() ? std::nullopt : std::optional(log.curves.begin()->second.back().step);
}

bool hasScoresAt(const History& log, std::int64_t epoch, const YoloScores& scores) {
    return distanceAt(log, epoch, scores).value_or(1) <= printedTolerance;
}

std::optional<std::int64_t> findEpochWith(const History& log, const YoloScores& scores) {
    const auto metrics = log.curves.lower_bound("metrics/");
    if (metrics == log.curves.end())
        return std::nullopt;
    std::optional<std::int64_t> found;
    double least = printedTolerance;
    for (const Point& point : metrics->second) {
        if (const double distance = distanceAt(log, point.step, scores).value_or(1); distance <= least) {
            found = point.step;
            least = distance;
        }
    }
    return found;
}

void addFitness(History& log, std::span<const YoloScores* const> stored, bool judgesByTop5) {
    const std::vector<Formula> formulas = formulasFor(log, judgesByTop5);
    const auto error = [&](const Formula& formula) { return errorOf(formula, stored); };
    const auto closest = std::ranges::min_element(formulas, {}, error);
    if (closest == formulas.end() || error(*closest) > fitnessTolerance)
        return;
    if (Curve fitness = curveBy(*closest, log); !fitness.empty())
        log.curves.emplace(fitnessName, std::move(fitness));
}

} // namespace cairn
