/// The settings that a tracker records one by one.
#pragma once

#include "core/runs/contents/property.h"

#include <map>

namespace cairn {

/// A later value replaces an earlier one of the same name. Settings past the limits are left out.
class TrackedSettings {
public:
    using Path = std::vector<std::string>;

    void setJson(const Path& path, std::string json);
    /// For a value as Python's `str` gives it, under a key whose parts lie between slashes or dots.
    void setText(std::string_view key, std::string text);
    void remove(const Path& path) { values_.erase(path); }

    /// Under dotted names, with secrets masked.
    Properties properties() const;

private:
    struct Stored {
        std::string text;
        bool isJson;
    };

    void set(const Path& path, Stored value);

    std::map<Path, Stored> values_;
    std::size_t bytes_ = 0;
};

} // namespace cairn
