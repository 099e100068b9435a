#include "core/formats/orbax/orbax.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/document/tensor_reader.h"
#include "core/formats/orbax/ocdbt.h"
#include "core/formats/orbax/zarr_store.h"
#include "core/formats/python_snippet.h"
#include "core/formats/registry.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace cairn {
namespace {

using Keys = std::vector<std::string_view>;

/// Null where there is none.
const Storage* findFile(const FormatInput& input, std::string_view relative) {
    if (!staysInside(relative))
        throwCorrupt("it refers to a file outside its own folder: " + shortened(relative, 200));
    const std::string path = joinPath(parentPath(input.document.path), relative);
    const FileInfo info = fileInfo(path, input.context());
    return info.type == FileType::Regular ? input.arena().make<FileStorage>(input.arena().copy(path), info) : nullptr;
}

Value readJson(const FormatInput& input, const Storage& bytes, Arena& arena) {
    if (bytes.size() > limits::jsonBytes)
        throw Error(ErrorCode::Limit, "its JSON is larger than the limit of 256 MiB");
    return parseJson(input.cache.open(bytes)->readString(0, bytes.size()), arena);
}

/// A tree without any array has no database.
bool liesInStore(const Entry& leaf) {
    const Value described = leaf.value["value_metadata"];
    return described["skip_deserialize"].integer() != 1 && described["value_type"].string() != "string";
}

class TreeReader {
public:
    explicit TreeReader(const FormatInput& input)
        : input_(input), arena_(input.arena()), metadata_(readJson(input, input.bytes, scratch_)),
          usesOcdbt_(metadata_["use_ocdbt"].integer().value_or(findFile(input, ocdbtManifestName) != nullptr) != 0),
          arrays_(
              input, [this](const std::string& key) { return findValue(key); },
              metadata_["store_array_data_equal_to_fill_value"].integer() == 1) {}

    Value read() {
        if (metadata_["tree_metadata"].kind() != Kind::Dict)
            throwCorrupt("it has no tree_metadata");
        const std::span<const Entry> leaves = metadata_["tree_metadata"].entries();
        if (usesOcdbt_ && std::ranges::any_of(leaves, liesInStore))
            database_ =
                readOcdbt([this](std::string_view path) { return findFile(input_, path); }, arena_, input_.cache);
        const Value root = makeContainer(arena_, Kind::Dict);
        for (const Entry& leaf : leaves) {
            const Keys keys = keysOf(leaf.value["key_metadata"]);
            Value parent = root;
            for (const std::string_view key : std::span(keys).first(keys.size() - 1))
                parent = branch(parent, key);
            addEntry(arena_, parent, keys.back(), readLeaf(keys, leaf.value["value_metadata"]));
        }
        return root;
    }

private:
    Keys keysOf(Value described) const {
        if (described.items().empty())
            throwCorrupt("a leaf of its tree has no name");
        if (described.items().size() > limits::nesting)
            limits::throwTooDeep();
        Keys keys;
        keys.reserve(described.items().size());
        for (const Value& step : described.items()) {
            const Value key = step["key"];
            keys.push_back(key.kind() == Kind::String ? key.string() : arena_.copy(keyText(key)));
        }
        return keys;
    }

    /// A list becomes a dict with the keys "0", "1" and so on, which gives its tensors the same names.
    Value branch(Value parent, std::string_view key) {
        const auto [found, isNew] = branches_.try_emplace({parent.container(), key});
        if (isNew) {
            found->second = makeContainer(arena_, Kind::Dict);
            addEntry(arena_, parent, key, found->second);
        }
        return found->second;
    }

    Value readLeaf(const Keys& keys, Value described) {
        const std::string_view type = described["value_type"].string();
        if (type == "None")
            return {};
        if (isOneOf(type, {"Dict", "List", "Tuple", "NamedTuple"}))
            return makeContainer(arena_, type == "Dict" ? Kind::Dict : Kind::List);
        if (described["skip_deserialize"].integer() == 1)
            return readAggregated(keys);
        const std::string name = fmt::format("{}", fmt::join(keys, "."));
        if (type == "string")
            return readString(name);
        const Tensor* tensor = arrays_.open(name);
        if (tensor == nullptr)
            return {};
        return type == "scalar" ? asNumber(*tensor) : Value(tensor);
    }

    StoredValue findValue(const std::string& key) {
        if (!usesOcdbt_) {
            const Storage* file = findFile(input_, key);
            return file != nullptr ? StoredValue{file, 0, file->size(), arena_.copy(key)} : StoredValue{};
        }
        const auto found = database_.find(key);
        return found != database_.end() ? found->second : StoredValue{};
    }

