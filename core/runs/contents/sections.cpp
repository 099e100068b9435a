#include "core/runs/contents/sections.h"

#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/runs/framework.h"
#include "core/runs/naming/key_names.h"
#include "core/storage/path.h"

#include <array>
#include <set>
#include <unordered_set>

namespace cairn {
namespace {

std::string_view firstComponent(std::string_view name) {
    return name.substr(0, name.find('.'));
}

bool holdsLayers(Value value) {
    return isModule(value) || std::ranges::any_of(value.entries(), [](const Entry& entry) {
               return entry.value.tensor() != nullptr && namesLayerTensor(entry.key.string());
           });
}

/// The losses of metric learning train a matrix of proxies or centres.
bool isTrainedLoss(std::string_view key, Value value) {
    return contains(lowercase(key), "loss") && std::ranges::any_of(value.entries(), [](const Entry& entry) {
               return entry.value.tensor() != nullptr && entry.value.tensor()->shape.size() > 1;
           });
}

bool hasOptimizerForm(Value value) {
    return hasChildren(value["param_groups"]);
}

bool isParameter(Value value) {
    return value.object() != nullptr && contains(value.object()->callable.global(), "_rebuild_parameter");
}

/// Sorts tensors by the dicts, lists and objects that they lie in.
class Classifier {
public:
    Classifier(const Document& document, const Dialect& dialect) : dialect_(dialect) {
        const Value root = document.structure();
        if (formatOf(document).structure == Structure::Module)
            return;
        const auto isNotTensor = [](const Entry& entry) {
            return entry.value.tensor() == nullptr && !entry.value.isNone() && !entry.key.string().starts_with("__");
        };
        root_.isMixed = !isStateDict(root) && !holdsLayers(root) && std::ranges::any_of(root.entries(), isNotTensor);
        addGroupsIn(root, "", root_, 0);
        // A file that is an optimizer's state holds nothing else, unless a model was added to it.
        if (hasOptimizerForm(root)) {
            root_ = {Section::Optimizer};
            std::erase_if(groups_, [](const auto& group) { return !usualnessAsModelKey(firstComponent(group.first)); });
        }
        std::set<std::size_t> lengths;
        for (const auto& [path, group] : groups_)
            lengths.insert(path.size());
        pathLengths_.assign(lengths.begin(), lengths.end());
    }

    Section operator()(const NamedTensor& named) const {
        const auto [group, inside] = groupOf(named.name);
        if (group->section != Section::Weights)
            return group->section;
        if (group->isCallback)
            return sectionInCallback(named);
        const std::string_view key = firstComponent(inside);
        if (group == &root_ && namesOptimizer(key) && !hasEmaWord(key))
            return Section::Optimizer;
        if (group->isMixed && isLooseBookkeeping(named))
            return Section::Other;
        if (!group->isMixed && group == &root_ && isLoneScore(named))
            return Section::Other;
        return hasEmaWord(key) ? Section::Ema : Section::Weights;
    }

private:
    struct Group {
        Section section = Section::Weights;
        bool isMixed = false; ///< It is no state dict, so each tensor in it is judged by its own key and shape.
        bool isCallback = false;
    };

    /// Inside a model, a layer may well be called "averaging".
    static bool hasEmaWord(std::string_view key) {
        const std::string lower = lowercase(key);
        return (contains(lower, "ema") || contains(lower, "swa")) && namesAverage(key);
    }

    /// The innermost group that holds a tensor, and the rest of its name.
    std::pair<const Group*, std::string_view> groupOf(std::string_view name) const {
        std::pair found{&root_, name};
        for (const std::size_t dot : pathLengths_) {
            if (dot >= name.size())
                break;
            if (const auto group = name[dot] == '.' ? groups_.find(name.substr(0, dot)) : groups_.end();
                group != groups_.end())
                found = {&group->second, name.substr(dot + 1)};
        }
        return found;
    }

