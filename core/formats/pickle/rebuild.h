/// Works out what the calls in a pickle stand for, without making them.
#pragma once

#include "core/formats/format.h"

namespace cairn {

struct PickleSetting {
    const FormatInput& input;
    bool bigEndian;
};

/// These give None for a function that they do not know.
Value rebuildTorch(std::string_view function, Value arguments, const PickleSetting& pickle);
Value rebuildNumpy(std::string_view function, Value arguments, const PickleSetting& pickle);
/// NumPy fills an array from its state, after making it empty.
Value rebuildNumpyArray(Value state, const PickleSetting& pickle);

void understandCall(Object& object, const PickleSetting& pickle);
void understandState(Object& object, const PickleSetting& pickle);
void setMeaning(Object& object, Value meaning);

/// The bytes of a bytes value or a Python 2 string; null for anything else.
const Storage* bytesOf(Value value, Arena& arena);

} // namespace cairn
