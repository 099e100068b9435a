#include "core/frameworks/hub/named_model.h"

#include "core/base/text.h"
#include "core/storage/ancestors.h"
#include "core/storage/file_system.h"
#include "core/storage/local/process.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <algorithm>

namespace cairn {
namespace {

bool isFolder(const std::string& path) try {
    return fileInfo(path, localOnly).type == FileType::Folder;
} catch (const Error&) {
    // The name may come from another user's machine, with folders that are closed to this one.
    return false;
}

/// In the order in which huggingface_hub asks.
std::string hubCacheFolder() {
    for (const auto& [variable, below] : {std::pair{"HF_HUB_CACHE", ""},
                                          {"HUGGINGFACE_HUB_CACHE", ""},
                                          {"HF_HOME", "hub"},
                                          {"XDG_CACHE_HOME", "huggingface/hub"},
                                          {"HOME", ".cache/huggingface/hub"}}) {
        if (const std::string value = environmentValue(variable); !value.empty())
            return joinPath(value.starts_with("~/") ? environmentValue("HOME") + value.substr(1) : value, below);
    }
    return {};
}

std::string findSnapshot(const std::string& name, const std::string& revision) {
    constexpr std::uint64_t longestReference = 1000;
    std::string repository = "models";
    for (const std::string_view word : split(name, '/'))
        repository += "--" + std::string(word);
    repository = joinPath(hubCacheFolder(), repository);
    std::string commit = revision.empty() ? "main" : revision;
    if (!staysInside(commit) || !isFolder(repository))
        return {};
    if (const std::string reference = joinPath(repository, "refs/" + commit);
        fileInfo(reference, localOnly).type == FileType::Regular)
        commit = std::string(trimmed(readTextFile(reference, longestReference, localOnly)));
    const std::string snapshot = joinPath(repository, "snapshots/" + commit);
    return !commit.empty() && staysInside(commit) && isFolder(snapshot) ? snapshot : "";
}

/// Training may have run in any of the folders above.
std::string findAbove(const std::string& name, const std::string& folder) {
    for (const std::string& above : foldersAbove(folder, localOnly)) {
        if (const std::string path = joinPath(above, name); isFolder(path))
            return canonicalPath(path, localOnly);
    }
    return {};
}

} // namespace

std::string findNamedModel(const std::string& name, const std::string& revision, const std::string& namedIn,
                           const Context& context) {
    // A file's contents must never send Cairn to a remote.
    if (name.empty() || contains(name, ":"))
        return {};
    if (name.starts_with('/'))
        return isFolder(name) ? name : "";
    const std::string nearby = capabilitiesOf(namedIn, context).isSlow ? "" : findAbove(name, namedIn);
    if (isFolder(name)) {
        std::string here = canonicalPath(name, context);
        if (!nearby.empty() && nearby != here && !isAtOrBelow(canonicalPath(namedIn, context), nearby))
            throw Error(ErrorCode::Usage, "its base could be " + here + " or " + nearby, {}, {Remedy::GiveBase});
        return here;
    }
    const bool isPlainlyPath = name.starts_with('.') || std::ranges::count(name, '/') > 1;
    return isPlainlyPath ? nearby : findSnapshot(name, revision);
}

} // namespace cairn
