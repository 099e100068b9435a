#include "core/base/read_context.h"

#include "core/storage/rclone/address.h"

#include <utility>

namespace cairn {
namespace {

thread_local const ReadContext* currentContext = nullptr;

} // namespace

const ReadContext& ReadContext::current() {
    static const ReadContext none;
    return currentContext != nullptr ? *currentContext : none;
}

ReadContext ReadContext::forListing() {
    return {current().stop, {}, true, current().trustsIndex};
}

ReadContext ReadContext::forBrowsing() {
    ReadContext context = current();
    context.trustsIndex = true;
    return context;
}

ReadContext::Scope::Scope(ReadContext context)
    : context_(std::move(context)), outer_(std::exchange(currentContext, &context_)) {}

ReadContext::Scope::~Scope() {
    currentContext = outer_;
}

FullRead& FullRead::add(const std::string& path, std::uint64_t bytes) {
    bytes_ += isRemote(path) ? bytes : 0;
    return *this;
}

void FullRead::announce() const {
    if (bytes_ > 0 && ReadContext::current().onFullRead)
        ReadContext::current().onFullRead(bytes_);
}

ReadAheadBounds& ReadAheadBounds::current() {
    thread_local ReadAheadBounds bounds;
    return bounds;
}

} // namespace cairn
