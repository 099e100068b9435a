#include "core/frameworks/tensorflow/fit_logs.h"

#include "core/base/text.h"
#include "core/runs/logs/logs.h"
#include "core/runs/matching/log_search.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/naming/file_words.h"
#include "core/storage/path.h"

#include <algorithm>
#include <numeric>
#include <set>

namespace cairn {
namespace {

constexpr std::string_view epochTag = "epoch_";

struct FitLogs {
    std::vector<FoundLog> logs;
    std::set<std::int64_t> stepsPerEpoch; ///< As the event files show them.
};

/// The callback logs each evaluation twice: by its epoch, and by the optimizer's step.
std::optional<std::int64_t> stepsPerEpochIn(const History& events) {
    const Curve* byEpoch = events.find("epoch_loss");
    const Curve* byStep = events.find("evaluation_loss_vs_iterations");
    if (byEpoch == nullptr || byStep == nullptr || byEpoch->empty() || byEpoch->size() != byStep->size())
        return std::nullopt;
    const auto stepsUpTo = [](const Point& epoch, const Point& step) {
        return static_cast<double>(step.step) / (static_cast<double>(epoch.step) + 1);
    };
    const double steps = stepsUpTo(byEpoch->front(), byStep->front());
    const auto isAlike = [&](const Point& epoch, const Point& step) { return stepsUpTo(epoch, step) == steps; };
    return steps >= 1 && std::ranges::equal(*byEpoch, *byStep, isAlike) ? wholeNumber(steps) : std::nullopt;
}

/// Gives the "epoch_loss" of the folder "validation" the name and the axis that it has in CSVLogger's table.
void readAsTable(FoundLog& events) {
    const bool isValidation = fileName(parentPath(events.path)) == "validation";
    std::map<std::string, Curve> curves;
    for (auto& [name, curve] : events.history.curves) {
        if (!name.starts_with(epochTag))
            continue;
        for (Point& point : curve)
            point.epoch = static_cast<double>(point.step);
        curves[(isValidation ? "val_" : "") + name.substr(epochTag.size())] = std::move(curve);
    }
    events.history.curves = std::move(curves);
    events.history.axis = Axis::Epoch;
}

/// A table that starts from 1 was numbered by the user. One that starts later is of a resumed training.
bool isCsvLoggers(const FoundLog& log) {
    std::int64_t firstEpoch = INT64_MAX;
    for (const auto& [name, curve] : log.history.curves)
        firstEpoch = curve.empty() ? firstEpoch : std::min(firstEpoch, curve.front().step);
    return log.history.axis == Axis::Epoch && log.history.find("loss") != nullptr && firstEpoch != 1;
}

FitLogs findFitLogs(const Run& run, const Context& context) {
    FitLogs found;
    for (FoundLog& log : findLogs(run, context)) {
        const bool isOfCallback = isEventFile(fileName(log.path)) && log.history.find("epoch_loss") != nullptr &&
                                  isOneOf(fileName(parentPath(log.path)), {"train", "validation"});
        if (isOfCallback) {
            if (const auto steps = stepsPerEpochIn(log.history); steps && log.tie != Tie::Nearby)
                found.stepsPerEpoch.insert(*steps);
            readAsTable(log);
        }
        if (isOfCallback || isCsvLoggers(log))
            found.logs.push_back(std::move(log));
    }
    return found;
}

/// How the names of some saves count: each has made `stepsPerEpoch * (number + behind)` steps.
struct Counting {
    std::int64_t stepsPerEpoch;
    int behind; ///< ModelCheckpoint's names are not behind. A callback of the user's that counts from 0 is.
};

struct Numbered {
    Checkpoint* row;
    std::int64_t number;
};

/// A lone save may fit both ways, unless the events give the steps of an epoch.
std::optional<Counting> countingOf(std::span<const Numbered> saves, const std::set<std::int64_t>& loggedSteps) {
    std::vector<Counting> fitting;
    for (const int behind : {0, 1}) {
        std::set<double> ratios;
        for (const Numbered& save : saves) {
            const double epochs = static_cast<double>(save.number) + behind;
            ratios.insert(epochs > 0 ? static_cast<double>(save.row->step.value_or(0)) / epochs : 0);
        }
        if (const auto steps = wholeNumber(*ratios.begin()); ratios.size() == 1 && steps && *steps > 0)
            fitting.push_back({*steps, behind});
    }
    if (fitting.size() > 1)
        std::erase_if(fitting, [&](const Counting& one) { return !loggedSteps.contains(one.stepsPerEpoch); });
    if (fitting.size() != 1)
        return std::nullopt;
    // An earlier `fit` of one epoch also leaves ModelCheckpoint's names one behind the steps.
    const bool isShownBehind =
        loggedSteps.contains(fitting.front().stepsPerEpoch) || std::ranges::count(saves, 0, &Numbered::number) > 0;
    return fitting.front().behind == 0 || isShownBehind ? std::optional(fitting.front()) : std::nullopt;
}

bool isBestAt(const Curve& curve, Mode mode, double epoch) {
    const auto cost = [&](const Point& point) { return mode == Mode::Min ? point.value : -point.value; };
    return !curve.empty() && std::ranges::min_element(curve, {}, cost)->epoch == epoch;
}

/// A number that rises with the steps might count rounds of several epochs. It does not where the saves reach the
/// log's end, or stop at its best row as `save_best_only` makes them.
bool countsEpochs(std::span<const Numbered> saves, int behind, const History& log, bool isSaveCounter) {
    std::int64_t last = 0;
    std::int64_t period = 0;
    for (const Numbered& save : saves) {
        last = std::max(last, save.number + behind);
        period = std::gcd(period, save.number + behind);
    }
    const auto lastRow = static_cast<double>(last - 1);
    return std::ranges::any_of(log.curves, [&](const auto& named) {
        if (named.second.empty() || !isScoreName(named.first))
            return false;
        const double rowsAfter = named.second.back().epoch - lastRow;
        if (isSaveCounter)
            return rowsAfter == 0;
        const auto mode = modeFromName(named.first);
        return (rowsAfter >= -1 && rowsAfter < static_cast<double>(std::max<std::int64_t>(period, 2))) ||
               (mode && isBestAt(named.second, *mode, lastRow));
    });
}

class EpochFinder {
public:
    EpochFinder(Run& run, const FitLogs& found) : run_(run), found_(found), stepsPerEpoch_(found.stepsPerEpoch) {}

