#pragma once

#include "core/formats/format.h"

/// Works out what the calls in a pickle stand for, without making them.
namespace cairn {

struct RebuildContext {
    const FormatInput& input;
    bool bigEndian;
};

/// These give None for a function that they do not know.
Value rebuildTorch(std::string_view function, Value arguments, const RebuildContext& context);
Value rebuildNumpy(std::string_view function, Value arguments, const RebuildContext& context);
/// NumPy fills an array from its state, after making it empty.
Value rebuildNumpyArray(Value state, const RebuildContext& context);

void understandCall(Object& object, const RebuildContext& context);
void understandState(Object& object, const RebuildContext& context);
void setMeaning(Object& object, Value meaning);

/// The bytes of a bytes value or a Python 2 string; null for anything else.
const Storage* bytesOf(Value value, Arena& arena);

} // namespace cairn
