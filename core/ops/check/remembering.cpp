#include "core/ops/check/remembering.h"

#include "core/base/display.h"
#include "core/base/error.h"
#include "core/storage/path.h"

#include <algorithm>

namespace cairn {
namespace {

constexpr std::size_t mostTensorsKept = 3;

/// A file that could not be read, or is not whole yet, may be fine at the next try without having changed.
bool isLasting(const Verdict& verdict) {
    const auto mayPass = [](const Finding& finding) {
        return finding.kind == ProblemKind::Unreadable || finding.kind == ProblemKind::Unsupported ||
               finding.kind == ProblemKind::Missing || finding.kind == ProblemKind::DanglingLink;
    };
    return verdict.whyUnchecked.empty() && std::ranges::none_of(verdict.findings, mayPass);
}

Checked essenceOf(const Verdict& verdict) {
    Checked checked;
    if (verdict.isSound())
        return checked;
    const Finding& first = verdict.findings.front();
    checked.fault = Problem{first.kind, shortened(first.describeWithin(verdict.path), 1000)};
    for (const Finding& finding : verdict.findings) {
        if (!finding.tensor.empty() && ++checked.tensorCount <= mostTensorsKept)
            checked.tensors.push_back(shortened(finding.tensor, 1000));
    }
    return checked;
}

} // namespace

CheckMemories::CheckMemories(std::span<const RunPtr> runs, const Context& context) {
    for (const RunPtr& run : runs) {
        for (const Checkpoint& checkpoint : run->checkpoints) {
            const std::string folder = parentPath(checkpoint.path);
            byFolder_.try_emplace(folder, folder, context);
        }
    }
}

const VerdictMemory& CheckMemories::of(const Checkpoint& checkpoint) const {
    return byFolder_.at(parentPath(checkpoint.path));
}

void CheckMemories::remember(std::span<RunCheck> checks, const Context& context) {
    for (RunCheck& check : checks) {
        std::map<std::string_view, const Checkpoint*> rows;
        for (const Checkpoint& checkpoint : check.run->checkpoints)
            rows[checkpoint.path] = &checkpoint;
        // Another check may have written since this one began, so each memory is read again.
        std::map<std::string, VerdictMemory> fresh;
        for (const Verdict& verdict : check.verdicts) {
            const auto row = rows.find(verdict.path);
            if (row == rows.end() || !isLasting(verdict))
                continue;
            const std::string folder = parentPath(verdict.path);
            fresh.try_emplace(folder, folder, context)
                .first->second.note(*row->second, essenceOf(verdict), verdict.digests);
        }
        try {
            for (auto& [folder, memory] : fresh)
                memory.save(context);
        } catch (const Error& error) {
            check.whyForgotten = error.what();
        }
    }
}

} // namespace cairn
