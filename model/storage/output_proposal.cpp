#include "model/storage/output_proposal.h"

#include "core/base/display.h"
#include "core/storage/address.h"
#include "core/storage/path.h"
#include "model/shell/advice.h"
#include "model/shell/qt_text.h"

#include <fmt/format.h>

namespace cairn {
namespace {

struct LeasedOutput {
    PlannedOutput plan;
    LeasePtr lease;
};

/// A link stands for its target, and each checkpoint comes once.
std::vector<Subject> targetsOf(const std::vector<Subject>& selection) {
    std::vector<Subject> targets;
    for (const Subject& subject : selection) {
        const Checkpoint* target = subject.run->find(subject.checkpoint->linkTarget);
        if (target == nullptr)
            target = subject.checkpoint;
        if (std::ranges::count(targets, target, &Subject::checkpoint) == 0)
            targets.push_back({subject.run, target});
    }
    return targets;
}

/// `name` is what the checkpoint is called in the output folder, if there is one.
PlannedOutput planOne(const OutputOrder& order, const Subject& subject, const std::string& name,
                      const JobLane::Job& job) {
    const bool isToFolder = order.selection.size() > 1;
    if (order.kind == OutputKind::Resave) {
        request::PlanResave resaving{subject, order.resaving, order.overwrites};
        if (!order.isInPlace)
            resaving.options.output = isToFolder ? joinPath(order.output, name) : order.output;
        return job.ask(resaving);
    }
    request::PlanExport exporting{subject, order.exporting, order.overwrites};
    exporting.options.output =
        isToFolder ? joinPath(order.output, exportNameFor(*subject.checkpoint, name, order.exporting)) : order.output;
    return job.ask(exporting);
}

std::vector<LeasedOutput> planOutputs(const OutputOrder& order, const JobLane::Job& job) {
    // Nothing connects to a host whose name is still being typed.
    if (order.output == hostRootOf(order.output) && !order.isInPlace)
        throw Error(ErrorCode::Usage, "Say where to write.");
    std::vector<LeasedOutput> outputs;
    const auto add = [&](const PlannedOutput& plan) { outputs.push_back({plan, job.lease(plan.plan)}); };
    const std::vector<Subject> targets = targetsOf(order.selection);
    if (order.kind == OutputKind::Average) {
        request::PlanAverage averaging{targets, order.exporting, order.overwrites};
        averaging.options.output = order.output;
        add(job.ask(averaging));
        return outputs;
    }
    std::vector<const Checkpoint*> checkpoints(targets.size());
    std::ranges::transform(targets, checkpoints.begin(), &Subject::checkpoint);
    const std::vector<std::string> names = distinctNames(checkpoints);
    for (std::size_t i = 0; i < targets.size(); ++i)
        add(planOne(order, targets[i], names[i], job));
    return outputs;
}

OutlineRow outlineOf(const PlannedOutput& plan) {
    OutlineRow file = textRow({fileName(plan.path), plan.summary}, Tone::Heading, plan.path);
    if (!plan.lines.empty() && plan.lines.front().effect == Effect::Take)
        file.children.push_back(
            textRow({fmt::format("Takes {}: {}.", plan.lines.front().name, plan.lines.front().detail)}));
    for (const Note& note : plan.notes)
        file.children.push_back(textRow({worded(note)}));
    for (const Effect effect : effectsByConcern) {
        Outline lines;
        for (const PlanLine& line : plan.lines) {
            if (line.effect == effect)
                lines.push_back(textRow({line.name, line.detail}));
        }
        if (!lines.empty()) {
            file.children.push_back(textRow({nameOf(effect), formatCount(lines.size(), "item")},
                                            effect == Effect::Lost ? Tone::Bad : Tone::Faint));
            file.children.back().children = std::move(lines);
        }
    }
    return file;
}

ChangeOutcome writeAll(const std::vector<LeasedOutput>& outputs, const JobLane::Job& job) {
    const PlannedOutput& last = outputs.back().plan;
    ChangeOutcome outcome{outputs.size() > 1 ? "Wrote " + formatCount(outputs.size(), "checkpoint") + "."
                                             : fmt::format("Wrote {}: {}.", fileName(last.path), last.summary)};
    outcome.written = last.path;
    for (const LeasedOutput& output : outputs) {
        const OutputReport report = job.ask(request::Apply{output.lease->id()}).report;
        for (const std::string& remark : report.all())
            outcome.message += " " + remark;
        if (report.change)
            outcome.undoable.push_back(*report.change);
    }
    return outcome;
}

} // namespace

Proposal proposeOutput(const OutputOrder& order, const JobLane::Job& job) {
    const auto outputs = std::make_shared<const std::vector<LeasedOutput>>(planOutputs(order, job));
    Proposal proposal{{}, {}, [outputs](const JobLane::Job& own) { return writeAll(*outputs, own); }};
    std::uint64_t bytes = 0;
    for (const LeasedOutput& output : *outputs) {
        proposal.outline.push_back(outlineOf(output.plan));
        bytes += output.plan.bytes;
    }
    std::uint64_t before = 0;
    for (const Subject& subject : targetsOf(order.selection))
        before += subject.checkpoint->bytes;
    proposal.summary = toQt(fmt::format("{} → {}{}", formatBytes(before), formatBytes(bytes),
                                        order.isInPlace ? ". The originals go to the trash." : ""));
    return proposal;
}

std::string withSuffixOfFormat(const OutputOrder& order) {
    const std::string named = formatNamedBy(order.output);
    if (named.empty() || named == order.exporting.format)
        return order.output;
    const std::string stem = order.output.substr(0, order.output.size() - fileSuffix(order.output).size());
    return order.exporting.format == hubFormat ? stem : stem + fileSuffix(suggestOutput(order));
}

std::string suggestOutput(const OutputOrder& order) {
    const Subject& first = order.selection.front();
    // Beside the run and not in it, where it would be taken for one of its checkpoints.
    std::string folder = joinPath(parentPath(first.run->path), "exports");
    if (order.selection.size() > 1 && order.kind != OutputKind::Average)
        return folder;
    std::string name = distinctNames({&first.checkpoint, 1}).front();
    if (order.kind == OutputKind::Average)
        name = first.checkpoint->isFolder ? "average" : "average" + fileSuffix(name);
    return joinPath(folder,
                    order.kind == OutputKind::Resave ? name : exportNameFor(*first.checkpoint, name, order.exporting));
}

} // namespace cairn
