#include "core/storage/stamp.h"

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/base/threads/disk_pace.h"
#include "core/base/threads/parallel.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::ptrdiff_t stepsAtOnce = 1024;

struct WalkStep {
    std::string path;
    std::size_t depth = 0;
    std::optional<EntryInfo> entry;
    std::vector<std::string> names;

    void list(const Context& context) {
        if (depth > limits::folderDepth)
            throw Error(ErrorCode::Limit, "deeper than the limit of 200 folders", path);
        names = listNames(path, context);
    }
};

} // namespace

void walkTree(const std::string& path, const std::function<bool(const std::string&, const EntryInfo&)>& visit,
              const Context& context, bool skipsDenied) {
    const auto attempt = [&](const auto& action) {
        try {
            action();
        } catch (const Error& error) {
            if (!skipsDenied || (error.code() != ErrorCode::Denied && error.code() != ErrorCode::NotFound))
                throw;
        }
    };
    std::vector<WalkStep> pending{{path}};
    while (!pending.empty()) {
        const auto first =
            pending.end() - std::min<std::ptrdiff_t>(std::ssize(pending), isDiskSlow() ? stepsAtOnce : 1);
        std::vector<WalkStep> steps(std::make_move_iterator(first), std::make_move_iterator(pending.end()));
        pending.erase(first, pending.end());
        overlapWaits(steps.size(),
                     [&](std::size_t i) { attempt([&] { steps[i].entry = entryInfo(steps[i].path, context); }); });
        std::vector<WalkStep*> folders;
        for (WalkStep& step : steps) {
            attempt([&] {
                if (step.entry && visit(step.path, *step.entry) && step.entry->file.type == FileType::Folder)
                    folders.push_back(&step);
            });
        }
        overlapWaits(folders.size(), [&](std::size_t i) { attempt([&] { folders[i]->list(context); }); });
        for (const WalkStep* folder : folders) {
            for (const std::string& name : folder->names)
                pending.push_back({joinPath(folder->path, name), folder->depth + 1});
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
