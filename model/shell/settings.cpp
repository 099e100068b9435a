#include "model/shell/settings.h"

#include "core/storage/address.h"

#include <QStandardPaths>

#include <filesystem>

namespace cairn {
namespace {

constexpr int mostRecentPaths = 10;

/// Percent-encoded, since a path need not be UTF-8.
QString encoded(const std::string& path) {
    return QByteArray::fromStdString(absolutePath(path)).toPercentEncoding("/= :@");
}

} // namespace

std::string absolutePath(const std::string& path) {
    if (looksRemote(path))
        return path;
    std::error_code failure;
    const std::string whole = std::filesystem::absolute(path, failure).lexically_normal().string();
    return failure ? path : whole.substr(0, std::max<std::size_t>(whole.find_last_not_of('/') + 1, 1));
}

Settings::Settings(const QString& file) : QSettings(file, IniFormat) {
    const int stored = value("version").toInt();
    if (stored == 1)
        mergeCheckpointColumns();
    if (stored < version)
        setValue("version", version);
}

/// Version 1 had a table of checkpoints beside the leaderboard, which now holds both.
void Settings::mergeCheckpointColumns() {
    for (const QString choice : {"hidden", "order", "widths"}) {
        QStringList both = value("columns/leaderboard/" + choice).toStringList();
        both << value("columns/checkpoints/" + choice).toStringList();
        both.removeDuplicates();
        if (!both.isEmpty())
            setValue("columns/leaderboard/" + choice, both);
    }
}

QString Settings::defaultFile() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) + "/cairn/cairn.ini";
}

std::vector<std::string> Settings::pathsUnder(const QString& key) const {
    std::vector<std::string> paths;
    for (const QString& path : value(key).toStringList())
        paths.push_back(QByteArray::fromPercentEncoding(path.toUtf8()).toStdString());
    return paths;
}

void Settings::addRecentPath(const std::string& path) {
    QStringList paths = value("recent").toStringList();
    paths.removeAll(encoded(path));
    paths.prepend(encoded(path));
    setValue("recent", paths.mid(0, mostRecentPaths));
}

void Settings::setOpenPaths(const std::vector<std::string>& paths) {
    QStringList texts;
    for (const std::string& path : paths)
        texts << encoded(path);
    setValue("open", texts);
}

} // namespace cairn
