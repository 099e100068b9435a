#include "core/frameworks/trackers/run_place.h"

#include "core/base/text.h"
#include "core/runs/scan/scan_cache.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t mostFoldersAbove = 6;
/// Each look costs a request there.
constexpr std::size_t mostRemoteFoldersAbove = 4;

bool holdsOnlyCheckpoints(std::string_view name) {
    return isOneOf(lowercase(name), {"checkpoints", "checkpoint", "ckpt", "ckpts", "weights", "models", "model",
                                     "saved_models", "snapshots", "saves"});
}

bool meansOutput(std::string_view word) {
    return isOneOf(word, {"output", "outputs", "out", "save", "saving", "checkpoint", "checkpoints", "ckpt", "ckpts",
                          "work", "exp", "experiment", "run", "result", "results", "log", "model", "weights"});
}

bool meansInput(std::string_view word) {
    return isOneOf(word, {"resume", "load", "pretrained", "pretrain", "init", "from", "teacher", "base", "data",
                          "cache", "source", "input", "eval", "test", "ref", "reference", "restore", "finetune"});
}

/// A `model_path` or a `ckpt_path` is as often what an evaluation reads.
bool isOutputSetting(std::string_view name) {
    const std::vector<std::string> last = words(name.substr(name.find_last_of("./") + 1));
    if (last.empty() || std::ranges::any_of(words(name), meansInput))
        return false;
    if (last.size() == 1)
        return isOneOf(last[0], {"output", "out", "outdir", "savedir", "workdir", "logdir", "dirpath", "savepath"});
    if (last.back() == "path")
        return isOneOf(last.front(), {"output", "out", "save"});
    return isOneOf(last.back(), {"dir", "folder", "directory"}) && std::ranges::any_of(last, meansOutput);
}

bool isNameSetting(std::string_view name) {
    return isOneOf(name, {"run_name", "exp_name", "experiment_name", "name"});
}

std::string withoutDots(std::string_view recorded) {
    const std::string portable = portablePath(recorded);
    std::string path = portable.starts_with('/') ? "/" : "";
    for (const std::string_view part : split(portable, '/')) {
        if (!part.empty() && part != ".")
            path.append(path.empty() || path == "/" ? "" : "/").append(part);
    }
    return path;
}

bool endsWithParts(std::string_view path, std::string_view parts) {
    return path.ends_with(parts) && (path.size() == parts.size() || path[path.size() - parts.size() - 1] == '/');
}

std::vector<Surrounding> climbFrom(const Run& run, const Context& context) {
    const Capabilities storage = capabilitiesOf(run.path, context);
    const std::string real = canonicalPath(run.path, context);
    std::vector<Surrounding> folders{{run.path, real, true}};
    const std::size_t most = storage.isSlow ? mostRemoteFoldersAbove : mostFoldersAbove;
    const std::string home = run.home.empty() || run.home == run.path ? real : canonicalPath(run.home, context);
    std::string spelled = run.path;
    while (folders.size() <= most) {
        const std::string above = parentPath(folders.back().realPath);
        if (above == folders.back().realPath)
            break;
        spelled = parentPath(spelled);
        // Above a link, the spelling leads elsewhere.
        const std::string_view name = fileName(spelled);
        if (name != fileName(above) && (!isOneOf(name, {".", ".."}) || canonicalPath(spelled, context) != above))
            spelled = above;
        const bool holdsSaves = folders.size() == 1 && holdsOnlyCheckpoints(fileName(real));
        folders.push_back({spelled, above, holdsSaves || above.size() >= home.size()});
    }
    return folders;
}

} // namespace

const std::vector<Surrounding>& surroundingsOf(const Run& run, ScanCache& cache, const Context& context) {
    const auto climb = [&](const Context& recording) { return climbFrom(run, recording); };
    return cache.once<std::vector<Surrounding>>(run.path + '\0' + run.home, context, climb);
}

bool isCommonFolderName(std::string_view name) {
    return holdsOnlyCheckpoints(name) || isOneOf(lowercase(name), {"", "..", "output", "outputs", "out", "runs", "logs",
                                                                   "log", "results", "experiments", "saved", "files"});
}

std::string_view tellingPartOf(std::string_view path) {
    const std::vector<std::string_view> parts = split(path, '/');
    const auto found = std::ranges::find_if_not(parts.rbegin(), parts.rend(), isCommonFolderName);
    return found != parts.rend() ? *found : "";
}

bool mayTellPlace(std::string_view settingName) {
    return isOutputSetting(settingName) || isNameSetting(settingName);
}

std::vector<std::string> outputFoldersIn(const Properties& settings) {
    std::vector<std::string> folders;
    for (const Property& setting : settings) {
        const auto* text = std::get_if<std::string>(&setting.value);
        if (text == nullptr || !isOutputSetting(setting.name))
            continue;
        if (std::string folder = withoutDots(*text); !folder.empty())
            folders.push_back(std::move(folder));
    }
    return folders;
}

std::vector<std::string> runNamesIn(const Properties& settings) {
    std::vector<std::string> names;
    for (const Property& setting : settings) {
        const auto* text = std::get_if<std::string>(&setting.value);
        if (text != nullptr && isNameSetting(setting.name))
            names.push_back(*text);
    }
    return names;
}

bool namesFolder(std::string_view recorded, std::string_view folder, std::string_view project) {
    const std::string_view inside = folder.size() > project.size() ? relativePath(folder, project) : "";
    const bool isAbsolute = recorded.starts_with('/') || recorded.substr(0, 3).ends_with(":/");
    if (!isAbsolute) {
        while (recorded.starts_with("../"))
            recorded.remove_prefix(3);
        // The program may have been started above the store. Below it, the same path can be another project's.
        const bool mayStartAbove = !tellingPartOf(recorded).empty() && recorded.size() > inside.size();
        return recorded == inside || (mayStartAbove && endsWithParts(folder, recorded));
    }
    if (recorded == folder)
        return true;
    if (!tellingPartOf(inside).empty())
        return endsWithParts(recorded, inside);
    const std::string name(fileName(project));
    return endsWithParts(recorded, inside.empty() ? name : joinPath(name, inside));
}

} // namespace cairn
