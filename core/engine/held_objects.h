/// The plans, surveys and watches that a local engine keeps for its front end, each under a number.
#pragma once

#include "core/engine/results.h"

#include <any>
#include <mutex>

namespace cairn {

/// Safe from several threads. An object lives on after its release for as long as a call uses it.
class HeldObjects {
public:
    template <class Object>
    HeldId hold(std::shared_ptr<Object> object) {
        const std::lock_guard lock(mutex_);
        objects_[++lastId_] = std::move(object);
        return lastId_;
    }

    template <class Object>
    std::shared_ptr<Object> find(HeldId id) {
        const std::lock_guard lock(mutex_);
        const auto found = objects_.find(id);
        return unwrapped<Object>(found != objects_.end() ? found->second : std::any());
    }

    /// Finds and releases in one step, so that only one of two callers gets it.
    template <class Object>
    std::shared_ptr<Object> take(HeldId id) {
        return unwrapped<Object>(release(id));
    }

    /// Returns the object, so that it is destroyed outside the lock.
    std::any release(HeldId id) {
        const std::lock_guard lock(mutex_);
        auto node = objects_.extract(id);
        return node ? std::move(node.mapped()) : std::any();
    }

    void releaseAll() {
        std::map<HeldId, std::any> released;
        const std::lock_guard lock(mutex_);
        released.swap(objects_);
    }

private:
    template <class Object>
    static std::shared_ptr<Object> unwrapped(const std::any& held) {
        if (const auto* object = std::any_cast<std::shared_ptr<Object>>(&held))
            return *object;
        throw Error(ErrorCode::NotFound, "that plan or scan is no longer held, so it has to be made again");
    }

    std::mutex mutex_;
    std::map<HeldId, std::any> objects_;
    HeldId lastId_ = 0;
};

} // namespace cairn
