#include "model/tensors/tensor_model.h"

#include "core/base/display.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

#include <chrono>
#include <set>
#include <unordered_map>

namespace cairn {
namespace {

constexpr int deepestModule = 24;
/// Totals stop here, so that adding one more tensor cannot overflow.
constexpr std::int64_t mostElements = INT64_MAX / 4;

bool isNumeric(int column) {
    return column >= TensorModel::ElementsColumn && column <= TensorModel::ZerosColumn;
}

} // namespace

TensorModel::TensorModel(Engine& engine)
    : TreeModel({tr("Tensor"), tr("Shape"), tr("Count"), tr("Min"), tr("Max"), tr("Mean"), tr("Std"), tr("NaN"),
                 tr("Inf"), tr("Zeros"), tr("Type"), tr("File")}),
      lane_(engine) {}

TensorRef TensorModel::Listed::ref() const {
    return {file->file, tensor->info.name, static_cast<std::size_t>(tensor - file->tensors.data())};
}

void TensorModel::setDetails(std::shared_ptr<const CheckpointDetails> details) {
    lane_.cancel();
    rebuild([&](Node& root) {
        details_ = std::move(details);
        tensors_.clear();
        if (details_)
            listTensors();
        build(root);
    });
}

void TensorModel::listTensors() {
    for (const OpenedFile& file : details_->files) {
        for (const OpenedTensor& tensor : file.tensors)
            tensors_.push_back({&file, &tensor});
    }
    std::ranges::stable_sort(tensors_, {}, [](const Listed& listed) { return listed.tensor->section; });
}

void TensorModel::setGrouped(bool isGrouped) {
    isGrouped_ = isGrouped;
    rebuild([this](Node& root) { build(root); });
}

void TensorModel::build(Node& root) {
    std::unordered_map<std::string_view, Node*> modules;
    std::set<std::pair<Node*, std::size_t>> countedViews;
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
        const OpenedTensor& tensor = *tensors_[i].tensor;
        const std::string_view name = tensor.info.name;
        Node* parent = &root;
        std::size_t start = 0;
        for (int depth = 0; isGrouped_ && depth < deepestModule; ++depth) {
            const std::size_t dot = name.find('.', start);
            if (dot == std::string_view::npos)
                break;
            Node*& module = modules[name.substr(0, dot)];
            if (module == nullptr)
                module = &parent->add({name.substr(0, dot), start, std::nullopt, 0, tensor.section});
            parent = module;
            start = dot + 1;
        }
        tensors_[i].node = &parent->add({name, start, i, tensor.info.elements, tensor.section});
        tensors_[i].node->item.isBad = !tensor.info.isIntact;
        for (Node* above = parent; above != &root; above = above->parent) {
            above->item.isBad = above->item.isBad || !tensor.info.isIntact;
            if (countedViews.emplace(above, tensor.view).second)
                above->item.elements = std::min(above->item.elements + tensor.info.elements, mostElements);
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
    const TensorInfo& tensor = listed.tensor->info;
    const Moments moments = momentsOf(*statistics, tensor.elements);
    // A counter, such as BatchNorm's, would pass for its module's largest weight.
    const bool isCounter = tensor.shape.empty() && info(tensor.dtype).kind == DTypeKind::Integer;
    for (Node* node = listed.node; node->parent != nullptr && (node == listed.node || !isCounter);
         node = node->parent) {
        node->item.moments.merge(moments);
        node->item.hasStatistics = true;
        node->item.isBad =
            node->item.isBad || (moments.nan + moments.inf > 0 && listed.tensor->section != Section::Other);
    }
}

void TensorModel::showStatistics(const Results& results) {
    std::set<Node*> parents;
    for (const auto& [i, result] : results) {
        tensors_[i].result = result;
        addStatistics(tensors_[i]);
        for (Node* above = tensors_[i].node->parent; above != nullptr; above = above->parent)
            parents.insert(above);
    }
    for (Node* parent : parents)
        Q_EMIT dataChanged(indexOf(*parent->children.front()), indexOf(*parent->children.back(), ColumnCount - 1));
}

void TensorModel::computeStatistics() {
    std::vector<std::size_t> wanted;
    request::ReadStatistics reading;
    for (std::size_t i = 0; i < tensors_.size(); ++i) {
        if (!tensors_[i].result.statistics && tensors_[i].result.problem.empty()) {
            wanted.push_back(i);
            reading.tensors.push_back(tensors_[i].ref());
        }
    }
    if (wanted.empty() || lane_.isBusy())
        return;
    lane_.start([this, wanted, question = std::move(reading)](const JobLane::Job& job) {
        using Clock = std::chrono::steady_clock;
        Results batch;
        auto due = Clock::now();
        const auto flush = [&] {
            job.deliver([this, results = std::exchange(batch, {})] { showStatistics(results); });
            due = Clock::now() + std::chrono::milliseconds(100);
        };
        job.ask(question, [&](Indexed<StatisticsResult> row) {
            batch.push_back({wanted.at(row.index), std::move(row.found)});
            if (Clock::now() >= due)
                flush();
        });
        flush();
    });
}

std::optional<ShownTensor> TensorModel::tensorAt(const QModelIndex& index) const {
    const auto& place = nodeAt(index).item.tensor;
    if (!place)
        return std::nullopt;
    return ShownTensor{{tensors_[*place].ref()}, tensors_[*place].tensor->info};
}

QModelIndex TensorModel::find(std::string_view name) const {
    const auto found = std::ranges::find_if(
        tensors_, [&](const Listed& listed) { return tensors_.size() == 1 || listed.tensor->info.name == name; });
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
    if (!item.tensor)
        return {};
    const Listed& listed = tensors_[*item.tensor];
    if (column == ShapeColumn)
        return toQt(formatShape(listed.tensor->info.shape));
    return toQt(column == TypeColumn ? info(listed.tensor->info.dtype).name : fileName(listed.file->file.path));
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
                             (item.tensor ? toQt(tensors_[*item.tensor].result.problem) : QString()))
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
        return QByteArray(item.name.data(), static_cast<qsizetype>(item.name.size())) + (item.tensor ? "" : ".");
    case ToneRole:
        if (item.isBad)
            return toVariant(Tone::Bad);
        return toVariant(item.section == Section::Weights ? Tone::Normal : Tone::Faint);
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
