#include "core/runs/scan/folder_files.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {

bool fitsPattern(std::string_view name, std::string_view pattern) {
    constexpr std::string_view wildcards = "*#";
    const std::size_t first = pattern.find_first_of(wildcards);
    if (first == std::string_view::npos)
        return name == pattern;
    if (!name.starts_with(pattern.substr(0, first)) ||
        !name.ends_with(pattern.substr(pattern.find_last_of(wildcards) + 1)))
        return false;
    for (std::size_t end = first; end <= name.size(); ++end) {
        const bool fillsWildcard = pattern[first] == '*' || parseInteger(name.substr(first, end - first));
        if (fillsWildcard && fitsPattern(name.substr(end), pattern.substr(first + 1)))
            return true;
    }
    return false;
}

bool fitsAny(std::string_view name, std::span<const std::string_view> patterns) {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) { return fitsPattern(name, pattern); });
}

bool hasStem(std::string_view name, std::string_view stem) {
    if (!name.starts_with(stem) || !isDocumentName(name))
        return false;
    const std::string_view rest = fileStem(name).substr(std::min(stem.size(), fileStem(name).size()));
    return rest.empty() || contains(rest, "-of-") || std::ranges::all_of(rest.substr(1), isDigit);
}

bool isDocumentName(std::string_view name) {
    return isOneOf(fileSuffix(name), {".safetensors", ".bin", ".pt", ".pth", ".pkl", ".ckpt"});
}

bool isShardName(std::string_view name) {
    return contains(name, "-of-0") && isDocumentName(name);
}

std::optional<FileRole> usualRole(std::string_view name) {
    if (const FolderPart part = folderFileNamed(name).part; part != FolderPart::None)
        return part == FolderPart::Index ? FileRole::Whole : FileRole::Companion;
    if ((hasStem(name, "model") && name.ends_with(".safetensors")) || isShardName(name))
        return FileRole::Weights;
    if (hasStem(name, "optimizer"))
        return FileRole::Optimizer;
    if (hasStem(name, "scheduler") || hasStem(name, "scaler") || hasStem(name, "sampler"))
        return FileRole::State;
    if (name.ends_with(".index.json") || name.ends_with("config.json"))
        return FileRole::Companion;
    return std::nullopt;
}

std::string withoutShardNumbers(const std::string& path) {
    constexpr std::string_view digits = "0123456789";
    constexpr std::string_view of = "-of-";
    const std::size_t at = path.rfind(of);
    if (at == std::string::npos || at == 0 || !isShardName(fileName(path)))
        return path;
    const std::size_t separator = path.find_last_not_of(digits, at - 1);
    const std::size_t end = path.find_first_not_of(digits, at + of.size());
    if (separator == std::string::npos || path[separator] == '/')
        return path;
    return path.substr(0, separator) + path.substr(end);
}

bool isUnfinishedSaveName(std::string_view name) {
    const auto parts = words(name);
    const auto isLabel = [](const std::string& word) {
        return isOneOf(word.substr(0, word.find_first_of("0123456789")), {"checkpoint", "ckpt", "step", "epoch"});
    };
    return std::ranges::any_of(parts, isLabel) && std::ranges::any_of(name, isDigit) &&
           (parts.front() == "tmp" || parts.back() == "tmp");
}

} // namespace cairn
