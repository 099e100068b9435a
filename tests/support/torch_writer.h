/// Writes files that no framework would: huge, hostile or odd in one chosen way. Functions return pickle opcodes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace cairn::test {

std::string text(std::string_view value);
std::string integer(std::int64_t value);
std::string real(double value);
std::string tuple(const std::vector<std::string>& items);
std::string list(const std::vector<std::string>& items);
std::string dict(const std::vector<std::pair<std::string, std::string>>& entries);
/// Makes a whole pickle of one value.
std::string pickle(const std::string& value);

class TorchFile {
public:
    /// A float32 tensor with a storage of its own. The shape defaults to one dimension, and the strides to row-major.
    std::string tensor(const std::vector<float>& values, std::vector<std::int64_t> shape = {},
                       std::vector<std::int64_t> strides = {});
    /// A float32 tensor of zeros that ends with `tail`, and takes no room on disk.
    std::string hollowTensor(std::int64_t count, const std::vector<float>& tail, std::vector<std::int64_t> shape = {});
    /// In the zip container, with zip64 fields where they are needed.
    void write(const std::string& path, const std::string& root) const;

private:
    struct Record {
        std::string name;
        std::uint64_t leadingZeros;
        std::string bytes;
    };

    std::string addStorage(std::uint64_t leadingZeros, const std::vector<float>& values,
                           const std::vector<std::int64_t>& shape, const std::vector<std::int64_t>& strides);

    std::vector<Record> records_;
};

struct Training {
    int epoch = 0; ///< The step is ten times this.
    std::optional<double> loss;
    float bias = 0;
    float biasAverage = 0; ///< In the optimizer's state.
    bool hasOptimizer = true;
};

/// A home-made checkpoint of one layer, `model.fc`.
void writeTraining(const std::string& path, const Training& training);
/// Damages its `fc.weight` in a way that only the checksum shows.
void flipWeightBit(const std::string& path);

} // namespace cairn::test
