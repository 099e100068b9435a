#include "core/frameworks/shared/side_files.h"

#include "core/storage/path.h"

#include <algorithm>
#include <set>

namespace cairn {

bool attachSideFile(Checkpoint& checkpoint, const std::string& path, FileRole role, const Context& context) {
    if (std::ranges::count(checkpoint.files, path, &CheckpointFile::path) > 0)
        return true;
    const FileInfo info = fileInfo(path, context);
    if (info.type != FileType::Regular)
        return false;
    checkpoint.files.push_back({path, role, info.size, info.id});
    checkpoint.bytes += info.size;
    const Section section = role == FileRole::Optimizer ? Section::Optimizer : Section::Other;
    checkpoint.sectionBytes.at(static_cast<std::size_t>(section)) += info.size;
    checkpoint.modifiedNs = std::max(checkpoint.modifiedNs, info.modifiedNs);
    return true;
}

void dropAttachedRows(Run& run) {
    std::set<std::string> attached;
    for (const Checkpoint& row : run.checkpoints) {
        for (const CheckpointFile& file : row.files) {
            if (file.path != row.path)
                attached.insert(file.path);
        }
    }
    std::erase_if(run.checkpoints, [&](const Checkpoint& row) {
        return row.expectation != Expectation::Certain && attached.contains(row.path);
    });
}

void noteCannotResume(Checkpoint& checkpoint, std::string_view missingName) {
    checkpoint.resumable = false;
    checkpoint.notes.push_back(std::string(missingName) + " is missing, so it cannot resume training.");
}

std::string fileIn(const std::string& folder, std::string_view name, const Context& context) {
    const std::string path = joinPath(folder, name);
    return fileInfo(path, context).type == FileType::Regular ? path : "";
}

} // namespace cairn
