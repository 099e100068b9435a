#include "model/tensors/tensor_model.h"

#include "core/base/display.h"
#include "core/base/read_context.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

#include <chrono>
#include <unordered_map>

namespace cairn {
namespace {

constexpr int deepestModule = 24;

bool isNumeric(int column) {
    return column >= TensorModel::ElementsColumn && column <= TensorModel::ZerosColumn;
}

} // namespace

TensorModel::TensorModel()
    : TreeModel({tr("Tensor"), tr("Shape"), tr("Count"), tr("Min"), tr("Max"), tr("Mean"), tr("Std"), tr("NaN"),
                 tr("Inf"), tr("Zeros"), tr("Type"), tr("File")}) {}

void TensorModel::setDetails(const std::shared_ptr<const Details>& details) {
    lane_.cancel();
    rebuild([&](Node& root) {
        tensors_.clear();
        for (const Part& part : details ? std::span(details->contents.parts) : std::span<const Part>()) {
            for (std::size_t i = 0; i < part.sections.size(); ++i)
                tensors_.push_back({{part.document, part.document->tensors[i]}, part.sections[i], {}});
        }
        std::ranges::stable_sort(tensors_, {}, &Listed::section);
        build(root);
    });
}

void TensorModel::setGrouped(bool isGrouped) {
    isGrouped_ = isGrouped;
    rebuild([this](Node& root) { build(root); });
}

void TensorModel::build(Node& root) {
    std::unordered_map<std::string_view, Node*> modules;
    std::set<std::tuple<Node*, const Storage*, std::int64_t, std::int64_t>> counted;
    for (Listed& listed : tensors_) {
        const std::string_view name = listed.handle.named.name;
        Node* parent = &root;
        std::size_t start = 0;
        for (int depth = 0; isGrouped_ && depth < deepestModule; ++depth) {
            const std::size_t dot = name.find('.', start);
            if (dot == std::string_view::npos)
                break;
            Node*& module = modules[name.substr(0, dot)];
            parent = module =
                module != nullptr ? module : &parent->add({name.substr(0, dot), start, -1, 0, listed.section});
            start = dot + 1;
        }
        const Tensor& tensor = *listed.handle;
        listed.node = &parent->add(
            {name, start, static_cast<int>(&listed - tensors_.data()), tensor.elementCount, listed.section});
        listed.node->item.isBad = !tensor.isIntact();
        for (Node* above = parent; above != &root; above = above->parent) {
            above->item.isBad = above->item.isBad || listed.node->item.isBad;
            if (tensor.storage == nullptr ||
                counted.emplace(above, tensor.storage, tensor.offset, tensor.elementCount).second)
                above->item.elements = std::min(above->item.elements + tensor.elementCount, INT64_MAX / 4);
        }
    }
    joinChains(root);
    for (const Listed& listed : tensors_)
        addStatistics(listed);
}

/// A module with a single member gives way to it.
void TensorModel::joinChains(Node& node) {
    for (std::unique_ptr<Node>& child : node.children) {
        while (child->children.size() == 1) {
            std::unique_ptr<Node> only = std::move(child->children.front());
            only->item.labelStart = child->item.labelStart;
            only->parent = &node;
            only->row = child->row;
            child = std::move(only);
        }
        joinChains(*child);
    }
}

void TensorModel::addStatistics(const Listed& listed) {
    const auto& statistics = listed.result.statistics;
    if (!statistics)
        return;
    const Moments moments = momentsOf(*statistics, (*listed.handle).elementCount);
    // A counter, such as BatchNorm's, would pass for its module's largest weight.
    const bool isCounter = (*listed.handle).shape.empty() && info((*listed.handle).dtype).kind == DTypeKind::Integer;
    for (Node* node = listed.node; node->parent != nullptr && (node == listed.node || !isCounter);
         node = node->parent) {
        node->item.moments.merge(moments);
        node->item.hasStatistics = true;
        node->item.isBad = node->item.isBad || (moments.nan + moments.inf > 0 && listed.section != Section::Other);
    }
}

void TensorModel::announce(const std::set<Node*>& parents) {
    for (Node* parent : parents)
        Q_EMIT dataChanged(indexOf(*parent->children.front()), indexOf(*parent->children.back(), ColumnCount - 1));
}

void TensorModel::computeStatistics() {
    std::vector<std::pair<std::size_t, TensorHandle>> wanted;
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
        if (!tensors_[i].result.statistics && tensors_[i].result.problem.empty())
            wanted.emplace_back(i, tensors_[i].handle);
    }
    if (wanted.empty() || lane_.isBusy())
        return;
    lane_.start([this, wanted](const JobLane::Job& job) {
        using Clock = std::chrono::steady_clock;
        std::vector<std::pair<std::size_t, StatisticsResult>> batch;
        auto due = Clock::now();
        const auto flush = [&] {
            job.deliver([this, results = std::exchange(batch, {})] {
                std::set<Node*> parents;
                for (const auto& [i, result] : results) {
                    tensors_[i].result = result;
                    addStatistics(tensors_[i]);
                    for (Node* above = tensors_[i].node->parent; above != nullptr; above = above->parent)
                        parents.insert(above);
                }
                announce(parents);
            });
            due = Clock::now() + std::chrono::milliseconds(100);
        };
        FullRead read;
        for (const auto& [i, tensor] : wanted)
            read.add(tensor.document->path, bytesFor((*tensor).dtype, (*tensor).elementCount));
        read.announce();
        std::vector<const Tensor*> described(wanted.size());
        std::ranges::transform(wanted, described.begin(), [](const auto& item) { return item.second.named.tensor; });
        cairn::computeStatistics(described, job.context, [&](std::size_t i, StatisticsResult result) {
            batch.emplace_back(wanted[i].first, std::move(result));
            if (Clock::now() >= due)
                flush();
        });
        flush();
    });
}

