#include "model/tensors/dump_model.h"

#include "core/base/display.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

namespace cairn {
namespace {

enum Column : std::uint8_t { NameColumn, KindColumn, TypeColumn, ShapeColumn, SizeColumn, ProblemColumn };

std::size_t problemsIn(const DumpItem& item) {
    return static_cast<std::size_t>(std::ranges::count_if(item.dumps, &Dump::hasProblem));
}

} // namespace

DumpModel::DumpModel() : TreeModel({tr("Layer"), tr("Kind"), tr("Type"), tr("Shape"), tr("Size"), tr("Problem")}) {}

bool DumpModel::setRuns(std::span<const RunPtr> runs, const std::string& folder) {
    std::vector<RunPtr> withDumps;
    std::ranges::copy_if(runs, std::back_inserter(withDumps), [](const RunPtr& run) { return !run->dumps.empty(); });
    if (withDumps == runs_)
        return false;
    rebuild([&](Node& root) {
        runs_ = std::move(withDumps);
        folder_ = folder;
        for (const RunPtr& run : runs_) {
            for (std::span rest(run->dumps); !rest.empty();) {
                const auto end =
                    std::ranges::find_if(rest, [&](const Dump& dump) { return dump.layer != rest.front().layer; });
                Node& layer = root.add({run.get(), {rest.begin(), end}, true});
                for (const Dump& dump : layer.item.dumps)
                    layer.add({run.get(), {&dump, 1}});
                rest = {end, rest.end()};
            }
        }
    });
    return true;
}

std::pair<RunPtr, const Dump*> DumpModel::dumpAt(const QModelIndex& index) const {
    const DumpItem& item = nodeAt(index).item;
    if (!index.isValid() || item.isLayer)
        return {};
    return {*std::ranges::find(runs_, item.run, &RunPtr::get), item.dumps.data()};
}

std::string DumpModel::textAt(const DumpItem& item, int column) const {
    const Dump& first = item.dumps.front();
    switch (column) {
    case NameColumn:
        if (!item.isLayer)
            return std::string(fileName(first.path));
        return (runs_.size() > 1 ? std::string(relativePath(item.run->path, folder_)) + ": " : "") + first.layer;
    case KindColumn:
        return item.isLayer ? formatCount(item.dumps.size(), "file") : first.kind;
    case TypeColumn:
        return std::string(first.dtype && !item.isLayer ? info(*first.dtype).name : "");
    case ShapeColumn:
        return first.dtype && !item.isLayer ? formatShape(first.shape) : "";
    case SizeColumn: {
        std::uint64_t bytes = 0;
        for (const Dump& dump : item.dumps)
            bytes += dump.bytes;
        return formatBytes(bytes);
    }
    default:
        if (!item.isLayer)
            return first.explanation();
        return problemsIn(item) > 0 ? formatCount(problemsIn(item), "problem") : "";
    }
}

QVariant DumpModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const DumpItem& item = nodeAt(index).item;
    switch (role) {
    case Qt::DisplayRole:
        return toQt(textAt(item, index.column()));
    case Qt::ToolTipRole:
        return plainTooltip(toQt(textAt(item, index.column())));
    case ToneRole:
        return toVariant(problemsIn(item) > 0 ? Tone::Bad : Tone::Normal);
    case KeyRole:
        return QByteArray::fromStdString(item.isLayer ? joinPath(item.run->path, item.dumps.front().layer)
                                                      : item.dumps.front().path);
    default:
        return {};
    }
}

} // namespace cairn
