#include "core/frameworks/lightning/best_k_file.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/ranking/best_k.h"
#include "core/runs/scan/folder.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

/// PyYAML takes a number for a float only if it has a dot.
std::string yamlNumber(double value) {
    if (std::isnan(value))
        return ".nan";
    if (std::isinf(value))
        return value > 0 ? ".inf" : "-.inf";
    std::string text = fmt::format("{}", value);
    return contains(text, ".") ? text : text.insert(std::min(text.find('e'), text.size()), ".0");
}

std::string yamlKey(std::string_view path) {
    std::string key = "\"";
    for (const char byte : path) {
        if (static_cast<unsigned char>(byte) < ' ' || byte == 0x7F)
            key += fmt::format("\\x{:02x}", byte);
        else if (byte == '"' || byte == '\\')
            key += {'\\', byte};
        else
            key += byte;
    }
    // YAML limits the length of a key that is not announced.
    return key.size() > 1000 ? "? " + key + "\"\n" : key + "\"";
}

} // namespace

BestKScores readBestKFile(const std::string& path, const Context& context) {
    if (linkTarget(path))
        throw Error(ErrorCode::Unsupported, "it is a link", path);
    BestKScores scores;
    for (const Property& entry : readYamlFile(path, context)) {
        if (const auto score = entry.number())
            scores.emplace_back(entry.name, *score);
        else if (!entry.name.empty())
            throw Error(ErrorCode::Unsupported, "it holds something other than paths and scores", path);
    }
    return scores;
}

std::string bestKText(const BestKScores& scores) {
    std::string text = scores.empty() ? "{}\n" : "";
    for (const auto& [path, score] : scores)
        text += yamlKey(path) + ": " + yamlNumber(score) + "\n";
    return text;
}

std::vector<std::string> bestKFilesOf(const Run& run, const Context& context) {
    std::vector<std::string> paths;
    for (const std::string& folder : {joinPath(run.path, "checkpoints"), run.path}) {
        if (std::string path = findFile(folder, entriesOrNone(folder, context), bestKFileName); !path.empty())
            paths.push_back(std::move(path));
    }
    return paths;
}

std::optional<std::string> bestKTextWithout(const std::string& path, const Run& run, const CheckpointTest& isRemoved,
                                            const Context& context) {
    const RecordedNames names(run);
    BestKScores scores = readBestKFile(path, context);
    const std::size_t dropped = std::erase_if(scores, [&](const auto& entry) {
        const Checkpoint* checkpoint = names.resolve(entry.first);
        return checkpoint != nullptr && isRemoved(*checkpoint);
    });
    return dropped > 0 ? std::optional(bestKText(scores)) : std::nullopt;
}

std::optional<RecordEdit> repairBestKFile(const std::string& path, const Run& run, const Context& context) {
    const RecordedNames names(run);
    const BestKScores recorded = readBestKFile(path, context);
    BestKScores scores;
    bool hasMoved = false;
    for (const auto& [name, score] : recorded) {
        if (const Checkpoint* checkpoint = names.resolve(name)) {
            scores.emplace_back(absolutePath(checkpoint->path, context), score);
            hasMoved = hasMoved || scores.back().first != name;
        }
    }
    if (!hasMoved && scores.size() == recorded.size())
        return std::nullopt;
    return RecordEdit{path, bestKText(scores), describeRepair(recorded.size() - scores.size(), hasMoved)};
}

std::optional<RecordEdit> createBestKFile(const Run& run, const Context& context) {
    if (run.monitorBasis == Basis::Guessed)
        return std::nullopt;
    BestKScores scores;
    std::string folder;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const auto score = checkpoint.score(run.monitor);
        const auto listsIt = [&](const BestKEntry& entry) {
            return entry.path == checkpoint.path && entry.state == RecordState::Present && entry.monitor == run.monitor;
        };
        const bool belongs =
            run.bestK.empty() ? !isRollingName(checkpoint.name) : std::ranges::any_of(run.bestK, listsIt);
        if (!score || checkpoint.status() != Status::Ok || !belongs)
            continue;
        scores.emplace_back(absolutePath(checkpoint.path, context), *score);
        folder = checkpoint.path.substr(0, checkpoint.path.size() - checkpoint.name.size());
    }
    if (scores.empty())
        return std::nullopt;
    return RecordEdit{joinPath(folder, bestKFileName), bestKText(scores),
                      "write it, with " + formatCount(scores.size(), "score") + " of " + run.monitor};
}

std::string describeRepair(std::size_t missingFiles, bool hasMoved) {
    if (missingFiles == 0)
        return "point its paths here";
    return "drop " + formatCount(missingFiles, "missing file") + (hasMoved ? ", and point the rest here" : "");
}

} // namespace cairn
