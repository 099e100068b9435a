#include "core/runs/naming/labelled_numbers.h"

#include "core/base/text.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/naming/metric_names.h"

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

/// A word, a number, or a barrier, which is neither.
struct Token {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string word; ///< In lower case.
    std::optional<NamedNumber> number;
    bool isTaken = false; ///< A word that labels a number, or a number that has a label.
};

std::size_t skipDigits(std::string_view text, std::size_t at) {
    return std::min(text.find_first_not_of("0123456789", at), text.size());
}

bool hasDigitAt(std::string_view text, std::size_t at) {
    return at < text.size() && isDigit(text[at]);
}

bool isSeparatorAt(std::string_view text, std::size_t at) {
    return at < text.size() && contains("-_. :", text.substr(at, 1));
}

/// A date and a time, as in "2024-05-01_12-59-00", rise only when they are read as one number.
std::optional<NamedNumber> timeAt(std::string_view text, std::size_t begin) {
    constexpr std::size_t dateDigits = 8;
    constexpr std::size_t timeDigits = 14;
    std::string digits;
    std::size_t end = begin;
    for (std::size_t at = begin; hasDigitAt(text, at) && digits.size() < timeDigits; at = end + 1) {
        const std::size_t length = skipDigits(text, at) - at;
        if (length % 2 != 0 || (at == begin && length < 4))
            break;
        digits += text.substr(at, length);
        end = at + length;
        if (!isSeparatorAt(text, end) && text.substr(end, 1) != "T")
            break;
    }
    if (digits.size() < dateDigits || !digits.starts_with("20"))
        return std::nullopt;
    const auto month = parseInteger(digits.substr(4, 2));
    const auto day = parseInteger(digits.substr(6, 2));
    if (month < 1 || month > 12 || day < 1 || day > 31)
        return std::nullopt;
    return NamedNumber{.value = parseNumber(digits).value_or(0), .begin = begin, .end = end};
}

NamedNumber numberAt(std::string_view text, std::size_t begin) {
    if (const auto time = timeAt(text, begin))
        return *time;
    std::size_t end = skipDigits(text, begin);
    const bool isOneDigit = end == begin + 1;
    if (text.substr(end, 1) == "." && hasDigitAt(text, end + 1))
        end = skipDigits(text, end + 1);
    if (isOneDigit && text.substr(end, 2) == "e-" && hasDigitAt(text, end + 2))
        end = skipDigits(text, end + 2);
    const std::string_view digits = text.substr(begin, end - begin);
    NamedNumber number{{}, parseNumber(digits).value_or(NAN), precisionOf(digits), NumberRole::Unlabelled, begin, end};
    // A dash is a sign only where something else separates it from the word before.
    if (begin >= 2 && text[begin - 1] == '-' && isSeparatorAt(text, begin - 2)) {
        number.value = -number.value;
        --number.begin;
    }
    const bool isWholeWord = end + 1 >= text.size() || !isLetter(text[end + 1]);
    if (end < text.size() && contains("kKM", text.substr(end, 1)) && isWholeWord) {
        number.value = std::round(number.value * (text[end] == 'M' ? 1e6 : 1e3));
        number.precision = 1;
        ++number.end;
    }
    return number;
}

Token wordAt(std::string_view text, std::size_t begin) {
    const auto isLower = [](char c) { return c >= 'a' && c <= 'z'; };
    std::size_t end = begin + 1;
    while (end < text.size() && isLetter(text[end]) && (isLower(text[end]) || !isLower(text[end - 1])))
        ++end;
    // The digits of "f1_0.91" and "top1_76.2" are part of the metric's name.
    const std::size_t digitsEnd = skipDigits(text, end);
    const bool scoreFollows =
        isSeparatorAt(text, digitsEnd) && text[digitsEnd] != '.' && hasDigitAt(text, digitsEnd + 1);
    const std::string code = lowercase(text.substr(begin, digitsEnd - begin));
    if (scoreFollows && isOneOf(code, {"f1", "r2", "top1", "top5", "acc1", "acc5", "map50", "ap50", "bleu4"}))
        end = digitsEnd;
    return {begin, end, lowercase(text.substr(begin, end - begin))};
}

std::vector<Token> tokenize(std::string_view text) {
    std::vector<Token> tokens;
    for (std::size_t at = 0; at < text.size();) {
        if (isDigit(text[at])) {
            const NamedNumber number = numberAt(text, at);
            tokens.push_back({number.begin, number.end, {}, number});
        } else if (isLetter(text[at])) {
            tokens.push_back(wordAt(text, at));
        } else if (text[at] == '|') {
            tokens.push_back({at, at + 1});
        } else {
            ++at;
            continue;
        }
        at = tokens.back().end;
    }
    return tokens;
}

/// Pairs words with the numbers beside them. Indices are signed, since both ends of the name are looked past.
class Labeller {
public:
    explicit Labeller(std::string_view stem) : stem_(stem), tokens_(tokenize(stem)) {}

