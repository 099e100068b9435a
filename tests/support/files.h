/// Where the fixtures are, and scratch folders to copy them to.
#pragma once

#include "core/base/error.h"

#include <QJsonObject>
#include <QTemporaryDir>

#include <functional>
#include <optional>
#include <string>

namespace cairn::test {

std::string fixture(const std::string& relative);
std::string sample(const std::string& relative = {});
/// Below `$CAIRN_SHARED`, or "" where that material is absent.
std::string shared(const std::string& relative);

std::string readFile(const std::string& path);
/// Makes the folders above it.
void writeFile(const std::string& path, std::string_view bytes);
void editFile(const std::string& path, const std::function<void(std::string&)>& edit);
/// Flips a bit as a failing disk would, which leaves the file's size, time and inode as they were.
void rot(const std::string& path, std::size_t offset);
/// Makes all that lies at and below a path a day old.
void letAge(const std::string& path);
void removePath(const std::string& path);
void renamePath(const std::string& from, const std::string& to);
void makeFolder(const std::string& path);
void makeLink(const std::string& target, const std::string& path);
std::string replaced(std::string text, std::string_view from, std::string_view to);
/// A line for everything below a folder: its name, content and modification time.
std::string describeTree(const std::string& folder);
/// The names in a folder, in natural order, between spaces. Hidden ones are left out.
std::string namesIn(const std::string& folder);
QJsonObject readJson(const std::string& path);
/// Also takes "nan", "inf" and "-inf".
double numberOf(const QJsonValue& value);

/// The error that an action throws, if any.
std::optional<Error> errorOf(const std::function<void()>& action);

/// A folder that is removed afterwards.
class Scratch {
public:
    /// Qt cannot remove names that are not UTF-8.
    ~Scratch() { removePath(path()); }

    std::string path(const std::string& relative = {}) const;
    std::string write(const std::string& relative, std::string_view bytes) const;
    /// Copies a file or tree, keeping links as links.
    std::string copy(const std::string& source, const std::string& relative) const;

private:
    QTemporaryDir folder_;
};

} // namespace cairn::test
