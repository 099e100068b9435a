#include "core/frameworks/shared/labelled_values.h"

#include "core/base/text.h"

namespace cairn {

std::map<std::string, double> labelledValues(std::string_view line) {
    constexpr std::size_t mostValues = 200;
    constexpr std::size_t longestName = 100;
    constexpr std::string_view dash = " - ";
    std::map<std::string, double> values;
    for (std::string_view rest : split(line, ',')) {
        while (!rest.empty() && values.size() < mostValues) {
            const std::string_view pair = rest.substr(0, rest.find(dash));
            rest.remove_prefix(std::min(pair.size() + dash.size(), rest.size()));
            const std::size_t colon = pair.find(": ");
            const auto value = colon <= longestName ? parseNumber(trimmed(pair.substr(colon + 1))) : std::nullopt;
            if (value)
                values.emplace(trimmed(pair.substr(0, colon)), *value);
        }
    }
    return values;
}

} // namespace cairn
