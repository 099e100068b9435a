#include "core/document/value_tree.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/shown_value.h"

#include <unordered_set>

namespace cairn {
namespace {

constexpr std::size_t longestTypeName = 200;

template <class Visit>
void forEachItem(std::span<const Value> items, Visit& visit) {
    for (std::size_t i = 0; i < items.size(); ++i)
        visit(Value(static_cast<std::int64_t>(i)), items[i]);
}

template <class Visit>
void forEachChild(Value value, Visit&& visit) {
    for (const Entry& entry : value.entries())
        visit(entry.key, entry.value);
    forEachItem(value.items(), visit);
    if (value.kind() != Kind::Object)
        return;
    for (const Entry& attribute : value.attributes())
        visit(attribute.key, attribute.value);
    const Object& object = *value.object();
    if (!value.attributes().empty() || !object.entries.empty() || !object.items.empty())
        return;
    if (object.state.isNone())
        forEachItem(object.arguments.items(), visit);
    else if (object.state.kind() == Kind::Tuple || object.state.kind() == Kind::List)
        forEachItem(object.state.items(), visit);
    else if (object.state.kind() != Kind::Dict)
        visit(Value(Kind::String, "state"), object.state);
}

class TensorFinder {
public:
    explicit TensorFinder(Arena& arena) : arena_(arena), marks_(arena.nodeCount(), Mark::Open) {}

    std::vector<NamedTensor> run(Value root) {
        walk(root, 0);
        return std::move(found_);
    }

private:
    enum class Mark : std::uint8_t { Open, Ancestor, Closed };

    void walk(Value value, std::size_t depth) {
        const Container* node = identityOf(value);
        if (node == nullptr || marks_[node->id] != Mark::Open)
            return;
        if (depth > limits::nesting)
            limits::throwTooDeep();
        const std::size_t before = found_.size();
        const bool module = isModule(value);
        marks_[node->id] = Mark::Ancestor;
        if (module)
            walkModule(value, depth);
        else
            forEachChild(value, [&](Value key, Value child) { enter(key, child, depth); });
        // Shared dicts and modules count under each of their names. Other objects refer to one another so freely
        // that following every route would take exponential time.
        const bool shareable = module || value.kind() != Kind::Object || !value.entries().empty();
        marks_[node->id] = shareable && found_.size() > before ? Mark::Open : Mark::Closed;
    }

    void walkModule(Value module, std::size_t depth) {
        std::unordered_set<std::string_view> transient;
        for (const Value& name : module["_non_persistent_buffers_set"].items())
            transient.insert(name.string());
        countSteps(transient.size() + 4 * module.attributes().size());
        for (const std::string_view group : {"_parameters", "_buffers", "_modules"}) {
            for (const Entry& entry : module[group].entries())
                enterMember(entry, transient.contains(entry.key.string()), depth);
        }
        for (const Entry& attribute : module.attributes()) {
            if (attribute.value.tensor() != nullptr)
                enterMember(attribute, true, depth);
        }
    }

    void enterMember(const Entry& member, bool isTransient, std::size_t depth) {
        enter(member.key, member.value, depth);
        if (isTransient && member.value.tensor() != nullptr)
            found_.back().isTransient = true;
    }

    void enter(Value key, Value child, std::size_t depth) {
        countSteps(1);
        if (child.tensor() == nullptr && identityOf(child) == nullptr)
            return;
        const std::size_t length = path_.size();
        if (depth > 0)
            path_ += '.';
        if (key.kind() == Kind::String)
            path_ += key.string();
        else
            path_ += keyText(key);
        countSteps((path_.size() - length) / 64);
        if (path_.size() > limits::mebibyte)
            limits::throwNameTooLong();
        if (child.tensor() == nullptr)
            walk(child, depth + 1);
        else if (found_.size() < limits::tensors)
            found_.push_back({arena_.copy(path_), child.tensor()});
        else
            throw Error(ErrorCode::Limit, "it names more than the limit of 2,000,000 tensors");
        path_.resize(length);
    }

    void countSteps(std::size_t steps) {
        steps_ += steps;
        if (steps_ > 10 * limits::objects)
            throw Error(ErrorCode::Limit, "its shared values expand past the limit of 100,000,000");
    }

    Arena& arena_;
    std::vector<Mark> marks_;
    std::vector<NamedTensor> found_;
    std::string path_;
    std::size_t steps_ = 0;
};

} // namespace

bool isModule(Value value) {
    return value.kind() == Kind::Object && identityOf(value["_modules"]) != nullptr &&
           identityOf(value["_parameters"]) != nullptr;
}

std::vector<Entry> childrenOf(Value value) {
    std::vector<Entry> children;
    forEachChild(value, [&](Value key, Value child) { children.push_back({key, child}); });
    return children;
}

bool hasChildren(Value value) {
    if (!value.entries().empty() || !value.items().empty() || !value.attributes().empty())
        return true;
    return !childrenOf(value).empty();
}

const Container* identityOf(Value value) {
    return value.kind() == Kind::Object ? value.object() : value.meaning().container();
}

std::string keyText(Value key) {
    return key.kind() == Kind::String ? std::string(key.string()) : summaryOf(key);
}

std::string typeNameOf(Value value) {
    constexpr std::array names{"None",  "bool", "int", "int",  "float",  "str",     "bytes", "class",
                               "tuple", "list", "set", "dict", "object", "storage", "tensor"};
    if (value.kind() == Kind::Object && !className(value).empty())
        return shortened(className(value), longestTypeName);
    return names.at(static_cast<std::size_t>(value.kind()));
}

std::vector<NamedTensor> findTensors(Value root, std::string_view bareName, Arena& arena) {
    if (root.tensor() != nullptr)
        return {{arena.copy(bareName), root.tensor()}};
    return TensorFinder(arena).run(root);
}

bool visitTree(Value root, std::size_t maximumDepth, std::size_t maximumNodes,
               const std::function<void(const Entry&, std::size_t, bool)>& visit) {
    std::unordered_set<const Container*> seen{identityOf(root)};
    std::size_t visited = 0;
    const std::function<bool(Value, std::size_t)> walk = [&](Value parent, std::size_t depth) {
        for (const Entry& child : childrenOf(parent)) {
            if (++visited > maximumNodes)
                return false;
            const bool flat = child.value.kind() != Kind::Object && child.value.entries().empty() &&
                              isShortFlatSequence(child.value.items());
            const bool opened = !flat && depth + 1 < std::min(maximumDepth, limits::nesting) &&
                                hasChildren(child.value) && seen.insert(identityOf(child.value)).second;
            visit(child, depth, opened);
            if (opened && !walk(child.value, depth + 1))
                return false;
        }
        return true;
    };
    return walk(root, 0);
}

} // namespace cairn
