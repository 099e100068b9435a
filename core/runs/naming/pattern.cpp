#include "core/runs/naming/pattern.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/runs/naming/file_words.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t longestNumber = 40;

NumberRole roleOf(std::string_view field) {
    if (field == "epoch")
        return NumberRole::Epoch;
    if (field == "step")
        return NumberRole::Step;
    return identifiesModel(lowercase(field)) ? NumberRole::Identity : NumberRole::Score;
}

/// The longest number at `begin` that the next literal text follows.
std::optional<NamedNumber> numberBefore(std::string_view name, std::size_t begin, std::string_view next,
                                        bool isCounter) {
    for (std::size_t end = std::min(name.size(), begin + longestNumber); end > begin; --end) {
        const std::string_view digits = name.substr(begin, end - begin);
        if (!name.substr(end).starts_with(next) || (isCounter && !std::ranges::all_of(digits, isDigit)))
            continue;
        if (const auto value = parseNumber(digits); value && (!isCounter || wholeNumber(*value)))
            return NamedNumber{.value = *value, .precision = precisionOf(digits), .begin = begin, .end = end};
    }
    return std::nullopt;
}

} // namespace

NamePattern::NamePattern(std::string text) : text_(std::move(text)) {
    const auto refuse = [&](std::string_view cause) {
        throw Error(ErrorCode::Usage,
                    fmt::format("the pattern \"{}\" {}; write it like model_{{epoch}}.pt", text_, cause));
    };
    std::string_view rest = text_;
    for (std::size_t open = rest.find('{'); open != std::string_view::npos; open = rest.find('{')) {
        const std::size_t close = rest.find('}');
        if (close == std::string_view::npos || close < open || rest.find('{', open + 1) < close)
            refuse("has unbalanced braces");
        const std::string_view inside = rest.substr(open + 1, close - open - 1);
        const std::string name(trimmed(inside.substr(0, inside.find(':'))));
        if (name.empty())
            refuse("has a field without a name");
        if (open == 0 && !fields_.empty())
            refuse("has two fields with nothing between them");
        if (std::ranges::find(fields_, name, &Field::name) != fields_.end())
            refuse("has the field " + name + " twice");
        fields_.push_back({std::string(rest.substr(0, open)), name, roleOf(name)});
        rest.remove_prefix(close + 1);
    }
    if (contains(rest, "}"))
        refuse("has unbalanced braces");
    if (fields_.empty())
        refuse("has no field");
    tail_ = rest;
}

std::optional<NameFields> NamePattern::match(std::string_view name) const {
    std::vector<NamedNumber> numbers;
    std::size_t at = 0;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
        const Field& field = fields_[i];
        if (!name.substr(at).starts_with(field.before))
            return std::nullopt;
        const std::string& next = i + 1 < fields_.size() ? fields_[i + 1].before : tail_;
        const bool isCounter = field.role == NumberRole::Epoch || field.role == NumberRole::Step;
        auto number = numberBefore(name, at + field.before.size(), next, isCounter);
        if (!number)
            return std::nullopt;
        number->name = field.name;
        number->role = field.role;
        at = number->end;
        numbers.push_back(std::move(*number));
    }
    if (name.substr(at) != tail_)
        return std::nullopt;
    NameFields fields = NameFields::from(std::move(numbers));
    fields.isFromPattern = true;
    return fields;
}

} // namespace cairn
