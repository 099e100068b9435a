#include "core/frameworks/large/iteration_pointer.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/runs/order.h"
#include "core/storage/path.h"
#include "core/storage/text_file.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn {
namespace {

constexpr std::uint64_t largestPointer = 4096;

/// Why the trainer cannot follow the pointer, or "".
std::string faultOf(const std::string& path, const Run& run, const Context& context) {
    const std::string text = readTextFile(path, largestPointer, context);
    if (trimmed(text) == "release")
        return {};
    const auto step = parseInteger(trimmed(text));
    if (!step)
        return "it holds no step";
    const auto isTarget = [&](const Checkpoint& row) { return row.step == step && row.holds == Holding::Model; };
    if (std::ranges::any_of(run.checkpoints, isTarget))
        return {};
    return "it names step " + std::to_string(*step) + ", whose weights are not there";
}

} // namespace

std::string folderOfSteps(const Run& run) {
    const auto step = std::ranges::find_if(run.checkpoints,
                                           [&](const Checkpoint& row) { return row.isFolder && row.path != run.path; });
    return step != run.checkpoints.end() ? parentPath(step->path) : run.path;
}

void checkIterationPointer(Run& run, const Context& context) {
    for (const std::string& path : iterationPointersOf(run, context)) {
        try {
            if (const std::string fault = faultOf(path, run, context); !fault.empty())
                run.warnings.push_back(fmt::format("{}: {}, so the trainer would not resume", path, fault));
        } catch (const Error& error) {
            run.warnings.emplace_back(error.what());
        }
    }
}

std::vector<std::string> iterationPointersOf(const Run& run, const Context& context) {
    std::string path = joinPath(folderOfSteps(run), "latest_checkpointed_iteration.txt");
    if (fileInfo(path, context).type != FileType::Regular)
        return {};
    return {std::move(path)};
}

std::optional<RecordEdit> repairIterationPointer(const std::string& path, const Run& run, const Context& context) {
    const std::vector<const Checkpoint*> candidates = resumeCandidates(run);
    if (candidates.empty() || !candidates.front()->step || faultOf(path, run, context).empty())
        return std::nullopt;
    const Checkpoint& newest = *candidates.front();
    return RecordEdit{path, std::to_string(*newest.step), "points to " + newest.name};
}

} // namespace cairn
