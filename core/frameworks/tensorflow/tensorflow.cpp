#include "core/runs/framework.h"

namespace cairn {

Framework tensorflowFramework() {
    return {"tensorflow"};
}

} // namespace cairn
