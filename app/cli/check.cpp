#include "app/cli/advice.h"
#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn::cli {
namespace {

constexpr std::size_t findingsShown = 5;

Json findingJson(const Finding& finding) {
    return objectOf({{"path", finding.path},
                     {"tensor", textOrNull(finding.tensor)},
                     {"kind", nameOf(finding.kind)},
                     {"message", finding.message}});
}

Json verdictJson(const Verdict& verdict) {
    return objectOf({{"path", verdict.path},
                     {"sound", verdict.whyUnchecked.empty() ? Json(verdict.isSound()) : Json()},
                     {"not_checked", textOrNull(verdict.whyUnchecked)},
                     {"remarks", verdict.remarks},
                     {"checksums", verdict.hasChecksums},
                     {"weights_only", verdict.describeRefusal().empty()},
                     {"refused_classes", verdict.refusedClasses}});
}

JsonRow runJson(const RunCheck& check) {
    return {objectOf({{"path", check.run->path},
                      {"resume_from", textOrNull(check.resumeFrom)},
                      {"first_bad", check.divergence}}),
            {listOf("checked", check.verdicts, verdictJson)}};
}

void addProblems(const RunCheck& check, const AddRow& add) {
    for (const Verdict& verdict : check.verdicts) {
        if (!verdict.isFaulty())
            continue;
        for (const Finding& finding : verdict.findings)
            add({findingJson(finding)});
    }
}

void printChecksAsJson(const std::vector<RunCheck>& checks, const std::vector<Error>& errors) {
    const auto addAllProblems = [&](const AddRow& add) {
        for (const RunCheck& check : checks)
            addProblems(check, add);
        for (const Error& error : errors)
            add({findingJson({error.path(), {}, ProblemKind::Unreadable, error.cause()})});
    };
    Json resumeFrom = Json::array();
    for (const RunCheck& check : checks)
        resumeFrom.push_back(textOrNull(check.resumeFrom));
    printJson({objectOf({{"resume_from", std::move(resumeFrom)}}),
               {{"problems", addAllProblems}, listOf("runs", checks, runJson)}});
}

void printFindings(const Verdict& verdict, const Run& run, bool all) {
    printLine(fmt::format("  {}", relativePath(verdict.path, run.path)), Style::Bad);
    const std::size_t shown = all ? verdict.findings.size() : std::min(verdict.findings.size(), findingsShown);
    for (const Finding& finding : std::span(verdict.findings).first(shown))
        printLine("    " + finding.describeWithin(verdict.path));
    if (shown < verdict.findings.size())
        printLine(fmt::format("    and {} more, which --all lists", verdict.findings.size() - shown), Style::Faint);
}

void printRun(const RunCheck& check, bool all) {
    const Run& run = *check.run;
    printLine(run.path, Style::Heading);
    for (const Verdict& verdict : check.verdicts) {
        if (verdict.isFaulty())
            printFindings(verdict, run, all);
    }
    if (check.divergence)
        printLine(fmt::format("  {} is {}.", relativePath(check.divergence->path, run.path), check.divergence->message),
                  Style::Bad);
    for (const std::string& remark : check.remarks())
        printLine("  " + remark, Style::Faint);
    printLine("  " + worded(check.summary()), check.isSound() ? Style::Good : Style::Plain);
}

} // namespace

ExitCode runCheck(Engine& engine, const Options& options, const Context& context) {
    ScanResult result = engine.ask(request::Scan{options.paths, options.ranking}, context, complain);
    // A folder that went between being listed and being opened was rotated away.
    std::erase_if(result.errors, [](const Error& error) { return error.code() == ErrorCode::NotFound; });
    if (result.runs.empty() && result.errors.empty())
        throw Error(ErrorCode::NotFound, "no checkpoints were found there", options.paths.front());
    const std::vector<RunCheck> checks = engine.ask(request::Check{result.runs}, context);
    if (options.json) {
        printChecksAsJson(checks, result.errors);
    } else {
        for (const RunCheck& check : checks) {
            if (&check != &checks.front())
                print("\n");
            printRun(check, options.all);
        }
    }
    return result.errors.empty() && std::ranges::none_of(checks, &RunCheck::isFaulty) ? ExitCode::Done
                                                                                      : ExitCode::FoundSomething;
}

} // namespace cairn::cli
