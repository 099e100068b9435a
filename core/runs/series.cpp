#include "core/runs/series.h"

#include "core/base/text.h"
#include "core/runs/naming/apply_name.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/order.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <utility>

namespace cairn {
namespace {

/// The members of an ensemble are numbered one by one, and three of them stop at rising epochs one time in six.
constexpr std::size_t fewestToShowARise = 3;
constexpr std::size_t fewestIndicesToShowARise = 5;

struct Member {
    Checkpoint* row;
    NameFields fields;

    double numberAt(std::size_t column) const { return fields.numbers[column].value; }
    std::string digitsAt(std::size_t column) const {
        const NamedNumber& number = fields.numbers[column];
        return row->name.substr(number.begin, number.end - number.begin);
    }
};

/// Checkpoints that may be one series. Unless a framework vouches for them, their names have the same columns of
/// numbers.
using Group = std::vector<Member>;

/// The metrics that something other than a name gives.
std::vector<std::string> knownMetricsOf(const Run& run) {
    std::set<std::string> names{run.monitor};
    for (const Checkpoint& row : run.checkpoints) {
        for (const auto& [name, metric] : row.metrics) {
            if (metric.source != MetricSource::Filename)
                names.insert(name);
        }
    }
    return {names.begin(), names.end()};
}

std::optional<std::int64_t> finestCounterOf(const NameFields& fields) {
    if (fields.step)
        return fields.step;
    return fields.epoch ? fields.epoch : fields.save;
}

void noteName(Checkpoint& row, const NameFields& fields) {
    row.nameShape = replaceNumbers(row.name, fields, [](std::size_t) { return "#"; });
    if (!row.isVouchedFor)
        row.nameCounter = finestCounterOf(fields);
    auto first = std::ranges::find_if(fields.numbers, &NamedNumber::isCounter);
    if (first == fields.numbers.end())
        first = std::ranges::find(fields.numbers, NumberRole::Unlabelled, &NamedNumber::role);
    if (first != fields.numbers.end())
        row.firstNumber = first->value;
    if (row.basis == Basis::Guessed && (row.hasCounter() || isNamedLast(row.name)))
        row.basis = Basis::Labelled;
}

/// What has to be equal before the numbers in two names are worth comparing.
std::string groupKeyOf(const Member& member) {
    const Checkpoint& row = *member.row;
    std::string key = fmt::format("{}/{}/{}/", row.structure, row.generation, row.training);
    for (const char* name : {"fold", "seed", "rank", "member"}) {
        if (const auto stored = row.numbers.find(name); stored != row.numbers.end())
            key += fmt::format("{} {}/", name, stored->second);
    }
    for (std::size_t column = 0; column < member.fields.numbers.size(); ++column) {
        const NumberRole role = member.fields.numbers[column].role;
        const bool isVersion = row.isVouchedFor && member.fields.numbers[column].begin > 0 &&
                               row.name[member.fields.numbers[column].begin - 1] == 'v';
        if (role == NumberRole::Identity && !isVersion)
            key += member.digitsAt(column) + '/';
        else if (!row.isVouchedFor)
            key += fmt::format("role {}/", static_cast<int>(role));
    }
    if (!row.isVouchedFor)
        key += fmt::format("{}/{}/{}", row.epoch.has_value(), row.step.has_value(), row.nameShape);
    return key;
}

std::size_t countValues(const Group& group, std::size_t column) {
    std::set<std::string> values;
    for (const Member& member : group)
        values.insert(member.digitsAt(column));
    return values.size();
}

template <class Holds>
bool holdsForNeighbours(const Group& oldestFirst, Holds holds) {
    return std::ranges::adjacent_find(oldestFirst, std::not_fn(holds)) == oldestFirst.end();
}

/// "0.6102" in the name of a file that stores a score of 0.61024, or "61.02".
bool isStoredScore(const Group& group, std::size_t column) {
    const auto isScoreOfAll = [&](const auto& named) {
        return std::ranges::all_of(group, [&](const Member& member) {
            const NamedNumber& number = member.fields.numbers[column];
            const auto score = member.row->score(named.first);
            const bool isWhole = number.precision >= 1;
            return score && ((!isWhole && number.couldBe(*score)) || number.couldBe(100 * *score));
        });
    };
    return std::ranges::any_of(group.front().row->metrics, [&](const auto& named) {
        return named.second.source != MetricSource::Filename && isScoreOfAll(named);
    });
}

/// The number is the counter itself, perhaps counted from another start or in thousands.
bool followsCounter(const Group& group, std::size_t column) {
    const auto follows = [&](const auto& counterOf) {
        const auto offset = [&](const Member& member) { return counterOf(*member.row) - member.numberAt(column); };
        const auto ratio = [&](const Member& member) { return counterOf(*member.row) / member.numberAt(column); };
        const bool isShifted = std::abs(offset(group.front())) <= 1 &&
                               holdsForNeighbours(group, [&](auto& a, auto& b) { return offset(a) == offset(b); });
        return isShifted || holdsForNeighbours(group, [&](auto& a, auto& b) { return ratio(a) == ratio(b); });
    };
    return follows([](const Checkpoint& row) { return row.epoch.value_or(NAN); }) ||
           follows([](const Checkpoint& row) { return row.step ? static_cast<double>(*row.step) : NAN; });
}

/// Whether the same distance in the counter always lies between two numbers.
bool risesEvenly(const Group& oldestFirst, std::size_t column) {
    std::set<double> slopes;
    for (std::size_t i = 1; i < oldestFirst.size(); ++i) {
        const Checkpoint& a = *oldestFirst[i - 1].row;
        const Checkpoint& b = *oldestFirst[i].row;
        const double distance =
            a.step && b.step ? static_cast<double>(*b.step - *a.step) : b.epoch.value_or(0) - a.epoch.value_or(0);
        if (const double rise = oldestFirst[i].numberAt(column) - oldestFirst[i - 1].numberAt(column); rise != 0)
            slopes.insert(distance / rise);
    }
    return slopes.size() == 1;
}

/// Whether a rise is more than chance could well have made of several trainings.
bool isConvincing(const Group& oldestFirst, std::size_t column) {
    const std::size_t values = countValues(oldestFirst, column);
    if (followsCounter(oldestFirst, column) || (values >= fewestToShowARise && risesEvenly(oldestFirst, column)))
        return true;
    const double range = oldestFirst.back().numberAt(column) - oldestFirst.front().numberAt(column);
    const bool areIndices = range < static_cast<double>(values);
    return values >= (areIndices ? fewestIndicesToShowARise : fewestToShowARise) &&
           holdsForNeighbours(oldestFirst, [](auto& a, auto& b) { return a.row->settings == b.row->settings; });
}

/// The ranks or seeds of `checkpoint_0` to `checkpoint_3` all store one moment. A run of one epoch may too.
bool storesOneMoment(const Group& group) {
    const Checkpoint& first = *group.front().row;
    return (first.step || first.epoch > 1) && holdsForNeighbours(group, [](const Member& a, const Member& b) {
               return a.row->epoch == b.row->epoch && a.row->step == b.row->step;
           });
}

bool risesWithCounter(const Group& oldestFirst, std::size_t column) {
    const bool isWhole = std::ranges::all_of(
        oldestFirst, [&](const Member& member) { return member.fields.numbers[column].precision >= 1; });
    if (!isWhole || !oldestFirst.front().row->hasCounter())
        return false;
    const bool rises = holdsForNeighbours(oldestFirst, [&](const Member& a, const Member& b) {
        return isSameMoment(*a.row, *b.row) ? a.numberAt(column) == b.numberAt(column)
                                            : a.numberAt(column) < b.numberAt(column);
    });
    return rises && isConvincing(oldestFirst, column);
}

/// Whether the numbers of a column can all belong to the saves of one model.
bool fitsOneModel(const Group& oldestFirst, std::size_t column, bool stepsLead) {
    const NamedNumber& sample = oldestFirst.front().fields.numbers[column];
    if (sample.role == NumberRole::Save && storesOneMoment(oldestFirst))
        return false;
    if (sample.isCounter()) {
        const bool mayRestart = oldestFirst.front().row->epoch && sample.role == NumberRole::Step && !stepsLead;
        return mayRestart || holdsForNeighbours(oldestFirst, [&](const Member& a, const Member& b) {
                   return a.numberAt(column) <= b.numberAt(column);
               });
    }
    if (sample.role != NumberRole::Score)
        return isStoredScore(oldestFirst, column) || risesWithCounter(oldestFirst, column);
    // The "dice0.5" and "dice0.7" of one epoch are likelier to be two settings than two scores.
    return isHeldOut(sample.name) || holdsForNeighbours(oldestFirst, [&](auto& a, auto& b) {
               return !isSameMoment(*a.row, *b.row) || a.digitsAt(column) == b.digitsAt(column);
           });
}

/// The pattern that would make one series of the group.
std::string suggestPattern(const Group& group) {
    const Member& sample = group.front();
    bool needsCounter = !sample.row->hasCounter();
    std::set<std::string> used;
    return replaceNumbers(sample.row->name, sample.fields, [&](std::size_t column) {
        const NamedNumber& number = sample.fields.numbers[column];
        if (countValues(group, column) == 1)
            return sample.digitsAt(column);
        std::string field = number.name;
        if (field.empty())
            field = number.precision < 1 ? "score" : "n";
        // A counter in the name would have to agree with a stored one that moves.
        const bool mayCount = sample.row->basis != Basis::Stored || storesOneMoment(group);
        if (number.isCounter() && mayCount)
            field = number.role == NumberRole::Epoch ? "epoch" : "step";
        else if (field == "n" && std::exchange(needsCounter, false))
            field = "epoch";
        while (!used.insert(field).second)
            field += '_';
        return '{' + field + '}';
    });
}

Doubt doubtOver(const Group& group) {
    const bool isCounted = group.front().row->hasCounter();
    return {isCounted ? "a number in its name does not rise with its counter, so it may tell models apart"
                      : "nothing says whether the number in its name counts saves or tells models apart",
            Remedy::Pattern, suggestPattern(group)};
}

bool countersDisagree(Group group) {
    if (!group.front().row->epoch || !group.front().row->step)
        return false;
    std::ranges::sort(group, {}, [](const Member& member) { return std::pair(member.row->step, member.row->epoch); });
    return !holdsForNeighbours(group, [](const Member& a, const Member& b) { return a.row->epoch <= b.row->epoch; });
}

/// Whether steps lead, for a group whose epochs and steps disagree. Nothing where neither is shown to.
std::optional<bool> evidenceThatStepsLead(const Group& group) {
    const NameFields& fields = group.front().fields;
    if (fields.epoch && !fields.step)
        return false;
    if (group.front().row->numbers.contains("global_step") && fields.step)
        return true;
    std::map<std::optional<std::int64_t>, std::optional<double>> epochAtStep;
    for (const Member& member : group) {
        // A step that comes round again counts within its epoch.
        if (epochAtStep.emplace(member.row->step, member.row->epoch).first->second != member.row->epoch)
            return false;
    }
    return std::nullopt;
}

class SeriesFinder {
public:
    explicit SeriesFinder(Run& run) : run_(run) {
        const std::vector<std::string> known = knownMetricsOf(run);
        for (Checkpoint& row : run.checkpoints) {
            Member member{&row, fieldsOf(row, run, known)};
            noteName(row, member.fields);
            if (row.holds == Holding::Model)
                groups_[groupKeyOf(member)].push_back(std::move(member));
        }
    }

