/// How a fact about a run is known, and what to say where it is not.
#pragma once

#include "core/base/error.h"
#include <cstdint>
#include <string>
#include <string_view>

namespace cairn {

/// A guess may keep a file or order a listing. It never removes a file, and is never given as an answer.
enum class Basis : std::uint8_t {
    Stored,   ///< A file or a framework's record says so.
    Labelled, ///< A name or a log's column labels it, or the user does.
    Guessed,
};

std::string_view nameOf(Basis basis);

/// Why Cairn does not act.
struct Doubt {
    std::string cause;
    Remedy remedy = Remedy::None;
    std::string example; ///< A pattern or a metric that would fit, where one is known.

    Advice advice() const { return {remedy, example}; }
    Note note() const { return {cause, advice()}; }
    Error refusalAt(const std::string& path) const { return {ErrorCode::Usage, cause, path, advice()}; }
    bool operator==(const Doubt&) const = default;
};

} // namespace cairn
