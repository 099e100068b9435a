#include "model/runs/health.h"

#include "core/base/display.h"
#include "core/storage/address.h"
#include "core/storage/path.h"
#include "model/runs/leaderboard_cells.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

constexpr std::uint64_t mostCheckedUnasked = 4'000'000'000;
constexpr std::size_t mostLinesOfRun = 50;

QString tr(const char* text) {
    return QObject::tr(text);
}

QString describeWhere(const Checkpoint& first, const Diagnosis& diagnosis) {
    if (diagnosis.tensor.empty())
        return toQt(first.name);
    return tr("%1\nin %2").arg(toQt(shortened(diagnosis.tensor, 200)), toQt(first.name));
}

QString describeResume(const Run& run, const Diagnosis& diagnosis) {
    const Checkpoint* from = run.find(diagnosis.resumeFrom);
    if (from == nullptr)
        return tr("No checkpoint is known to be both sound and resumable.");
    if (!diagnosis.isResumeChecked)
        return toQt(from->name) + tr(", which has not been checked");
    if (diagnosis.kind == RunState::Diverged)
        return toQt(from->name) + tr(", the last without NaN. Timeline shows whether it had begun to blow up.");
    return toQt(from->name) + tr(", which is sound");
}

Outline faultLines(const Run& run, const RunCheck* check) {
    Outline lines;
    for (const Checkpoint& checkpoint : run.checkpoints) {
        const std::optional<Problem> fault = faultOf(checkpoint);
        if (!fault || lines.size() >= mostLinesOfRun)
            continue;
        const bool isHarm = !fault->mayBeGrowing && fault->status() != Status::Unsupported;
        OutlineRow& line = lines.emplace_back(textRow({checkpoint.name}, Tone::Normal, checkpoint.path));
        line.with(IconRole, isHarm ? "warning" : QVariant()).add(fault->message);
    }
    for (const Dump& dump : run.dumps) {
        if (dump.hasProblem() && lines.size() < mostLinesOfRun)
            lines.push_back(textRow({fileName(dump.path), dump.explanation()}, Tone::Normal, dump.path));
    }
    for (const Verdict& verdict : check != nullptr ? std::span(check->verdicts) : std::span<const Verdict>()) {
        const auto line = std::ranges::find(lines, verdict.path, &OutlineRow::key);
        if (!verdict.isFaulty() || (line == lines.end() && lines.size() >= mostLinesOfRun))
            continue;
        if (line == lines.end()) {
            lines.push_back(
                textRow({fileName(verdict.path), verdict.findings.front().message}, Tone::Normal, verdict.path));
        } else if (verdict.findings.size() > 1) {
            for (const Finding& finding :
                 std::span(verdict.findings).first(std::min(verdict.findings.size(), mostLinesOfRun)))
                line->children.push_back(textRow({finding.tensor, finding.message}, Tone::Faint, verdict.path));
        }
    }
    return lines;
}

} // namespace

std::vector<const RunEntry*> casesIn(const Standings& standings) {
    std::vector<const RunEntry*> cases = standings.shown;
    std::erase_if(cases, [](const RunEntry* entry) { return !entry->diagnosis; });
    return cases;
}

std::uint64_t uncheckedBytesIn(const Standings& standings) {
    std::uint64_t bytes = 0;
    for (const RunEntry* entry : standings.shown)
        bytes += uncheckedBytesOf(entry->run());
    return bytes;
}

std::vector<RunPtr> runsToCheckUnasked(const Standings& standings) {
    std::vector<RunPtr> runs;
    std::uint64_t bytes = 0;
    for (const RunEntry* entry : standings.shown) {
        if (uncheckedBytesOf(entry->run()) > 0 && !looksRemote(entry->path())) {
            runs.push_back(entry->row.run);
            bytes += entry->run().bytes();
        }
    }
    return bytes <= mostCheckedUnasked ? runs : std::vector<RunPtr>();
}

QString describeHealth(const Standings& standings) {
    const std::size_t cases = casesIn(standings).size();
    const auto runs = static_cast<std::size_t>(std::ranges::count_if(standings.shown, [](const RunEntry* entry) {
        return (entry->isTraining && !entry->run().checkpoints.empty()) || !entry->run().dumps.empty() ||
               entry->diagnosis;
    }));
    const QString all = toQt(formatCount(runs, "run"));
    if (runs == 0)
        return tr("No runs to judge");
    if (cases == 0)
        return tr("No known faults in %1").arg(all);
    return (cases == 1 ? tr("%1 of %2 needs attention") : tr("%1 of %2 need attention")).arg(cases).arg(all);
}

bool HealthCase::operator==(const HealthCase& other) const {
    const auto shown = [](const HealthCase& one) {
        return std::tie(one.run, one.name, one.verdict, one.what, one.where, one.since, one.resume);
    };
    return shown(*this) == shown(other);
}

HealthCase caseOf(const RunEntry& entry) {
    const Diagnosis diagnosis = entry.diagnosis.value_or(Diagnosis());
    HealthCase card{.name = toQt(entry.label),
                    .verdict = toQt(nameOf(diagnosis.kind)),
                    .what = toQt(shortened(diagnosis.what, 400)),
                    .resume = describeResume(entry.run(), diagnosis),
                    .diagnosis = diagnosis,
                    .run = entry.path()};
    if (const Checkpoint* first = entry.run().find(diagnosis.checkpoint)) {
        card.where = describeWhere(*first, diagnosis);
        const QString affected = tr("%1 of %2 affected")
                                     .arg(diagnosis.faulty)
                                     .arg(toQt(formatCount(entry.run().modelCount(), "checkpoint")));
        const QString moment = describeMoment(*first);
        card.since = moment.isEmpty() ? affected : moment + " · " + affected;
    }
    return card;
}

Outline findingsOutline(const Standings& standings, const Session& session) {
    Outline outline;
    for (const RunEntry* entry : standings.shown) {
        const Run& run = entry->run();
        const RunCheck* check = session.checkOf(run);
        Outline lines = faultLines(run, check);
        const auto add = [&](std::string_view kind, std::string_view text) {
            lines.push_back(textRow({kind, text}, Tone::Normal, run.path));
        };
        for (const RunFinding& finding : entry->row.findings)
            add(toQt(nameOf(finding.kind)).replace('_', ' ').toStdString(), finding.message);
        if (entry->row.state == RunState::Empty)
            add("empty", "It stopped before its first save.");
        for (const std::string& warning : run.warnings)
            add("warning", warning);
        if (check != nullptr && !check->whyForgotten.empty())
            add("warning", check->whyForgotten);
        for (const std::string& remark : check != nullptr && standings.shown.size() == 1 ? check->remarks(Naming::Count)
                                                                                         : std::vector<std::string>())
            add("note", remark);
        if (!lines.empty())
            outline.push_back({{toQt(entry->label)}, Tone::Heading, run.path, std::move(lines)});
    }
    std::ranges::stable_partition(
        outline, [&](const OutlineRow& row) { return standings.find(row.key)->diagnosis.has_value(); });
    return outline;
}

} // namespace cairn
