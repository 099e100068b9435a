#include "core/formats/pickle/rebuild.h"

#include "core/base/text.h"
#include "core/base/unicode.h"

namespace cairn {
namespace {

/// Protocols before 3 spell bytes as `_codecs.encode(text, "latin1")`.
Value latin1Bytes(std::string_view text, Arena& arena) {
    const std::span<char> bytes = arena.array<char>(text.size());
    std::size_t length = 0;
    while (!text.empty()) {
        const auto character = firstCharacter(text);
        if (!character || character->code > 0xFF)
            return {};
        bytes[length++] = static_cast<char>(character->code);
        text.remove_prefix(character->bytes);
    }
    return Value(arena.make<MemoryStorage>(std::string_view(bytes.data(), length)));
}

Value rebuildBuiltin(std::string_view function, Value arguments, Arena& arena) {
    const Value first = arguments.at(0);
    if (function == "_codecs.encode" && first.kind() == Kind::String)
        return latin1Bytes(first.string(), arena);
    if (isOneOf(function, {"builtins.bytes", "builtins.bytearray"}))
        return first.isNone() ? latin1Bytes("", arena) : first;
    if (isOneOf(function, {"builtins.set", "builtins.frozenset"}))
        return makeContainer(arena, Kind::Set, first.items());
    return {};
}

/// Python 2 passes an OrderedDict its pairs.
void adoptPairs(Object& object) {
    for (const Value& pair : object.arguments.at(0).items())
        object.entries.push_back({pair.at(0), pair.at(1)});
}

/// Protocols before 2 pass a subclass its contents.
void adoptContents(Object& object) {
    const Value contents = object.arguments.at(2);
    object.entries.assign(contents.entries().begin(), contents.entries().end());
    object.items.assign(contents.items().begin(), contents.items().end());
}

} // namespace

void understandCall(Object& object, const PickleSetting& pickle) {
    const std::string_view function = object.callable.global();
    if (function.starts_with("torch.")) {
        setMeaning(object, rebuildTorch(function, object.arguments, pickle));
    } else if (function == "collections.OrderedDict") {
        adoptPairs(object);
    } else if (function == "copyreg._reconstructor") {
        adoptContents(object);
    } else if (function.starts_with("numpy.") || function.starts_with("dill.")) {
        setMeaning(object, rebuildNumpy(function, object.arguments, pickle));
    } else {
        setMeaning(object, rebuildBuiltin(function, object.arguments, pickle.input.arena()));
    }
}

void understandState(Object& object, const PickleSetting& pickle) {
    const std::string_view function = object.callable.global();
    const bool isTorch = function.starts_with("torch.");
    const bool isWrapper = function.ends_with(".Variable") || function.ends_with(".Parameter");
    if (function.starts_with("numpy.") && function.ends_with("multiarray._reconstruct"))
        setMeaning(object, rebuildNumpyArray(object.state, pickle));
    // PyTorch 0.1 made an empty tensor, and then gave it its storage, offset, shape and strides.
    else if (isTorch && function.ends_with("Tensor") && object.state.at(0).storage() != nullptr)
        setMeaning(object, rebuildTorch("torch._utils._rebuild_tensor", object.state, pickle));
    // Before PyTorch 0.4, variables and parameters were wrappers whose state began with the tensor.
    else if (isTorch && isWrapper && object.state.at(0).tensor() != nullptr)
        setMeaning(object, object.state.at(0));
}

void setMeaning(Object& object, Value meaning) {
    if (meaning.kind() != Kind::Object)
        object.meaning = meaning.meaning();
}

const Storage* bytesOf(Value value, Arena& arena) {
    return value.kind() == Kind::String ? arena.make<MemoryStorage>(value.string()) : value.bytes();
}

} // namespace cairn
