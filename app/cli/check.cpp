#include "app/cli/advice.h"
#include "app/cli/commands.h"
#include "app/cli/run_output.h"
#include "app/cli/terminal.h"
#include "core/base/display.h"
#include "core/engine/build_id.h"
#include "core/engine/part_record.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <algorithm>

namespace cairn::cli {
namespace {

constexpr std::size_t findingsShown = 5;
/// Once a run has NaN, each later checkpoint has the same.
constexpr std::size_t faultsInFull = 2;
constexpr std::size_t faultsShown = 10;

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

void printChecksAsJson(const std::vector<RunCheck>& checks, const std::vector<Error>& errors, Json members) {
    const auto addAllProblems = [&](const AddRow& add) {
        for (const RunCheck& check : checks)
            addProblems(check, add);
        for (const Error& error : errors)
            add({findingJson({error.path(), {}, ProblemKind::Unreadable, error.cause()})});
    };
    Json resumeFrom = Json::array();
    for (const RunCheck& check : checks)
        resumeFrom.push_back(textOrNull(check.resumeFrom));
    printJson({extended(std::move(members), {{"resume_from", std::move(resumeFrom)}}),
               {{"problems", addAllProblems}, listOf("runs", checks, runJson)}});
}

void printFindings(const Verdict& verdict, const Run& run, bool all) {
    printLine(fmt::format("  {}", relativePath(verdict.path, run.path)), Style::Bad);
    const std::size_t shown = all ? verdict.findings.size() : std::min(verdict.findings.size(), findingsShown);
    for (const Finding& finding : std::span(verdict.findings).first(shown))
        printText("    " + finding.describeWithin(verdict.path));
    if (shown < verdict.findings.size())
        printLine(fmt::format("    and {} more, which --all lists", verdict.findings.size() - shown), Style::Faint);
}

void printFaults(const RunCheck& check, bool all) {
    const Run& run = *check.run;
    std::size_t faults = 0;
    for (const Verdict& verdict : check.verdicts) {
        if (!verdict.isFaulty())
            continue;
        ++faults;
        const Finding& first = verdict.findings.front();
        // What would run a command is never folded away.
        const bool isUnsafe = std::ranges::count(verdict.findings, ProblemKind::Unsafe, &Finding::kind) > 0;
        if (all || faults <= faultsInFull || isUnsafe)
            printFindings(verdict, run, all);
        else if (faults <= faultsShown)
            printText(
                fmt::format("  {}: {}", relativePath(verdict.path, run.path),
                            first.kind == ProblemKind::NonFinite ? "NaN or Inf" : first.describeWithin(verdict.path)),
                Style::Bad);
    }
    if (!all && faults > faultsShown)
        printText(fmt::format("  {} in all are faulty, which --all lists", faults), Style::Bad);
}

void printRun(const RunCheck& check, bool all) {
    const Run& run = *check.run;
    printLine(run.path, Style::Heading);
    for (const std::string& remark : check.remarks(all ? Naming::Classes : Naming::Count))
        printText("  " + remark, Style::Faint);
    printFaults(check, all);
    if (check.divergence)
        printText(fmt::format("  {} is {}.", relativePath(check.divergence->path, run.path), check.divergence->message),
                  Style::Bad);
    printText("  " + worded(check.summary()), check.isSound() ? Style::Good : Style::Heading);
}

/// Whether all of it was read, and nothing was found.
bool needsNoWord(const RunCheck& check) {
    return std::ranges::all_of(check.verdicts,
                               [](const Verdict& verdict) { return verdict.isSound() && verdict.remarks.empty(); });
}

void printVerdict(const std::vector<RunCheck>& checks, std::size_t unlisted) {
    std::size_t total = 0;
    std::size_t sound = 0;
    std::size_t faulty = 0;
    for (const RunCheck& check : checks) {
        total += check.verdicts.size();
        sound += static_cast<std::size_t>(std::ranges::count_if(check.verdicts, &Verdict::isSound));
        faulty += static_cast<std::size_t>(std::ranges::count_if(check.verdicts, &Verdict::isFaulty));
    }
    const auto holdsOnlyModels = [](const RunCheck& check) {
        return check.run->dumps.empty() && check.run->modelCount() == check.run->checkpoints.size();
    };
    const std::string_view noun = std::ranges::all_of(checks, holdsOnlyModels) ? "checkpoint" : "file";
    const auto troubled = std::ranges::count_if(checks, &RunCheck::isFaulty);
    std::string text = troubled == 0 ? fmt::format("No fault was found in {}", formatCount(checks.size(), "run"))
                                     : fmt::format("{} of {} {} attention", troubled, formatCount(checks.size(), "run"),
                                                   troubled == 1 ? "needs" : "need");
    text += fmt::format(": {} of {} {} sound.", sound, formatCount(sound + faulty, noun), sound == 1 ? "is" : "are");
    if (total > sound + faulty)
        text += fmt::format(" {} could not be checked.", formatCount(total - sound - faulty, noun));
    if (unlisted > 0)
        text += fmt::format(" {} could not be listed.", formatCount(unlisted, "folder"));
    printText(text, troubled == 0 && unlisted == 0 ? Style::Good : Style::Bad, 0);
}

void printChecks(const std::vector<RunCheck>& checks, std::size_t unlisted, bool all) {
    const bool folds = !all && checks.size() > mostRunsInFull;
    const bool hasVerdict = checks.size() != 1 || unlisted > 0;
    std::size_t folded = 0;
    for (const RunCheck& check : checks) {
        if (folds && needsNoWord(check)) {
            ++folded;
            continue;
        }
        printRun(check, all);
        if (hasVerdict)
            print("\n");
    }
    if (folded > 0)
        printText(fmt::format("--all lists {}, and what to resume each from.", formatCount(folded, "sound run")),
                  Style::Faint, 0);
    if (hasVerdict)
        printVerdict(checks, unlisted);
}

PartialCheck checkAsAsked(Engine& engine, const Options& options, const Context& context) {
    if (options.mergesParts)
        return engine.ask(request::JoinShares{options.paths}, context);
    ScanResult result = engine.ask(request::Scan{options.paths, options.ranking}, context, complain);
    // A folder that went between being listed and being opened was rotated away.
    std::erase_if(result.errors, [](const Error& error) { return error.code() == ErrorCode::NotFound; });
    if (result.runs.empty() && result.errors.empty())
        throw Error(ErrorCode::NotFound, "no checkpoints were found there", options.paths.front());
    if (!options.part)
        return {.checks = engine.ask(request::Check{result.runs}, context), .errors = result.errors};
    return {*options.part, options.paths, engine.ask(request::CheckShare{result.runs, *options.part}, context),
            result.errors};
}

Json partJson(const PartialCheck& found) {
    return objectOf({{"index", found.part.index},
                     {"count", found.part.count},
                     {"version", partRecordVersion},
                     {"build", buildId()},
                     {"record", recordOf(found)}});
}

} // namespace

ExitCode runCheck(Engine& engine, const Options& options, const Context& context) {
    PartialCheck found = checkAsAsked(engine, options, context);
    const Json members = options.part && options.json ? objectOf({{"part", partJson(found)}}) : Json::object();
    std::erase_if(found.checks, [&](const RunCheck& check) { return options.part && check.verdicts.empty(); });
    if (options.json)
        printChecksAsJson(found.checks, found.errors, members);
    else
        printChecks(found.checks, found.errors.size(), options.all);
    const bool isSound = found.errors.empty() && std::ranges::none_of(found.checks, &RunCheck::isFaulty);
    return isSound ? ExitCode::Done : ExitCode::FoundSomething;
}

} // namespace cairn::cli
