#include "core/ops/compare/compared_weights.h"

#include "core/formats/gguf/gguf.h"
#include "core/frameworks/lora/lora.h"
#include "core/ops/compare/gguf_pairing.h"
#include "core/ops/compare/restored_tensors.h"
#include "core/ops/ship/merge.h"
#include "core/runs/contents/unpacked_weights.h"

namespace cairn {
namespace {

/// Stands for a file, and keeps alive all that the weights which were taken from it point to.
struct HeldFile : Document {
    std::shared_ptr<OutputPlan::OwnedData> kept;
};

void add(std::vector<std::string> more, std::vector<std::string>& notes) {
    for (std::string& note : more) {
        if (std::ranges::count(notes, note) == 0)
            notes.push_back(std::move(note));
    }
}

class Side {
public:
    Side(const Checkpoint& checkpoint, const std::string& base, const Context& context)
        : options_{.merges = true, .base = base},
          context_(context), model_{findWeights(checkpoint, {}, plan_, context), checkpoint} {}

    bool isAdapter() const { return cairn::isAdapter(model_.weights); }

    /// None unless it is a GGUF file.
    Value metadata() const { return ggufMetadata(*model_.weights.front().file); }

    void unpack(std::vector<std::string>& notes) {
        UnpackedWeights found = unpacked(model_.weights, plan_.arena(), context_);
        if (!found.problems.empty())
            throw Error(ErrorCode::Corrupt, found.problems.front(), model_.weights.front().file->path);
        model_.weights = std::move(found.weights);
        add(std::move(found.notes), notes);
    }

    void takeNamesOf(const Side& source, std::vector<std::string>& notes) {
        if (isConvertedFrom(source))
            add(restoreSourceForm(model_.weights, metadata(), source.model_.weights, plan_.arena(), context_), notes);
    }

    void takeOrientationOf(const Side& source, std::vector<std::string>& notes) {
        if (turnBackTransposed(model_.weights, source.model_.weights, !isConvertedFrom(source), plan_.arena()))
            notes.emplace_back("matrices that were transposed in the conversion were turned back");
    }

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
    bool isConvertedFrom(const Side& other) const { return !metadata().isNone() && other.metadata().isNone(); }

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
    std::vector<std::string> notes;
    for (Side* side : {&first, &second}) {
        if (side->isAdapter() && !staysUnmerged)
            side->merge();
        side->unpack(notes);
    }
    first.takeNamesOf(second, notes);
    second.takeNamesOf(first, notes);
    first.takePrefixOf(second);
    second.takePrefixOf(first);
    first.takeOrientationOf(second, notes);
    second.takeOrientationOf(first, notes);
    add({first.describe("A"), second.describe("B")}, notes);
    ComparedWeights weights{first.handles(), second.handles(), std::move(notes)};
    if (staysUnmerged)
        weights.notes.emplace_back("the adapters' factors are compared, since they cannot both be merged");
    return weights;
}

} // namespace cairn
