#include "tests/support/torch_writer.h"

#include "core/base/checksum.h"
#include "core/document/tensor.h"
#include "core/storage/path.h"
#include "tests/support/files.h"

#include <bit>
#include <fstream>
#include <numeric>

namespace cairn::test {
namespace {

template <class... Numbers>
std::string packed(Numbers... numbers) {
    return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

std::string concatenated(const std::vector<std::string>& items) {
    return std::accumulate(items.begin(), items.end(), std::string());
}

std::string integers(const std::vector<std::int64_t>& values) {
    std::vector<std::string> items(values.size());
    std::ranges::transform(values, items.begin(), integer);
    return tuple(items);
}

std::uint32_t crcOfZeros(std::uint64_t count) {
    if (count < 2)
        return crc32Of(std::string(count, '\0'));
    const std::uint32_t half = crcOfZeros(count / 2);
    return crc32Of(std::string(count % 2, '\0'), joinCrc32(half, half, count / 2));
}

} // namespace

std::string text(std::string_view value) {
    return "X" + packed(static_cast<std::uint32_t>(value.size())) + std::string(value);
}

std::string integer(std::int64_t value) {
    return "\x8A\x08" + packed(value);
}

std::string real(double value) {
    return "G" + packed(__builtin_bswap64(std::bit_cast<std::uint64_t>(value)));
}

std::string tuple(const std::vector<std::string>& items) {
    return "(" + concatenated(items) + "t";
}

std::string list(const std::vector<std::string>& items) {
    return "](" + concatenated(items) + "e";
}

std::string dict(const std::vector<std::pair<std::string, std::string>>& entries) {
    std::string code = "}(";
    for (const auto& [key, value] : entries)
        code += text(key) + value;
    return code + "u";
}

std::string pickle(const std::string& value) {
    return "\x80\x02" + value + ".";
}

std::string TorchFile::addStorage(std::uint64_t leadingZeros, const std::vector<float>& values,
                                  const std::vector<std::int64_t>& shape, const std::vector<std::int64_t>& strides) {
    const std::string key = std::to_string(records_.size());
    records_.push_back(
        {"data/" + key, leadingZeros, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)}});
    const auto count = static_cast<std::int64_t>(leadingZeros / sizeof(float) + values.size());
    const std::string storage =
        tuple({text("storage"), "ctorch\nFloatStorage\n", text(key), text("cpu"), integer(count)}) + "Q";
    return "ctorch._utils\n_rebuild_tensor_v2\n" +
           tuple({storage, integer(0), integers(shape), integers(strides), "\x89", "}"}) + "R";
}

std::string TorchFile::tensor(const std::vector<float>& values, std::vector<std::int64_t> shape,
                              std::vector<std::int64_t> strides) {
    if (shape.empty())
        shape = {std::ssize(values)};
    if (strides.empty())
        strides = rowMajorStrides(shape);
    return addStorage(0, values, shape, strides);
}

std::string TorchFile::hollowTensor(std::int64_t count, const std::vector<float>& tail,
                                    std::vector<std::int64_t> shape) {
    if (shape.empty())
        shape = {count};
    return addStorage(static_cast<std::uint64_t>(count - std::ssize(tail)) * sizeof(float), tail, shape,
                      cairn::rowMajorStrides(shape));
}

void TorchFile::write(const std::string& path, const std::string& root) const {
    using U16 = std::uint16_t;
    using U32 = std::uint32_t;
    using U64 = std::uint64_t;
    std::vector<Record> records{{"data.pkl", 0, pickle(root)}};
    records.insert(records.end(), records_.begin(), records_.end());
    records.push_back({"version", 0, "3\n"});

    makeFolder(parentPath(path));
    std::ofstream file(path, std::ios::binary);
    std::string directory;
    U64 offset = 0;
    for (const Record& record : records) {
        const std::string name = "archive/" + record.name;
        const U64 size = record.leadingZeros + record.bytes.size();
        const U32 crc = crc32Of(record.bytes, crcOfZeros(record.leadingZeros));
        const bool isWide = offset + size >= UINT32_MAX;
        const U32 shortSize = isWide ? UINT32_MAX : static_cast<U32>(size);
        const std::string extra = isWide ? packed(U16{1}, U16{24}, size, size, offset) : "";
        const std::string fields = packed(U16{45}, U16{0}, U16{0}, U32{0}, crc, shortSize, shortSize,
                                          static_cast<U16>(name.size()), static_cast<U16>(extra.size()));
        file << "PK\3\4" << fields << name << extra;
        if (record.leadingZeros > 0)
            file.seekp(static_cast<std::streamoff>(record.leadingZeros), std::ios::cur);
        file << record.bytes;
        directory.append("PK\1\2" + packed(U16{45})).append(fields);
        directory.append(packed(U16{0}, U16{0}, U16{0}, U32{0}, isWide ? UINT32_MAX : static_cast<U32>(offset)))
            .append(name)
            .append(extra);
        offset += 4 + fields.size() + name.size() + extra.size() + size;
    }
    const U64 count = records.size();
    file << directory << "PK\6\6"
         << packed(U64{44}, U16{45}, U16{45}, U64{0}, count, count, U64{directory.size()}, offset) << "PK\6\7"
         << packed(U32{0}, offset + directory.size(), U32{1}) << "PK\5\6"
         << packed(U32{0}, UINT32_MAX, UINT32_MAX, UINT32_MAX, U16{0});
}

void writeTraining(const std::string& path, const Training& training) {
    TorchFile file;
    const auto slot = [&](const std::vector<float>& values) { return dict({{"exp_avg", file.tensor(values)}}); };
    std::vector<std::pair<std::string, std::string>> root{
        {"epoch", integer(training.epoch)},
        {"step", integer(std::int64_t{10} * training.epoch)},
        {"model", dict({{"fc.weight", file.tensor({11.5F, 2, 3})}, {"fc.bias", file.tensor({training.bias})}})}};
    if (training.loss)
        root.emplace_back("val_loss", real(*training.loss));
    if (training.hasOptimizer) {
        const std::string state = "}(" + integer(0) + slot({0, 0, 0}) + integer(1) + slot({training.biasAverage}) + "u";
        const std::string groups = list({dict({{"lr", real(0.1)}, {"params", list({integer(0), integer(1)})}})});
        root.emplace_back("optimizer", dict({{"state", state}, {"param_groups", groups}}));
    }
    file.write(path, dict(root));
}

void flipWeightBit(const std::string& path) {
    const std::string firstWeight{"\x00\x00\x38\x41", 4};
    editFile(path, [&](std::string& bytes) { bytes.at(bytes.find(firstWeight)) ^= 1; });
}

} // namespace cairn::test
