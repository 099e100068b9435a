#include "model/tensors/tensor_model.h"

#include "core/base/display.h"
#include "core/storage/path.h"
#include "model/shell/qt_text.h"
#include "model/shell/roles.h"

#include <chrono>
#include <numeric>
#include <set>
#include <unordered_map>

namespace cairn {
namespace {

constexpr int deepestModule = 24;
/// Totals stop here, so that adding one more tensor cannot overflow.
constexpr std::int64_t mostElements = INT64_MAX / 4;
/// A checkpoint with no more values than this is read whole, so that a closed module shows its NaN too.
constexpr std::int64_t mostElementsUnasked = 10'000'000;

bool isIn(TensorScope scope, Section section) {
    if (scope == TensorScope::Weights)
        return section == Section::Weights || section == Section::Ema;
    return scope == TensorScope::Everything || section == Section::Optimizer;
}

Tone toneOf(const TensorItem& item, int column) {
    if (column == NameColumn)
        return item.tensor ? Tone::Normal : Tone::Heading;
    return showsStatistics(column) ? Tone::Normal : Tone::Faint;
}

} // namespace

TensorModel::TensorModel(Engine& engine) : TreeModel(tensorColumnTitles()), lane_(engine) {}

TensorRef TensorModel::Listed::ref() const {
    return {file->file, tensor->info.name, static_cast<std::size_t>(tensor - file->tensors.data())};
}

void TensorModel::setDetails(std::shared_ptr<const CheckpointDetails> details) {
    lane_.cancel();
    rebuild([&](Node& root) {
        details_ = std::move(details);
        tensors_.clear();
        for (const OpenedFile& file : details_ ? std::span(details_->files) : std::span<const OpenedFile>()) {
            for (const OpenedTensor& tensor : file.tensors)
                tensors_.push_back({&file, &tensor});
        }
        std::ranges::stable_sort(tensors_, {}, [](const Listed& listed) { return listed.tensor->section; });
        build(root);
    });
}

void TensorModel::setGrouped(bool isGrouped) {
    isGrouped_ = isGrouped;
    rebuild([this](Node& root) { build(root); });
}

void TensorModel::setScope(TensorScope scope) {
    if (std::exchange(scope_, scope) != scope)
        rebuild([this](Node& root) { build(root); });
}

bool TensorModel::has(TensorScope scope) const {
    return std::ranges::any_of(tensors_, [&](const Listed& listed) { return isIn(scope, listed.tensor->section); });
}

void TensorModel::build(Node& root) {
    const TensorScope scope = has(scope_) ? scope_ : TensorScope::Everything;
    std::unordered_map<std::string_view, Node*> modules;
    std::set<std::pair<Node*, std::size_t>> countedViews;
    // Safetensors puts wide integers first, and a few counters must not decide the order of the modules.
    std::vector<std::size_t> order(tensors_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_partition(
        order, [this](std::size_t i) { return info(tensors_[i].tensor->info.dtype).kind != DTypeKind::Integer; });
    for (const std::size_t i : order) {
        const OpenedTensor& tensor = *tensors_[i].tensor;
        tensors_[i].node = nullptr;
        if (!isIn(scope, tensor.section))
            continue;
        const std::string_view name = tensor.info.name;
        Node* parent = &root;
        std::size_t start = 0;
        for (int depth = 0; isGrouped_ && depth < deepestModule; ++depth) {
            const std::size_t dot = name.find('.', start);
            // A layer's own weight and bias stay beside its siblings' tensors, which halves the rows.
            if (dot == std::string_view::npos || name.find('.', dot + 1) == std::string_view::npos)
                break;
            Node*& module = modules[name.substr(0, dot)];
            if (module == nullptr)
                module = &parent->add({name.substr(0, dot), start});
            parent = module;
            start = dot + 1;
        }
        tensors_[i].node = &parent->add({name, start, i, tensor.info.elements});
        for (Node* above = parent; above != &root; above = above->parent) {
            if (countedViews.emplace(above, tensor.view).second)
                above->item.elements = std::min(above->item.elements + tensor.info.elements, mostElements);
        }
    }
    joinChains(root);
    // A module that holds everything, such as "state_dict.model", gets no row.
    if (root.children.size() == 1 && !root.children.front()->item.tensor) {
        const std::unique_ptr<Node> only = std::move(root.children.front());
        root.children = std::move(only->children);
        for (const std::unique_ptr<Node>& child : root.children)
            child->parent = &root;
    }
    std::ranges::for_each(tensors_, markIfBad);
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

void TensorModel::markIfBad(const Listed& listed) {
    const Statistics statistics = listed.glance.value_or(Glance()).result.statistics.value_or(Statistics());
    const bool mayBeInfinite =
        listed.tensor->section == Section::Other || cairn::mayBeInfinite(listed.tensor->info.name);
    if (listed.tensor->info.isIntact && statistics.nan == 0 && (statistics.inf == 0 || mayBeInfinite))
        return;
    for (Node* node = listed.node; node != nullptr; node = node->parent)
        node->item.isBad = true;
}

void TensorModel::showGlances(const std::vector<Indexed<Glance>>& glances) {
    std::set<Node*> parents;
    for (const auto& [i, glance] : glances) {
        tensors_[i].glance = glance;
        markIfBad(tensors_[i]);
        for (const Node* node = tensors_[i].node; node != nullptr && node->parent != nullptr; node = node->parent)
            parents.insert(node->parent);
    }
    for (Node* parent : parents)
        Q_EMIT dataChanged(indexOf(*parent->children.front()),
                           indexOf(*parent->children.back(), TensorColumnCount - 1));
}

void TensorModel::read(const QModelIndexList& rows, bool readsAll) {
    std::vector<std::size_t> wanted;
    std::vector<bool> isWanted(tensors_.size());
    const auto want = [&](std::size_t i) {
        if (!tensors_[i].glance && tensors_[i].node != nullptr && !isWanted[i])
            wanted.push_back(i);
        isWanted[i] = true;
    };
    for (const QModelIndex& row : rows) {
        if (const auto& tensor = nodeAt(row).item.tensor)
            want(*tensor);
    }
    const auto isAsked = [&](std::size_t i) { return std::ranges::find(asked_, i) != asked_.end(); };
    if (lane_.isBusy() && !readsAll && std::ranges::all_of(wanted, isAsked))
        return;
    std::int64_t elements = 0;
    for (const Listed& listed : tensors_)
        elements = std::min(elements + listed.tensor->info.elements, mostElements);
    for (std::size_t i = 0; i < tensors_.size() && (readsAll || elements <= mostElementsUnasked); ++i)
        want(i);
    if (wanted.empty())
        return;
    request::ReadGlances reading;
    for (const std::size_t i : asked_ = wanted)
        reading.tensors.push_back(tensors_[i].ref());
    lane_.start([this, wanted, question = std::move(reading)](const JobLane::Job& job) {
        using Clock = std::chrono::steady_clock;
        std::vector<Indexed<Glance>> batch;
        auto due = Clock::now();
        const auto flush = [&] {
            job.deliver([this, glances = std::exchange(batch, {})] { showGlances(glances); });
            due = Clock::now() + std::chrono::milliseconds(60);
        };
        job.ask(question, [&](Indexed<Glance> row) {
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
        tensors_, [&](const Listed& listed) { return listed.node != nullptr && listed.tensor->info.name == name; });
    return found == tensors_.end() ? QModelIndex() : indexOf(*found->node);
}

QModelIndex TensorModel::mostTelling() const {
    const auto dullness = [](const Listed& listed) {
        const TensorInfo& tensor = listed.tensor->info;
        const bool isMatrix = std::ranges::count_if(tensor.shape, [](std::int64_t length) { return length > 1; }) > 1;
        return std::tuple(listed.node == nullptr, !isMatrix, tensor.elements > mostElementsUnasked,
                          !tensor.name.ends_with("weight"));
    };
    const auto best = std::ranges::min_element(tensors_, {}, dullness);
    return best != tensors_.end() && best->node != nullptr ? indexOf(*best->node) : QModelIndex();
}

QVariant TensorModel::cell(const TensorItem& item, int column, int role) const {
    if (column == NameColumn)
        return toQt(shortened(item.name.substr(item.labelStart), 1000));
    if (column == ShapeColumn || column == ElementsColumn) {
        if (role == SortRole)
            return static_cast<double>(item.elements);
        return item.tensor && column == ShapeColumn ? compactShape(tensors_[*item.tensor].tensor->info.shape)
                                                    : toQt(formatCount(item.elements));
    }
    if (!item.tensor || column == ValuesColumn)
        return {};
    const Listed& listed = tensors_[*item.tensor];
    if (!showsStatistics(column))
        return toQt(column == TypeColumn ? listed.tensor->info.typeName() : fileName(listed.file->file.path));
    if (!listed.glance || !listed.glance->result.statistics)
        return {};
    return statisticsCell(*listed.glance->result.statistics, column, role);
}

QVariant TensorModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const TensorItem& item = nodeAt(index).item;
    const Glance* glance = item.tensor && tensors_[*item.tensor].glance ? &*tensors_[*item.tensor].glance : nullptr;
    const int column = index.column();
    switch (role) {
    case Qt::DisplayRole:
    case SortRole:
        return cell(item, column, role);
    case FullTextRole:
        return column == NameColumn ? toQt(item.name) : QVariant();
    case Qt::ToolTipRole:
        return plainTooltip(
            (toQt(shortened(item.name, 1000)) + "\n" + (glance != nullptr ? toQt(glance->result.problem) : QString()))
                .trimmed());
    case Qt::TextAlignmentRole:
        return alignment(isNumericColumn(column));
    case KeyRole:
        return QByteArray(item.name.data(), static_cast<qsizetype>(item.name.size())) + (item.tensor ? "" : ".");
    case BarsRole:
        return column == ValuesColumn && glance != nullptr ? barsOf(glance->histogram) : QVariant();
    case BadgesRole:
        if (column != NameColumn || !item.isBad)
            return {};
        return QStringList{item.tensor && !tensors_[*item.tensor].tensor->info.isIntact ? "damaged" : "NaN"};
    case ToneRole:
        return toVariant(toneOf(item, column));
    default:
        return {};
    }
}

QVariant TensorModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation == Qt::Horizontal && role == Qt::TextAlignmentRole)
        return alignment(isNumericColumn(section));
    return TreeModel::headerData(section, orientation, role);
}

} // namespace cairn
