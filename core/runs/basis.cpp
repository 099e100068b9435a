#include "core/runs/basis.h"

#include <array>

namespace cairn {

std::string_view nameOf(Basis basis) {
    constexpr std::array names{"stored", "labelled", "guessed"};
    return names.at(static_cast<std::size_t>(basis));
}

} // namespace cairn
