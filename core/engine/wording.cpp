#include "core/engine/wording.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {

std::string wordedBy(std::span<const Wording> table, const Advice& advice) {
    const auto found = std::ranges::find(table, advice.remedy, &Wording::remedy);
    if (found == table.end())
        return {};
    if (advice.detail.empty() || found->withDetail.empty())
        return std::string(found->plain);
    return fmt::format(fmt::runtime(found->withDetail), advice.detail);
}

} // namespace cairn
