#include "core/base/failure_text.h"

#include "core/base/display.h"

#include <sys/resource.h>

#include "core/base/error.h"
#include <new>
#include <system_error>

namespace cairn {
namespace {

std::string memoryAdvice() {
    for (const auto& [resource, command] : {std::pair{RLIMIT_AS, "ulimit -v"}, {RLIMIT_DATA, "ulimit -d"}}) {
        if (rlimit limit{}; ::getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
            return "this process may use only " + formatBytes(limit.rlim_cur) + ", so raise `" + command + "`";
    }
    return "close other programs, or ask for more for this job";
}

} // namespace

Note describeFailure(const std::exception& failure) {
    if (dynamic_cast<const std::bad_alloc*>(&failure) != nullptr)
        return {"there is not enough memory; " + memoryAdvice()};
    const auto* system = dynamic_cast<const std::system_error*>(&failure);
    if (system != nullptr && system->code() == std::errc::resource_unavailable_try_again)
        return {"no thread can be started, for lack of memory or through `ulimit -u`; " + memoryAdvice()};
    if (const auto* error = dynamic_cast<const Error*>(&failure))
        return {error->what(), error->advice()};
    return {failure.what()};
}

} // namespace cairn
