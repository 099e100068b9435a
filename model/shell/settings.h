/// What the window remembers, in an INI file. Keys that this version does not know are left as they are.
#pragma once

#include <QSettings>

#include <string>
#include <vector>

namespace cairn {

/// A remote's path stays as it is.
std::string absolutePath(const std::string& path);

class Settings : public QSettings {
public:
    static constexpr int version = 2;

    /// Brings a file of an earlier version up to date.
    explicit Settings(const QString& file);
    /// `cairn/cairn.ini` in the user's configuration folder.
    static QString defaultFile();

    /// Absolute, the newest first.
    std::vector<std::string> recentPaths() const { return pathsUnder("recent"); }
    void addRecentPath(const std::string& path);
    void clearRecentPaths() { remove("recent"); }
    /// Those that were open when the window was last closed.
    std::vector<std::string> openPaths() const { return pathsUnder("open"); }
    void setOpenPaths(const std::vector<std::string>& paths);

private:
    std::vector<std::string> pathsUnder(const QString& key) const;
    void mergeCheckpointColumns();
};

} // namespace cairn
