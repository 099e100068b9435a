#include "core/storage/stamp.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {

void walkTree(const std::string& path, const std::function<bool(const std::string&, const EntryInfo&)>& visit,
              const Context& context, bool skipsDenied) {
    std::vector<std::pair<std::string, std::size_t>> pending{{path, 0}};
    while (!pending.empty()) {
        const auto [next, depth] = std::move(pending.back());
        pending.pop_back();
        try {
            const auto entry = entryInfo(next, context);
            if (!entry || !visit(next, *entry) || entry->file.type != FileType::Folder)
                continue;
            if (depth > limits::folderDepth)
                throw Error(ErrorCode::Limit, "deeper than the limit of 200 folders", next);
            for (const std::string& name : listNames(next, context))
                pending.emplace_back(joinPath(next, name), depth + 1);
        } catch (const Error& error) {
            if (!skipsDenied || (error.code() != ErrorCode::Denied && error.code() != ErrorCode::NotFound))
                throw;
        }
    }
}

Stamp::Stamp(const std::string& path, const Context& context) : path_(path) {
    const auto keep = [this](const std::string& inner, const EntryInfo& entry) {
        entries_[inner] = entry;
        return true;
    };
    walkTree(path, keep, context);
}

void Stamp::requireUnchanged(const Context& context) const {
    const auto isSame = [](const auto& a, const auto& b) {
        return a.first == b.first && a.second.file == b.second.file;
    };
    if (!std::ranges::equal(entries_, Stamp(path_, context).entries_, isSame))
        throw Error(ErrorCode::Changed, "it changed after the plan was made, so plan again", path_);
}

std::uint64_t FreedBytes::add(const Stamp& stamp) {
    const std::uint64_t before = total_;
    for (const auto& [path, entry] : stamp.entries()) {
        if (++namesSeen_[entry.file.id] == entry.hardLinks)
            total_ += entry.file.size;
    }
    return total_ - before;
}

} // namespace cairn
