#include "core/formats/orbax/orbax.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/document/tensor_reader.h"
#include "core/formats/array_placeholder.h"
#include "core/formats/orbax/ocdbt.h"
#include "core/formats/orbax/zarr_store.h"
#include "core/formats/pickle/pickle_python.h"
#include "core/formats/registry.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace cairn {
namespace {

using Keys = std::vector<std::string_view>;

constexpr std::string_view stringsName = "_strings.json";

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

Value readMsgpack(const FormatInput& input, const Storage& file) {
    constexpr std::uint64_t headBytes = 1024;
    const std::string head = input.cache.open(file)->readString(0, std::min(headBytes, file.size()));
    const Format* format = formatOfFile({head, file.size(), {}});
    if (format == nullptr || format == &orbaxFormat || format->structure != Structure::Tensors)
        throwCorrupt(fmt::format("{} is not a msgpack file", orbaxAggregateName));
    const Value root = format->read(input.inner(file));
    // The store has the arrays for which that file has only placeholders.
    std::erase_if(input.document.unread, [](const UnreadTensor& unread) { return unread.cause == placeholderCause; });
    return root;
}

/// A tree without any array has no database.
bool liesInStore(const Entry& leaf) {
    const Value described = leaf.value["value_metadata"];
    return described["skip_deserialize"].integer() != 1 && described["value_type"].string() != "string";
}

class TreeReader {
public:
    /// `metadata` is None for a save without `_METADATA`, and has to outlive the reader.
    TreeReader(const FormatInput& input, Value metadata)
        : input_(input), arena_(input.arena()), metadata_(metadata),
          usesOcdbt_(metadata["use_ocdbt"].integer().value_or(findFile(input, ocdbtManifestName) != nullptr) != 0),
          arrays_(
              input, [this](const std::string& key) { return findValue(key); },
              metadata["store_array_data_equal_to_fill_value"].integer() == 1) {}

    /// The input is the aggregate file, whose tree has a placeholder for each leaf that lies in the store.
    Value readByPlaceholders() {
        Value root = readMsgpack(input_, input_.bytes);
        if (usesOcdbt_)
            openDatabase();
        fillPlaceholders(root);
        return root;
    }

    Value readByMetadata() {
        if (metadata_["tree_metadata"].kind() != Kind::Dict)
            throwCorrupt("it has no tree_metadata");
        const std::span<const Entry> leaves = metadata_["tree_metadata"].entries();
        if (usesOcdbt_ && std::ranges::any_of(leaves, liesInStore))
            openDatabase();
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
    void openDatabase() {
        database_ = readOcdbt([this](std::string_view path) { return findFile(input_, path); }, arena_, input_.cache);
    }

    void fillPlaceholders(Value& value) {
        if (Container* container = value.container()) {
            for (Entry& entry : container->entries)
                fillPlaceholders(entry.value);
            for (Value& item : container->items)
                fillPlaceholders(item);
        } else if (value.string().starts_with(placeholderPrefix)) {
            const std::string name(value.string().substr(placeholderPrefix.size()));
            value = strings()[name];
            if (const Tensor* tensor = value.isNone() ? arrays_.open(name) : nullptr)
                value = Value(tensor);
        }
    }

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

    Value strings() {
        if (!strings_) {
            const Storage* file = findFile(input_, stringsName);
            strings_ = file != nullptr ? readJson(input_, *file, arena_) : Value();
        }
        return *strings_;
    }

    Value readString(const std::string& name) {
        if (strings().isNone())
            input_.noteFault(FaultKind::MissingFile, fmt::format("{} is missing", stringsName));
        return strings()[name];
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
        if (const Storage* file = findFile(input_, orbaxAggregateName))
            return readMsgpack(input_, *file);
        input_.noteFault(FaultKind::MissingFile, fmt::format("{} is missing", orbaxAggregateName));
        return {};
    }

    const FormatInput& input_;
    Arena& arena_;
    Value metadata_;
    bool usesOcdbt_;
    OcdbtValues database_;
    ZarrStore arrays_;
    std::map<std::pair<const Container*, std::string_view>, Value> branches_;
    std::optional<Value> strings_;
    std::optional<Value> aggregate_;
};

bool recognises(const Sample& sample) {
    if (sample.name == orbaxAggregateName)
        return contains(sample.head, placeholderPrefix);
    return sample.head.starts_with(R"({"tree_metadata")") ||
           (sample.name == orbaxIndexName && sample.head.starts_with('{'));
}

Value read(const FormatInput& input) {
    if (fileName(input.document.path) == orbaxAggregateName)
        return TreeReader(input, {}).readByPlaceholders();
    Arena scratch;
    return TreeReader(input, readJson(input, input.bytes, scratch)).readByMetadata();
}

/// TensorStore reads the one array, and needs none of the devices that saved it.
std::string python(const PythonLoad& load) {
    if (dynamic_cast<const RangeStorage*>((*load.tensor).storage) != nullptr)
        return pythonForPickle(load.tensor, "pathlib, orbax.checkpoint.msgpack_utils",
                               fmt::format("orbax.checkpoint.msgpack_utils.msgpack_restore("
                                           "pathlib.Path({}).with_name(\"checkpoint\").read_bytes())",
                                           load.path),
                               true);
    return fmt::format(R"(import json, pathlib, tensorstore
index = pathlib.Path({})
metadata = json.loads(index.read_text()) if index.name == "_METADATA" else {{}}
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