    void run() {
        chooseLeadingCounter();
        for (auto& [key, group] : groups_) {
            std::ranges::stable_sort(group, {}, [&](const Member& member) { return momentOf(*member.row, run_); });
            if (group.front().row->isVouchedFor)
                number(group);
            else
                divide(group, std::nullopt);
        }
        markVisitors();
    }

private:
    /// Steps and epochs can be compared only among checkpoints that all have them, so the commoner counter leads.
    void chooseLeadingCounter() {
        std::size_t withStep = 0;
        std::size_t withEpoch = 0;
        for (const auto& [key, group] : groups_) {
            for (const Member& member : group) {
                withStep += member.row->step ? 1 : 0;
                withEpoch += member.row->epoch ? 1 : 0;
            }
            if (!group.front().row->isVouchedFor && countersDisagree(group) && evidenceThatStepsLead(group) == false)
                run_.stepsLead = false;
        }
        run_.stepsLead = run_.stepsLead && withStep >= withEpoch;
    }

    /// Of the columns that tell models apart, the one with the fewest values, since the others may fit within those.
    std::optional<std::size_t> dividingColumn(const Group& group) const {
        std::optional<std::size_t> found;
        std::size_t fewest = SIZE_MAX;
        for (std::size_t column = 0; column < group.front().fields.numbers.size(); ++column) {
            const std::size_t values = countValues(group, column);
            if (values > 1 && values < fewest && !fitsOneModel(group, column, run_.stepsLead)) {
                found = column;
                fewest = values;
            }
        }
        return found;
    }

