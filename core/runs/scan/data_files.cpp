#include "core/runs/scan/data_files.h"

#include "core/base/text.h"
#include "core/formats/read_document.h"
#include "core/runs/scan/claim.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t fewestFiles = 500;
constexpr std::size_t samples = 16;

bool isNamedLikeCheckpoint(std::string_view name) {
    const std::string lower = lowercase(name);
    const std::initializer_list<std::string_view> signs{"model", "ckpt", "checkpoint", "weight", "epoch", "step",
                                                        "iter",  "best", "last",       "latest", "final", "optim"};
    return std::ranges::any_of(signs, [&](std::string_view sign) { return contains(lower, sign); });
}

bool mayHoldTensors(const std::string& path, const Context& context) try {
    return !readDocument(path, context)->tensors.empty();
} catch (const Error& error) {
    // Only a file that could be read says anything of the others.
    const ErrorCode code = error.code();
    return code != ErrorCode::UnknownFormat && code != ErrorCode::Corrupt && code != ErrorCode::Unsupported;
}

} // namespace

DataFiles::DataFiles(const Folder& folder, std::span<const FolderEntry> entries) {
    if (entries.size() < fewestFiles)
        return;
    std::map<std::string, std::vector<std::string_view>> bySuffix;
    for (const FolderEntry& entry : entries) {
        if (entry.type == FileType::Regular && !isNamedLikeCheckpoint(entry.name))
            bySuffix[fileSuffix(entry.name)].push_back(entry.name);
    }
    for (const auto& [suffix, names] : bySuffix) {
        bool isData = names.size() >= fewestFiles;
        for (std::size_t sample = 0; sample < samples && isData; ++sample) {
            const std::string_view name = names[sample * (names.size() - 1) / (samples - 1)];
            isData =
                expectationOf(name) == Expectation::Possible && !mayHoldTensors(folder.pathOf(name), folder.context());
        }
        if (isData)
            suffixes_.insert(suffix);
    }
}

bool DataFiles::holds(std::string_view name) const {
    return !suffixes_.empty() && suffixes_.contains(fileSuffix(name)) && !isNamedLikeCheckpoint(name);
}

} // namespace cairn
