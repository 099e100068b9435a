#include "core/ops/repair/best_k_file.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/runs/contents/property.h"
#include "core/storage/local/file_changes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace cairn {
namespace {

/// PyYAML takes a number for a float only if it has a dot.
std::string yamlNumber(double value) {
    if (!std::isfinite(value))
        return std::isnan(value) ? ".nan" : value > 0 ? ".inf" : "-.inf";
    std::string text = fmt::format("{}", value);
    return contains(text, ".") ? text : text.insert(std::min(text.find('e'), text.size()), ".0");
}

std::string yamlKey(std::string_view path) {
    std::string key = "\"";
    for (const char byte : path) {
        if (static_cast<unsigned char>(byte) < ' ' || byte == 0x7F)
            key += fmt::format("\\x{:02x}", byte);
        else
            key.append(byte == '"' || byte == '\\' ? 1 : 0, '\\') += byte;
    }
    // YAML limits the length of a key that is not announced.
    return key.size() > 1000 ? "? " + key + "\"\n" : key + "\"";
}

} // namespace

BestKScores readBestKFile(const std::string& path) {
    if (linkTarget(path))
        throw Error(ErrorCode::Unsupported, "it is a link", path);
    BestKScores scores;
    for (const Property& entry : readYamlFile(path)) {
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

Change writeBestKFile(Stamp target, const BestKScores& scores) {
    return {std::move(target),
            [text = bestKText(scores)](const std::string& staged, const Context&) { writeNewFile(staged, text); }};
}

} // namespace cairn
