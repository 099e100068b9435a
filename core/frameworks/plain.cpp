/// Any other checkpoints, such as those of a home-made loop. All that is known of them comes from the general rules.
#include "core/runs/framework.h"

namespace cairn {

Framework plainFramework() {
    Framework plain{"plain"};
    plain.takesAnyFolder = true;
    return plain;
}

} // namespace cairn
