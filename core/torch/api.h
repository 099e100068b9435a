/// What `libcairn_torch` offers. It is loaded on first use, because linking LibTorch would add a quarter of a
/// second to every start. Functions throw `std::invalid_argument` on inconsistent input.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace cairn::torchlib {

/// A row-major array of indices.
struct Indices {
    std::span<const std::int64_t> shape;
    std::span<const std::int64_t> values;
};

struct SparseInput {
    std::span<const std::int64_t> shape;
    bool isCompressed = false;
    bool compressesRows = false;
    bool isBlocked = false;
    Indices compressed;
    Indices plain;
    std::span<const std::int64_t> valueShape;
    std::span<const double> values; ///< `components` numbers for each value.
    std::int64_t components = 1;    ///< 2 for complex values, whose magnitudes are returned.
};

/// The stored elements of a sparse tensor, by rising row-major position, with duplicates summed.
struct SparseElements {
    std::vector<std::int64_t> positions;
    std::vector<double> values;
};

struct ChannelScales {
    std::span<const double> scales;
    std::span<const double> zeroPoints;
    std::int64_t run = 1; ///< How many consecutive elements share a channel.
};

struct ScriptInput {
    std::vector<std::int64_t> shape;
    std::string dtype;
};

struct ScriptOutput {
    std::vector<std::int64_t> shape;
    bool isFinite;
};

/// Row-major.
template <class T>
struct MatrixOf {
    std::span<const T> values;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
};

struct Api {
    /// Replaces the integer codes of the row-major elements from `first` onwards by their float32 values.
    void (*dequantize)(std::span<double> codes, std::int64_t first, const ChannelScales& channels);
    SparseElements (*coalesce)(const SparseInput& input);
    /// 1 for each of the `count` values that are nearest to zero, chosen as `torch.nn.utils.prune` chooses them.
    std::vector<std::uint8_t> (*findSmallest)(std::span<double> values, std::int64_t count);
    /// Runs a TorchScript file in evaluation mode, on inputs of all ones.
    std::vector<ScriptOutput> (*runScript)(const std::string& path, std::span<const ScriptInput> inputs);
    /// The largest first, like the roots below.
    std::vector<double> (*singularValues)(MatrixOf<double> matrix);
    /// Adds the products of each pair of columns, or of rows, to a square matrix.
    void (*addGram)(std::span<double> gram, MatrixOf<double> piece, bool ofColumns);
    std::vector<double> (*rootsOfEigenvalues)(MatrixOf<double> gram);
    std::vector<float> (*multiply)(MatrixOf<float> left, MatrixOf<float> right, bool transposesRight);
};

} // namespace cairn::torchlib

extern "C" __attribute__((visibility("default"))) const cairn::torchlib::Api* cairnTorchApi();
