#include "core/base/secrets.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <span>

namespace cairn {
namespace {

using Words = std::span<const std::string>;
using namespace std::string_view_literals;

constexpr std::size_t longestName = 200;
constexpr std::size_t longestPlainWord = 11;

/// These name a secret wherever they end a name.
constexpr std::array secretNouns{"password"sv,   "passwd"sv, "passphrase"sv,    "passcode"sv,      "secret"sv,
                                 "credential"sv, "creds"sv,  "authorization"sv, "authorisation"sv, "cookie"sv};

/// These make a secret of the "key" or "token" after them.
constexpr std::array grantWords{
    "api"sv,        "access"sv,      "auth"sv,    "secret"sv,  "private"sv, "session"sv,      "refresh"sv,
    "bearer"sv,     "security"sv,    "license"sv, "licence"sv, "signing"sv, "encryption"sv,   "decryption"sv,
    "account"sv,    "client"sv,      "app"sv,     "master"sv,  "admin"sv,   "subscription"sv, "service"sv,
    "ssh"sv,        "sas"sv,         "jwt"sv,     "bot"sv,     "deploy"sv,  "hub"sv,          "hf"sv,
    "wandb"sv,      "huggingface"sv, "comet"sv,   "neptune"sv, "mlflow"sv,  "clearml"sv,      "openai"sv,
    "anthropic"sv,  "github"sv,      "gitlab"sv,  "slack"sv,   "aws"sv,     "azure"sv,        "kaggle"sv,
    "databricks"sv, "telegram"sv};

bool isGrantWord(std::string_view word) {
    return std::ranges::find(grantWords, word) != grantWords.end() || word == "oauth";
}

bool isSecretNoun(std::string_view word) {
    return std::ranges::any_of(secretNouns, [&](std::string_view noun) {
        return word.ends_with(noun) || (word.ends_with('s') && word.substr(0, word.size() - 1).ends_with(noun));
    });
}

/// As in `pad_token`, which names a piece of a vocabulary.
bool isVocabularyWord(std::string_view word) {
    return isOneOf(word, {"pad",     "padding", "eos",   "bos",   "sos",    "eot",         "eod",     "unk",
                          "unknown", "oov",     "sep",   "cls",   "class",  "mask",        "blank",   "start",
                          "end",     "stop",    "image", "video", "audio",  "vision",      "added",   "special",
                          "prefix",  "suffix",  "next",  "per",   "first",  "placeholder", "last",    "initializer",
                          "max",     "min",     "num",   "word",  "prompt", "delimiter",   "modifier"});
}

/// As in `sort_key`, which names a field.
bool isFieldWord(std::string_view word) {
    return isOneOf(word, {"best",  "sort",   "monitor", "metric", "score",   "loss",  "label",   "target",
                          "input", "output", "image",   "text",   "caption", "stage", "feature", "state",
                          "dict",  "model",  "data",    "column", "group",   "cache", "primary", "index",
                          "mask",  "cond",   "weight",  "split",  "prompt",  "rng",   "prng",    "checkpoint"});
}

/// As in `password_file`, which says something about a secret without holding it.
bool isDescription(std::string_view word) {
    return isOneOf(word, {"file", "filename", "path", "dir", "name", "env", "var", "type", "length", "len", "size",
                          "dim", "count", "mode", "method"});
}

/// Also parts what was written as one word, such as "apikey", and leaves out numbering and a closing "value".
std::vector<std::string> wordsOfName(std::string_view name) {
    std::vector<std::string> found;
    for (std::string word : words(name.substr(name.size() - std::min(name.size(), longestName)))) {
        word.erase(word.find_last_not_of("0123456789") + 1);
        for (const std::string_view noun : {"key", "keys", "token", "tokens"}) {
            if (!word.ends_with(noun))
                continue;
            const std::string start = word.substr(0, word.size() - noun.size());
            const auto* grant = std::ranges::find_if(grantWords, [&](auto known) { return start.ends_with(known); });
            if (grant != grantWords.end()) {
                found.emplace_back(*grant);
                word = noun;
            }
        }
        if (!word.empty())
            found.push_back(std::move(word));
    }
    while (found.size() > 1 && isOneOf(found.back(), {"value", "str", "string", "json", "base", "b", "hex", "hash"}))
        found.pop_back();
    return found;
}

Secrecy secrecyOfLastWord(Words all) {
    const std::string& last = all.back();
    const std::string_view before = all.size() > 1 ? std::string_view(all[all.size() - 2]) : "";
    if (isSecretNoun(last) || isOneOf(last, {"auth", "bearer", "jwt"}))
        return Secrecy::Certain;
    if (isOneOf(last, {"token", "key"}) && isGrantWord(before))
        return Secrecy::Certain;
    if (last == "token" && before.empty())
        return Secrecy::Certain;
    if (last == "token")
        return isVocabularyWord(before) ? Secrecy::None : Secrecy::Possible;
    if (last == "key")
        return isFieldWord(before) ? Secrecy::None : Secrecy::Possible;
    if (isOneOf(last, {"pass", "pwd", "pw"})) {
        const bool isComputation = isOneOf(before, {"forward", "backward", "first", "second", "single", "two", "multi",
                                                    "low", "high", "band", "per", "num", "n"});
        return isComputation ? Secrecy::None : Secrecy::Certain;
    }
    return isOneOf(last, {"pat", "dsn", "webhook"}) ? Secrecy::Possible : Secrecy::None;
}

/// As in `api_key_staging`, `token_github` and `access_tokens`.
bool mentionsSecret(Words all) {
    for (std::size_t i = 0; i < all.size(); ++i) {
        const bool followsGrant = i > 0 && isGrantWord(all[i - 1]);
        const bool precedesGrant = i + 1 < all.size() && isGrantWord(all[i + 1]);
        if (isSecretNoun(all[i]) || all[i] == "webhook")
            return true;
        if (isOneOf(all[i], {"key", "keys", "token", "tokens"}) && (followsGrant || precedesGrant))
            return true;
    }
    return false;
}

/// Such as "image", "[PAD]" or "<|im_end|>".
bool isPlainWord(std::string_view text) {
    const bool isBracketed =
        (text.starts_with('<') && text.ends_with('>')) || (text.starts_with('[') && text.ends_with(']'));
    if (isBracketed)
        return text.size() <= 40;
    const auto isPlain = [](char c) { return (c >= 'a' && c <= 'z') || c == '_' || c == '/'; };
    return text.size() <= 2 || (text.size() <= longestPlainWord && std::ranges::all_of(text, isPlain));
}

} // namespace

Secrecy secrecyOfName(std::string_view name) {
    const std::vector<std::string> all = wordsOfName(name);
    if (all.empty() || isDescription(all.back()))
        return Secrecy::None;
    const Secrecy secrecy = secrecyOfLastWord(all);
    return secrecy == Secrecy::None && mentionsSecret(all) ? Secrecy::Possible : secrecy;
}

Secrecy secrecyOfItem(std::string_view before, std::string_view item, std::size_t listSize) {
    if (item.starts_with("--") || before.size() > longestName || contains(before, "="))
        return Secrecy::None;
    if (before.starts_with('-'))
        return secrecyOfName(before);
    return listSize == 2 && secrecyOfName(before) == Secrecy::Certain ? Secrecy::Certain : Secrecy::None;
}

bool isValueOfRecord(std::string_view key, std::size_t recordSize) {
    constexpr std::size_t largestRecord = 4;
    return key == "value" && recordSize <= largestRecord;
}

bool isSecret(std::string_view text, Secrecy secrecy) {
    if (secrecy == Secrecy::None || text.empty())
        return false;
    return secrecy == Secrecy::Certain || !isPlainWord(text);
}

} // namespace cairn
