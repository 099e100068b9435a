/// The table in which a front end puts each remedy into its own words.
#pragma once

#include "core/base/remedy.h"

#include <span>
#include <string_view>

namespace cairn {

struct Wording {
    Remedy remedy;
    std::string_view plain;
    std::string_view withDetail; ///< Used where the advice has a detail, which takes the place of the braces.
};

/// "" for a remedy that the table lacks.
std::string wordedBy(std::span<const Wording> table, const Advice& advice);

} // namespace cairn