    /// Says by how much the epochs of all the checkpoints are ahead of the logs', where that is shown.
    std::optional<int> find() {
        std::map<std::string, std::vector<Checkpoint*>> byName;
        for (Checkpoint& row : run_.checkpoints) {
            if (row.isWholeModel() && !isFixedName(row.name))
                byName[replaceNumbers(row.name, fieldsOf(row, run_), [](std::size_t) { return "#"; })].push_back(&row);
        }
        for (const auto& [shape, rows] : byName)
            findIn(rows);
        const int behind = behind_.empty() ? 0 : *behind_.begin();
        const auto countsOtherwise = [&](const Checkpoint& row) {
            return row.isWholeModel() && isFixedName(row.name) && row.epoch && !fitsItsStep(row, behind);
        };
        if (isInDoubt_ || behind_.size() > 1 || std::ranges::any_of(run_.checkpoints, countsOtherwise))
            return std::nullopt;
        for (const Numbered& save : counted_)
            save.row->epoch = static_cast<double>(save.number);
        if (byName.size() == 1)
            vouchForScoredNames(behind);
        if (stepsPerEpoch_.size() == 1)
            dateTheRest(*stepsPerEpoch_.begin(), behind);
        return 1 - behind;
    }

private:
    bool fitsItsStep(const Checkpoint& row, int behind) const {
        const auto steps = wholeNumber(static_cast<double>(row.step.value_or(0)) / (row.epoch.value_or(0) + behind));
        return steps && stepsPerEpoch_.contains(*steps);
    }

    void findIn(std::span<Checkpoint* const> rows) {
        const std::vector<NamedNumber> numbers = fieldsOf(*rows.front(), run_).numbers;
        std::vector<std::vector<NamedNumber>> names;
        for (const Checkpoint* row : rows)
            names.push_back(fieldsOf(*row, run_).numbers);
        for (std::size_t column = 0; column < numbers.size(); ++column) {
            std::vector<Numbered> saves;
            for (std::size_t i = 0; i < rows.size(); ++i) {
                if (column < names[i].size() && names[i][column].precision >= 1 && isCount(names[i][column].value))
                    saves.push_back({rows[i], static_cast<std::int64_t>(names[i][column].value)});
            }
            if (saves.size() == rows.size() && accept(saves, numbers[column].role))
                return;
        }
        isInDoubt_ =
            isInDoubt_ || std::ranges::any_of(rows, [](const Checkpoint* row) { return row->epoch.has_value(); });
    }

