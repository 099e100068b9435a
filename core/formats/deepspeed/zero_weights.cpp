#include "core/formats/deepspeed/zero_weights.h"

#include "core/formats/format.h"

#include <fmt/format.h>

#include <unordered_map>

namespace cairn {
namespace {

class ZeroJoiner {
public:
    ZeroJoiner(Document& document, std::span<const DocumentPtr> models, std::span<const DocumentPtr> optimizers)
        : document_(document), arena_(document.arena), root_(document.root), models_(models), optimizers_(optimizers),
          model_(models.front()->root),
          isStage3_(!optimizers.front()->root["optimizer_state_dict"]["fp32_flat_groups"].isNone()) {}

    void join() {
        addBuffers();
        addFrozenParameters();
        if (isStage3_)
            addStage3Parameters();
        else
            addStage2Parameters();
        for (const Entry& tie : model_["shared_params"].entries()) {
            if (const auto found = added_.find(tie.value.string()); found != added_.end())
                add(tie.key, found->second);
        }
        addRestOfModule();
    }

private:
    void add(Value name, const Tensor* tensor) {
        if (tensor != nullptr && added_.emplace(name.string(), tensor).second)
            addEntry(arena_, root_, name.string(), Value(tensor));
    }

    const Storage* bytesOf(Value flat, DType dtype) const {
        const Tensor* tensor = flat.tensor();
        if (tensor == nullptr || tensor->storage == nullptr || tensor->dtype != dtype || tensor->bigEndian)
            throwCorrupt("a ZeRO rank lacks its partition of the weights");
        return arena_.make<RangeStorage>(*tensor->storage, bytesFor(dtype, tensor->offset),
                                         bytesFor(dtype, tensor->elementCount));
    }

    const Storage* joined(const std::vector<const Storage*>& parts) const {
        return arena_.make<JoinedStorage>(arena_.copyOf<const Storage*>(parts));
    }

    void addBuffers() {
        std::unordered_map<std::string_view, const Tensor*> stored;
        for (const Entry& entry : model_["module"].entries())
            stored[entry.key.string()] = entry.value.tensor();
        for (const Value& name : model_["buffer_names"].items())
            add(name, stored[name.string()]);
    }

    /// These have no optimizer state, so their fragments are in the model files.
    void addFrozenParameters() {
        for (const Entry& entry : model_["frozen_param_shapes"].entries()) {
            const Tensor* first = model_["frozen_param_fragments"][entry.key.string()].tensor();
            if (first == nullptr)
                continue;
            std::vector<const Storage*> fragments;
            for (const DocumentPtr& rank : isStage3_ ? models_ : models_.first(1))
                fragments.push_back(bytesOf(rank->root["frozen_param_fragments"][entry.key.string()], first->dtype));
            add(entry.key, makeRowMajor(arena_, first->dtype, toDims(entry.value), joined(fragments)));
        }
    }

    /// Stage 1 keeps frozen parameters only here, and every stage keeps the modules' extra state here.
    void addRestOfModule() {
        for (const Entry& entry : model_["module"].entries()) {
            const Tensor* tensor = entry.value.tensor();
            if (added_.contains(entry.key.string()))
                continue;
            if (tensor == nullptr)
                addUnjoined(entry);
            else if (isStage3_ && tensor->elementCount == 0)
                document_.unread.push_back({keyText(entry.key), "no rank saved its values"});
            else
                add(entry.key, tensor);
        }
    }

    /// Containers belong to their own document, so such an entry keeps only its name and the tensors in it.
    void addUnjoined(const Entry& entry) {
        const std::string name = keyText(entry.key);
        addEntry(arena_, root_, name, {});
        for (const Entry& member : entry.value.entries()) {
            if (const Tensor* tensor = member.value.tensor())
                addEntry(arena_, root_, name + "." + keyText(member.key), Value(tensor));
        }
    }

    /// Anything but a perfect fit means that the weights would be cut in the wrong places.
    static void requireUsedUp(std::uint64_t usedBytes, std::uint64_t storedBytes, std::uint64_t alignment) {
        const std::uint64_t used = usedBytes / sizeof(float);
        const std::uint64_t stored = storedBytes / sizeof(float);
        if ((used + alignment - 1) / alignment != (stored + alignment - 1) / alignment)
            throwCorrupt(fmt::format("its parameters account for {} values, but its ZeRO ranks hold {}", used, stored));
    }

