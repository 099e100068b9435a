#include "core/ops/check/check.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include "app/cli/advice.h"
#include <algorithm>

namespace cairn::cli {
namespace {

constexpr std::size_t findingsShown = 5;

void writeFinding(JsonWriter& json, const Finding& finding) {
    json.beginObject().field("path", finding.path).textOrNull("tensor", finding.tensor);
    json.field("kind", nameOf(finding.kind)).field("message", finding.message).end();
}

void writeRun(JsonWriter& json, const RunCheck& check) {
    json.beginObject().field("path", check.run->path).textOrNull("resume_from", check.resumeFrom).key("first_bad");
    if (const auto& divergence = check.divergence)
        json.beginObject()
            .field("path", divergence->path)
            .field("message", divergence->message)
            .list("tensors", divergence->tensors)
            .end();
    else
        json.null();
    json.key("checked").beginArray();
    for (const Verdict& verdict : check.verdicts) {
        const auto isSound = verdict.whyUnchecked.empty() ? std::optional(verdict.isSound()) : std::nullopt;
        json.beginObject().field("path", verdict.path).field("sound", isSound);
        json.textOrNull("not_checked", verdict.whyUnchecked).list("remarks", verdict.remarks);
        json.field("checksums", verdict.hasChecksums);
        json.field("weights_only", verdict.describeRefusal().empty())
            .list("refused_classes", verdict.refusedClasses)
            .end();
    }
    json.end().end();
}

void printJson(const std::vector<RunCheck>& checks, const std::vector<Error>& errors) {
    JsonWriter json;
    json.beginObject().key("problems").beginArray();
    for (const RunCheck& check : checks) {
        for (const Verdict& verdict : check.verdicts) {
            if (!verdict.isFaulty())
                continue;
            for (const Finding& finding : verdict.findings)
                writeFinding(json, finding);
        }
    }
    for (const Error& error : errors)
        writeFinding(json, {error.path(), {}, ProblemKind::Unreadable, error.cause()});
    json.end().key("resume_from").beginArray();
    for (const RunCheck& check : checks)
        check.resumeFrom.empty() ? json.null() : json.value(check.resumeFrom);
    json.end().key("runs").beginArray();
    for (const RunCheck& check : checks)
        writeRun(json, check);
    json.end().end();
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

ExitCode runCheck(const Options& options, const Context& context) {
    ScanResult result = scanAndWarn(options, context);
    // A folder that went between being listed and being opened was rotated away.
    std::erase_if(result.errors, [](const Error& error) { return error.code() == ErrorCode::NotFound; });
    if (result.runs.empty() && result.errors.empty())
        throw Error(ErrorCode::NotFound, "no checkpoints were found there", options.paths.front());
    const std::vector<RunCheck> checks = checkRuns(result.runs, context);
    if (options.json) {
        printJson(checks, result.errors);
    } else {
        for (const RunCheck& check : checks) {
            print(&check == checks.data() ? "" : "\n");
            printRun(check, options.all);
        }
    }
    return result.errors.empty() && std::ranges::none_of(checks, &RunCheck::isFaulty) ? done : foundSomething;
}

} // namespace cairn::cli