    void addGroupsIn(Value value, const std::string& prefix, const Group& parent, int depth) {
        constexpr int deepest = 4;
        constexpr std::size_t mostGroups = 10'000;
        constexpr std::size_t longestKey = 1000;
        if (depth == deepest || isModule(value))
            return;
        std::vector<std::pair<std::string, Value>> inner;
        for (const Entry& child : childrenOf(value)) {
            if (parent.isMixed && isParameter(child.value))
                parameters_.insert(child.value.tensor());
            if (identityOf(child.value) == nullptr || groups_.size() >= mostGroups)
                continue;
            const std::string key = keyText(child.key);
            if (key.size() > longestKey || key.ends_with("_extra_state") || key.starts_with("__"))
                continue;
            const Group& group = groups_[prefix + key] = judge(key, child.value, parent, depth);
            if (group.section == Section::Weights && !group.isCallback)
                inner.emplace_back(prefix + key, child.value);
        }
        for (const auto& [path, child] : inner)
            addGroupsIn(child, path + ".", Group(groups_[path]), depth + 1);
    }

    /// What the framework says of a top-level key, which may be the opposite of what the key suggests.
    std::optional<Section> statedSection(std::string_view key) const {
        if (!key.empty() && key == dialect_.loneAverageKey)
            return Section::Weights;
        const ShippedAverage* average = dialect_.average;
        if (average == nullptr)
            return std::nullopt;
        if (key == average->key)
            return Section::Ema;
        if (key == average->trainedKey)
            return Section::Weights;
        return key == average->bookkeepingKey ? std::optional(Section::Other) : std::nullopt;
    }

    Group judge(std::string_view key, Value value, const Group& parent, int depth) const {
        if (const auto stated = depth == 0 ? statedSection(key) : std::nullopt)
            return {*stated};
        if (hasOptimizerForm(value))
            return {Section::Optimizer};
        if (namesAverage(key))
            return {Section::Ema};
        if (namesOptimizer(key))
            return {Section::Optimizer};
        if (std::ranges::count(dialect_.callbacksKeys, key) > 0)
            return {.isCallback = true};
        const bool isNetwork = holdsLayers(value) || isTrainedLoss(key, value);
        if (namesSettings(key) || (namesBookkeeping(key) && !isNetwork))
            return {Section::Other};
        if (isNetwork || isStateDict(value))
            return {};
        const auto isModelBeside = [](const Entry& entry) {
            return usualnessAsModelKey(entry.key.string()).has_value();
        };
        const bool isInModel = usualnessAsModelKey(key) || (depth > 0 && !parent.isMixed);
        return {.isMixed = !isInModel || std::ranges::any_of(value.entries(), isModelBeside)};
    }

    bool isLooseBookkeeping(const NamedTensor& named) const {
        const Tensor& tensor = *named.tensor;
        const std::string_view key = named.name.substr(named.name.rfind('.') + 1);
        if (parameters_.contains(&tensor))
            return false;
        if (namesBookkeeping(key) || tensor.dtype == DType::Int64)
            return true;
        if (tensor.shape.size() > 1)
            return false;
        if (info(tensor.dtype).kind == DTypeKind::Integer || namesResult(named.name))
            return true;
        return tensor.shape.empty() && !namesTrainedScalar(named.name);
    }

    /// Callbacks keep scores, which may be infinite, and some keep an average or a network of their own.
    static Section sectionInCallback(const NamedTensor& named) {
        if (named.tensor->shape.empty())
            return Section::Other;
        if (namesAverage(named.name))
            return Section::Ema;
        return namesLayerTensor(named.name) ? Section::Weights : Section::Other;
    }

