/// Settings and states as flat lists of names and values.
#pragma once

#include "core/base/context.h"
#include "core/document/value.h"

#include <string>
#include <variant>

namespace cairn {

/// One line of a description, such as a hyperparameter.
struct Property {
    using Data = std::variant<std::monostate, bool, std::int64_t, double, std::string>;

    std::string name;
    Data value;
    /// Of the whole text where `value` hides or cuts some of it, so that a difference still shows. It is never printed.
    std::size_t digest = 0;

    std::string text() const;
    std::optional<double> number() const;
    bool operator==(const Property&) const = default;
};

using Properties = std::vector<Property>;

/// The leaves of a tree under dotted names, up to a few thousand of them. Modules stay closed, and secrets are masked.
Properties flatten(Value root);
/// The same for normalized YAML. Tags are ignored, Python objects stay closed, and a half-written last line is dropped.
/// Names stay as they are, since some files use paths as keys.
Properties parseYaml(std::string_view text);
Properties readYamlFile(const std::string& path, const Context& context);
/// JSON, the first record of JSON Lines, or YAML, as the suffix says. Secrets in names are masked too.
Properties readSettingsFile(const std::string& path, const Context& context);

} // namespace cairn
