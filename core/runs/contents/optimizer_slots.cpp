#include "core/runs/contents/optimizer_slots.h"

#include "core/formats/registry.h"
#include "core/runs/naming/key_names.h"

#include <set>

namespace cairn {
namespace {

struct Parameters {
    std::vector<NamedTensor> tensors;
    bool inModelOrder = true;
};

Parameters trainableWeights(const Contents& contents) {
    Parameters parameters;
    std::set<std::pair<const Storage*, std::int64_t>> seen;
    for (const Part& part : contents.parts) {

        for (std::size_t i = 0; i < part.sections.size(); ++i) {
            const NamedTensor& named = part.document->tensors[i];
            if (part.sections[i] != Section::Weights || info(named.tensor->dtype).kind == DTypeKind::Integer ||
                isBuffer(named.name, *named.tensor) || part.dialect.isSpare(named.name) ||
                !seen.emplace(named.tensor->storage, named.tensor->offset).second)
                continue;
            parameters.tensors.push_back(named);

            parameters.inModelOrder = parameters.inModelOrder && formatOf(*part.document).keepsModelOrder;
        }
    }
    return parameters;
}

struct Slot {
    Value state;
    std::optional<Dims> shape; ///< Unknown for a parameter that has not been stepped.

    bool fits(const NamedTensor& parameter) const {
        return !shape || std::ranges::equal(*shape, parameter.tensor->shape);
    }
};

Slot slotOf(Value state) {
    Slot slot{state, std::nullopt};
    for (const std::string_view key : {"exp_avg", "momentum_buffer", "square_avg", "sum"}) {
        if (const Tensor* tensor = state[key].tensor(); tensor != nullptr && !slot.shape)
            slot.shape = tensor->shape;
    }
    return slot;
}

/// A group lists its parameters in the model's order, but may skip some. Matching from the front and from the back
/// brackets every possible match, so a slot is certain where the two agree.
std::vector<std::string_view> matchInOrder(std::span<const Slot> slots, std::span<const NamedTensor> parameters) {
    std::vector<std::size_t> earliest;
    for (std::size_t i = 0; i < parameters.size() && earliest.size() < slots.size(); ++i) {
        if (slots[earliest.size()].fits(parameters[i]))
            earliest.push_back(i);
    }
    std::vector<std::string_view> names(slots.size());
    std::size_t left = earliest.size() == slots.size() ? slots.size() : 0;
    for (std::size_t i = parameters.size(); i-- > 0 && left > 0;) {
        if (!slots[left - 1].fits(parameters[i]))
            continue;
        --left;
        if (earliest[left] == i)
            names[left] = parameters[i].name;
    }
    return names;
}

class SlotNamer {
public:
    explicit SlotNamer(const Contents& contents) : parameters_(trainableWeights(contents)) {
        for (const NamedTensor& parameter : parameters_.tensors) {
            const auto [found, isNew] = onlyWithShape_.try_emplace(
                {parameter.tensor->shape.begin(), parameter.tensor->shape.end()}, parameter.name);
            if (!isNew)
                found->second = {};
        }
    }

    void addOptimizer(Value optimizer) {
        std::unordered_map<std::int64_t, Value> states;
        for (const Entry& entry : optimizer["state"].entries()) {
            if (const auto id = entry.key.integer())
                states[*id] = entry.value;
        }
        for (const Value& group : optimizer["param_groups"].items()) {
            std::vector<Slot> slots;
            for (const Value& key : group["params"].items()) {
                const auto id = key.integer();
                slots.push_back(slotOf(id ? states[*id] : Value()));
            }
            std::vector<std::string_view> matched(slots.size());
            if (parameters_.inModelOrder)
                matched = matchInOrder(slots, parameters_.tensors);
            for (std::size_t i = 0; i < slots.size(); ++i) {
                const std::string_view stated = group["param_names"].at(i).string();
                name(slots[i], stated.empty() ? matched[i] : stated);
            }
        }
    }

    std::unordered_map<const Tensor*, std::string> names;

private:
    void name(const Slot& slot, std::string_view parameter) {
        if (parameter.empty() && slot.shape)
            parameter = onlyWithShape_[{slot.shape->begin(), slot.shape->end()}];
        for (const Entry& entry : slot.state.entries()) {
            if (entry.value.tensor() != nullptr && !parameter.empty())
                names[entry.value.tensor()] = parameter;
        }
    }

    Parameters parameters_;
    std::map<std::vector<std::int64_t>, std::string_view> onlyWithShape_;
};

} // namespace

std::unordered_map<const Tensor*, std::string> nameOptimizerSlots(const Contents& contents) {
    SlotNamer namer(contents);
    for (const Part& part : contents.parts) {
        for (const OptimizerState& optimizer : findOptimizers(part.document->root))
            namer.addOptimizer(optimizer.value);
    }
    return std::move(namer.names);
}

} // namespace cairn