    void divide(const Group& group, std::optional<Doubt> doubt) {
        const auto column = dividingColumn(group);
        if (!column) {
            const bool isUnordered = countersDisagree(group) && evidenceThatStepsLead(group) != run_.stepsLead;
            for (const Member& member : group) {
                member.row->seriesDoubt = group.size() == 1 ? doubt : std::nullopt;
                if (isUnordered)
                    member.row->basis = Basis::Guessed;
            }
            return number(group);
        }
        std::map<std::string, Group> parts;
        for (const Member& member : group)
            parts[member.digitsAt(*column)].push_back(member);
        if (!doubt)
            doubt = doubtOver(group);
        const bool isSetting = std::ranges::any_of(parts, [](const auto& named) { return named.second.size() > 1; });
        for (const Member& member : group) {
            // What stays the same from save to save is no score, whatever it is called.
            const auto metric = member.row->metrics.find(member.fields.numbers[*column].name);
            if (isSetting && metric != member.row->metrics.end() && metric->second.source == MetricSource::Filename &&
                isScoreName(metric->first))
                member.row->metrics.erase(metric);
        }
        for (const auto& [digits, part] : parts)
            divide(part, doubt);
    }

    /// A lone file without a counter in its name is a visitor where it is called one, or is of another architecture
    /// than every series there.
    void markVisitors() {
        std::set<std::uint64_t> trained;
        for (const auto& [key, group] : groups_) {
            if (group.size() > 1 && group.front().row->hasCounter())
                trained.insert(group.front().row->structure);
        }
        for (const auto& [key, group] : groups_) {
            Checkpoint& row = *group.front().row;
            if (trained.empty() || group.size() > 1 || row.nameCounter || row.isVouchedFor || isNamedBest(row.name) ||
                isNamedLast(row.name))
                continue;
            row.isVisitor = isNamedAsInput(row.name) || (!trained.contains(row.structure) && !row.problem);
        }
    }

    void number(const Group& group) {
        ++seriesCount_;
        for (const Member& member : group)
            member.row->series = seriesCount_;
    }

    Run& run_;
    std::map<std::string, Group> groups_;
    std::size_t seriesCount_ = 0;
};

} // namespace

void assignSeries(Run& run) {
    SeriesFinder(run).run();
}

} // namespace cairn
