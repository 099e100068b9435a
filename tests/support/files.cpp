#include "tests/support/files.h"

#include "core/base/text.h"
#include "core/storage/file_system.h"
#include "core/storage/path.h"

#include "core/base/checksum.h"
#include "core/storage/stamp.h"
#include "tests/support/file_spy.h"

#include <QJsonDocument>

#include <cmath>
#include <filesystem>
#include <fstream>

namespace cairn::test {

namespace fs = std::filesystem;

std::string fixture(const std::string& relative) {
    return CAIRN_SOURCE_DIR "/tests/fixtures/" + relative;
}

std::string sample(const std::string& relative) {
    return CAIRN_SOURCE_DIR "/resources/samples" + (relative.empty() ? "" : "/" + relative);
}

std::string shared(const std::string& relative) {
    const std::string path =
        joinPath(qEnvironmentVariable("CAIRN_SHARED", CAIRN_SOURCE_DIR "/../shared").toStdString(), relative);
    return fs::exists(path) ? path : "";
}

std::string readFile(const std::string& path) {
    const Unobserved own;
    const OpenFile file = openFile(path, {});
    return file.source->readString(0, file.info.size);
}

void writeFile(const std::string& path, std::string_view bytes) {
    makeFolder(parentPath(path));
    std::ofstream file(path, std::ios::binary);
    file.exceptions(std::ios::failbit);
    file << bytes;
}

void editFile(const std::string& path, const std::function<void(std::string&)>& edit) {
    std::string bytes = readFile(path);
    edit(bytes);
    writeFile(path, bytes);
}

void rot(const std::string& path, std::size_t offset) {
    const auto time = std::filesystem::last_write_time(path);
    const char flipped = static_cast<char>(readFile(path).at(offset) ^ 1);
    std::fstream(path, std::ios::in | std::ios::out | std::ios::binary)
        .seekp(static_cast<std::streamoff>(offset))
        .put(flipped);
    std::filesystem::last_write_time(path, time);
}

void letAge(const std::string& path) {
    const auto time = std::filesystem::file_time_type::clock::now() - std::chrono::days(1);
    std::filesystem::last_write_time(path, time);
    if (!std::filesystem::is_directory(path))
        return;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(path)) {
        if (!entry.is_symlink())
            std::filesystem::last_write_time(entry.path(), time);
    }
}

void removePath(const std::string& path) {
    if (fs::remove_all(path) == 0)
        throw std::runtime_error(path + " does not exist");
}

void renamePath(const std::string& from, const std::string& to) {
    makeFolder(parentPath(to));
    fs::rename(from, to);
}

void makeFolder(const std::string& path) {
    fs::create_directories(path);
}

void makeLink(const std::string& target, const std::string& path) {
    fs::create_symlink(target, path);
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    for (std::size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
    return text;
}

std::string describeTree(const std::string& folder) {
    const Unobserved own;
    std::string lines;
    const Stamp stamp(folder, {});
    for (const auto& [path, entry] : stamp.entries()) {
        const bool isFile = entry.file.type == FileType::Regular;
        if (path != folder)
            lines += path.substr(folder.size()) + " " + std::to_string(entry.file.modifiedNs) + " " +
                     (isFile ? std::to_string(crc32Of(readFile(path))) : linkTarget(path).value_or("")) + "\n";
    }
    return lines;
}

std::string namesIn(const std::string& folder) {
    const Unobserved own;
    std::string names;
    for (const FolderEntry& entry : listFolder(folder, {}).entries) {
        if (!entry.name.starts_with('.'))
            names += (names.empty() ? "" : " ") + entry.name;
    }
    return names;
}

QJsonObject readJson(const std::string& path) {
    return QJsonDocument::fromJson(QByteArray::fromStdString(readFile(path))).object();
}

double numberOf(const QJsonValue& value) {
    return value.isString() ? parseNumber(value.toString().toStdString()).value_or(NAN) : value.toDouble();
}

std::optional<Error> errorOf(const std::function<void()>& action) {
    try {
        action();
        return std::nullopt;
    } catch (const Error& error) {
        return error;
    }
}

std::string Scratch::path(const std::string& relative) const {
    return folder_.path().toStdString() + (relative.empty() ? "" : "/" + relative);
}

std::string Scratch::write(const std::string& relative, std::string_view bytes) const {
    writeFile(path(relative), bytes);
    return path(relative);
}

std::string Scratch::copy(const std::string& source, const std::string& relative) const {
    makeFolder(parentPath(path(relative)));
    fs::copy(source, path(relative), fs::copy_options::recursive | fs::copy_options::copy_symlinks);
    return path(relative);
}

} // namespace cairn::test