    std::vector<NamedNumber> run() {
        for (const auto pass : {&Labeller::labelIdentity, &Labeller::labelTouchingCounter, &Labeller::labelCounter,
                                &Labeller::labelSave, &Labeller::labelScore}) {
            for (std::ptrdiff_t i = 0; i < std::ssize(tokens_); ++i) {
                if (!wordOf(i).empty())
                    (this->*pass)(i);
            }
        }
        std::vector<NamedNumber> numbers;
        for (const Token& token : tokens_) {
            if (token.number)
                numbers.push_back(*token.number);
        }
        return numbers;
    }

private:
    bool exists(std::ptrdiff_t i) const { return i >= 0 && i < std::ssize(tokens_); }
    /// Empty unless the token is a word that labels nothing yet.
    std::string_view wordOf(std::ptrdiff_t i) const {
        return exists(i) && !tokens_[i].isTaken ? std::string_view(tokens_[i].word) : "";
    }
    bool isFreeNumber(std::ptrdiff_t i) const { return exists(i) && tokens_[i].number && !tokens_[i].isTaken; }
    bool isFreeCount(std::ptrdiff_t i) const {
        return isFreeNumber(i) && tokens_[i].number->precision == 1 && tokens_[i].number->value >= 0;
    }
    bool touchesNext(std::ptrdiff_t i) const {
        return exists(i) && exists(i + 1) && tokens_[i].end == tokens_[i + 1].begin;
    }
    bool isCounterWord(std::ptrdiff_t i) const { return meansEpoch(wordOf(i)) || meansStep(wordOf(i)); }
    /// The 18 of "resnet18_epoch" belongs to its own word.
    bool standsAlone(std::ptrdiff_t i) const { return !touchesNext(i - 1) || meansModel(wordOf(i - 1)); }

    void bind(std::ptrdiff_t word, std::ptrdiff_t number, NumberRole role) {
        tokens_[number].number->role = role;
        tokens_[number].isTaken = true;
        tokens_[word].isTaken = true;
    }

    void bindCounter(std::ptrdiff_t word, std::ptrdiff_t number) {
        NumberRole role = meansEpoch(wordOf(word)) ? NumberRole::Epoch : NumberRole::Step;
        // "epochs100" is how long a training was set to run.
        if (wordOf(word) == "epochs" && number > word)
            role = NumberRole::Unlabelled;
        bind(word, number, role);
    }

    void labelIdentity(std::ptrdiff_t i) {
        if (identifiesModel(wordOf(i)) && isFreeNumber(i + 1))
            bind(i, i + 1, NumberRole::Identity);
    }

    void labelTouchingCounter(std::ptrdiff_t i) {
        if (!isCounterWord(i))
            return;
        if (touchesNext(i) && isFreeCount(i + 1))
            bindCounter(i, i + 1);
        else if (touchesNext(i - 1) && isFreeCount(i - 1))
            bindCounter(i, i - 1);
    }

    /// Labels follow their numbers in "3_epoch_500_steps", which ends with a label, but not in "3_epoch_5".
    bool labelsFollow(std::ptrdiff_t i) const {
        while (isFreeCount(i + 1) && isCounterWord(i + 2))
            i += 2;
        return !isFreeCount(i + 1);
    }

    void labelCounter(std::ptrdiff_t i) {
        if (!isCounterWord(i))
            return;
        if (isFreeCount(i - 1) && standsAlone(i - 1) && labelsFollow(i))
            bindCounter(i, i - 1);
        else if (isFreeCount(i + 1))
            bindCounter(i, i + 1);
    }

    void labelSave(std::ptrdiff_t i) {
        if (meansSave(wordOf(i)) && isFreeCount(i + 1))
            bind(i, i + 1, NumberRole::Save);
    }

    /// The word, with those before it that qualify it, as the name spells them.
    std::string metricEndingAt(std::ptrdiff_t last) const {
        std::ptrdiff_t first = last;
        // The "mAP" of a name splits at its capital.
        if (wordOf(first - 1) == "m" && touchesNext(first - 1))
            --first;
        while (!wordOf(first - 1).empty() && qualifiesMetric(wordOf(first - 1)))
            --first;
        return std::string(stem_.substr(tokens_[first].begin, tokens_[last].end - tokens_[first].begin));
    }

    bool couldBeScore(std::ptrdiff_t i, const std::string& metric) const {
        const NamedNumber& number = *tokens_[i].number;
        // The dash of "reward-120.5" may be a sign.
        const bool followsDash = number.begin > 0 && stem_[number.begin - 1] == '-';
        const std::string lower = lowercase(metric);
        if (followsDash && (contains(lower, "reward") || contains(lower, "r2")))
            return false;
        // "loss2" and "prec16" are likelier to be settings.
        return number.precision < 1 || isHeldOut(metric) || (number.value >= 10 && contains(lower, "acc"));
    }

    void labelScore(std::ptrdiff_t i) {
        if (wordOf(i).size() < 2)
            return;
        const std::string metric = metricEndingAt(i);
        if (!isScoreName(metric))
            return;
        if (isOneOf(wordOf(i + 1), {"nan", "inf"})) {
            Token& token = tokens_[i + 1];
            token.number = {{}, parseNumber(token.word).value_or(NAN), 0, NumberRole::Score, token.begin, token.end};
            token.word.clear();
        }
        const bool followsNumber = touchesNext(i - 1) && isFreeNumber(i - 1) && !touchesNext(i);
        const std::ptrdiff_t number = followsNumber ? i - 1 : i + 1;
        if (!isFreeNumber(number) || !couldBeScore(number, metric))
            return;
        tokens_[number].number->name = metric;
        bind(i, number, NumberRole::Score);
    }

    std::string_view stem_;
    std::vector<Token> tokens_;
};

} // namespace

std::vector<NamedNumber> findLabelledNumbers(std::string_view stem) {
    return Labeller(stem).run();
}

} // namespace cairn
