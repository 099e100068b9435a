#include "core/base/context.h"

namespace cairn {

Context::Context() = default;

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): An empty context allocates nothing.
const Context localOnly;

Context Context::reportingTo(std::function<void(Progress)> listener) const {
    Context changed = *this;
    changed.onProgress = std::move(listener);
    return changed;
}

Context Context::stoppedBy(std::stop_token token) const {
    Context changed = *this;
    changed.stop = std::move(token);
    return changed;
}

Context Context::forListing() const {
    Context changed = *this;
    changed.isListing = true;
    changed.onFullRead = {};
    return changed;
}

Context Context::forBrowsing() const {
    Context changed = *this;
    changed.trustsIndex = true;
    return changed;
}

} // namespace cairn
