#include "core/ops/prune/prune_plan.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace cairn {

void PruneRules::requireValid() const {
    if (!hasRule())
        throw Error(ErrorCode::Usage, "no rule says what to keep", {}, {Remedy::ChooseRule});
    if (keepEvery && *keepEvery <= 0)
        throw Error(ErrorCode::Usage, "keeping every so many steps needs a positive number of steps");
}

std::chrono::seconds parseDuration(std::string_view text) {
    constexpr std::string_view units = "smhdw";
    constexpr std::array<double, 5> seconds{1, 60, 3600, 86400, 7 * 86400};
    constexpr double century = 100 * 366 * 86400.0;
    const std::string lower = lowercase(trimmed(text));
    double total = 0;
    std::string_view rest = lower;
    do {
        const std::size_t end = rest.find_first_of(units);
        const auto amount = end != std::string_view::npos ? parseNumber(trimmed(rest.substr(0, end))) : std::nullopt;
        if (!amount || std::isnan(*amount) || *amount < 0)
            throw Error(ErrorCode::Usage, fmt::format("\"{}\" is not a duration such as 90m, 12h, 2d or 1w", text));
        total += *amount * seconds.at(units.find(rest[end]));
        rest.remove_prefix(end + 1);
    } while (!rest.empty());
    return std::chrono::seconds(static_cast<std::int64_t>(std::min(total, century)));
}

std::string_view nameOf(Action action) {
    constexpr std::array<std::string_view, 3> names{"keep", "slim", "remove"};
    return names.at(static_cast<std::size_t>(action));
}

bool PlanItem::isProtected() const {
    return std::ranges::any_of(reasons, isProtection, &Reason::why);
}

std::vector<Note> PlanItem::reasonNotes() const {
    std::vector<Note> notes;
    notes.reserve(reasons.size());
    for (const Reason& reason : reasons)
        notes.push_back(reason.doubt ? reason.doubt->note() : Note{reason.text});
    return notes;
}

std::vector<std::string> PruneDecisions::allWarnings() const {
    std::vector<std::string> all = warnings;
    for (const RunPlan& run : runs) {
        for (const std::string& warning : run.warnings)
            all.push_back(runs.size() > 1 ? run.run->path + ": " + warning : warning);
    }
    return all;
}

std::vector<Doubt> PruneDecisions::doubts() const {
    std::vector<Doubt> all;
    for (const RunPlan& run : runs) {
        for (const PlanItem& item : run.items) {
            for (const Reason& reason : item.reasons) {
                if (reason.doubt && std::ranges::find(all, *reason.doubt) == all.end())
                    all.push_back(*reason.doubt);
            }
        }
    }
    return all;
}

std::size_t PruneDecisions::count(Action action) const {
    std::size_t total = 0;
    for (const RunPlan& run : runs)
        total += static_cast<std::size_t>(std::ranges::count(run.items, action, &PlanItem::action));
    return total;
}

std::string PruneDecisions::summary() const {
    const std::size_t slimmed = count(Action::Slim);
    const std::size_t changed = slimmed + count(Action::Remove);
    std::size_t models = 0;
    for (const RunPlan& run : runs)
        models += run.run->modelCount();
    if (changed == 0)
        return fmt::format("Nothing to prune: {} kept", formatCount(models, "checkpoint"));
    return fmt::format("{} {} and keep {}, which frees {}", slimmed > 0 ? "Slim" : "Remove",
                       formatCount(changed, "checkpoint"), models - changed, formatBytes(bytesFreed));
}

} // namespace cairn
