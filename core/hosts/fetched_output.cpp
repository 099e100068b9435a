#include "core/hosts/fetched_output.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

namespace cairn {
namespace {

std::string nameInRoom(const std::string& output) {
    const std::string_view name = fileName(output);
    return std::string(isOneOf(name, {"", ".", "..", "/"}) ? "output" : name);
}

/// "model-00001-of-00002.safetensors", its index, or a graph's "model.onnx.data".
bool goesWith(std::string_view name, const std::string& main) {
    return withoutShardNumbers(std::string(name)) == main || name == main + ".index.json" ||
           (name.starts_with(fileStem(main)) && contains(name.substr(fileStem(main).size()), "data") &&
            !contains(name, "/"));
}

std::string landingOf(const std::string& path, const std::string& output, const std::string& room) {
    const std::string name = nameInRoom(output);
    const std::string inside(relativePath(path, room));
    if (isAtOrBelow(path, room) && staysInside(inside)) {
        if (inside == name)
            return output;
        if (isAtOrBelow(inside, name) && !contains(inside, "/."))
            return joinPath(output, relativePath(inside, name));
        if (goesWith(inside, name))
            return output.substr(0, output.rfind(name)) + inside;
    }
    throw Error(ErrorCode::Denied, "the host wants to write " + shortened(inside, 200) + ", which is no part of it",
                output);
}

void fetch(const std::string& source, const std::string& path, const Context& context) {
    const FileStorage bytes(source, fileInfo(source, context));
    Blueprint copy;
    copy.add(bytes);
    copy.write(path, context);
}

} // namespace

std::string placeInRoom(const std::string& output, const std::string& room, const Context& context) {
    const bool isFolder = output.ends_with('/') || fileInfo(output, context).type == FileType::Folder;
    return joinPath(room, nameInRoom(output)) + (isFolder ? "/" : "");
}

OutputPlan planFetching(const PlannedOutput& onHost, const std::string& output, const std::string& room,
                        const Context& context) {
    OutputPlan plan{.lines = onHost.lines, .notes = onHost.notes, .tensorCount = onHost.tensorCount};
    if (onHost.path != onHost.files.front().path)
        plan.folder = output;
    for (const PlannedFile& file : onHost.files) {
        const auto write = [source = file.path](const std::string& path, const Context& own) {
            fetch(source, path, own);
        };
        plan.files.push_back({landingOf(file.path, output, room), file.bytes, write});
    }
    plan.noteOtherShards(context);
    return plan;
}

} // namespace cairn
