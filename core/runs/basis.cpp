#include "core/runs/basis.h"

#include <fmt/format.h>

#include <array>

namespace cairn {

std::string_view nameOf(Basis basis) {
    constexpr std::array names{"stored", "labelled", "guessed"};
    return names.at(static_cast<std::size_t>(basis));
}

std::string Doubt::advice() const {
    switch (remedy) {
    case Remedy::Pattern:
        if (example.empty())
            return "name a checkpoint, or say what the numbers in names mean with --pattern";
        return fmt::format("if these are saves of one model, say so with --pattern '{}'", example);
    case Remedy::Metric:
        return fmt::format("--metric {} ranks by it all the same", example);
    case Remedy::Mode:
        return "pass --mode min or --mode max";
    case Remedy::NameOne:
        return "name the checkpoint that you mean";
    case Remedy::None:
        break;
    }
    return {};
}

std::string Doubt::withFlag() const {
    return remedy == Remedy::None ? cause : cause + "; " + advice();
}

} // namespace cairn
