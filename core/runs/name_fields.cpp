#include "core/runs/name_fields.h"

#include "core/io/path.h"
#include "core/io/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace cairn {
namespace {

constexpr std::string_view separators = "-_,;. /";

bool isSeparator(char c) {
    return separators.find(c) != std::string_view::npos;
}

bool endsWithName(std::string_view text, std::string_view name) {
    return !name.empty() && text.ends_with(name) &&
           (text.size() == name.size() || isSeparator(text[text.size() - name.size() - 1]));
}

/// `text` runs from the previous value up to the equals sign.
std::string_view keyIn(std::string_view text, bool isWhole, std::span<const std::string> knownMetrics) {
    std::string_view key;
    for (const std::string& known : knownMetrics) {
        if (known.size() > key.size() && endsWithName(text, known))
            key = text.substr(text.size() - known.size());
    }
    if (!key.empty())
        return key;
    for (const std::string_view counter : {"epoch", "step"}) {
        if (isWhole && endsWithName(lowercase(text), counter))
            return counter;
    }
    text = text.substr(text.find_last_of("-, ") + 1);
    return text.substr(std::min(text.find_first_not_of(separators), text.size()));
}

double precisionOf(std::string_view number) {
    const std::size_t exponent = std::min(number.find_first_of("eE"), number.size());
    const std::size_t point = number.find('.');
    const auto decimals = point < exponent ? static_cast<double>(exponent - point - 1) : 0;
    return std::pow(10.0,
                    (exponent < number.size() ? parseNumber(number.substr(exponent + 1)).value_or(0) : 0) - decimals);
}

void parseAssignments(std::string_view rest, std::span<const std::string> knownMetrics, NameFields& fields) {
    for (std::size_t equals = rest.find('='); equals != std::string_view::npos; equals = rest.find('=')) {
        const std::string_view before = rest.substr(0, equals);
        rest.remove_prefix(equals + 1);
        rest.remove_prefix(std::min(rest.find_first_not_of(' '), rest.size()));
        double value = 0;
        const auto parsed = std::from_chars(rest.data(), rest.data() + rest.size(), value);
        const std::string_view number(rest.data(), parsed.ptr);
        if (parsed.ec != std::errc() ||
            (!std::isfinite(value) && rest.size() > number.size() && isLetter(rest[number.size()])))
            continue;
        rest.remove_prefix(number.size());
        const auto whole = wholeNumber(value);
        const std::string_view key = keyIn(before, whole && precisionOf(number) >= 1, knownMetrics);
        if (key == "epoch")
            fields.epoch = whole;
        else if (isOneOf(key, {"step", "global_step"}))
            fields.step = whole;
        else if (!key.empty())
            fields.metrics.push_back({std::string(key), value, precisionOf(number)});
    }
}

void parseCounters(std::string_view stem, NameFields& fields) {
    const auto parts = words(stem);
    for (std::size_t i = 0; i < parts.size(); ++i) {
        const std::string_view word = parts[i];
        const std::size_t digits = std::min(word.find_first_of("0123456789"), word.size());
        const bool isSplit = digits == word.size() && i + 1 < parts.size();
        const auto number = parseInteger(isSplit ? parts[i + 1] : word.substr(digits));
        const std::string_view label = word.substr(0, digits);
        if (number && !fields.epoch && isOneOf(label, {"epoch", "ep"}))
            fields.epoch = number;
        else if (number && !fields.step && isOneOf(label, {"step", "steps", "iter", "iteration", "it"}))
            fields.step = number;
    }
}

} // namespace

bool NamedNumber::couldBe(double exact) const {
    if (!std::isfinite(value) || !std::isfinite(exact))
        return !std::isfinite(value) && !std::isfinite(exact);
    return std::abs(exact - value) <= 0.5001 * precision + 2e-7 * std::abs(exact);
}

NameFields parseName(std::string_view name, std::span<const std::string> knownMetrics) {
    // A suffix is all letters, which the decimals of a name without one are not.
    const std::string suffix = fileSuffix(name);
    if (suffix.size() > 1 && std::ranges::all_of(suffix.substr(1), isLetter))
        name.remove_suffix(suffix.size());
    NameFields fields;
    parseAssignments(name, knownMetrics, fields);
    if (!contains(name, "="))
        parseCounters(name, fields);
    return fields;
}

void applyName(Checkpoint& checkpoint, const NameFields& fields) {
    if (!checkpoint.epoch && fields.epoch)
        checkpoint.epoch = static_cast<double>(*fields.epoch);
    if (!checkpoint.step)
        checkpoint.step = fields.step;
    for (const NamedNumber& metric : fields.metrics) {
        if (metric.value != 0)
            checkpoint.offerMetric(metric.name, metric.value, MetricSource::Filename);
        else if (!checkpoint.score(metric.name))
            checkpoint.notes.push_back("The zero for " + metric.name +
                                       " in its name is ignored: that is how a metric that was never logged prints.");
    }
}

} // namespace cairn
