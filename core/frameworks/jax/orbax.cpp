#include "core/runs/framework.h"

namespace cairn {

Framework orbaxFramework() {
    return {"orbax"};
}

} // namespace cairn
