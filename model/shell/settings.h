/// What the window remembers, in an INI file. Keys that this version does not know are left as they are.
#pragma once

#include <QSettings>

#include <string>
#include <vector>

namespace cairn {

class Settings : public QSettings {
public:
    static constexpr int version = 1;

    explicit Settings(const QString& file);
    /// `cairn/cairn.ini` in the user's configuration folder.
    static QString defaultFile();

    /// Absolute, the newest first.
    std::vector<std::string> recentPaths() const;
    void addRecentPath(const std::string& path);
    void clearRecentPaths() { remove("recent"); }
};

} // namespace cairn
