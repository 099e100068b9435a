#include "core/ops/compare/compared_weights.h"

#include "core/frameworks/lora/lora.h"
#include "core/ops/ship/merge.h"

namespace cairn {
namespace {

/// Stands for a file, and keeps alive all that the weights which were taken from it point to.
struct HeldFile : Document {
    std::shared_ptr<OutputPlan::OwnedData> kept;
};

class Side {
public:
    Side(const Checkpoint& checkpoint, const std::string& base, const Context& context)
        : options_{.merges = true, .base = base},
          context_(context), model_{findWeights(checkpoint, {}, plan_, context), checkpoint} {}

    bool isAdapter() const { return cairn::isAdapter(model_.weights); }

    bool canMerge() const try {
        return isAdapter() && (!findNamedBase(model_.weights, context_).empty() || !options_.base.empty());
    } catch (const Error&) {
        return false;
    }

    void merge() {
        Merger merger(options_, plan_, context_);
        model_ = merger.merge(model_);
        merger.finish(model_.weights);
    }

    std::string describe(std::string_view side) const {
        return std::string(side) + " is " + plan_.lines.front().name + ": " + plan_.lines.front().detail;
    }

    std::set<std::string_view> names() const {
        std::set<std::string_view> names;
        for (const Weight& weight : model_.weights)
            names.insert(weight.name);
        return names;
    }

    /// A bare model's file lacks the one key under which a model with a head has the same weights.
    void takePrefixOf(const Side& other) {
        const std::set<std::string_view> known = other.names();
        std::map<std::string, std::size_t> counts;
        for (const std::string_view name : known)
            ++counts[std::string(name.substr(0, name.find('.') + 1))];
        const std::string prefix =
            std::ranges::max_element(counts, {}, &std::pair<const std::string, std::size_t>::second)->first;
        const auto isKnown = [&](const Weight& weight) { return known.contains(weight.name); };
        const auto isKnownBelow = [&](const Weight& weight) { return known.contains(prefix + weight.name); };
        if (std::ranges::count_if(model_.weights, isKnownBelow) <= std::ranges::count_if(model_.weights, isKnown))
            return;
        for (Weight& weight : model_.weights)
            weight.name.insert(0, isKnown(weight) ? "" : prefix);
    }

    std::vector<TensorHandle> handles() const {
        std::map<const Document*, std::shared_ptr<HeldFile>> files;
        std::vector<TensorHandle> handles;
        handles.reserve(model_.weights.size());
        for (const Weight& weight : model_.weights) {
            std::shared_ptr<HeldFile>& file = files[weight.file];
            if (file == nullptr) {
                file = std::make_shared<HeldFile>();
                file->path = weight.file->path;
                file->kept = plan_.kept;
            }
            handles.push_back({file, {file->arena.copy(weight.name), weight.tensor}});
        }
        return handles;
    }

private:
    ExportOptions options_;
    const Context& context_;
    OutputPlan plan_;
    ExportedModel model_;
};

} // namespace

ComparedWeights findComparedWeights(const Checkpoint& a, const Checkpoint& b, const std::string& base,
                                    const Context& context) {
    Side first(a, base, context);
    Side second(b, base, context);
    if (!base.empty() && !first.isAdapter() && !second.isAdapter())
        throw Error(ErrorCode::Usage, "neither side is an adapter, so a base is of no use", base);
    const bool staysUnmerged =
        first.isAdapter() && second.isAdapter() && base.empty() && !(first.canMerge() && second.canMerge());
    for (Side* side : {&first, &second}) {
        if (side->isAdapter() && !staysUnmerged)
            side->merge();
    }
    first.takePrefixOf(second);
    second.takePrefixOf(first);
    ComparedWeights weights{first.handles(), second.handles(), {first.describe("A"), second.describe("B")}};
    if (staysUnmerged)
        weights.notes.emplace_back("the adapters' factors are compared, since they cannot both be merged");
    return weights;
}

} // namespace cairn
