#include "core/hosts/hosts.h"

#include "core/base/clock.h"
#include "core/engine/json_rules.h"
#include "core/hosts/call_json.h"
#include "core/storage/address.h"

namespace cairn {

using namespace std::chrono_literals;

nlohmann::json Host::answerIn(const Frame& frame) const {
    nlohmann::json answer;
    try {
        answer = fromJsonText(frame.payload);
    } catch (const nlohmann::json::exception&) {
        throw Error(ErrorCode::Corrupt, "its answer is no JSON", paths.fromHost(std::string("/")));
    }
    paths.fromHost(answer);
    if (frame.kind == FrameKind::Failure)
        throw errorOfJson(answer);
    return answer;
}

Host Hosts::reach(const std::string& path, Insistence insistence, const Context& context) {
    const std::string root(hostRootOf(path));
    std::unique_lock looking(mutex_);
    Slot& slot = slots_[root];
    looking.unlock();

    std::unique_lock lock(slot.connecting, std::defer_lock);
    while (!lock.try_lock())
        pause(10ms, context);
    if (!slot.connection || slot.connection->failure()) {
        const bool mustWait = slot.failure && (slot.failure->code() == ErrorCode::Denied ||
                                               std::chrono::steady_clock::now() - slot.failedAt < 5s);
        if (mustWait && insistence == Insistence::Low)
            throw Error(slot.failure.value());
        try {
            slot.connection = connectTo(root, options_, context);
            slot.failure.reset();
        } catch (const Error& error) {
            slot.failure = error.at(error.code() == ErrorCode::Usage ? "" : root);
            slot.failedAt = std::chrono::steady_clock::now();
            throw Error(*slot.failure);
        }
    }
    return {slot.connection, {sideOf(path), slot.connection->home()}};
}

} // namespace cairn
