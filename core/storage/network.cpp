#include "core/storage/network.h"

#include "core/base/threads/parallel.h"
#include "core/storage/address.h"
#include "core/storage/file_system.h"

#include <algorithm>

namespace cairn {

void NetworkFailures::note(const Error& error, const Context& context) {
    if (!context.failures)
        return;
    const std::lock_guard lock(context.failures->mutex_);
    Tally& tally = context.failures->tally_;
    ++tally.failures;
    if (error.code() == ErrorCode::Io)
        ++tally.outages;
    tally.last = error;
}

NetworkFailures::Tally NetworkFailures::tallyOf(const Context& context) {
    if (!context.failures)
        return {};
    const std::lock_guard lock(context.failures->mutex_);
    return context.failures->tally_;
}

void NetworkCheck::requireNoFailure() const {
    if (const auto now = NetworkFailures::tallyOf(context_); now.failures > before_.failures)
        throw Error(*now.last);
}

void NetworkCheck::requireNoOutage() const {
    if (const auto now = NetworkFailures::tallyOf(context_); now.outages > before_.outages)
        throw Error(*now.last);
}

FullRead& FullRead::add(const std::string& path, std::uint64_t bytes) {
    if (capabilitiesOf(path, context_).isSlow)
        bytes_ += bytes;
    return *this;
}

void FullRead::announce() const {
    if (bytes_ > 0 && context_.onFullRead)
        context_.onFullRead(bytes_, context_.stop);
}

ParallelLoop loopForReading(std::span<const std::string> paths, const Context& context) {
    const auto isSlow = [&](const std::string& path) { return capabilitiesOf(path, context).isSlow; };
    if (std::ranges::none_of(paths, isSlow))
        return parallelFor;
    return std::ranges::all_of(paths, isInBucket) ? overlappedBucketFor : overlappedFor;
}

} // namespace cairn
