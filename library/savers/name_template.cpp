#include "library/savers/name_template.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

constexpr std::int64_t widestField = 200;

struct Spec {
    char fill = 0;
    char align = 0;
    char sign = 0;
    bool dropsNegativeZero = false;
    bool isAlternate = false;
    std::size_t width = 0;
    char grouping = 0;
    std::optional<int> precision;
    char type = 0;
};

[[noreturn]] void refuse(std::string_view spec) {
    throw Error(ErrorCode::Usage, fmt::format("\"{}\" is not a format spec that fits this value", spec));
}

/// [[fill]align][sign][z][#][0][width][grouping][.precision][type]
Spec parseSpec(std::string_view whole) {
    std::string_view rest = whole;
    const auto take = [&](std::string_view options) {
        const char next = !rest.empty() && contains(options, rest.substr(0, 1)) ? rest.front() : '\0';
        rest.remove_prefix(next != 0 ? 1 : 0);
        return next;
    };
    const auto takeNumber = [&] {
        const std::string_view digits = rest.substr(0, rest.find_first_not_of("0123456789"));
        rest.remove_prefix(digits.size());
        if (!digits.empty() && parseInteger(digits).value_or(INT64_MAX) > widestField)
            refuse(whole);
        return parseInteger(digits);
    };
    Spec spec;
    if (rest.size() > 1 && contains("<>=^", rest.substr(1, 1)))
        spec.fill = take(rest.substr(0, 1));
    spec.align = take("<>=^");
    spec.sign = take("+- ");
    spec.dropsNegativeZero = take("z") != 0;
    spec.isAlternate = take("#") != 0;
    if (spec.fill == 0 && take("0") != 0) {
        spec.fill = '0';
        spec.align = spec.align != 0 ? spec.align : '=';
    }
    spec.width = static_cast<std::size_t>(takeNumber().value_or(0));
    spec.grouping = take(",_");
    if (take(".") != 0)
        spec.precision = static_cast<int>(takeNumber().value_or(-1));
    spec.type = take("bdoxXeEfFgGn%");
    if (!rest.empty() || spec.precision.value_or(0) < 0)
        refuse(whole);
    return spec;
}

bool isIntegerType(char type) {
    return contains("bdoxX", std::string_view(&type, 1));
}

std::string floatDigits(double size, const Spec& spec) {
    const auto with = [&](double value, int precision, char type) {
        return fmt::format(fmt::runtime(fmt::format("{{:{}.{}{}}}", spec.isAlternate ? "#" : "", precision, type)),
                           value);
    };
    if (spec.type == '%')
        return with(100 * size, spec.precision.value_or(6), 'f') + '%';
    if (spec.type != 0)
        return with(size, spec.precision.value_or(6), spec.type == 'n' ? 'g' : spec.type);
    std::string text = spec.precision ? with(size, *spec.precision, 'g') : fmt::format("{}", size);
    if (!std::ranges::all_of(text, isDigit))
        return text;
    // Without a type a float keeps a decimal, and takes an exponent where the precision leaves no room for one.
    if (!spec.precision || std::ssize(text) < *spec.precision)
        return text + ".0";
    const std::size_t exponent = text.size() - 1;
    text.erase(std::max<std::size_t>(text.find_last_not_of('0') + 1, 1));
    return fmt::format("{}{}{}e+{:02}", text.front(), text.size() > 1 ? "." : "", text.substr(1), exponent);
}

/// Zeros that pad a number are grouped along with its digits.
std::string grouped(std::string digits, const Spec& spec, std::size_t padTo) {
    const bool isDecimal = !isIntegerType(spec.type) || spec.type == 'd';
    const std::size_t group = isDecimal ? 3 : 4;
    const std::size_t end =
        std::min(isDecimal ? digits.find_first_not_of("0123456789") : std::string::npos, digits.size());
    if (spec.grouping == 0 || end == 0)
        return digits;
    std::string text = digits.substr(end);
    for (std::size_t count = 0; count < end || text.size() < padTo; ++count) {
        if (count > 0 && count % group == 0)
            text.insert(text.begin(), spec.grouping);
        text.insert(text.begin(), count < end ? digits[end - 1 - count] : '0');
    }
    return text;
}

std::string padded(const std::string& lead, std::string digits, const Spec& spec) {
    const bool padsWithZeros = spec.fill == '0' && spec.align == '=';
    digits = grouped(std::move(digits), spec, padsWithZeros ? spec.width - std::min(spec.width, lead.size()) : 0);
    const std::size_t room = spec.width - std::min(spec.width, lead.size() + digits.size());
    const auto filling = [&](std::size_t count) { return std::string(count, spec.fill != 0 ? spec.fill : ' '); };
    if (spec.align == '=')
        return lead + filling(room) + digits;
    const std::size_t after = spec.align == '<' ? room : spec.align == '^' ? room - room / 2 : 0;
    return filling(room - after) + lead + digits + filling(after);
}

} // namespace

std::string formatAsPython(PythonNumber number, std::string_view text) {
    const Spec spec = parseSpec(text);
    const double value = std::visit([](auto held) { return static_cast<double>(held); }, number);
    const auto* integer = std::get_if<std::int64_t>(&number);
    bool isNegative = std::signbit(value) && !std::isnan(value);
    std::string base;
    std::string digits;
    if (isIntegerType(spec.type) || (integer != nullptr && (spec.type == 0 || spec.type == 'n'))) {
        const std::optional<std::int64_t> whole = integer != nullptr ? *integer : wholeNumber(value);
        if (!whole || spec.precision || spec.dropsNegativeZero)
            refuse(text);
        const char type = isIntegerType(spec.type) ? spec.type : 'd';
        isNegative = *whole < 0;
        digits = fmt::format(fmt::runtime(std::string("{:") + type + '}'), *whole).substr(isNegative ? 1 : 0);
        if (spec.isAlternate && type != 'd')
            base = {'0', type};
    } else {
        digits = floatDigits(std::abs(value), spec);
        isNegative = isNegative && !(spec.dropsNegativeZero && parseNumber(digits.substr(0, digits.find('%'))) == 0);
    }
    const char sign = isNegative ? '-' : spec.sign == '-' ? '\0' : spec.sign;
    return padded(std::string(sign != 0 ? 1 : 0, sign) + base, digits, spec);
}

std::string fillTemplate(std::string_view pattern, train::Position position, const train::Metrics& metrics) {
    std::string name;
    for (std::string_view rest = pattern; !rest.empty();) {
        if (const bool isEscape = rest.starts_with("{{") || rest.starts_with("}}");
            isEscape || (rest.front() != '{' && rest.front() != '}')) {
            name += rest.front();
            rest.remove_prefix(isEscape ? 2 : 1);
            continue;
        }
        const std::size_t end = rest.find('}');
        const std::string_view field = rest.substr(1, end - 1);
        const std::string key(field.substr(0, field.find(':')));
        if (end == 0 || end == std::string_view::npos || key.empty() || contains(field, "{"))
            throw Error(ErrorCode::Usage,
                        fmt::format("the braces in the filename \"{}\" do not each hold a name", pattern));
        PythonNumber value = key == "epoch" ? position.epoch : key == "step" ? position.step : 0;
        if (const auto found = metrics.find(key); found != metrics.end() && key != "epoch" && key != "step")
            value = found->second;
        name += key + '=' + formatAsPython(value, field.substr(std::min(key.size() + 1, field.size())));
        rest.remove_prefix(end + 1);
    }
    return name;
}

} // namespace cairn
