#include "core/formats/torch/torch_storages.h"

#include "core/base/display.h"
#include "core/base/text.h"

#include <array>

namespace cairn {
namespace {

using enum DType;
using Class = std::pair<std::string_view, DType>;
constexpr std::array<Class, 18> classes{{{"FloatStorage", Float32},
                                         {"BFloat16Storage", BFloat16},
                                         {"HalfStorage", Float16},
                                         {"LongStorage", Int64},
                                         {"DoubleStorage", Float64},
                                         {"IntStorage", Int32},
                                         {"ShortStorage", Int16},
                                         {"CharStorage", Int8},
                                         {"ByteStorage", UInt8},
                                         {"UntypedStorage", UInt8},
                                         {"BoolStorage", Bool},
                                         {"ComplexFloatStorage", Complex64},
                                         {"ComplexDoubleStorage", Complex128},
                                         {"QInt8Storage", QInt8},
                                         {"QUInt8Storage", QUInt8},
                                         {"QInt32Storage", QInt32},
                                         {"QUInt4x2Storage", QUInt4},
                                         {"QUInt2x4Storage", QUInt2}}};

/// Protocol 0 writes an id as `str(tuple)`: "('storage', <class 'torch.FloatStorage'>, '0', 'cpu', 12)".
Value parseTextId(std::string_view text, Arena& arena) {
    const auto quoted = split(text, '\'');
    if (quoted.size() < 5)
        return {};
    std::vector<Value> items{{Kind::String, quoted[1]}, {Kind::Global, quoted[3]}};
    if (quoted.size() >= 9) {
        const std::string_view rest = quoted[8].substr(std::min<std::size_t>(1, quoted[8].size()));
        const auto count = parseInteger(trimmed(rest.substr(0, rest.find_first_of(",)L"))));
        items.insert(items.end(),
                     {{Kind::String, quoted[5]}, {Kind::String, quoted[7]}, Value(count.value_or(invalidSize))});
    }
    return makeContainer(arena, Kind::Tuple, items);
}

} // namespace

std::optional<DType> torchDType(Value global) {
    constexpr std::string_view prefix = "torch.";
    if (!global.global().starts_with(prefix))
        return std::nullopt;
    const std::string_view name = global.global().substr(prefix.size());
    // PyTorch's int1 to int7 and uint1 to uint7 each take a whole byte.
    if (name.size() == 4 && name.starts_with("int"))
        return DType::Int8;
    if (name.size() == 5 && name.starts_with("uint"))
        return DType::UInt8;
    return dtypeNamed(name);
}

DType storageDType(std::string_view className) {
    const auto* found = std::ranges::find(classes, className.substr(className.rfind('.') + 1), &Class::first);
    if (found == classes.end())
        throwCorrupt("a storage has the unknown class " + shortened(className, 100));
    return found->second;
}

std::string_view storageClassOf(DType dtype) {
    const auto* found = std::ranges::find(classes, dtype, &Class::second);
    return found == classes.end() ? "" : found->first;
}

std::uint64_t storageBytes(DType dtype, std::int64_t count) {
    return bytesFor(info(dtype).bits < 8 ? DType::UInt8 : dtype, count);
}

Value TorchStorages::readPickle(Cursor& cursor, const FormatInput& input, bool bigEndian) {
    return cairn::readPickle(cursor, input, {[this](Value id) { return load(id); }, bigEndian});
}

TypedStorage* TorchStorages::find(std::string_view key) const {
    const auto found = byKey_.find(key);
    return found == byKey_.end() ? nullptr : found->second;
}

Value TorchStorages::load(Value id) {
    if (id.kind() == Kind::String)
        id = parseTextId(id.string().substr(0, 1000), arena_);
    if (id.at(0).string() == "module")
        return id.at(1);
    if (id.at(0).string() != "storage")
        return {};

    const DType dtype = storageDType(id.at(1).global());
    const Value key = id.at(2);
    TypedStorage*& storage = byKey_[key.kind() == Kind::String ? key.string() : arena_.copy(keyText(key))];
    if (storage == nullptr)
        storage = arena_.make<TypedStorage>(dtype, storageBytes(dtype, id.at(4).integer().value_or(invalidSize)),
                                            id.at(3).string());
    const Value view = id.at(5);
    if (view.isNone() && storage->dtype == dtype)
        return Value(storage);

    const std::uint64_t offset = storageBytes(dtype, view.at(1).integer().value_or(0));
    const std::uint64_t size =
        view.isNone() ? storage->size() : storageBytes(dtype, view.at(2).integer().value_or(invalidSize));
    auto* part = arena_.make<TypedStorage>(dtype, size, storage->device);
    part->bind(*arena_.make<RangeStorage>(*storage, offset, size));
    return Value(part);
}

} // namespace cairn