    /// The elements that `parameter_alignment` put after each parameter of a group.
    std::vector<std::int64_t> paddingsOf(std::size_t group, std::size_t parameters) const {
        const Value all = optimizers_.front()->root["optimizer_state_dict"]["param_alignment_paddings"];
        std::vector<std::int64_t> paddings(all.isNone() ? parameters : 0);
        for (const Value& padding : all.at(group).items())
            paddings.push_back(padding.integer().value_or(invalidSize));
        if (paddings.size() != parameters)
            throwCorrupt("its alignment paddings do not match its parameters");
        return paddings;
    }

    /// Each group of parameters is one flat vector, cut into a piece per rank.
    void addStage2Parameters() {
        const auto groups = model_["param_shapes"].items();
        for (std::size_t group = 0; group < groups.size(); ++group) {
            std::vector<const Storage*> pieces;
            for (const DocumentPtr& rank : optimizers_) {
                const Value partitions = rank->root["optimizer_state_dict"]["single_partition_of_fp32_groups"];
                pieces.push_back(bytesOf(partitions.at(group), DType::Float32));
            }
            const Storage* flat = joined(pieces);
            const auto parameters = groups[group].entries();
            const auto paddings = paddingsOf(group, parameters.size());
            std::uint64_t offset = 0;
            for (std::size_t i = 0; i < parameters.size(); ++i) {
                const Entry& entry = parameters[i];
                const auto shape = toDims(entry.value);
                const std::uint64_t size = bytesFor(DType::Float32, elementCount(shape));
                add(entry.key,
                    makeRowMajor(arena_, DType::Float32, shape, arena_.make<RangeStorage>(*flat, offset, size)));
                offset += size + bytesFor(DType::Float32, paddings[i]);
            }
            // DeepSpeed pads the vector to two elements for each rank, and may leave that padding out of the files.
            requireUsedUp(offset, flat->size(), 2 * optimizers_.size());
        }
    }

    /// Each rank holds an equal, padded piece of every parameter.
    void addStage3Parameters() {
        std::vector<const Storage*> ranks;
        for (const DocumentPtr& rank : optimizers_) {
            std::vector<const Storage*> groups;
            for (const Value& flat : rank->root["optimizer_state_dict"]["fp32_flat_groups"].items())
                groups.push_back(bytesOf(flat, DType::Float32));
            ranks.push_back(joined(groups));
        }
        std::uint64_t offset = 0;
        for (const Value& group : model_["param_shapes"].items()) {
            for (const Entry& entry : group.entries()) {
                const auto shape = toDims(entry.value);
                const std::uint64_t size =
                    bytesFor(DType::Float32, (elementCount(shape) + std::ssize(ranks) - 1) / std::ssize(ranks));
                std::vector<const Storage*> pieces;
                pieces.reserve(ranks.size());
                for (const Storage* rank : ranks)
                    pieces.push_back(arena_.make<RangeStorage>(*rank, offset, size));
                add(entry.key, makeRowMajor(arena_, DType::Float32, shape, joined(pieces)));
                offset += size;
            }
        }
        for (const Storage* rank : ranks)
            requireUsedUp(offset, rank->size(), 1);
    }

    Document& document_;
    Arena& arena_;
    Value root_;
    std::span<const DocumentPtr> models_;
    std::span<const DocumentPtr> optimizers_;
    Value model_;
    bool isStage3_;
    std::unordered_map<std::string_view, const Tensor*> added_;
};

} // namespace

/// Its files are PyTorch's. Only the document that is joined from them has this format.
extern constexpr Format deepspeedFormat{.name = "deepspeed"};

std::int64_t zeroRankCount(const Document& optimizer) {
    // With experts, it is a list that has one count per group.
    const Value count = optimizer.root["optimizer_state_dict"]["partition_count"];
    std::int64_t ranks = count.integer().value_or(0);
    for (const Value& item : count.items())
        ranks = std::max(ranks, item.integer().value_or(0));
    return ranks;
}

DocumentPtr joinZeroWeights(const std::string& path, std::span<const DocumentPtr> models,
                            std::span<const DocumentPtr> optimizers) {
    auto document = std::make_shared<Document>();
    document->path = path;
    document->format = deepspeedFormat.name;
    document->borrowed.assign(models.begin(), models.end());
    document->borrowed.insert(document->borrowed.end(), optimizers.begin(), optimizers.end());
    document->root = makeContainer(document->arena, Kind::Dict);
    try {
        ZeroJoiner(*document, models, optimizers).join();
        indexTensors(*document);
    } catch (const Error& error) {
        throw error.at(path);
    }
    return document;
}

} // namespace cairn
