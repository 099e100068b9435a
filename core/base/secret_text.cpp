#include "core/base/secrets.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <optional>

namespace cairn {
namespace {

using namespace std::string_view_literals;

/// How many letters and digits in a row make a token, and no longer a word.
constexpr std::size_t shortestToken = 16;
constexpr std::size_t longestUserInfo = 2048;
constexpr std::string_view spaceAndQuotes = " \t\r\n\"'";

/// No ordinary word starts with one of these.
constexpr std::array tokenPrefixes{"sk-proj-"sv,    "sk-ant-"sv,   "sk-or-"sv, "sk-svcacct-"sv, "glpat-"sv,
                                   "github_pat_"sv, "xoxb-"sv,     "xoxp-"sv,  "xoxa-"sv,       "xapp-"sv,
                                   "AIza"sv,        "ya29."sv,     "eyJ"sv,    "wandb_v1_"sv,   "pypi-AgE"sv,
                                   "nvapi-"sv,      "dckr_pat_"sv, "GOCSPX-"sv};
/// A run's name can start with one of these too, so a token needs an unbroken run of letters and digits after it.
constexpr std::array shortTokenPrefixes{"hf_"sv,      "hf_oauth_"sv, "api_org_"sv, "sk-"sv,  "sk_live_"sv,
                                        "sk_test_"sv, "rk_live_"sv,  "ghp_"sv,     "gho_"sv, "ghu_"sv,
                                        "ghs_"sv,     "ghr_"sv,      "AKIA"sv,     "ASIA"sv, "npm_"sv,
                                        "dapi"sv,     "gsk_"sv,      "r8_"sv,      "xai-"sv};

/// Whoever knows what follows one of these can post there.
constexpr std::array webhookStarts{"hooks.slack.com/services/"sv, "discord.com/api/webhooks/"sv,
                                   "api.telegram.org/bot"sv};

/// A part of a text.
struct Range {
    std::size_t start;
    std::size_t end;
};

bool isAlphanumeric(char c) {
    return isLetter(c) || isDigit(c);
}

bool isNameCharacter(char c) {
    return isAlphanumeric(c) || c == '_' || c == '-' || c == '.';
}

std::size_t findAny(std::string_view text, std::string_view marks, std::size_t from) {
    return std::min(text.find_first_of(marks, from), text.size());
}

std::size_t skipAny(std::string_view text, std::string_view marks, std::size_t from) {
    return std::min(text.find_first_not_of(marks, from), text.size());
}

bool startsUnbroken(std::string_view text) {
    return text.size() >= shortestToken && std::ranges::all_of(text.substr(0, shortestToken), isAlphanumeric);
}

bool isWellKnownToken(std::string_view word) {
    const auto startsLong = [&](std::string_view prefix) {
        return word.starts_with(prefix) && word.size() >= prefix.size() + shortestToken;
    };
    const auto startsRandom = [&](std::string_view prefix) {
        return word.starts_with(prefix) && startsUnbroken(word.substr(prefix.size()));
    };
    return std::ranges::any_of(tokenPrefixes, startsLong) || std::ranges::any_of(shortTokenPrefixes, startsRandom);
}

/// The password in "user:password@host", or a token that stands alone before the host.
std::optional<Range> secretInUrl(std::string_view text, std::size_t authority) {
    std::string_view url = text.substr(authority, longestUserInfo);
    url = url.substr(0, url.find_first_of(spaceAndQuotes));
    const std::string_view beforePath = url.substr(0, url.find('/'));
    const std::size_t colon = beforePath.find(':');
    std::size_t at = beforePath.rfind('@');
    // A secret key can have slashes in it, but digits after the colon are a port.
    if (at == std::string_view::npos && colon != std::string_view::npos && !parseInteger(beforePath.substr(colon + 1)))
        at = url.find('@');
    if (at == std::string_view::npos)
        return std::nullopt;
    if (startsUnbroken(url) || isWellKnownToken(url.substr(0, at)))
        return Range{authority, authority + at};
    return colon < at && colon + 1 < at ? std::optional(Range{authority + colon + 1, authority + at}) : std::nullopt;
}

/// The password in "user:password@host" with no scheme before it, as a database's address or a part of a `Path`.
std::optional<Range> secretInLogin(std::string_view text, std::size_t colon) {
    const std::string_view rest = text.substr(colon + 1, longestUserInfo);
    const std::size_t at = rest.find_first_of("@/, \t\r\n\"'");
    if (at == 0 || at == std::string_view::npos || rest[at] != '@')
        return std::nullopt;
    // Neither an image's digest nor a metric such as "val:recall@10" is a host.
    const std::string_view host = rest.substr(at + 1, 4);
    const bool isHost = !host.empty() && host != "sha2" && (isLetter(host[0]) || contains(host, "."));
    return isHost ? std::optional(Range{colon + 1, colon + 1 + at}) : std::nullopt;
}

std::size_t endOfBrackets(std::string_view text, std::size_t start) {
    std::size_t depth = 0;
    for (std::size_t i = start; i < text.size(); ++i) {
        if (contains("[{(", text.substr(i, 1)))
            ++depth;
        else if (contains("]})", text.substr(i, 1)) && --depth == 0)
            return i + 1;
    }
    return text.size();
}

/// The quote can have backslashes before it, where JSON lies inside JSON. One with more of them is part of the value.
Range quotedValue(std::string_view text, std::size_t start, std::size_t quote) {
    const std::string_view closing = text.substr(start, quote + 1 - start);
    std::size_t end = text.find(closing, quote + 1);
    while (end != std::string_view::npos && text[end - 1] == '\\')
        end = text.find(closing, end + 1);
    return {quote + 1, std::min(end, text.size())};
}

/// The value that starts here, without its quotes. A bare one runs to the first of `ends`.
Range valueAt(std::string_view text, std::size_t start, std::string_view ends) {
    const std::size_t quote = skipAny(text, "\\", start);
    if (quote < text.size() && (text[quote] == '"' || text[quote] == '\''))
        return quotedValue(text, start, quote);
    if (start < text.size() && contains("[{(", text.substr(start, 1)))
        return {start, endOfBrackets(text, start)};
    return {start, findAny(text, ends, start)};
}

/// The value in `name=value`, `"name": "value"`, `--name value` or `'--name', 'value'`.
std::optional<Range> valueOfName(std::string_view text, Range name) {
    const std::size_t afterQuote = skipAny(text, "\\\"'", name.end);
    const std::size_t mark = skipAny(text, " \t", afterQuote);
    if (mark == text.size())
        return std::nullopt;
    const std::size_t afterMark = skipAny(text, " \t", mark + 1);
    if (text[mark] == '=') {
        const bool isInQuery = name.start > 0 && contains("?&", text.substr(name.start - 1, 1));
        return valueAt(text, afterMark, isInQuery ? " \t\r\n\"'&" : spaceAndQuotes);
    }
    if (text[mark] == ':')
        return valueAt(text, afterMark, afterQuote > name.end ? ",}\r\n" : "\r\n");
    const bool isFlag = text[name.start] == '-';
    const bool isQuoted = afterQuote > name.end;
    const bool hasNextArgument = isQuoted ? text[mark] == ',' : mark > name.end;
    if (!isFlag || !hasNextArgument)
        return std::nullopt;
    const Range value = valueAt(text, isQuoted ? afterMark : mark, spaceAndQuotes);
    return text.substr(value.start).starts_with("--") ? std::nullopt : std::optional(value);
}

bool isSettingOrCount(std::string_view value, Secrecy secrecy) {
    return isOneOf(lowercase(trimmed(value.substr(0, 8))), {"true", "false", "null", "none"}) ||
           (secrecy != Secrecy::Certain && parseNumber(value));
}

std::optional<Range> secretOfName(std::string_view text, Range name) {
    const std::string_view word = text.substr(name.start, name.end - name.start);
    const bool canHaveValue =
        word.starts_with('-') || (name.end < text.size() && contains("=:\"'\\ \t", text.substr(name.end, 1)));
    if (!canHaveValue)
        return std::nullopt;
    const bool isSignature = isOneOf(word, {"sig", "Signature", "X-Amz-Signature", "X-Goog-Signature"});
    const Secrecy secrecy = isSignature ? Secrecy::Possible : secrecyOfName(word);
    const std::optional<Range> range = secrecy != Secrecy::None ? valueOfName(text, name) : std::nullopt;
    if (!range)
        return std::nullopt;
    const std::string_view value = text.substr(range->start, range->end - range->start);
    return isSecret(value, secrecy) && !isSettingOrCount(value, secrecy) ? range : std::nullopt;
}

/// The secret that a word is, or that it announces.
std::optional<Range> secretAt(std::string_view text, Range range) {
    const std::string_view word = text.substr(range.start, range.end - range.start);
    const std::string_view rest = text.substr(range.start);
    if (isWellKnownToken(word))
        return range;
    if (word == "-----BEGIN" && contains(rest.substr(0, 50), "PRIVATE KEY"))
        return Range{range.start, text.size()};
    if (text.substr(range.end).starts_with("://"))
        return secretInUrl(text, range.end + 3);
    if (const auto password = text.substr(range.end).starts_with(':') ? secretInLogin(text, range.end) : std::nullopt)
        return password;
    for (const std::string_view start : webhookStarts) {
        if (rest.starts_with(start))
            return Range{range.start + start.size(), findAny(text, spaceAndQuotes, range.start + start.size())};
    }
    // As in "Bearer TOKEN" and "wandb login KEY".
    if (isOneOf(word, {"Bearer", "bearer", "login"}) && text.substr(range.end).starts_with(' ')) {
        const Range next{range.end + 1, findAny(text, spaceAndQuotes, range.end + 1)};
        if (next.end - next.start >= 8 && text[next.start] != '-')
            return next;
    }
    return secretOfName(text, range);
}

} // namespace

std::string maskSecrets(std::string_view text, Secrecy secrecy) {
    if (isSecret(text, secrecy))
        return std::string(secretMask);
    std::string masked;
    std::size_t copied = 0;
    for (std::size_t start = 0; start < text.size();) {
        std::size_t end = start;
        while (end < text.size() && isNameCharacter(text[end]))
            ++end;
        if (end == start) {
            ++start;
        } else if (const std::optional<Range> secret = secretAt(text, {start, end})) {
            masked.append(text.substr(copied, secret->start - copied)).append(secretMask);
            copied = secret->end;
            start = secret->end;
        } else {
            start = end;
        }
    }
    return masked.append(text.substr(copied));
}

std::string maskUrlPasswords(std::string_view text) {
    std::string masked(text);
    for (std::size_t at = masked.find("://"); at != std::string::npos; at = masked.find("://", at + 1)) {
        if (const std::optional<Range> secret = secretInUrl(masked, at + 3))
            masked.replace(secret->start, secret->end - secret->start, secretMask);
    }
    return masked;
}

} // namespace cairn
