#include "core/runs/frameworks.h"

#include "core/document/document.h"
#include "core/formats/registry.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

bool fits(std::string_view name, const FileRule& rule) {
    return rule.isStem ? hasStem(name, rule.pattern) : fitsPattern(name, rule.pattern);
}

bool isWrittenBy(const Document& document, const Framework& framework) {
    if (framework.wrote != nullptr)
        return framework.wrote(document);
    const auto hasKey = [&](std::string_view key) {
        return std::ranges::any_of(document.root.entries(),
                                   [&](const Entry& entry) { return entry.key.string() == key; });
    };
    return !framework.documentKeys.empty() && std::ranges::all_of(framework.documentKeys, hasKey);
}

} // namespace

Frameworks::Frameworks(std::vector<Framework> frameworks) : all_(std::move(frameworks)) {
    std::ranges::stable_sort(all_, {}, &Framework::takesAnyFolder);
    for (const Framework& own : all_) {
        std::vector<const Framework*>& holding = conventions_.emplace_back();
        for (const Framework& other : all_) {
            if (other.isBorrowedFrom || &other == &own)
                holding.push_back(&other);
        }
    }
}

const Framework& Frameworks::named(std::string_view name) const {
    const auto found = std::ranges::find(all_, name, &Framework::name);
    return found != all_.end() ? *found : fallback();
}

const Framework* Frameworks::writerOf(const Document& document) const {
    const auto found = std::ranges::find_if(all_, [&](const Framework& one) { return isWrittenBy(document, one); });
    return found != all_.end() ? &*found : nullptr;
}

std::span<const Framework* const> Frameworks::conventionsFor(std::string_view family) const {
    return conventions_[static_cast<std::size_t>(&named(family) - all_.data())];
}

std::optional<FileRole> Frameworks::roleOf(std::string_view fileName, std::string_view family) const {
    std::optional<FileRole> role = usualRole(fileName);
    for (const Framework* framework : conventionsFor(family)) {
        for (const FileRule& rule : framework->files) {
            if ((!role || mayHoldMore(rule.role, *role)) && fits(fileName, rule))
                role = rule.role;
        }
    }
    return role;
}

bool Frameworks::hasFlag(std::string_view path, bool FileRule::*flag, std::string_view family) const {
    const auto isFlagged = [&](const FileRule& rule) { return rule.*flag && fits(fileName(path), rule); };
    return std::ranges::any_of(conventionsFor(family),
                               [&](const Framework* one) { return std::ranges::any_of(one->files, isFlagged); });
}

bool Frameworks::isRankShare(std::string_view path, std::string_view family) const {
    return folderFileNamed(fileName(path)).part == FolderPart::Data || hasFlag(path, &FileRule::isRankShare, family);
}

bool Frameworks::isModelParallel(std::string_view path, std::string_view family) const {
    return std::ranges::any_of(conventionsFor(family),
                               [&](const Framework* one) { return fitsAny(fileName(path), one->modelParallelFiles); });
}

const Adapter* Frameworks::adapterOf(std::string_view fileName) const {
    const std::string whole = withoutShardNumbers(std::string(fileName));
    for (const Framework& framework : all_) {
        if (framework.adapter && std::ranges::count(framework.adapter->weightFiles, whole) > 0)
            return &*framework.adapter;
    }
    return nullptr;
}

const Adapter* Frameworks::adapterSetUpBy(std::string_view fileName) const {
    for (const Framework& framework : all_) {
        if (framework.adapter && framework.adapter->settingsFile == fileName)
            return &*framework.adapter;
    }
    return nullptr;
}

Names Frameworks::runFilesOf(const Checkpoint& checkpoint) const {
    Names names;
    for (const Framework& framework : all_) {
        if (framework.name == checkpoint.family || std::ranges::count(framework.savesThrough, checkpoint.family) > 0)
            names.insert(names.end(), framework.runFiles.begin(), framework.runFiles.end());
    }
    return names;
}

bool Frameworks::anyLists(Names Framework::*list, std::string_view name) const {
    return std::ranges::any_of(all_, [&](const Framework& one) { return std::ranges::count(one.*list, name) > 0; });
}

} // namespace cairn
