#include "core/ops/export/export_formats.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// "a, b or c", of one field of the formats that are wanted.
std::string listOf(std::string ExportFormat::*field, std::string_view conjunction,
                   bool (*isWanted)(const ExportFormat&)) {
    std::vector<ExportFormat> formats = exportFormats();
    std::erase_if(formats, std::not_fn(isWanted));
    std::string text;
    for (const ExportFormat& format : formats) {
        if (&format != &formats.front())
            text += &format == &formats.back() ? fmt::format(" {} ", conjunction) : ", ";
        text += format.*field;
    }
    return text;
}

bool needsNoGraph(const ExportFormat& format) {
    return !format.needsGraph;
}

bool hasOwnSuffix(const ExportFormat& format) {
    return !format.needsGraph && !format.suffix.empty();
}

bool canBeWritten(const Format& format) {
    return format.writing.write != nullptr || format.writing.refill != nullptr;
}

/// A name and a suffix are taken for each other, as in "pt" and "weights.torch".
bool isAskedFor(const Format& format, std::string_view name, const std::string& output) {
    const std::string suffix = name.empty() ? fileSuffix(output) : "." + lowercase(name);
    if (suffix.empty())
        return false;
    const std::string word = suffix.substr(1);
    return word == format.name || format.writing.aliases.contains(word) || format.writing.suffixes.contains(suffix);
}

} // namespace

std::vector<ExportFormat> exportFormats() {
    std::vector<ExportFormat> formats;
    for (const Format* format : allFormats()) {
        if (!canBeWritten(*format))
            continue;
        const Format::Writing& writing = format->writing;
        formats.push_back({std::string(format->name), std::string(writing.label), std::string(writing.suffixes.first()),
                           writing.holdsOneTensor, writing.canShard, writing.refill != nullptr});
    }
    formats.push_back({.name = std::string(hubFormat), .label = "a folder for from_pretrained"});
    formats.push_back({.name = std::string(nativeFormat), .label = "its trainer's own"});
    return formats;
}

std::string formatNamedBy(const std::string& output) {
    for (const Format* format : allFormats()) {
        if (canBeWritten(*format) && format->writing.suffixes.contains(fileSuffix(output)))
            return std::string(format->name);
    }
    return {};
}

std::string graphFormatLabels() {
    return listOf(&ExportFormat::label, "or", [](const ExportFormat& format) { return format.needsGraph; });
}

std::string shardedFormatLabels() {
    return listOf(&ExportFormat::label, "and", [](const ExportFormat& format) { return format.canShard; });
}

const Format& formatToWrite(std::string_view name, const std::string& output, bool isFolder) {
    requireWritableFormat(name, output);
    if (name.empty() && isFolder)
        return *allFormats().front();
    for (const Format* format : allFormats()) {
        if (!canBeWritten(*format) || !isAskedFor(*format, name, output))
            continue;
        if (format->writing.write == nullptr)
            throw Error(ErrorCode::Usage, fmt::format("a checkpoint holds no {} graph", format->name), output,
                        {Remedy::GiveGraph});
        return *format;
    }
    if (!name.empty())
        throw Error(ErrorCode::Usage,
                    fmt::format("\"{}\" is not a format that Cairn writes; choose {}", shortened(name, 200),
                                listOf(&ExportFormat::name, "or", needsNoGraph)),
                    output);
    throw Error(ErrorCode::Usage,
                "the format is unclear; end the name in " + listOf(&ExportFormat::suffix, "or", hasOwnSuffix), output,
                {Remedy::ChooseFormat});
}

void requireWritableFormat(std::string_view name, const std::string& output) {
    for (const Format* format : allFormats()) {
        if (!format->writing.refusal.empty() && isAskedFor(*format, name, output))
            throw Error(ErrorCode::Unsupported, std::string(format->writing.refusal), output, {Remedy::GiveGraph});
    }
}

} // namespace cairn
