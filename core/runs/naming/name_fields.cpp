#include "core/runs/naming/name_fields.h"

#include "core/base/text.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/naming/labelled_numbers.h"
#include "core/runs/naming/metric_names.h"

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

/// The longest of the known metrics that the text ends with, or "".
std::string_view knownKeyIn(std::string_view text, std::span<const std::string> knownMetrics) {
    std::string_view key;
    for (const std::string& known : knownMetrics) {
        if (known.size() > key.size() && endsWithName(text, known))
            key = text.substr(text.size() - known.size());
    }
    return key;
}

/// Ignite joins everything with underscores, so "model_12_val_loss" has a counter before its key.
std::string_view afterCounter(std::string_view key) {
    for (std::size_t at = key.size(); at-- > 1;) {
        const bool endsNumber = key[at] == '_' && isDigit(key[at - 1]);
        const std::string_view head = key.substr(0, at);
        if (endsNumber && isScoreName(key.substr(at + 1)) && !isScoreName(head))
            return key.substr(at + 1);
    }
    return key;
}

struct Key {
    std::string_view text;
    NumberRole role;
};

/// `text` runs from the previous value up to the equals sign.
Key keyIn(std::string_view text, bool isWhole, std::span<const std::string> knownMetrics) {
    const std::string_view lastPart = text.substr(text.find_last_of(separators) + 1);
    const std::string lastWord = lowercase(lastPart);
    const std::string_view known = knownKeyIn(text, knownMetrics);
    if (known.size() > lastPart.size() && known != "global_step")
        return {known, NumberRole::Score};
    if (isWhole && meansEpoch(lastWord) && lastWord != "epochs")
        return {lastPart, NumberRole::Epoch};
    if (isWhole && meansStep(lastWord))
        return {lastPart, NumberRole::Step};
    if (isWhole && meansSave(lastWord))
        return {lastPart, NumberRole::Save};
    if (!known.empty())
        return {known, NumberRole::Score};
    text = text.substr(text.find_last_of("-, ") + 1);
    text = afterCounter(text.substr(std::min(text.find_first_not_of(separators), text.size())));
    if (isScoreName(text))
        return {text, NumberRole::Score};
    return {text, identifiesModel(lastWord) ? NumberRole::Identity : NumberRole::Unlabelled};
}

/// Blanks out of `rest` each field that it reads.
std::vector<NamedNumber> takeAssignments(std::string_view name, std::span<const std::string> knownMetrics,
                                         std::string& rest) {
    std::vector<NamedNumber> found;
    std::size_t previousEnd = 0;
    for (std::size_t equals = name.find('='); equals != std::string_view::npos; equals = name.find('=', previousEnd)) {
        const std::string_view before = name.substr(previousEnd, equals - previousEnd);
        const std::size_t begin = std::min(name.find_first_not_of(' ', equals + 1), name.size());
        previousEnd = begin;
        double value = 0;
        const auto parsed = std::from_chars(name.data() + begin, name.data() + name.size(), value);
        const std::string_view digits(name.data() + begin, parsed.ptr);
        const std::size_t end = begin + digits.size();
        const bool startsWord = !std::isfinite(value) && end < name.size() && isLetter(name[end]);
        if (parsed.ec != std::errc() || startsWord)
            continue;
        previousEnd = end;
        // Lightning prints a monitored counter as "step=8.0".
        const bool isWhole = wholeNumber(value) && precisionOf(digits) >= 0.1;
        const Key key = keyIn(before, isWhole, knownMetrics);
        found.push_back({std::string(key.text), value, precisionOf(digits), key.role, begin, end});
        const std::size_t start = equals - key.text.size();
        rest.replace(start, end - start, end - start, '|');
    }
    return found;
}

std::optional<std::int64_t>& counterOf(NumberRole role, NameFields& fields) {
    if (role == NumberRole::Epoch)
        return fields.epoch;
    return role == NumberRole::Step ? fields.step : fields.save;
}

} // namespace

bool NamedNumber::couldBe(double exact) const {
    if (!std::isfinite(value) || !std::isfinite(exact))
        return !std::isfinite(value) && !std::isfinite(exact);
    return std::abs(exact - value) <= 0.5001 * precision + 2e-7 * std::abs(exact);
}

bool NamedNumber::isCounter() const {
    return role == NumberRole::Epoch || role == NumberRole::Step || role == NumberRole::Save;
}

NameFields NameFields::from(std::vector<NamedNumber> numbers) {
    NameFields fields;
    std::ranges::sort(numbers, {}, &NamedNumber::begin);
    for (NamedNumber& number : numbers) {
        if (!number.isCounter()) {
            if (!number.name.empty())
                fields.metrics.push_back(number);
            continue;
        }
        std::optional<std::int64_t>& counter = counterOf(number.role, fields);
        // Of two numbers with one label, the second has to prove itself like an unlabelled one.
        if (counter)
            number.role = NumberRole::Unlabelled;
        else
            counter = wholeNumber(number.value);
    }
    fields.numbers = std::move(numbers);
    return fields;
}

NameFields parseName(std::string_view name, std::span<const std::string> knownMetrics) {
    name = withoutSuffix(name);
    std::string rest(name);
    std::vector<NamedNumber> numbers = takeAssignments(name, knownMetrics, rest);
    std::ranges::move(findLabelledNumbers(rest), std::back_inserter(numbers));
    return NameFields::from(std::move(numbers));
}

double precisionOf(std::string_view number) {
    const std::size_t exponent = std::min(number.find_first_of("eE"), number.size());
    const std::size_t point = number.find('.');
    const auto decimals = point < exponent ? static_cast<double>(exponent - point - 1) : 0;
    const double power = exponent < number.size() ? parseNumber(number.substr(exponent + 1)).value_or(0) : 0;
    return std::pow(10.0, power - decimals);
}

} // namespace cairn
