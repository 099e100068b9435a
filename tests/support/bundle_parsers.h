/// The parsers of TensorFlow's files that a fuzzer cannot reach through the bytes of an index alone.
#pragma once

#include "core/base/checksum.h"
#include "core/containers/protobuf.h"
#include "core/formats/tensorflow/object_graph.h"
#include "core/formats/tensorflow/snappy.h"
#include "core/frameworks/tensorflow/state_file.h"
#include "core/storage/text_file.h"
#include "tests/support/exercise.h"

namespace cairn::test {

/// Hardly any change would get past the checksums, so those of an index with one block of entries are made to fit.
inline std::string withMendedBlocks(std::string index) {
    constexpr std::size_t footerBytes = 48;
    constexpr std::size_t trailerBytes = 5;
    const auto mend = [&](std::uint64_t offset, std::uint64_t size) {
        if (!rangeFits(offset, size, index.size() - trailerBytes))
            return;
        const std::uint32_t masked =
            std::rotr(crc32cOf(std::string_view(index).substr(offset, size + 1)), 15) + 0xA282EAD8;
        std::memcpy(&index[offset + size + 1], &masked, sizeof masked);
    };
    if (index.size() < footerBytes)
        return index;
    const SourcePtr footer = owningSource(index.substr(index.size() - footerBytes));
    Cursor cursor(*footer);
    for (const bool followsEntries : {true, false}) {
        const std::uint64_t offset = readVarint(cursor);
        mend(offset, readVarint(cursor));
        if (followsEntries)
            mend(0, offset - trailerBytes);
    }
    return index;
}

template <auto Parse>
bool exerciseBytes(const std::string& path, std::string_view bytes) try {
    Parse(path, bytes);
    return true;
} catch (const Error&) {
    return false;
}

inline void readMendedIndex(const std::string& path, std::string_view bytes) {
    const auto reader = std::ranges::find(parsers(), "tensorflow", &Parser::name);
    if (!reader->exercise(path, withMendedBlocks(std::string(bytes))))
        throwCorrupt("refused");
}

inline void readObjectGraph(const std::string& /*path*/, std::string_view bytes) {
    bundle::nameByObjectGraph(bytes);
}

inline void readSnappy(const std::string& /*path*/, std::string_view bytes) {
    Arena arena;
    if (!bytes.empty())
        bundle::unsnappy(bytes.substr(1), static_cast<std::uint8_t>(bytes.front()), arena);
}

inline void rewriteState(const std::string& /*path*/, std::string_view bytes) {
    textOf(parseCheckpointState(normalizedText(std::string(bytes))));
}

/// They have to come before the formats' own, which would take the same seeds.
inline std::vector<Parser> bundleParsers() {
    const auto named = [](std::string_view wanted) {
        return [wanted](std::string_view name, std::string_view) { return name == wanted; };
    };
    return {{"tensorflow_index", exerciseBytes<readMendedIndex>, named("sharded.index")},
            {"tensorflow_graph", exerciseBytes<readObjectGraph>, named("objects.graph")},
            {"tensorflow_snappy", exerciseBytes<readSnappy>, named("")},
            {"tensorflow_state", exerciseBytes<rewriteState>, named("checkpoint")}};
}

} // namespace cairn::test