    const Dialect& dialect_;
    Group root_;
    std::map<std::string, Group, std::less<>> groups_; ///< By their dotted paths.
    std::vector<std::size_t> pathLengths_;             ///< Where in a name a group's path can end, in rising order.
    std::unordered_set<const Tensor*> parameters_;     ///< Those in mixed groups that were an `nn.Parameter`.
};

/// An average that ships is counted in place of the weights that it was made from.
bool isCounted(std::string_view name, Section section, const Dialect& dialect) {
    if (dialect.average != nullptr && firstComponent(name) == dialect.average->trainedKey)
        return false;
    const bool isShipped = section == Section::Ema && dialect.isInShippedAverage(name);
    return isShipped || (section == Section::Weights && !dialect.isSpare(name));
}

/// What Linen and NNX keep for batch normalization.
bool isRunningStatistic(std::string_view name) {
    return name.starts_with("batch_stats.") || contains(name, ".batch_stats.") || name.ends_with(".mean.value") ||
           name.ends_with(".var.value");
}

/// A side file may be data as well as a network, so it needs a sign of being one.
bool looksLikeNetwork(const Document& document) {
    const std::string_view stem = fileStem(document.path);
    if (namesSettings(stem))
        return false;
    const auto isOfNetwork = [](const NamedTensor& named) {
        return namesLayerTensor(named.name) || contains(named.name, "shadow_params");
    };
    if (std::ranges::any_of(document.tensors, isOfNetwork))
        return true;
    return !namesBookkeeping(stem) && (formatOf(document).isMadeForWeights || namesNetwork(stem));
}

void collectOptimizers(Value value, const std::string& name, int depth, std::size_t& budget,
                       std::vector<OptimizerState>& found) {
    constexpr int deepest = 3;
    constexpr std::size_t widest = 64;
    if (identityOf(value) == nullptr || value.entries().size() + value.items().size() > widest || budget == 0)
        return;
    --budget;
    if (!value["param_groups"].items().empty())
        return found.push_back({name, value});
    if (depth == deepest || isModule(value))
        return;
    for (const Entry& child : childrenOf(value)) {
        if (identityOf(child.value) != nullptr)
            collectOptimizers(child.value, (name.empty() ? "" : name + ".") + keyText(child.key), depth + 1, budget,
                              found);
    }
}

} // namespace

std::string_view nameOf(Section section) {
    constexpr std::array<std::string_view, sectionCount> names{"weights", "optimizer", "ema", "other"};
    return names.at(static_cast<std::size_t>(section));
}

bool isLoneScore(const NamedTensor& named) {
    return named.tensor->elementCount == 1 && !contains(named.name, ".") &&
           (namesBookkeeping(named.name) || namesResult(named.name));
}

bool isStateDict(Value value) {
    return std::ranges::any_of(value.entries(), [](const Entry& entry) {
        const std::string_view key = entry.key.string();
        return key.ends_with("_extra_state") || (entry.value.tensor() != nullptr && contains(key, "."));
    });
}

std::vector<Section> classifyTensors(const Document& document, FileRole role, const Dialect& dialect) {
    std::vector<Section> sections(document.tensors.size(),
                                  role == FileRole::Optimizer ? Section::Optimizer : Section::Other);
    const bool isSideFile = role == FileRole::State && looksLikeNetwork(document);
    if (role != FileRole::Whole && role != FileRole::Weights && !isSideFile)
        return sections;
    if (dialect.isFlat())
        std::ranges::transform(document.tensors, sections.begin(), dialect.writer->sectionInFlatFile);
    else
        std::ranges::transform(document.tensors, sections.begin(), Classifier(document, dialect));
    for (std::size_t i = 0; i < sections.size(); ++i) {
        if (document.tensors[i].isTransient)
            sections[i] = Section::Other;
    }
    return sections;
}

std::int64_t countParameters(const Document& document, std::span<const Section> sections, const Dialect& dialect) {
    std::vector<std::tuple<const void*, std::int64_t, std::int64_t>> views;

    for (std::size_t i = 0; i < sections.size(); ++i) {
        const std::string_view name = document.tensors[i].name;
        const Tensor* tensor = document.tensors[i].tensor;
        const void* data = tensor->storage != nullptr ? static_cast<const void*>(tensor->storage) : tensor;
        if (isCounted(name, sections[i], dialect) && !isBuffer(name, *tensor) && !isRunningStatistic(name))
            views.emplace_back(data, tensor->offset, tensor->elementCount);
    }
    std::ranges::sort(views);
    views.erase(std::unique(views.begin(), views.end()), views.end());
    std::int64_t total = 0;
    for (const auto& view : views)
        total = std::min(total + std::get<2>(view), INT64_MAX / 4);
    return total;
}

std::vector<OptimizerState> findOptimizers(Value root) {
    std::vector<OptimizerState> found;
    std::size_t budget = 1000;
    collectOptimizers(root, "", 0, budget, found);
    return found;
}

} // namespace cairn
