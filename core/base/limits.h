/// Input past these is refused. docs/formats.md lists them for users.
#pragma once

#include <cstddef>
#include <cstdint>

namespace cairn::limits {

constexpr std::uint64_t mebibyte = std::uint64_t{1} << 20;

constexpr std::size_t nesting = 1000;
constexpr std::size_t objects = 10'000'000;
constexpr std::size_t tensors = 2'000'000;
constexpr std::size_t dimensions = 64;
constexpr std::uint64_t documentMemory = 2048 * mebibyte;
constexpr std::uint64_t headerBytes = 100'000'000;
constexpr std::uint64_t zipDirectoryBytes = 256 * mebibyte;
constexpr std::uint64_t yamlBytes = 8 * mebibyte;
constexpr std::size_t yamlValues = 100'000;
constexpr std::uint64_t jsonBytes = 256 * mebibyte;
constexpr std::uint64_t logBytes = 1024 * mebibyte;
/// A broadcast tensor can describe far more than any disk holds.
constexpr std::uint64_t outputBytes = std::uint64_t{1} << 42;
constexpr std::size_t folderDepth = 200;
/// Views whose elements overlap in storage can be far larger than their file.
constexpr std::int64_t overlappingElements = std::int64_t{1} << 28;
/// Broadcast and sparse tensors can declare far more elements than their file holds.
constexpr std::int64_t unstoredElements = std::int64_t{1} << 32;
/// Of a matrix that is worked on in memory.
constexpr std::int64_t matrixElements = std::int64_t{1} << 28;
constexpr std::int64_t channels = std::int64_t{1} << 22;
constexpr std::int64_t singularValues = 4096;
constexpr std::int64_t sparseValues = std::int64_t{1} << 28;

/// For the limits that are checked in several places.
[[noreturn]] void throwTooDeep();
[[noreturn]] void throwTooManyObjects();
[[noreturn]] void throwTooManyDimensions();
[[noreturn]] void throwNameTooLong();
[[noreturn]] void throwTooMuchOverlap();

} // namespace cairn::limits
