#include "core/frameworks/vision/mmengine_log.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/runs/checkpoint.h"
#include "core/runs/logs/logged_points.h"
#include "core/runs/naming/metric_names.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t mostLaunches = 500;

bool isTrainingRow(Value row) {
    return std::ranges::any_of(row.entries(), [](const Entry& entry) {
        const std::string_view key = entry.key.string();
        return isOneOf(key, {"iter", "epoch", "lr", "base_lr"}) || key.ends_with(".lr");
    });
}

class ScalarsReader {
public:
    explicit ScalarsReader(const ValidationPlan& plan) : plan_(plan) {}

    void add(Value object, Launch& launch) {
        const auto step = jsonInteger(object["step"]);
        if (!step || !isCount(static_cast<double>(*step)))
            return;
        LoggedScalars row = isTrainingRow(object) ? trainingAt(*step, object) : validationAt(*step);
        for (const Entry& entry : object.entries()) {
            const std::string_view key = entry.key.string();
            const auto value = jsonNumber(entry.value);
            const bool isTiming = row.isValidation && isOneOf(key, {"time", "data_time"});
            if (value && !isTiming && !isOneOf(key, {"step", "iter", "epoch"}))
                row.values.emplace_back(row.isValidation ? validationName(key) : std::string(key), *value);
        }
        // A launch that only validates logs its results at step 0.
        if (row.position > 0)
            launch.rows.push_back(std::move(row));
    }

private:
    LoggedScalars trainingAt(std::int64_t step, Value object) {
        logsEachIteration_ = step == trained_ + 1;
        trained_ = step;
        trainedEpoch_ = jsonInteger(object["epoch"]);
        return {.position = step, .epoch = trainedEpoch_, .iteration = step};
    }

    /// For a validation at epoch 0, which only its place among the training rows dates. Gives 0 where that is not
    /// enough.
    std::int64_t findIteration() const {
        if (logsEachIteration_)
            return trained_;
        if (plan_.interval == 0)
            return 0;
        const std::int64_t earliest = std::max({trained_, validated_ + 1, plan_.first});
        return std::min((earliest + plan_.interval - 1) / plan_.interval * plan_.interval, plan_.last);
    }

    LoggedScalars validationAt(std::int64_t loggedStep) {
        LoggedScalars row{.isValidation = true};
        if (loggedStep == 0 && trained_ == 0)
            return row;
        const std::int64_t step = loggedStep > 0 ? loggedStep : findIteration();
        // With one iteration to an epoch, both readings are right.
        const bool isIteration = trained_ > 0 ? step >= trained_ : !plan_.logsEpochs;
        if (isIteration)
            row.iteration = step;
        if (step > 0 && (!isIteration || trainedEpoch_ == step))
            row.epoch = step;
        // An epoch is drawn at the last iteration that was logged in it.
        validated_ = isIteration ? step : std::max(trained_, validated_ + 1);
        row.position = validated_;
        return row;
    }

    ValidationPlan plan_;
    bool logsEachIteration_ = false;
    std::int64_t trained_ = 0;
    std::optional<std::int64_t> trainedEpoch_;
    std::int64_t validated_ = 0;
};

Launch readLaunch(const std::string& path, const ValidationPlan& plan, const Context& context) {
    Launch launch;
    try {
        launch = parseScalarsLog(readTextFile(path, limits::logBytes, context), plan, context);
    } catch (const Error& error) {
        launch.warnings = {error.cause()};
    }
    for (std::string& warning : launch.warnings)
        warning.insert(0, path + ": ");
    launch.path = path;
    return launch;
}

} // namespace

std::string validationName(std::string_view metric) {
    const bool isBareLoss = isLossName(metric) && !isHeldOut(metric);
    return (isBareLoss ? "val/" : "") + std::string(metric);
}

Launch parseScalarsLog(std::string_view text, const ValidationPlan& plan, const Context& context) {
    Launch launch;
    ScalarsReader reader(plan);
    const bool endsLine = text.ends_with('\n');
    for (std::size_t lineNumber = 1; !text.empty(); ++lineNumber) {
        context.throwIfStopped();
        const std::string_view line = trimmed(takeLine(text));
        try {
            Arena arena;
            if (!line.empty())
                reader.add(parseJson(line, arena), launch);
        } catch (const Error&) {
            const bool isBeingWritten = text.empty() && !endsLine;
            if (!isBeingWritten && launch.warnings.empty())
                launch.warnings.push_back(fmt::format("line {} is not JSON, and was left out", lineNumber));
        }
    }
    return launch;
}

std::vector<Launch> readLaunches(const std::string& folder, const ValidationPlan& plan, const Context& context) {
    // A run that was tidied up for others to see may have its one log further up.
    std::map<std::string, std::string> paths{{"", joinPath(folder, "scalars.json")},
                                             {"vis_data", joinPath(folder, "vis_data/scalars.json")}};
    for (const FolderEntry& entry : entriesOrNone(folder, context)) {
        if (entry.type == FileType::Folder && paths.size() < mostLaunches)
            paths.emplace(entry.name, joinPath(folder, entry.name + "/vis_data/scalars.json"));
    }
    std::vector<Launch> launches;
    for (const auto& [name, path] : paths) {
        if (fileInfo(path, context).type != FileType::Regular)
            continue;
        Launch launch = readLaunch(path, plan, context);
        launch.name = name;
        if (!launch.rows.empty() || !launch.warnings.empty())
            launches.push_back(std::move(launch));
    }
    return launches;
}

History joinLaunches(std::span<const Launch* const> launches) {
    LoggedPoints points;
    for (const Launch* launch : launches) {
        if (!launch->rows.empty())
            points.markRestart(launch->rows.front().position);
        for (const LoggedScalars& row : launch->rows) {
            const double epoch = row.epoch ? static_cast<double>(*row.epoch) : Point().epoch;
            for (const auto& [name, value] : row.values)
                points.add(name, {row.position, value, epoch});
        }
    }
    History history;
    history.curves = points.curves();
    history.tidy();
    if (!launches.empty())
        history.source = launches.back()->path;
    return history;
}

} // namespace cairn
