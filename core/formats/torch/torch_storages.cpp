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

/// The number that a key spells in its shortest form, or one that no storage has.
std::size_t numberOf(std::string_view key) {
    constexpr std::size_t mostDigits = 9;
    if (key.empty() || key.size() > mostDigits || (key.size() > 1 && key.front() == '0'))
        return SIZE_MAX;
    std::size_t number = 0;
    for (const char digit : key) {
        if (!isDigit(digit))
            return SIZE_MAX;
        number = 10 * number + static_cast<std::size_t>(digit - '0');
    }
    return number;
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
    if (const std::size_t number = numberOf(key); number < numbered_.size())
        return numbered_[number];
    const auto found = byKey_.empty() ? byKey_.end() : byKey_.find(key);
    return found == byKey_.end() ? nullptr : found->second;
}

void TorchStorages::add(std::string_view key, TypedStorage* storage) {
    if (byKey_.empty() && numberOf(key) == numbered_.size())
        numbered_.push_back(storage);
    else
        byKey_.emplace(key, storage);
}

DType TorchStorages::dtypeOf(std::string_view className) {
    // The pickle's memo gives the very same text each time.
    if (!lastClass_ || lastClass_->first.data() != className.data() || lastClass_->first.size() != className.size())
        lastClass_ = {className, storageDType(className)};
    return lastClass_->second;
}

Value TorchStorages::load(Value id) {
    if (id.kind() == Kind::String)
        id = parseTextId(id.string().substr(0, 1000), arena_);
    std::array<Value, 6> fields;
    std::ranges::copy(id.items().first(std::min(id.items().size(), fields.size())), fields.begin());
    const auto& [kind, type, givenKey, device, count, view] = fields;
    if (kind.string() != "storage")
        return kind.string() == "module" ? type : Value();

    const DType dtype = dtypeOf(type.global());
    const std::string_view key = givenKey.kind() == Kind::String ? givenKey.string() : arena_.copy(keyText(givenKey));
    TypedStorage* storage = find(key);
    if (storage == nullptr) {
        storage = arena_.make<TypedStorage>(dtype, storageBytes(dtype, count.integer().value_or(invalidSize)),
                                            device.string());
        add(key, storage);
    }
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