TensorHandle TensorModel::tensorAt(const QModelIndex& index) const {
    const int tensor = nodeAt(index).item.tensor;
    return tensor >= 0 ? tensors_[tensor].handle : TensorHandle();
}

QModelIndex TensorModel::find(std::string_view name) const {
    const auto found = std::ranges::find_if(
        tensors_, [&](const Listed& listed) { return tensors_.size() == 1 || listed.handle.named.name == name; });
    return found == tensors_.end() ? QModelIndex() : indexOf(*found->node);
}

std::optional<double> TensorModel::numberAt(const TensorItem& item, int column) {
    if (column <= ElementsColumn)
        return static_cast<double>(item.elements);
    const Moments& moments = item.moments;
    if (item.hasStatistics && column >= NanColumn)
        return static_cast<double>(std::array{moments.nan, moments.inf, moments.zeros}.at(column - NanColumn));
    const auto finite = statisticsOf(moments).finite;
    if (!finite)
        return std::nullopt;
    return std::array{finite->min, finite->max, finite->mean, finite->std}.at(column - MinColumn);
}

QString TensorModel::textAt(const TensorItem& item, int column) const {
    if (column == NameColumn)
        return toQt(shortened(item.name.substr(item.labelStart), 1000));
    if (column == ElementsColumn)
        return toQt(formatCount(item.elements));
    if (isNumeric(column)) {
        const auto number = numberAt(item, column);
        return number ? toQt(formatNumber(*number, 3)) : QString();
    }
    if (item.tensor < 0)
        return {};
    const TensorHandle& handle = tensors_[item.tensor].handle;
    if (column == ShapeColumn)
        return toQt(formatShape((*handle).shape));
    return toQt(column == TypeColumn ? info((*handle).dtype).name : fileName(handle.document->path));
}

QVariant TensorModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const TensorItem& item = nodeAt(index).item;
    const int column = index.column();
    switch (role) {
    case Qt::DisplayRole:
        return textAt(item, column);
    case FullTextRole:
        return column == NameColumn ? toQt(item.name) : QVariant();
    case Qt::ToolTipRole:
        return plainTooltip((toQt(shortened(item.name, 1000)) + "\n" + toQt(nameOf(item.section)) + "\n" +
                             (item.tensor >= 0 ? toQt(tensors_[item.tensor].result.problem) : QString()))
                                .trimmed());
    case Qt::TextAlignmentRole:
        return alignment(isNumeric(column));
    case SortRole:
        if (column != ShapeColumn && !isNumeric(column))
            return textAt(item, column);
        if (const auto number = numberAt(item, column))
            return *number;
        return {};
    case KeyRole:
        return QByteArray(item.name.data(), static_cast<qsizetype>(item.name.size())) + (item.tensor < 0 ? "." : "");
    case ToneRole:
        return toVariant(item.isBad ? Tone::Bad : item.section == Section::Weights ? Tone::Normal : Tone::Faint);
    default:
        return {};
    }
}

QVariant TensorModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::TextAlignmentRole)
        return alignment(isNumeric(section));
    return TreeModel::headerData(section, orientation, role);
}

} // namespace cairn
