#include "model/shell/outlines.h"

#include "core/base/display.h"
#include "core/storage/path.h"
#include "model/runs/leaderboard_cells.h"
#include "model/shell/qt_text.h"

namespace cairn {

Outline propertyOutline(const Properties& properties) {
    Outline rows;
    for (const Property& property : properties) {
        const auto* real = std::get_if<double>(&property.value);
        OutlineRow& row = rows.emplace_back(textRow({property.name}).with(ToneRole, toVariant(Tone::Faint)));
        row.add(real != nullptr ? formatNumber(*real) : property.text())
            .with(Qt::ToolTipRole, plainTooltip(toQt(property.text())));
    }
    return rows;
}

Outline stateOutline(const Checkpoint& checkpoint, const CheckpointDetails& details) {
    Outline outline;
    if (details.adapter)
        outline.push_back(
            {{QObject::tr("Adapter")}, Tone::Heading, "adapter", propertyOutline(details.adapter->lines())});
    if (!details.trainState.empty())
        outline.push_back({{QObject::tr("Train state")}, Tone::Heading, "state", propertyOutline(details.trainState)});
    for (const MetricSource source :
         {MetricSource::Checkpoint, MetricSource::BestK, MetricSource::Log, MetricSource::Filename}) {
        Properties metrics;
        for (const auto& [name, metric] : checkpoint.metrics) {
            if (metric.source == source)
                metrics.push_back({name, metric.value});
        }
        if (!metrics.empty())
            outline.push_back({{QObject::tr("Metrics %1").arg(describeSource(source))},
                               Tone::Heading,
                               std::string(nameOf(source)),
                               propertyOutline(metrics)});
    }
    return outline;
}

Outline fileOutline(const Checkpoint& checkpoint) {
    Outline files;
    for (const CheckpointFile& file : checkpoint.files)
        files.push_back(
            textRow({relativePath(file.path, checkpoint.path)}, Tone::Normal, file.path).addBytes(file.bytes));
    return files;
}

Outline bestKOutline(const Run& run) {
    Outline outline;
    for (const BestKEntry& entry : run.bestK) {
        OutlineRow& row = outline.emplace_back(textRow({entry.name}, Tone::Normal, entry.path));
        if (entry.state != RecordState::Present)
            row.with(BadgesRole, QStringList{toQt(nameOf(entry.state))});
        row.with(Qt::ToolTipRole,
                 plainTooltip(toQt(entry.name) + '\n' + toQt(entry.monitor) + '\n' + toQt(entry.origin)));
        row.add(entry.score);
    }
    return outline;
}

} // namespace cairn
