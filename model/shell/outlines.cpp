#include "model/shell/outlines.h"

#include "core/base/display.h"
#include "core/runs/disk_use.h"
#include "core/runs/summary.h"
#include "core/storage/path.h"
#include "model/shell/advice.h"
#include "model/shell/qt_text.h"

namespace cairn {
namespace {

void addGroup(Outline& outline, const QString& title, Outline rows) {
    if (!rows.empty())
        outline.push_back({{title}, Tone::Heading, {}, std::move(rows)});
}

Outline propertyRows(const Properties& properties) {
    Outline rows;
    for (const Property& property : properties)
        rows.push_back(textRow({property.name, property.text()}));
    return rows;
}

OutlineRow diskRow(std::string_view name, const std::string& path, const SectionBytes& bytes, std::uint64_t fullBar) {
    OutlineRow row = textRow({name}, Tone::Normal, path);
    row.addBytes(sumOf(bytes)).add("").with(SectionsRole, sharesOf(bytes, fullBar));
    for (const std::uint64_t part : bytes)
        row.addBytes(part);
    return row;
}

OutlineRow faultRow(const Verdict& verdict) {
    const std::string first =
        std::string(fileName(verdict.path)) + ": " + verdict.findings.front().describeWithin(verdict.path);
    if (verdict.findings.size() == 1)
        return textRow({first}, Tone::Bad, verdict.path);
    OutlineRow row =
        textRow({first + ", and " + std::to_string(verdict.findings.size() - 1) + " more"}, Tone::Bad, verdict.path);
    for (const Finding& finding : verdict.findings)
        row.children.push_back(textRow({finding.describeWithin(verdict.path)}, Tone::Normal, verdict.path));
    return row;
}

void sortBySize(Outline& rows) {
    std::ranges::stable_sort(rows, std::greater(),
                             [](const OutlineRow& row) { return row.data(1, SortRole).toDouble(); });
}

} // namespace

Outline overviewOutline(const Checkpoint& checkpoint, const CheckpointDetails& details) {
    Outline metrics;
    for (const auto& [name, metric] : checkpoint.metrics)
        metrics.push_back(
            textRow({name, formatNumber(metric.value, 6) + "  (" + std::string(nameOf(metric.source)) + ")"}));
    Outline files;
    if (checkpoint.isFolder) {
        for (const CheckpointFile& file : checkpoint.files)
            files.push_back(textRow({relativePath(file.path, checkpoint.path), formatBytes(file.bytes)}));
    }

    Outline outline;
    addGroup(outline, QObject::tr("Train state"), propertyRows(details.trainState));
    addGroup(outline, QObject::tr("Metrics"), std::move(metrics));
    addGroup(outline, QObject::tr("Files"), std::move(files));
    addGroup(outline, QObject::tr("Hyperparameters"), propertyRows(details.hyperparameters));
    return outline;
}

Outline bestKOutline(const Run& run) {
    constexpr std::array tones{Tone::Normal, Tone::Bad, Tone::Faint};
    Outline outline;
    for (const BestKEntry& entry : run.bestK)
        outline.push_back(textRow({entry.name, nameOf(entry.state), entry.score ? formatNumber(*entry.score, 4) : "",
                                   entry.monitor, entry.origin},
                                  tones.at(static_cast<std::size_t>(entry.state)), entry.path));
    return outline;
}

Outline diskOutline(std::span<const RunPtr> runs, const std::string& folder) {
    const bool isOneRun = runs.size() == 1 && runs.front()->dumps.empty();
    std::uint64_t fullBar = 0;
    for (const RunPtr& run : runs) {
        for (const Checkpoint& checkpoint : run->checkpoints)
            fullBar = std::max(fullBar, checkpoint.bytes);
        if (!isOneRun)
            fullBar = std::max(fullBar, run->bytes());
    }
    Outline outline;
    for (const RunPtr& run : runs) {
        OutlineRow& row =
            outline.emplace_back(diskRow(shortLabel(*run, folder), run->path, sectionBytesOf(*run), fullBar));
        for (const Checkpoint& checkpoint : run->checkpoints) {
            const std::string name = checkpoint.name + (checkpoint.sharedBytes > 0 ? " (hard link)" : "");
            row.children.push_back(diskRow(name, checkpoint.path, checkpoint.sectionBytes, fullBar));
        }
        sortBySize(row.children);
    }
    sortBySize(outline);
    return isOneRun ? std::move(outline.front().children) : std::move(outline);
}

Outline checkOutline(std::span<const RunCheck> checks, const std::string& folder) {
    Outline outline;
    for (const RunCheck& check : checks) {
        const std::string& home = check.run->path;
        OutlineRow run = textRow({relativePath(home, folder)}, Tone::Heading);
        run.children.push_back(
            textRow({worded(check.summary(home))}, check.isSound() ? Tone::Good : Tone::Normal, check.resumeFrom));
        if (const auto& divergence = check.divergence)
            run.children.push_back(
                textRow({std::string(fileName(divergence->path)) + " is " + divergence->message + "."}, Tone::Bad,
                        divergence->path));
        for (const Verdict& verdict : check.verdicts) {
            if (verdict.isFaulty())
                run.children.push_back(faultRow(verdict));
        }
        for (const std::string& remark : check.remarks())
            run.children.push_back(textRow({remark}, Tone::Faint));
        outline.push_back(std::move(run));
    }
    std::stable_partition(outline.begin(), outline.end(),
                          [](const OutlineRow& run) { return run.children.front().tone != Tone::Good; });
    return outline;
}

} // namespace cairn
