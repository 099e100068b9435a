#include "core/formats/keras/weight_files.h"

#include "core/base/display.h"
#include "core/document/json_value.h"
#include "core/formats/keras/hdf5_listing.h"
#include "core/formats/keras/hdf5_values.h"
#include "core/formats/keras/keras.h"
#include "core/formats/keras/variable_names.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <deque>
#include <set>

namespace cairn::keras {
namespace {

[[noreturn]] void throwNoWeights() {
    throw Error(ErrorCode::UnknownFormat, "an HDF5 file without Keras weights, such as a data set");
}

std::optional<Fault> faultIn(const hdf5::Listing& listing, std::uint64_t bytes) {
    // So short a file ends before it has stated its length.
    constexpr std::uint64_t superblockBytes = 96;
    if (listing.statedBytes > bytes && bytes >= superblockBytes)
        return Fault{FaultKind::Truncated,
                     fmt::format("truncated at {} of {}", formatBytes(bytes), formatBytes(listing.statedBytes))};
    if (listing.damage.empty())
        return std::nullopt;
    if (bytes < superblockBytes)
        return Fault{FaultKind::Truncated, "truncated"};
    return Fault{FaultKind::MissingData, "its HDF5 structure is corrupt at " + shortened(listing.damage, 200)};
}

class WeightsReader {
public:
    explicit WeightsReader(const FormatInput& input)
        : input_(input), arena_(input.arena()), root_(makeContainer(arena_, Kind::Dict)),
          datasets_(makeContainer(arena_, Kind::Dict)) {}

    void list(const WeightFile& file, bool isSurelyKeras) {
        std::vector<std::string> marks;
        if (!isSurelyKeras)
            marks = {"vars", "layers", "model_weights", "layer_names", "layer_names0"};
        const SourcePtr source = input_.cache.open(*file.bytes);
        const hdf5::Listing& listing = listings_.emplace_back(listHdf5(*source, std::move(marks), input_.context()));
        if (listing.lacksMarks)
            throwNoWeights();
        if (const auto fault = faultIn(listing, file.bytes->size()))
            input_.noteFault(fault->kind, file.name.empty() ? fault->message : file.name + ": " + fault->message);
        for (const hdf5::Node& node : listing.nodes) {
            // Keras on Windows has joined groups with backslashes.
            const auto [place, isNew] = nodes_.try_emplace(portablePath(node.path), &node);
            if (!isNew && node.isGroup && !node.attributes.empty())
                place->second = &node;
            fileOf_[&node] = &file;
        }
    }

    Value finish(bool isSurelyKeras) {
        const bool isLegacy = hasLegacyLayout(nodes_);
        const std::optional<Fault>& fault = input_.document.fault;
        // A model may have no variables at all.
        const bool isBare = isSurelyKeras && nodes_.contains("vars");
        if (!isLegacy && !hasVarsLayout(nodes_) && !isBare && !fault)
            throwNoWeights();
        for (const Variable& variable : isLegacy ? nameLegacyWeights(nodes_) : nameVars(nodes_, !fault))
            add(variable);
        for (const auto& [path, node] : nodes_) {
            if (!node->isGroup && !added_.contains(node))
                add({std::string(extraPrefix) + withDots(path), path});
        }
        if (fault && added_.empty())
            throw Error(fault->kind == FaultKind::Truncated ? ErrorCode::Truncated : ErrorCode::Corrupt,
                        fault->message + "; no tensors survive");
        addEntry(arena_, root_, datasetsKey, datasets_);
        addDescription();
        return root_;
    }

private:
    /// Two layers of a subclassed model may have the same name.
    std::string_view unusedName(const std::string& wanted) {
        std::string name = wanted;
        for (int& repeats = repeats_[wanted]; !names_.insert(name).second;)
            name = fmt::format("{}_{}", wanted, ++repeats);
        return arena_.copy(name);
    }

    void add(const Variable& variable) {
        const auto found = nodes_.find(portablePath(variable.path));
        if (found == nodes_.end() || found->second->isGroup)
            return input_.noteFault(FaultKind::MissingData, "it lacks " + shortened(variable.path, 200));
        const hdf5::Node& node = *found->second;
        if (!added_.insert(&node).second)
            return;
        const WeightFile& file = *fileOf_.at(&node);
        const std::string_view name = unusedName(variable.name);
        if (node.dataset.type == "text")
            return addEntry(arena_, root_, name,
                            makeString(arena_, "text of shape " + formatShape(node.dataset.shape)));
        if (std::string cause = whyUnread(node.dataset); !cause.empty()) {
            if (!name.starts_with(extraPrefix))
                input_.document.unread.push_back({std::string(name), std::move(cause)});
            return;
        }
        addEntry(arena_, root_, name, Value(makeTensor(node.dataset, *file.bytes, arena_)));
        addEntry(arena_, datasets_, name, makeString(arena_, file.name + '/' + node.path));
    }

    void addDescription() {
        addSettings(root_, configKey, textOf(nodes_, "", "model_config"), arena_);
        addSettings(root_, compileKey, textOf(nodes_, "", "training_config"), arena_);
        const Value metadata = makeContainer(arena_, Kind::Dict);
        const auto addText = [&](std::string_view key, std::string_view text) {
            if (!text.empty())
                addEntry(arena_, metadata, key, makeString(arena_, text));
        };
        addText("keras_version", textOf(nodes_, "", "keras_version"));
        if (nodes_.contains("vars"))
            addEntry(arena_, metadata, "model", makeString(arena_, textOf(nodes_, "vars", "name")));
        addText("optimizer", textOf(nodes_, "optimizer/vars", "name"));
        addEntry(arena_, root_, metadataKey, metadata);
    }

    const FormatInput& input_;
    Arena& arena_;
    Value root_;
    Value datasets_;
    std::deque<hdf5::Listing> listings_;
    Nodes nodes_;
    std::unordered_map<const hdf5::Node*, const WeightFile*> fileOf_;
    std::set<const hdf5::Node*> added_;
    std::set<std::string> names_;
    std::map<std::string, int> repeats_;
};

} // namespace

Value readWeightFiles(const FormatInput& input, std::span<const WeightFile> files, bool isSurelyKeras) {
    WeightsReader reader(input);
    for (const WeightFile& file : files) {
        try {
            reader.list(file, isSurelyKeras);
        } catch (const Error& error) {
            if (file.name.empty() || error.code() != ErrorCode::Corrupt)
                throw;
            input.noteFault(FaultKind::MissingData, file.name + ": " + error.cause());
        }
    }
    return reader.finish(isSurelyKeras);
}

void addSettings(Value root, std::string_view key, std::string_view json, Arena& arena) try {
    if (!json.empty())
        addEntry(arena, root, key, parseJson(json, arena));
} catch (const Error& error) {
    // The weights load without them.
    addEntry(arena, root, key, makeString(arena, "cannot be read: " + error.cause()));
}

} // namespace cairn::keras
