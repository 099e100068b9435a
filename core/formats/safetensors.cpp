#include "core/formats/format.h"

#include "core/formats/json_value.h"
#include "core/io/cursor.h"
#include "core/io/display.h"
#include "core/io/text.h"

#include <array>
#include <unordered_set>

namespace cairn {
namespace {

constexpr std::uint64_t lengthBytes = 8;

bool recognises(const Sample& sample) {
    return sample.head.size() > lengthBytes && loadLittle<std::uint64_t>(sample.head) < (std::uint64_t{1} << 40) &&
           trimmed(sample.head.substr(lengthBytes)).starts_with('{');
}

DType dtypeOf(std::string_view name) {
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
    const auto* found = std::ranges::find(names, name, &Name::first);
    if (found == names.end())
        throw Error(ErrorCode::Unsupported, "a tensor has the unknown dtype " + shortened(name, 40));
    return found->second;
}

struct Extent {
    std::uint64_t begin;
    std::uint64_t end;
    auto operator<=>(const Extent&) const = default;
};

/// Returns where the data ends.
std::uint64_t requireTiling(std::vector<Extent>& extents) {
    std::ranges::sort(extents);
    std::uint64_t end = 0;
    for (const Extent& extent : extents) {
        if (extent.begin != end)
            throwCorrupt("its tensors overlap or leave gaps");
        end = extent.end;
    }
    return end;
}

Value read(const FormatInput& input) {
    const SourcePtr source = input.open();
    const auto headerLength = loadLittle<std::uint64_t>(source->readString(0, lengthBytes));
    if (headerLength > limits::headerBytes)
        throw Error(ErrorCode::Limit, "its header is larger than the limit of 100 MB");
    const Value header = parseJson(source->readString(lengthBytes, headerLength), input.arena());
    const std::uint64_t dataStart = lengthBytes + headerLength;

    const Value root = makeContainer(input.arena(), Kind::Dict);
    std::unordered_set<std::string_view> names;
    std::vector<Extent> extents;
    for (Entry entry : header.entries()) {
        const std::string_view name = entry.key.string();
        if (!names.insert(name).second)
            continue;
        if (name != "__metadata__") {
            DType dtype = dtypeOf(entry.value["dtype"].string());
            std::vector<std::int64_t> shape = toDims(entry.value["shape"]);
            const std::vector<std::int64_t> offsets = toDims(entry.value["data_offsets"]);
            const std::uint64_t size = bytesFor(dtype, elementCount(shape));
            if (offsets.size() != 2 || offsets[0] < 0 || offsets[1] < offsets[0] ||
                static_cast<std::uint64_t>(offsets[1] - offsets[0]) != size)
                throwCorrupt("the offsets of " + shortened(name, 200) + " do not match its shape");
            // PyTorch counts float4 in pairs.
            if (dtype == DType::Float4 && !shape.empty() && shape.back() % 2 == 0) {
                dtype = DType::Float4Pair;
                shape.back() /= 2;
            }
            const auto begin = static_cast<std::uint64_t>(offsets[0]);
            extents.push_back({begin, begin + size});
            entry.value = Value(makeRowMajor(input.arena(), dtype, shape, input.range(dataStart + begin, size)));
        }
        root.container()->entries.push_back(entry);
    }
    const std::uint64_t end = dataStart + requireTiling(extents);
    if (end > source->size())
        input.noteFault(FaultKind::Truncated, "truncated");
    else if (end < source->size())
        input.noteFault(FaultKind::MissingData, "stray bytes follow its last tensor, so safetensors refuses it");
    return root;
}

} // namespace

const Format safetensorsFormat{"safetensors", recognises, read};

} // namespace cairn
