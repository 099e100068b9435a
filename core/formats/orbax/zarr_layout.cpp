#include "core/formats/orbax/zarr_layout.h"

#include "core/base/display.h"
#include "core/document/json_value.h"
#include "core/formats/numpy/named_dtype.h"
#include "core/formats/numpy/numpy_dtype.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace cairn {
namespace {

[[noreturn]] void throwLacking(std::string_view what, std::string_view name) {
    throw Error(ErrorCode::Unsupported,
                fmt::format("Cairn lacks its {}{}{}", what, name.empty() ? "" : ", ", shortened(name, 40)));
}

[[noreturn]] void throwBadLayout() {
    throwCorrupt("its shape and its chunks do not fit together");
}

Dims dimsIn(Value list, Arena& arena) {
    if (list.kind() != Kind::List)
        throwBadLayout();
    const std::vector<std::int64_t> dims = toDims(list);
    elementCount(dims);
    return arena.copyOf<std::int64_t>(dims);
}

void readType(std::string_view name, ZarrLayout& layout) {
    if (const auto coded = parseNumpyType(name)) {
        layout.dtype = coded->dtype;
        layout.isBigEndian = coded->bigEndian;
    } else if (const auto named = parseNumpyName(name)) {
        layout.dtype = *named;
    } else {
        throwLacking("type", name);
    }
}

bool isZero(Value fill) {
    const auto isZeroNumber = [](Value part) { return part.number() == 0.0 || part.integer() == 0; };
    return fill.items().empty() ? isZeroNumber(fill) : std::ranges::all_of(fill.items(), isZeroNumber);
}

void readVersion2(Value root, Arena& arena, ZarrLayout& layout) {
    readType(root["dtype"].string(), layout);
    layout.blockShape = layout.chunkShape = dimsIn(root["chunks"], arena);
    layout.isCompressed = !root["compressor"].isNone();
    if (const std::string_view codec = root["compressor"]["id"].string(); layout.isCompressed && codec != "zstd")
        throwLacking("codec", codec);
    if (!root["filters"].items().empty())
        throwLacking("filter", root["filters"].at(0)["id"].string());
    if (root["order"].string() != "C")
        throwLacking("order", root["order"].string());
    layout.keySeparator = root["dimension_separator"].string() == "/" ? '/' : '.';
}

/// Takes "bytes", and then perhaps the one codec that is called `optional`. Says whether that is there.
bool readCodecs(Value codecs, std::string_view optional) {
    if (codecs.items().empty())
        throwBadLayout();
    for (std::size_t i = 0; i < codecs.items().size(); ++i) {
        const std::string_view name = codecs.at(i)["name"].string();
        if (i > 1 || name != (i == 0 ? "bytes" : optional))
            throwLacking("codec", name);
    }
    return codecs.items().size() == 2;
}

bool isBigEndian(Value codecs) {
    return codecs.at(0)["configuration"]["endian"].string() == "big";
}

void readVersion3(Value root, Arena& arena, ZarrLayout& layout) {
    readType(root["data_type"].string(), layout);
    if (const std::string_view grid = root["chunk_grid"]["name"].string(); grid != "regular")
        throwLacking("grid", grid);
    layout.blockShape = layout.chunkShape = dimsIn(root["chunk_grid"]["configuration"]["chunk_shape"], arena);

    const Value keys = root["chunk_key_encoding"];
    const std::string_view separator = keys["configuration"]["separator"].string();
    layout.keysStartWithC = keys["name"].string() != "v2";
    layout.keySeparator = separator == "/" || (separator.empty() && layout.keysStartWithC) ? '/' : '.';

    Value codecs = root["codecs"];
    layout.isSharded = codecs.items().size() == 1 && codecs.at(0)["name"].string() == "sharding_indexed";
    if (layout.isSharded) {
        const Value sharding = codecs.at(0)["configuration"];
        layout.chunkShape = dimsIn(sharding["chunk_shape"], arena);
        layout.indexComesFirst = sharding["index_location"].string() == "start";
        layout.indexHasChecksum = readCodecs(sharding["index_codecs"], "crc32c");
        if (isBigEndian(sharding["index_codecs"]))
            throwLacking("big-endian index", "");
        codecs = sharding["codecs"];
    }
    layout.isCompressed = readCodecs(codecs, "zstd");
    layout.isBigEndian = isBigEndian(codecs);
}

} // namespace

std::vector<std::int64_t> ZarrLayout::grid() const {
    std::vector<std::int64_t> counts(shape.size());
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        counts[axis] = (shape[axis] + blockShape[axis] - 1) / blockShape[axis];
    return counts;
}

std::string ZarrLayout::keyOfBlock(std::int64_t index) const {
    if (shape.empty())
        return keysStartWithC ? "c" : "0";
    std::vector<std::int64_t> place = grid();
    for (std::size_t axis = place.size(); axis-- > 0;) {
        const std::int64_t count = place[axis];
        place[axis] = index % count;
        index /= count;
    }
    const std::string separator(1, keySeparator);
    return fmt::format("{}{}", keysStartWithC ? "c" + separator : "", fmt::join(place, separator));
}

ZarrLayout parseZarrLayout(std::string_view json, Arena& arena) {
    Arena scratch;
    const Value root = parseJson(json, scratch);
    ZarrLayout layout;
    layout.shape = dimsIn(root["shape"], arena);
    layout.fillsWithZeros = isZero(root["fill_value"]);
    if (root["zarr_format"].integer() == 2)
        readVersion2(root, arena, layout);
    else if (root["zarr_format"].integer() == 3)
        readVersion3(root, arena, layout);
    else
        throwLacking("version of zarr", "");

    if (layout.blockShape.size() != layout.shape.size() || layout.chunkShape.size() != layout.shape.size())
        throwBadLayout();
    for (std::size_t axis = 0; axis < layout.shape.size(); ++axis) {
        const std::int64_t chunk = layout.chunkShape[axis];
        if (chunk == 0 || layout.blockShape[axis] == 0 || layout.blockShape[axis] % chunk != 0)
            throwBadLayout();
    }
    return layout;
}

} // namespace cairn