    bool accept(std::span<const Numbered> saves, NumberRole role) {
        const std::optional<Counting> counting = countingOf(saves, found_.stepsPerEpoch);
        const auto contradicts = [](const Numbered& save) { return save.row->epoch && save.row->epoch != save.number; };
        if (!counting || std::ranges::any_of(saves, contradicts) || !isOneEpoch(saves, *counting, role))
            return false;
        behind_.insert(counting->behind);
        // The step of a lone save may be a multiple of its epoch by chance.
        if (saves.size() > 1)
            stepsPerEpoch_.insert(counting->stepsPerEpoch);
        counted_.insert(counted_.end(), saves.begin(), saves.end());
        return true;
    }

    /// Whether each unit of the number is one epoch.
    bool isOneEpoch(std::span<const Numbered> saves, const Counting& counting, NumberRole role) const {
        if (role == NumberRole::Epoch || found_.stepsPerEpoch == std::set{counting.stepsPerEpoch})
            return true;
        const auto differs = [&](const Numbered& save) { return save.number != saves.front().number; };
        const auto shows = [&](const FoundLog& log) {
            return countsEpochs(saves, counting.behind, log.history, saves.front().row->isVouchedFor);
        };
        return (role == NumberRole::Unlabelled || role == NumberRole::Save) && found_.stepsPerEpoch.empty() &&
               std::ranges::any_of(saves, differs) && std::ranges::any_of(found_.logs, shows);
    }

    bool isLogged(const NamedNumber& number, std::int64_t epoch) const {
        const auto hasIt = [&](const auto& named) {
            const Point* point = pointAt(named.second, epoch);
            return isScoreName(named.first) && point != nullptr && number.couldBe(point->value);
        };
        return std::ranges::any_of(found_.logs,
                                   [&](const FoundLog& log) { return std::ranges::any_of(log.history.curves, hasIt); });
    }

    /// The 0.25 of "weights.03-0.25.h5" is too short to prove a row, but where the row is known it shows to be a score.
    void vouchForScoredNames(int behind) {
        const auto isExplained = [&](const Numbered& save) {
            const std::vector<NamedNumber> numbers = fieldsOf(*save.row, run_).numbers;
            const auto scores = std::ranges::count_if(numbers, [&](const NamedNumber& number) {
                return number.precision < 1 && isLogged(number, save.number + behind - 1);
            });
            return scores > 0 && scores + 1 == std::ssize(numbers);
        };
        if (!std::ranges::all_of(counted_, isExplained))
            return;
        for (const Numbered& save : counted_) {
            save.row->isVouchedFor = true;
            save.row->nameCounter = save.number;
        }
    }

    /// EarlyStopping puts the best weights back and leaves the step as it was. So a file with the last step may hold
    /// any epoch's weights, unless its name says that it is the last.
    void dateTheRest(std::int64_t stepsPerEpoch, int behind) {
        double lastRow = 0;
        for (const FoundLog& log : found_.logs) {
            for (const auto& [name, curve] : log.history.curves)
                lastRow = curve.empty() ? lastRow : std::max(lastRow, curve.back().epoch);
        }
        for (Checkpoint& row : run_.checkpoints) {
            const std::int64_t step = row.step.value_or(0);
            const std::int64_t epochs = step / stepsPerEpoch;
            const bool isSameModel = counted_.empty() || counted_.front().row->structure == row.structure;
            const bool mayBeRestored = static_cast<double>(epochs) > lastRow &&
                                       !contains(lowercase(row.name), "last") &&
                                       !contains(lowercase(row.name), "latest");
            if (!row.epoch && row.isWholeModel() && epochs > 0 && step % stepsPerEpoch == 0 && isSameModel &&
                !mayBeRestored && !isNamedAsInput(row.name))
                row.epoch = static_cast<double>(epochs - behind);
        }
    }

    Run& run_;
    const FitLogs& found_;
    std::set<std::int64_t> stepsPerEpoch_;
    std::set<int> behind_;
    std::vector<Numbered> counted_;
    bool isInDoubt_ = false; ///< Some names have epochs of which the steps say nothing.
};

} // namespace

void addFitLogs(Run& run, std::vector<FoundLog>& records, const Context& context) {
    FitLogs found = findFitLogs(run, context);
    if (found.logs.empty())
        return;
    const std::optional<int> ahead = EpochFinder(run, found).find();
    for (FoundLog& log : found.logs) {
        if (ahead)
            log.rule = LogMatch{Axis::Epoch, -*ahead, Proof::Rule};
        records.push_back(std::move(log));
    }
}

} // namespace cairn
