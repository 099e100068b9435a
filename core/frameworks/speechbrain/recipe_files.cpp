#include "core/frameworks/speechbrain/recipe_files.h"

#include "core/base/text.h"
#include "core/frameworks/shared/labelled_values.h"
#include "core/runs/logs/logged_points.h"
#include "core/storage/text_file.h"

namespace cairn {
namespace {

/// The string that follows `argument` in the line, alone or first in a list; or "".
std::string_view literalAfter(std::string_view line, std::string_view argument) {
    const std::size_t at = line.substr(0, line.find('#')).find(argument);
    if (at == std::string_view::npos)
        return {};
    line.remove_prefix(at + argument.size());
    const std::size_t quote = line.find_first_not_of(" =[");
    if (quote == std::string_view::npos || !contains("\"'", line.substr(quote, 1)))
        return {};
    return line.substr(quote + 1, line.find(line[quote], quote + 1) - quote - 1);
}

} // namespace

History parseRecipeLog(std::string_view text, const Context& context) {
    LoggedPoints points;
    // A last line without its end may stop in the middle of a number.
    text = text.substr(0, text.rfind('\n') + 1);
    while (!text.empty()) {
        context.throwIfStopped();
        auto values = labelledValues(takeLine(text));
        const auto counter = values.extract(values.contains("epoch") ? "epoch" : "Epoch");
        const auto epoch = counter ? wholeNumber(counter.mapped()) : std::nullopt;
        if (!epoch)
            continue;
        for (const auto& [name, value] : values)
            points.add(name, {*epoch, value, counter.mapped()});
    }
    History history;
    history.axis = Axis::Epoch;
    history.curves = points.curves();
    history.tidy();
    return history;
}

std::vector<RecipeKey> findRecipeKeys(std::string_view code) {
    std::vector<RecipeKey> keys;
    for (const std::string_view ending : {"_key", "_keys"}) {
        for (std::string_view rest = code; !rest.empty();) {
            const std::string_view line = takeLine(rest);
            if (const auto lowest = literalAfter(line, "min" + std::string(ending)); !lowest.empty())
                keys.push_back({std::string(lowest), Mode::Min});
            if (const auto highest = literalAfter(line, "max" + std::string(ending)); !highest.empty())
                keys.push_back({std::string(highest), Mode::Max});
        }
    }
    return keys;
}

} // namespace cairn
