/// The memory in which the values, tensors and storages of a document live.
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

#include <algorithm>
#include <cstddef>
#include <forward_list>
#include <memory>
#include <memory_resource>
#include <span>
#include <string_view>
#include <utility>

namespace cairn {

/// Owns everything that a document points to. Destructors are never run, which makes cycles harmless and freeing
/// cheap, so what lives here may own nothing but arena memory.
class Arena final : public std::pmr::memory_resource {
public:
    Arena() = default;
    Arena(const Arena&) = delete;
    Arena& operator=(const Arena&) = delete;
    ~Arena() override = default;

    template <class T, class... Arguments>
    T* make(Arguments&&... arguments) {
        static_assert(alignof(T) <= alignof(std::max_align_t));
        return new (take(sizeof(T), alignof(T))) T(std::forward<Arguments>(arguments)...);
    }
    template <class T>
    std::span<T> array(std::size_t count) {
        T* first = static_cast<T*>(take(std::max<std::size_t>(count * sizeof(T), 1), alignof(T)));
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
    /// A pickle asks for several small pieces for each tensor, so the usual case is inline and makes no call.
    void* take(std::size_t bytes, std::size_t alignment) {
        if (std::align(alignment, bytes, next_, left_) == nullptr)
            startBlock(bytes);
        left_ -= bytes;
        return std::exchange(next_, static_cast<char*>(next_) + bytes);
    }
    /// The block is aligned for any type.
    void startBlock(std::size_t leastBytes);

    void* do_allocate(std::size_t bytes, std::size_t alignment) override { return take(bytes, alignment); }
    void do_deallocate(void* /*pointer*/, std::size_t /*bytes*/, std::size_t /*alignment*/) override {}
    bool do_is_equal(const memory_resource& other) const noexcept override { return this == &other; }

    std::forward_list<std::unique_ptr<char[]>> blocks_; // NOLINT(modernize-avoid-c-arrays): they are not zeroed.
    void* next_ = nullptr;
    std::size_t left_ = 0;
    std::uint64_t reserved_ = 0;
    std::uint32_t nodes_ = 0;
};

} // namespace cairn
