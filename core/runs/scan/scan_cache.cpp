#include "core/runs/scan/scan_cache.h"

namespace cairn {

const void* ScanCache::find(std::type_index type, const std::string& key, const Maker& make, const Context& context) {
    std::unique_lock whole(mutex_);
    Slot& slot = slots_[{type, key}];
    whole.unlock();

    const std::lock_guard making(slot.making);
    if (!slot.result && !slot.failure) {
        const DependencyRecorder recorder(slot.seen, context);
        try {
            slot.result = make(recorder.context());
        } catch (const Error& error) {
            slot.failure = error;
        }
    }
    for (const auto& [path, info] : slot.seen.paths())
        noteDependency(path, info, context);
    if (slot.failure)
        throw Error(*slot.failure);
    return slot.result.get();
}

} // namespace cairn
