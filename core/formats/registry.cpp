#include "core/formats/registry.h"

namespace cairn {

/// Declares a format that its own folder defines, and lists it.
#define CAIRN_LIST(format)                                                                                             \
    extern const Format format;                                                                                        \
    formats.push_back(&(format))

std::span<const Format* const> allFormats() {
    static const std::vector<const Format*> all = [] {
        std::vector<const Format*> formats;
        CAIRN_LIST(safetensorsFormat);
        CAIRN_LIST(torchFormat);
        CAIRN_LIST(npzFormat);
        CAIRN_LIST(mindsporeFormat);
        CAIRN_LIST(npyFormat);
        CAIRN_LIST(csvFormat);
        CAIRN_LIST(mindirFormat);
        CAIRN_LIST(onnxFormat);
        CAIRN_LIST(torchScriptFormat);
        CAIRN_LIST(airFormat);
        CAIRN_LIST(pickleFormat);
        CAIRN_LIST(agentZipFormat);
        CAIRN_LIST(distributedFormat);
        CAIRN_LIST(dtensorFormat);
        CAIRN_LIST(deepspeedFormat);
        CAIRN_LIST(kerasFormat);
        CAIRN_LIST(bundleFormat);
        CAIRN_LIST(flaxFormat);
        CAIRN_LIST(orbaxFormat);
        CAIRN_LIST(nemoArchiveFormat);
        CAIRN_LIST(ggufFormat);
        return formats;
    }();
    return all;
}

const Format& formatNamed(std::string_view name) {
    static const Format none{};
    const auto found = std::ranges::find(allFormats(), name, &Format::name);
    return found == allFormats().end() ? none : **found;
}

const Format& formatOf(const Document& document) {
    return formatNamed(document.format);
}

const Format* formatOfFile(const Sample& sample) {
    for (const bool isWeak : {false, true}) {
        for (const Format* format : allFormats()) {
            if (format->recognises != nullptr && format->hasWeakSignature == isWeak && format->recognises(sample))
                return format;
        }
    }
    return nullptr;
}

const Format* formatOfFolder(std::span<const FolderEntry> entries) {
    for (const FolderEntry& entry : entries) {
        const Format* format = folderFileNamed(entry.name).format;
        if (format != nullptr && entry.type != FileType::Folder)
            return format;
    }
    return nullptr;
}

FolderFile folderFileNamed(std::string_view fileName) {
    for (const Format* format : allFormats()) {
        if (format->folder.partOf == nullptr)
            continue;
        if (const FolderPart part = format->folder.partOf(fileName); part != FolderPart::None)
            return {format, part};
    }
    return {};
}

SuffixClaim suffixClaim(std::string_view fileName) {
    const auto endsName = [&](std::string_view suffix) { return fileName.ends_with(suffix) && fileName != suffix; };
    SuffixClaim claim = SuffixClaim::None;
    for (const Format* format : allFormats()) {
        if (std::ranges::any_of(format->suffixes, endsName))
            return SuffixClaim::Certain;
        if (std::ranges::any_of(format->likelySuffixes, endsName))
            claim = SuffixClaim::Likely;
    }
    return claim;
}

} // namespace cairn
