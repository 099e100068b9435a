#include "core/runs/framework.h"

namespace cairn {

Framework flaxFramework() {
    return {"flax"};
}

} // namespace cairn
