/// What the runs of one scan share, so that a file which concerns many of them is read once.
#pragma once

#include "core/base/context.h"
#include "core/storage/watch/file_dependencies.h"

#include <typeindex>

namespace cairn {

/// It lasts for one scan, and is safe from several threads.
class ScanCache {
public:
    /// What `make` gave for this key and type, or the `Error` that it threw. Only the first call runs it, but each
    /// caller's context learns what it looked at. The result lasts as long as the cache.
    template <class Result, class Make>
    const Result& once(const std::string& key, const Context& context, Make make) {
        const auto makeShared = [&](const Context& recording) { return std::make_shared<Result>(make(recording)); };
        return *static_cast<const Result*>(find(typeid(Result), key, makeShared, context));
    }

private:
    using Maker = std::function<std::shared_ptr<const void>(const Context&)>;
    struct Slot {
        std::mutex making;
        FileDependencies seen;
        std::shared_ptr<const void> result;
        std::optional<Error> failure;
    };

    const void* find(std::type_index type, const std::string& key, const Maker& make, const Context& context);

    std::mutex mutex_;
    std::map<std::pair<std::type_index, std::string>, Slot> slots_;
};

} // namespace cairn
