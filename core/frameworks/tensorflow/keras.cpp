#include "core/runs/framework.h"

namespace cairn {

Framework kerasFramework() {
    return {"keras"};
}

} // namespace cairn
