/// The memory in which the values, tensors and storages of a document live.
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

#include <algorithm>
#include <memory_resource>
#include <span>
#include <string_view>

namespace cairn {

/// Owns everything that a document points to. Destructors are never run, which makes cycles harmless and freeing
/// cheap, so what lives here may own nothing but arena memory.
class Arena final : public std::pmr::memory_resource {
public:
    template <class T, class... Arguments>
    T* make(Arguments&&... arguments) {
        return new (allocate(sizeof(T), alignof(T))) T(std::forward<Arguments>(arguments)...);
    }
    template <class T>
    std::span<T> array(std::size_t count) {
        T* first = static_cast<T*>(allocate(std::max<std::size_t>(count * sizeof(T), 1), alignof(T)));
        std::uninitialized_default_construct_n(first, count);
        return {first, count};
    }
    template <class T>
    std::span<const T> copyOf(std::span<const T> values) {
        const std::span<T> copy = array<T>(values.size());
        std::ranges::copy(values, copy.begin());
        return copy;
    }
    std::string_view copy(std::string_view text) { return {copyOf<char>(text).data(), text.size()}; }

    /// Numbers the containers and objects, so that a walk can mark them in an array.
    std::uint32_t newNodeId() {
        if (nodes_ == limits::objects)
            limits::throwTooManyObjects();
        return nodes_++;
    }
    std::size_t nodeCount() const { return nodes_; }

private:
    void* do_allocate(std::size_t bytes, std::size_t alignment) override {
        used_ += bytes;
        if (used_ > limits::documentMemory)
            throw Error(ErrorCode::Limit, "its metadata needs more than the limit of 2 GiB of memory");
        return memory_.allocate(bytes, alignment);
    }
    void do_deallocate(void* /*pointer*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

    std::pmr::monotonic_buffer_resource memory_{4096};
    std::uint64_t used_ = 0;
    std::uint32_t nodes_ = 0;
};

} // namespace cairn
