#include "core/frameworks/hub/model_code.h"

#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

namespace cairn {
namespace {

using Modules = std::vector<std::string>;

/// A class is named as "module.Class", which follows a repository and two dashes where it came from one.
void addClasses(Value named, Modules& modules) {
    std::string_view text = named.string();
    if (const std::size_t dashes = text.rfind("--"); dashes != std::string_view::npos)
        text.remove_prefix(dashes + 2);
    if (contains(text, "."))
        modules.emplace_back(text.substr(0, text.rfind('.')));
    for (const Value& item : named.items())
        addClasses(item, modules);
    for (const Entry& entry : named.entries())
        addClasses(entry.value, modules);
}

Modules modulesInSettings(const std::string& path, const Context& context) {
    const DocumentPtr settings = readJsonFile(path, context);
    Modules modules;
    addClasses(settings->root["auto_map"], modules);
    for (const Entry& pipeline : settings->root["custom_pipelines"].entries())
        addClasses(pipeline.value["impl"], modules);
    for (const Value& listed : settings->root.items())
        addClasses(listed["type"], modules);
    if (fileName(path) != "model_index.json")
        return modules;
    modules.emplace_back(settings->root["_class_name"].at(0).string());
    for (const Entry& component : settings->root.entries())
        modules.push_back(std::string(component.key.string()) + '.' + std::string(component.value.at(0).string()));
    return modules;
}

Modules relativeImports(const std::string& path, const Context& context) {
    constexpr std::string_view start = "from .";
    constexpr std::string_view middle = " import ";
    const std::string text = readTextFile(path, limits::yamlBytes, context);
    Modules modules;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = trimmed(takeLine(rest));
        const std::size_t end = line.find(middle);
        if (!line.starts_with(start) || end == std::string_view::npos || end < start.size())
            continue;
        if (end > start.size()) {
            modules.emplace_back(line.substr(start.size(), end - start.size()));
            continue;
        }
        for (const std::string_view name : split(line.substr(end + middle.size()), ','))
            modules.emplace_back(trimmed(name).substr(0, trimmed(name).find(' ')));
    }
    return modules;
}

} // namespace

std::vector<std::string> codeNamedBy(const std::string& path, const Context& context) {
    Modules modules;
    if (path.ends_with(".py"))
        modules = relativeImports(path, context);
    else if (path.ends_with("config.json") || isOneOf(fileName(path), {"modules.json", "model_index.json"}))
        modules = modulesInSettings(path, context);
    std::vector<std::string> files;
    for (std::string& module : modules) {
        std::ranges::replace(module, '.', '/');
        if (staysInside(module))
            files.insert(files.end(), {module + ".py", module + "/__init__.py"});
    }
    return files;
}

} // namespace cairn
