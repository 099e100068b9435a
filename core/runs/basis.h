#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// How a fact about a run is known, and what to say where it is not.
namespace cairn {

/// A guess may keep a file or order a listing. It never removes a file, and is never given as an answer.
enum class Basis : std::uint8_t {
    Stored,   ///< A file or a framework's record says so.
    Labelled, ///< A name or a log's column labels it, or the user does.
    Guessed,
};

std::string_view nameOf(Basis basis);

/// What the user can state in order to settle a guess.
enum class Remedy : std::uint8_t { None, Pattern, Metric, Mode, NameOne };

/// Why Cairn does not act.
struct Doubt {
    std::string cause;
    Remedy remedy = Remedy::None;
    std::string example; ///< A pattern or a metric that would fit, where one is known.

    /// What to type, or "".
    std::string advice() const;
    /// The cause, and then the flag that settles it.
    std::string withFlag() const;
    bool operator==(const Doubt&) const = default;
};

} // namespace cairn
