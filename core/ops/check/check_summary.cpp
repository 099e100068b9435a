#include "core/ops/check/check.h"

#include "core/base/display.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

/// Putting what a check found into words.
namespace cairn {

std::string Verdict::describeRefusal() const {
    std::vector<std::string> reasons = refusedClasses;
    if (!refusedForm.empty())
        reasons.push_back(refusedForm);
    return reasons.empty() ? "" : fmt::format("torch.load(weights_only=True) refuses {}", fmt::join(reasons, ", "));
}

std::string Finding::describeWithin(const std::string& checkpointPath) const {
    const std::string file = path == checkpointPath ? "" : std::string(relativePath(path, checkpointPath)) + ": ";
    return file + (tensor.empty() ? "" : tensor + ": ") + message;
}

bool RunCheck::isSound() const {
    return std::ranges::all_of(verdicts, &Verdict::isSound);
}

bool RunCheck::isFaulty() const {
    return std::ranges::any_of(verdicts, &Verdict::isFaulty);
}

Note RunCheck::summary(const std::string& folder) const {
    const std::string_view noun =
        run->dumps.empty() && run->modelCount() == run->checkpoints.size() ? "checkpoint" : "file";
    const auto sound = std::ranges::count_if(verdicts, &Verdict::isSound);
    const auto judged = static_cast<std::size_t>(sound + std::ranges::count_if(verdicts, &Verdict::isFaulty));
    const std::size_t unchecked = verdicts.size() - judged;
    std::string uncheckedCount =
        fmt::format("{} {} not checked.", formatCount(unchecked, noun), unchecked == 1 ? "was" : "were");
    if (judged == 0 && unchecked > 0)
        return {uncheckedCount};
    std::string count =
        fmt::format("{} of {} {} sound.", formatCount(sound), formatCount(judged, noun), sound == 1 ? "is" : "are");
    if (unchecked > 0)
        count += " " + uncheckedCount;
    if (run->modelCount() == 0)
        return {count};
    if (resumeDoubt)
        return {count + " What to resume from is unknown: " + resumeDoubt->cause + '.', resumeDoubt->advice()};
    if (resumeFrom.empty())
        return {count + " None can resume training."};
    return {count + " Resume from " + (folder.empty() ? resumeFrom : std::string(relativePath(resumeFrom, folder)))};
}

std::vector<std::string> RunCheck::remarks(Naming naming) const {
    std::map<std::string, std::vector<std::string_view>> affected;
    for (const Verdict& verdict : verdicts) {
        if (!verdict.whyUnchecked.empty())
            affected["not checked: " + verdict.whyUnchecked].push_back(verdict.path);
        for (const std::string& remark : verdict.remarks)
            affected[remark].push_back(verdict.path);
        if (verdict.isSound() && !verdict.hasChecksums)
            affected[verdict.digests.empty()
                         ? "no checksums, so a flipped bit cannot be seen"
                         : "no checksums, so only a bit that flips after the first check can be seen"]
                .push_back(verdict.path);
        if (naming == Naming::Count && verdict.refusedClasses.size() > 1)
            affected[fmt::format("torch.load(weights_only=True) refuses {} of its classes",
                                 verdict.refusedClasses.size())]
                .push_back(verdict.path);
        else if (const std::string refusal = verdict.describeRefusal(); !refusal.empty())
            affected[refusal].push_back(verdict.path);
    }
    std::vector<std::string> found;
    found.reserve(affected.size());
    for (const auto& [remark, paths] : affected)
        found.push_back(fmt::format("{}{}: {}.", relativePath(paths.front(), run->path),
                                    paths.size() > 1 ? fmt::format(" and {} more", paths.size() - 1) : "", remark));
    if (!whyForgotten.empty())
        found.push_back("This check will not be remembered: " + whyForgotten + '.');
    return found;
}

} // namespace cairn
