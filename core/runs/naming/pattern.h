/// Patterns that say what the numbers in names mean.
#pragma once

#include "core/runs/naming/name_fields.h"

namespace cairn {

/// The user's word on what the numbers in names mean, such as "net_{epoch}_acc{val_acc}.pt". `{epoch}` and `{step}` are
/// counters, and any other field is a metric. A format, as in `{epoch:03d}`, is ignored.
class NamePattern {
public:
    /// Throws on unbalanced braces, on a pattern without fields, and on fields with nothing between them.
    explicit NamePattern(std::string text);

    const std::string& text() const { return text_; }
    /// Nothing unless the whole name fits.
    std::optional<NameFields> match(std::string_view name) const;
    bool operator==(const NamePattern& other) const { return text_ == other.text_; }

private:
    struct Field {
        std::string before; ///< The literal text since the last field.
        std::string name;
        NumberRole role;
    };

    std::string text_;
    std::vector<Field> fields_;
    std::string tail_;
};

} // namespace cairn
