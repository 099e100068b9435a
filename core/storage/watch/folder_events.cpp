#include "core/storage/watch/folder_events.h"

#include "core/base/clock.h"

#include <array>

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <unistd.h>

namespace cairn {

FolderEvents::FolderEvents()
    : events_(::inotify_init1(IN_NONBLOCK | IN_CLOEXEC)), interruption_(::eventfd(0, EFD_CLOEXEC)) {}

void FolderEvents::watch(const std::string& folder) {
    ::inotify_add_watch(events_.number(), folder.c_str(), IN_CREATE | IN_DELETE | IN_MODIFY | IN_MOVE | IN_ONLYDIR);
}

void FolderEvents::wait(std::chrono::milliseconds longest, const Context& context) {
    if (interruption_.number() < 0)
        return pause(longest, context);
    const std::stop_callback onStop(context.stop, [this] { ::eventfd_write(interruption_.number(), 1); });
    std::array<pollfd, 2> sources{{{events_.number(), POLLIN, 0}, {interruption_.number(), POLLIN, 0}}};
    ::poll(sources.data(), sources.size(), static_cast<int>(longest.count()));
    std::array<char, 16384> ignored{};
    while (!context.stop.stop_requested() && ::read(events_.number(), ignored.data(), ignored.size()) > 0) {
    }
    context.throwIfStopped();
}

} // namespace cairn
