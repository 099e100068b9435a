/// A tensor whose elements a test gives in memory.
#pragma once

#include "core/document/tensor.h"

#include <string>

namespace cairn::test {

template <class T>
std::string bytesOf(const std::vector<T>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

struct MemoryTensor {
    MemoryTensor(const std::vector<float>& values, const std::vector<std::int64_t>& shape)
        : MemoryTensor(DType::Float32, bytesOf(values), shape) {}
    MemoryTensor(DType dtype, std::string elements, const std::vector<std::int64_t>& shape)
        : bytes(std::move(elements)), tensor(makeRowMajor(arena, dtype, shape, arena.make<MemoryStorage>(bytes))) {}

    std::string bytes;
    Arena arena;
    Tensor* tensor;
};

} // namespace cairn::test
