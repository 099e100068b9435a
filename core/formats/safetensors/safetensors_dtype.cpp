#include "core/formats/safetensors/safetensors_dtype.h"

#include "core/base/display.h"
#include "core/base/error.h"

#include <algorithm>
#include <array>

namespace cairn {
namespace {

using enum DType;
using Name = std::pair<std::string_view, DType>;
constexpr std::array<Name, 22> names{{{"F32", Float32},
                                      {"BF16", BFloat16},
                                      {"F16", Float16},
                                      {"F64", Float64},
                                      {"BOOL", Bool},
                                      {"U8", UInt8},
                                      {"I8", Int8},
                                      {"U16", UInt16},
                                      {"I16", Int16},
                                      {"U32", UInt32},
                                      {"I32", Int32},
                                      {"U64", UInt64},
                                      {"I64", Int64},
                                      {"C64", Complex64},
                                      {"F8_E4M3", Float8E4M3},
                                      {"F8_E5M2", Float8E5M2},
                                      {"F8_E8M0", Float8E8M0},
                                      {"F8_E4M3FNUZ", Float8E4M3Fnuz},
                                      {"F8_E5M2FNUZ", Float8E5M2Fnuz},
                                      {"F4", Float4},
                                      {"F6_E2M3", Float6E2M3},
                                      {"F6_E3M2", Float6E3M2}}};

} // namespace

DType safetensorsDType(std::string_view name) {
    const auto* found = std::ranges::find(names, name, &Name::first);
    if (found == names.end())
        throw Error(ErrorCode::Unsupported, "a tensor has the unknown dtype " + shortened(name, 40));
    return found->second;
}

std::string_view safetensorsNameOf(DType dtype) {
    const auto* found = std::ranges::find(names, dtype, &Name::second);
    return found == names.end() ? "" : found->first;
}

} // namespace cairn