    /// A Python number is saved as an array. It stays one where it cannot be read, so that a check names it.
    Value asNumber(const Tensor& tensor) const try {
        constexpr double firstInexactInteger = 0x1p53;
        const std::optional<double> number = readScalar(Value(&tensor), input_.cache);
        const DTypeKind kind = info(tensor.dtype).kind;
        if (number && kind == DTypeKind::Float)
            return Value(*number);
        if (!number || kind != DTypeKind::Integer || std::abs(*number) >= firstInexactInteger)
            return Value(&tensor);
        return tensor.dtype == DType::Bool ? Value(*number != 0) : Value(static_cast<std::int64_t>(*number));
    } catch (const Error&) {
        return Value(&tensor);
    }

    Value readString(const std::string& name) {
        if (!strings_) {
            const Storage* file = findFile(input_, "_strings.json");
            strings_ = file != nullptr ? readJson(input_, *file, arena_) : Value();
            if (file == nullptr)
                input_.noteFault(FaultKind::MissingFile, "_strings.json is missing");
        }
        return (*strings_)[name];
    }

    Value readAggregated(const Keys& keys) {
        if (!aggregate_)
            aggregate_ = readAggregate();
        Value value = *aggregate_;
        for (const std::string_view key : keys) {
            const auto index = value.items().empty() ? std::nullopt : parseInteger(key);
            value = index ? value.at(static_cast<std::size_t>(*index)) : value[key];
        }
        return value;
    }

    Value readAggregate() const {
        constexpr std::uint64_t headBytes = 1024;
        const Storage* file = findFile(input_, orbaxAggregateName);
        if (file == nullptr) {
            input_.noteFault(FaultKind::MissingFile, fmt::format("{} is missing", orbaxAggregateName));
            return {};
        }
        const std::string head = input_.cache.open(*file)->readString(0, std::min(headBytes, file->size()));
        const Format* format = formatOfFile({head, file->size(), orbaxAggregateName});
        if (format == nullptr || format->structure != Structure::Tensors)
            throwCorrupt(fmt::format("{} is not a msgpack file", orbaxAggregateName));
        // That file has placeholders for the arrays that the store has, and those are not unread here.
        const std::size_t known = input_.document.unread.size();
        const Value root = format->read(input_.inner(*file));
        input_.document.unread.resize(known);
        return root;
    }

    const FormatInput& input_;
    Arena& arena_;
    Arena scratch_; ///< Holds `metadata_`.
    Value metadata_;
    bool usesOcdbt_;
    OcdbtValues database_;
    ZarrStore arrays_;
    std::map<std::pair<const Container*, std::string_view>, Value> branches_;
    std::optional<Value> strings_;
    std::optional<Value> aggregate_;
};

bool recognises(const Sample& sample) {
    return sample.head.starts_with(R"({"tree_metadata")") ||
           (sample.name == orbaxIndexName && sample.head.starts_with('{'));
}

Value read(const FormatInput& input) {
    return TreeReader(input).read();
}

/// TensorStore reads the one array, and needs none of the devices that saved it.
std::string python(const PythonLoad& load) {
    if (dynamic_cast<const RangeStorage*>((*load.tensor).storage) != nullptr)
        throw Error(ErrorCode::Unsupported,
                    fmt::format("it lies in the file {}; ask for it there", orbaxAggregateName));
    return fmt::format(R"(import json, pathlib, tensorstore
index = pathlib.Path({})
metadata = json.loads(index.read_text())
store = {{"driver": "file", "path": f"{{index.parent}}/"}}
if (index.parent / "manifest.ocdbt").exists():
    store = {{"driver": "ocdbt", "base": store}}
spec = {{"driver": "zarr3" if metadata.get("use_zarr3") else "zarr", "kvstore": store, "path": {}}}
tensor = tensorstore.open(spec, read=True).result().read().result()
)",
                       load.path, load.name);
}

FolderPart partOf(std::string_view fileName) {
    return fileName == orbaxIndexName ? FolderPart::Index : FolderPart::None;
}

std::string indexFor(std::string_view /*dataFileName*/, bool /*hasRankIndexes*/) {
    return std::string(orbaxIndexName);
}

} // namespace

extern constexpr Format orbaxFormat{
    .name = "orbax",
    .recognises = recognises,
    .read = read,
    .folder = {partOf, indexFor},
    .mixesOptimizerState = true,
    .python = python,
};

} // namespace cairn
