#include "core/formats/pickle/rebuild.h"

#include "core/base/text.h"
#include "core/base/unicode.h"
#include "core/document/tensor_reader.h"
#include "core/formats/numpy/numpy_dtype.h"

namespace cairn {
namespace {

std::string_view typeCode(Value dtype) {
    return dtype.object() != nullptr ? dtype.object()->arguments.at(0).string() : "";
}

std::optional<NumpyType> numericType(Value dtype) {
    auto type = parseNumpyType(typeCode(dtype));
    if (type)
        type->bigEndian = dtype.object()->state.at(1).string() == ">";
    return type;
}

Value array(Value dtype, Value shape, bool fortranOrder, Value data, Arena& arena) {
    const auto type = numericType(dtype);
    const Storage* bytes = bytesOf(data, arena);
    if (!type || bytes == nullptr)
        return {};
    return Value(makeNumpyArray(arena, *type, toDims(shape), fortranOrder, bytes));
}

Value scalar(Value dtype, Value data, const FormatInput& input) {
    const Storage* bytes = bytesOf(data, input.arena());
    if (bytes == nullptr || bytes->size() > limits::mebibyte)
        return {};
    if (typeCode(dtype).starts_with('U'))
        return makeString(input.arena(), fromUtf32(input.cache.open(*bytes)->readString(0, bytes->size())));
    const auto type = numericType(dtype);
    if (!type || info(type->dtype).kind == DTypeKind::Complex)
        return {};
    const auto number = readScalar(Value(makeNumpyArray(input.arena(), *type, {}, false, bytes)), input.cache);
    if (!number)
        return {};
    if (type->dtype == DType::Bool)
        return Value(*number != 0);
    const auto whole = info(type->dtype).kind == DTypeKind::Integer ? wholeNumber(*number) : std::nullopt;
    return whole ? Value(*whole) : Value(*number);
}

} // namespace

Value rebuildNumpy(std::string_view function, Value arguments, const PickleSetting& pickle) {
    if (function.ends_with("multiarray.scalar"))
        return scalar(arguments.at(0), arguments.at(1), pickle.input);
    if (function.ends_with("numeric._frombuffer"))
        return array(arguments.at(1), arguments.at(2), arguments.at(3).string() == "F", arguments.at(0),
                     pickle.input.arena());
    if (function == "dill._dill._create_array")
        return rebuildNumpyArray(arguments.at(2), pickle);
    return {};
}

Value rebuildNumpyArray(Value state, const PickleSetting& pickle) {
    const Value data = state.at(4);
    // An object array holds a list. `numpy.save` wraps a dict in one with no dimensions.
    if (data.kind() == Kind::List)
        return state.at(1).items().empty() ? data.at(0) : data;
    return array(state.at(2), state.at(1), state.at(3).integer() == 1, data, pickle.input.arena());
}

} // namespace cairn
