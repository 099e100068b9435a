/// Keras's files: the `.keras` zip, weights alone or in shards, and legacy HDF5.
#include "core/formats/keras/keras.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/formats/keras/weight_files.h"
#include "core/formats/python_snippet.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <set>

namespace cairn {
namespace {

using namespace keras;

constexpr std::string_view weightsSuffix = ".weights.h5";
constexpr std::string_view indexSuffix = ".weights.json";
constexpr std::string_view firstShardSuffix = "_00000.weights.h5";
constexpr std::size_t mostShards = 10'000;

/// "x.weights.json" for "x_00003.weights.h5".
std::string indexBeside(std::string_view name) {
    if (!name.ends_with(weightsSuffix) || name.size() < firstShardSuffix.size())
        return {};
    const std::size_t mark = name.size() - firstShardSuffix.size();
    const bool isNumbered = name[mark] == '_' && std::ranges::all_of(name.substr(mark + 1, 5), isDigit);
    return isNumbered ? std::string(name.substr(0, mark)).append(indexSuffix) : "";
}

bool isIndex(const Sample& sample) {
    return sample.name.ends_with(indexSuffix) &&
           (contains(sample.head, "\"total_size\"") || contains(sample.head, "\"weight_map\""));
}

bool recognises(const Sample& sample) {
    return sample.head.starts_with(hdf5Signature) || startsLikeArchive(sample) || isIndex(sample);
}

/// A group leads to the name of one shard, or to a list of them.
std::set<std::string_view> shardsIn(Value index) {
    std::set<std::string_view> names;
    for (const Entry& group : index["weight_map"].entries()) {
        names.insert(group.value.string());
        for (const Value& item : group.value.items())
            names.insert(item.string());
    }
    names.erase("");
    if (names.empty())
        throwCorrupt("it lists no shards");
    if (names.size() > mostShards)
        throw Error(ErrorCode::Limit, "it lists more than the limit of 10,000 shards");
    if (std::ranges::any_of(names, [](std::string_view name) { return contains(portablePath(name), "/"); }))
        throwCorrupt("it refers to a file outside its own folder");
    return names;
}

Value readShards(const FormatInput& input) {
    if (input.bytes.size() > limits::jsonBytes)
        throw Error(ErrorCode::Limit, "it is larger than the limit of 256 MiB");
    Arena& arena = input.arena();
    const Value index = parseJson(normalizedText(input.open()->readString(0, input.bytes.size())), arena);
    std::vector<WeightFile> files;
    std::vector<Value> names;
    for (const std::string_view name : shardsIn(index)) {
        names.push_back(makeString(arena, name));
        if (const Storage* bytes = input.sideFile(name); bytes->position())
            files.push_back({bytes, std::string(name)});
    }
    const Value root = readWeightFiles(input, files, true);
    addEntry(arena, root, shardsKey, makeContainer(arena, Kind::List, names));
    return root;
}

/// ModelCheckpoint can give whole models such names too. A shard after the first lacks the model's own group.
void noteLostIndex(const FormatInput& input, Value root) {
    const std::string index = indexBeside(fileName(input.document.path));
    const bool isWhole = !root[metadataKey]["model"].isNone() || !root[metadataKey]["keras_version"].isNone();
    if (!index.empty() && !isWhole)
        input.sideFile(index);
}

Value read(const FormatInput& input) {
    const std::string head = input.open()->readString(0, std::min<std::uint64_t>(input.bytes.size(), 8));
    if (startsLikeZip(head))
        return readArchive(input);
    if (head != hdf5Signature)
        return readShards(input);
    const WeightFile file{&input.bytes, ""};
    const Value root = readWeightFiles(input, {&file, 1}, input.document.path.ends_with(weightsSuffix));
    noteLostIndex(input, root);
    return root;
}

std::string python(const PythonLoad& load) {
    const Value root = load.tensor.document->root;
    const std::string_view place = root[datasetsKey][load.tensor.named.name].string();
    const std::size_t slash = std::min(place.find('/'), place.size());
    const std::string inner = pythonLiteral(place.substr(0, slash));
    std::string imports = "import h5py\n";
    std::string file = load.path;
    if (!root[shardsKey].isNone()) {
        imports += "import pathlib\n";
        file = fmt::format("pathlib.Path({}).with_name({})", load.path, inner);
    } else if (slash > 0) {
        imports += "import zipfile\n";
        file = fmt::format("zipfile.ZipFile({}).open({})", load.path, inner);
    }
    const bool isOpaque = (*load.tensor).dtype == DType::BFloat16;
    return fmt::format("{}{}tensor = h5py.File({}, \"r\")[{}][...]{}\n", imports, isOpaque ? "import ml_dtypes\n" : "",
                       file, pythonLiteral(place.substr(slash)), isOpaque ? ".view(ml_dtypes.bfloat16)" : "");
}

} // namespace

extern constexpr Format kerasFormat{
    .name = formatName,
    .suffixes = {".keras", weightsSuffix},
    .likelySuffixes = {".h5", ".hdf5", indexSuffix},
    .recognises = recognises,
    .read = read,
    .indexBeside = indexBeside,
    .mixesOptimizerState = true,
    .python = python,
};

} // namespace cairn
