#pragma once

#include "core/document/document.h"

namespace cairn {

/// What a format's reader works with.
struct FormatInput {
    Document& document;
    const Storage& bytes;
    SourceCache& cache;
    int embedding = 0; ///< How many files this one lies inside.

    Arena& arena() const { return document.arena; }
    SourcePtr open() const { return cache.open(bytes); }
    const Storage* range(std::uint64_t offset, std::uint64_t size) const {
        return document.arena.make<RangeStorage>(bytes, offset, size);
    }
    /// The input for a file that lies inside this one.
    FormatInput inner(const Storage& innerBytes) const;
    /// Keeps only the first fault, which is the cause of the later ones.
    void noteFault(FaultKind kind, std::string message) const;
    /// Bytes of a file that this one names, relative to its own folder. They count as missing where that file does.
    const Storage* sideFile(std::string_view relativePath) const;
};

/// The start of a file, from which its format is told.
struct Sample {
    std::string_view head;
    std::uint64_t size;
    std::string_view name;
};

struct Format {
    std::string_view name;
    bool (*recognises)(const Sample& sample);
    Value (*read)(const FormatInput& input);
};

extern const Format torchZipFormat;
extern const Format torchLegacyFormat;
extern const Format torchTarFormat;
extern const Format distributedFormat;
extern const Format pickleFormat;
extern const Format safetensorsFormat;
extern const Format npyFormat;
extern const Format npzFormat;
extern const Format mindsporeFormat;
extern const Format mindirFormat;
extern const Format onnxFormat;

/// Throws the error that best says what a file is, when no format takes it.
[[noreturn]] void refuseUnknown(const Sample& sample);

} // namespace cairn
