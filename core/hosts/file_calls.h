/// The calls by which one machine reads and writes another's files, for a job that cannot be done on that one alone.
#pragma once

#include "core/storage/file_info.h"

#include <nlohmann/json.hpp>

namespace cairn {

/// A call is JSON with its `action` and `path`. That of `Write` is followed by a zero byte and the data.
enum class FileAction : std::uint8_t {
    Describe,
    DescribeEntry,
    List,
    Resolve,
    Read,         ///< Its answer is the bytes themselves.
    MakeRoom,     ///< A temporary folder, until it is released.
    BeginWriting, ///< A temporary file beside the path, until it is released.
    Write,
    FinishWriting,
    Move,
    Delete,
};

inline nlohmann::json infoJson(const FileInfo& info) {
    return {static_cast<int>(info.type), info.size, info.modifiedNs, info.id.device, info.id.inode};
}

inline FileType typeOfJson(const nlohmann::json& type) {
    return static_cast<FileType>(std::min(type.get<unsigned>(), static_cast<unsigned>(FileType::Missing)));
}

inline FileInfo infoOfJson(const nlohmann::json& info) {
    return {typeOfJson(info.at(0)), info.at(1), info.at(2), {info.at(3), info.at(4)}};
}

} // namespace cairn
