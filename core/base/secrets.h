/// Tells passwords, keys and tokens from the settings around them, so that nothing that Cairn shows holds one.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace cairn {

/// What is shown in a secret's place.
constexpr std::string_view secretMask = "<hidden>";

/// What a name says about its value.
enum class Secrecy : std::uint8_t {
    None,     ///< `max_tokens`, `pad_token`, `sort_key`
    Possible, ///< `vendor_key`: it can hold a secret, or a word such as "image"
    Certain,  ///< `hub_token`, `apiKey`, `DB_PASSWORD`
};

Secrecy secrecyOfName(std::string_view name);
/// An item of a list can be named by the one before it, as in `["--token", "…"]` and `("password", "…")`.
Secrecy secrecyOfItem(std::string_view before, std::string_view item, std::size_t listSize);
/// Whether an entry is named by its neighbour "name" or "key", as in `{"name": "HF_TOKEN", "value": "…"}`.
bool isValueOfRecord(std::string_view key, std::size_t recordSize);
/// Whether a text under a name of this secrecy is a secret as a whole.
bool isSecret(std::string_view text, Secrecy secrecy);

/// The text with a mask for each secret in it: a URL's password, the value in `--token=…` or `"api_key": "…"`, and
/// whatever has the shape of a well-known token or a private key.
std::string maskSecrets(std::string_view text, Secrecy secrecy = Secrecy::None);
/// Masks only the passwords of URLs. For messages, where "name: cause" is no setting.
std::string maskUrlPasswords(std::string_view text);

} // namespace cairn
