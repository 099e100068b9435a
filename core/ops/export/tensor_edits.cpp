#include "core/ops/export/tensor_edits.h"

#include "core/analysis/conversion.h"
#include "core/analysis/torch_library.h"
#include "core/analysis/value_reader.h"
#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/value_editing.h"
#include "core/formats/packed/packed_weights.h"
#include "core/formats/registry.h"
#include "core/formats/torch/torch_writer.h"
#include "core/ops/export/weight_files.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

namespace cairn {
namespace {

bool isWeightMatrix(std::string_view name, const Tensor& tensor) {
    const auto parts = words(name);
    const std::string_view leaf = name.substr(name.rfind('.') + 1);
    const bool isNorm = std::ranges::any_of(parts, [](const std::string& word) {
        return contains(word, "norm") || isOneOf(word.substr(0, word.find_first_of("0123456789")), {"ln", "bn", "gn"});
    });
    return isFloating(tensor) && tensor.shape.size() >= 2 && !isNorm && !leaf.ends_with("_mask") &&
           !leaf.ends_with("_g") &&
           (contains(leaf, "weight") || isOneOf(leaf, {"kernel", "embedding_table", "original1"}));
}

struct Mask {
    const Tensor* tensor;
    std::span<std::uint8_t> bits; ///< Set for each element to zero.
};

/// One selection over all the masks' tensors in a row, so that ties fall as they do in PyTorch.
void fillMasks(std::span<const Mask> masks, double fraction, const Context& context) {
    constexpr std::int64_t batch = 65536;
    std::vector<double> magnitudes;
    SourceCache cache(context);
    for (const Mask& mask : masks) {
        ValueReader reader(*mask.tensor, cache);
        const std::size_t start = magnitudes.size();
        magnitudes.resize(start + static_cast<std::size_t>(mask.tensor->elementCount));
        for (std::int64_t first = 0; first < mask.tensor->elementCount; first += batch) {
            context.throwIfStopped();
            reader.read(
                first,
                std::span(magnitudes).subspan(start + first, std::min(batch, mask.tensor->elementCount - first)));
        }
    }
    const auto count = static_cast<std::int64_t>(std::nearbyint(fraction * static_cast<double>(magnitudes.size())));
    const std::vector<std::uint8_t> isSmall = torchApi().findSmallest(magnitudes, count);
    std::size_t next = 0;
    for (const Mask& mask : masks) {
        for (std::size_t i = 0; i < static_cast<std::size_t>(mask.tensor->elementCount); ++i)
            mask.bits[i / 8] |= static_cast<std::uint8_t>(isSmall[next++] << i % 8);
    }
}

const Tensor* masked(Arena& arena, const Mask& mask) {
    const Tensor& dense = *packed(arena, *mask.tensor, mask.tensor->dtype);
    return makeComputed(arena, dense.dtype, dense, [&dense, bits = mask.bits](SourceCache& cache) -> ElementReader {
        return [bits, width = elementBytes(dense.dtype),
                source = cache.open(*dense.storage)](std::int64_t first, std::int64_t count, char* out) {
            const auto start = static_cast<std::size_t>(first);
            source->read(start * width, {out, static_cast<std::size_t>(count) * width});
            for (std::size_t i = 0; i < static_cast<std::size_t>(count); ++i) {
                if ((bits[(start + i) / 8] >> (start + i) % 8 & 1) != 0)
                    std::memset(out + i * width, 0, width);
            }
        };
    });
}

const Tensor* viewLike(Arena& arena, const Tensor& like, DType dtype, std::int64_t offset, const Storage* storage) {
    Tensor* view = makeView(arena, dtype, like.shape, like.strides, offset, storage);
    view->device = like.device;
    return view;
}

std::uint64_t firstByteOf(const Tensor& tensor) {
    return bytesFor(tensor.dtype, tensor.offset);
}

/// Makes the innermost call that rebuilds a tensor rebuild another. Parameters and subclasses keep their wrappers.
void rebuildAs(Value& slot, const Tensor& tensor, Arena& arena) {
    Object* object = slot.object();
    if (object == nullptr || object->callable.global().ends_with("Tensor")) {
        slot = Value(&tensor);
        return;
    }
    object->meaning = Value(&tensor);
    const auto isDenseRebuild = [](Value function) {
        return function.global().starts_with("torch._utils._rebuild_tensor");
    };
    const auto redirect = [&](Value& function, Value& arguments) {
        const Object& call = *makeTensorCall(arena, tensor, arguments.at(4).integer() == 1).object();
        function = call.callable;
        arguments = call.arguments;
    };
    if (isDenseRebuild(object->callable))
        redirect(object->callable, object->arguments);
    else if (Container* inner = object->arguments.container();
             inner != nullptr && inner->items.size() > 2 && isDenseRebuild(inner->items[0]))
        redirect(inner->items[0], inner->items[2]);
}

} // namespace

void TensorEdits::add(const Document& document, const NamedTensor& named, bool isWeight) {
    const Tensor& tensor = *named.tensor;
    const bool isPickled = formatOf(document).isPickled();
    if (tensor.storage == nullptr || tensor.quantization != nullptr ||
        (isPickled && dynamic_cast<const TypedStorage*>(tensor.storage) == nullptr))
        return;
    // The other formats' writers take nothing but packed tensors.
    edits_.push_back({std::string(named.name), &tensor,
                      isPickled ? &tensor : packed(plan_.arena(), tensor, tensor.dtype), isWeight, isPickled});
}

std::vector<TensorEdits::Group> TensorEdits::viewsWhere(const std::function<bool(const Edit&)>& isWanted) {
    std::vector<Group> groups;
    std::map<ViewKey, std::size_t> indices;
    for (Edit& edit : edits_) {
        if (!isWanted(edit))
            continue;
        const auto [found, isNew] = indices.try_emplace(viewKeyOf(*edit.current), groups.size());
        if (isNew)
            groups.emplace_back();
        groups[found->second].push_back(&edit);
    }
    return groups;
}

void TensorEdits::requireNonePacked() const {
    std::vector<NamedTensor> tensors;
    tensors.reserve(edits_.size());
    for (const Edit& edit : edits_)
        tensors.push_back({edit.name, edit.current});
    if (!findPackedWeights(tensors).empty())
        refuseToChangeQuantized();
}

void TensorEdits::replace(const std::map<std::string, const Tensor*>& byName) {
    std::size_t replaced = 0;
    for (Edit& edit : edits_) {
        if (const auto found = byName.find(edit.name); found != byName.end()) {
            edit.current = found->second;
            ++replaced;
        }
    }
    if (replaced != byName.size())
        throw Error(ErrorCode::Unsupported,
                    "some of its weights cannot be replaced; write a .safetensors or .pt file instead");
}

void TensorEdits::sparsify(double fraction, bool perLayer) {
    constexpr std::int64_t mostValues = std::int64_t{1} << 31;
    if (!(fraction >= 0 && fraction <= 1))
        throw Error(ErrorCode::Usage, "the sparsity must be a fraction from 0 to 1");
    requireNonePacked();
    requireTorch();
    std::map<std::string_view, const Tensor*> byName;
    for (const Edit& edit : edits_)
        byName[edit.name] = edit.current;
    const auto isRanked = [&](const Edit& edit) {
        // A norm over several dimensions shows by a bias of its weight's shape, and a pruned layer by its original.
        const auto bias = byName.find(edit.name.substr(0, edit.name.rfind('.') + 1) + "bias");
        return edit.isWeight && isWeightMatrix(edit.name, *edit.current) && !byName.contains(edit.name + "_orig") &&
               (bias == byName.end() || !std::ranges::equal(bias->second->shape, edit.current->shape));
    };
    std::vector<Mask> masks;
    std::int64_t total = 0;
    for (const Group& view : viewsWhere(isRanked)) {
        const Tensor& tensor = *view.front()->current;
        total += tensor.elementCount;
        if ((perLayer ? tensor.elementCount : total) > mostValues)
            throw Error(ErrorCode::Limit, "more than the limit of 2^31 values would be ranked at once", {},
                        {Remedy::SparsifyPerLayer});
        const auto bits = plan_.arena().array<std::uint8_t>(static_cast<std::size_t>(tensor.elementCount + 7) / 8);
        std::ranges::fill(bits, 0);
        const Tensor* result = masked(plan_.arena(), masks.emplace_back(Mask{&tensor, bits}));
        for (Edit* edit : view)
            edit->current = result;
        plan_.lines.push_back({Effect::Change, view.front()->name, "its smallest values become zero"});
    }
    if (masks.empty())
        throw Error(ErrorCode::NotFound, "it has no weight matrices to make sparse");
    plan_.preparations.emplace_back([masks, fraction, perLayer](const Context& context) {
        if (!perLayer)
            return fillMasks(masks, fraction, context);
        for (const Mask& mask : masks)
            fillMasks({&mask, 1}, fraction, context);
    });
    plan_.note(fmt::format(
        "{}% of {} weights become zero, {}. Biases and norms are spared. Further training will refill the zeros.",
        formatNumber(100 * fraction), formatCount(total), perLayer ? "layer by layer" : "ranked across all layers"));
}

void TensorEdits::cast(DType dtype) {
    requireNonePacked();
    Arena& arena = plan_.arena();
    const auto views = viewsWhere(
        [&](const Edit& edit) { return edit.isWeight && isFloating(*edit.current) && edit.current->dtype != dtype; });
    if (views.empty())
        plan_.note("None of its weights needs a cast.");
    const auto storageOf = [](const Group& view) {
        return std::pair(&view.front()->current->storage->resolved(), view.front()->current->dtype);
    };
    std::map<std::pair<const Storage*, DType>, std::size_t> viewCounts;
    for (const Group& view : views)
        ++viewCounts[storageOf(view)];
    // Views of one storage stay views of one, by casting all of it.
    std::map<std::pair<const Storage*, DType>, const Storage*> wholes;
    for (const Group& view : views) {
        const Edit& first = *view.front();
        const Tensor& tensor = *first.current;
        const Tensor* result = nullptr;
        const bool isBroadcast = bytesFor(tensor.dtype, tensor.elementCount) > tensor.storage->size();
        if (first.sharesStorages && (viewCounts[storageOf(view)] > 1 || isBroadcast) && !tensor.negated) {
            const Storage*& whole = wholes[storageOf(view)];
            const std::array length{static_cast<std::int64_t>(tensor.storage->size() / elementBytes(tensor.dtype))};
            if (whole == nullptr)
                whole = plan_.convert(first.name, *makeRowMajor(arena, tensor.dtype, length, tensor.storage), dtype)
                            ->storage;
            result = viewLike(arena, tensor, dtype, tensor.offset, whole);
        } else {
            result = plan_.convert(first.name, tensor, dtype);
        }
        for (Edit* edit : view)
            edit->current = result;
    }
}

void TensorEdits::compactCluster(std::span<const Group> views) {
    Arena& arena = plan_.arena();
    const Tensor& first = *views.front().front()->current;
    const std::uint64_t start = firstByteOf(first);
    std::uint64_t end = start;
    std::uint64_t used = 0;
    bool canTrim = true;
    for (const Group& view : views) {
        const Tensor& tensor = *view.front()->current;
        end = std::max(end, tensor.bytesReached);
        used += bytesFor(tensor.dtype, tensor.elementCount);
        canTrim = canTrim && tensor.dtype == first.dtype && !tensor.negated && !tensor.conjugated;
    }
    const Storage* range =
        canTrim && used >= end - start ? arena.make<RangeStorage>(*first.storage, start, end - start) : nullptr;
    for (const Group& view : views) {
        const Tensor& tensor = *view.front()->current;
        const Tensor* result = range != nullptr
                                   ? viewLike(arena, tensor, tensor.dtype, tensor.offset - first.offset, range)
                                   : packed(arena, tensor, tensor.dtype);
        plan_.lines.push_back({Effect::Change, view.front()->name,
                               fmt::format("its storage shrinks from {} to {}", formatBytes(tensor.storage->size()),
                                           formatBytes(result->storage->size()))});
        for (Edit* edit : view)
            edit->current = result;
    }
}

void TensorEdits::compactStorage(const Storage& storage, std::span<Group> views) {
    const auto startOf = [](const Group& view) { return firstByteOf(*view.front()->current); };
    std::ranges::stable_sort(views, {}, startOf);
    // Views that overlap must go on sharing, so they form one cluster.
    std::vector<std::span<const Group>> clusters;
    std::uint64_t needed = 0;
    while (!views.empty()) {
        const std::uint64_t start = startOf(views.front());
        std::uint64_t end = start;
        std::uint64_t used = 0;
        std::size_t count = 0;
        do {
            const Tensor& tensor = *views[count].front()->current;
            end = std::max(end, tensor.bytesReached);
            used += bytesFor(tensor.dtype, tensor.elementCount);
            ++count;
        } while (count < views.size() && startOf(views[count]) < end);
        clusters.emplace_back(views.first(count));
        views = views.subspan(count);
        needed += std::min(used, end - start);
    }
    if (needed >= storage.size())
        return;
    for (const auto cluster : clusters)
        compactCluster(cluster);
}

void TensorEdits::compact() {
    std::map<const Storage*, std::vector<Group>> byStorage;
    std::vector<const Storage*> order;
    for (Group& view : viewsWhere([](const Edit& edit) { return edit.sharesStorages; })) {
        const Storage* storage = &view.front()->current->storage->resolved();
        if (byStorage[storage].empty())
            order.push_back(storage);
        byStorage[storage].push_back(std::move(view));
    }
    for (const Storage* storage : order)
        compactStorage(*storage, byStorage[storage]);
}

void TensorEdits::applyTo(Document& document) const {
    std::map<const Tensor*, const Tensor*> results;
    for (const Edit& edit : edits_) {
        if (edit.current != edit.original)
            results[edit.original] = edit.current;
    }
    forEachSlot(document.root, [&](Value& slot) {
        const auto found = results.find(slot.tensor());
        if (found == results.end())
            return;
        if (document.isBigEndian)
            throw Error(ErrorCode::Unsupported, "the tensors of a big-endian file cannot be changed", document.path,
                        {Remedy::Export});
        rebuildAs(slot, *found->second, document.arena);
    });
}

} // namespace cairn
