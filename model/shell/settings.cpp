#include "model/shell/settings.h"

#include "core/storage/address.h"

#include <QStandardPaths>

#include <filesystem>

namespace cairn {
namespace {

constexpr int mostRecentPaths = 10;

std::string absolutePath(const std::string& path) {
    if (looksRemote(path))
        return path;
    std::error_code failure;
    const std::string whole = std::filesystem::absolute(path, failure).lexically_normal().string();
    return failure ? path : whole.substr(0, std::max<std::size_t>(whole.find_last_not_of('/') + 1, 1));
}

} // namespace

Settings::Settings(const QString& file) : QSettings(file, IniFormat) {
    if (value("version").toInt() < version)
        setValue("version", version);
}

QString Settings::defaultFile() {
    return QStandardPaths::writableLocation(QStandardPaths::GenericConfigLocation) + "/cairn/cairn.ini";
}

std::vector<std::string> Settings::recentPaths() const {
    std::vector<std::string> paths;
    for (const QString& path : value("recent").toStringList())
        paths.push_back(QByteArray::fromPercentEncoding(path.toUtf8()).toStdString());
    return paths;
}

void Settings::addRecentPath(const std::string& path) {
    // Percent-encoded, since a path need not be UTF-8.
    const QString encoded = QByteArray::fromStdString(absolutePath(path)).toPercentEncoding("/= :@");
    QStringList paths = value("recent").toStringList();
    paths.removeAll(encoded);
    paths.prepend(encoded);
    setValue("recent", paths.mid(0, mostRecentPaths));
}

} // namespace cairn
