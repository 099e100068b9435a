#include "core/frameworks/trackers/hydra_job.h"

#include "core/base/display.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <map>

namespace cairn {
namespace {

constexpr std::size_t longestLabel = 200;
constexpr std::size_t longestValue = 4096;
/// How long a chain of references may be, which also ends one that is a circle.
constexpr int mostPasses = 4;

using Settings = std::map<std::string, const Property*, std::less<>>;

void resolve(Property& setting, const Settings& settings) {
    auto* text = std::get_if<std::string>(&setting.value);
    std::size_t start = text != nullptr ? text->rfind("${") : std::string::npos;
    // From the end, so that what has been filled in is not searched again.
    for (; start != std::string::npos && text->size() < longestValue; start = text->rfind("${", start - 1)) {
        const std::size_t end = text->find('}', start);
        const auto target =
            end == std::string::npos ? settings.end() : settings.find(text->substr(start + 2, end - start - 2));
        if (target != settings.end() && target->second != &setting) {
            setting.digest ^= target->second->digest;
            if (start == 0 && end + 1 == text->size()) {
                setting.value = target->second->value;
                return;
            }
            text->replace(start, end + 1 - start, shortened(target->second->text(), longestValue));
        }
        if (start == 0)
            return;
    }
}

} // namespace

std::string parseHydraOverrides(std::string_view text) {
    // The file is a list, and the YAML reader takes only maps.
    std::string numbered;
    for (std::size_t count = 0; !text.empty();) {
        const std::string_view line = takeLine(text);
        numbered +=
            line.starts_with("- ") ? fmt::format("{}:{}\n", count++, line.substr(1)) : fmt::format("{}\n", line);
    }
    std::string label;
    for (const Property& item : parseYaml(numbered)) {
        std::string one = item.text();
        if (const std::size_t equals = one.find('='); equals != std::string::npos)
            one = one.substr(0, equals + 1) + maskSecrets(one.substr(equals + 1), secrecyOfName(one.substr(0, equals)));
        label += (label.empty() ? "" : " ") + one;
    }
    return shortened(label, longestLabel);
}

Properties resolveInterpolations(Properties settings) {
    Settings byName;
    for (const Property& setting : settings)
        byName.emplace(setting.name, &setting);
    for (int pass = 0; pass < mostPasses; ++pass) {
        for (Property& setting : settings)
            resolve(setting, byName);
    }
    // A secret can lie under a harmless name, and be used under its own.
    for (Property& setting : settings) {
        if (auto* text = std::get_if<std::string>(&setting.value); text != nullptr && setting.digest == 0)
            *text = maskSecrets(*text, secrecyOfName(setting.name.substr(setting.name.rfind('.') + 1)));
    }
    return settings;
}

} // namespace cairn
