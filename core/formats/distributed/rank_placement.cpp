#include "core/formats/distributed/rank_placement.h"

#include "core/base/display.h"
#include "core/base/text.h"

#include <numeric>

namespace cairn {
namespace {

constexpr std::int64_t mostRanks = 1'000'000;
constexpr std::size_t mostChunks = 4096;

[[noreturn]] void refuse(const std::string& cause) {
    throw Error(ErrorCode::Unsupported, cause);
}

std::int64_t extentOf(Value sizes) {
    return sizes.items().empty() ? sizes.integer().value_or(1) : elementCount(toDims(sizes));
}

/// Up to PyTorch 2.9 a mesh is a tensor of ranks. Later ones have a layout, in either of two forms.
std::vector<std::int64_t> shapeOfMesh(Value mesh) {
    if (const Tensor* ranks = mesh["mesh"].tensor())
        return {ranks->shape.begin(), ranks->shape.end()};
    std::vector<std::int64_t> shape;
    for (const Value& axis : mesh["_layout"]["axes"].items())
        shape.push_back(extentOf(axis["shape"]));
    for (const Value& sizes : mesh["_layout"]["shape"].items())
        shape.push_back(extentOf(sizes));
    return shape;
}

/// Consecutive indices along one dimension of the whole tensor.
struct Stretch {
    std::int64_t first;
    std::int64_t length;
};
using Indices = std::vector<Stretch>;

std::int64_t countOf(const Indices& indices) {
    std::int64_t count = 0;
    for (const Stretch& stretch : indices)
        count += stretch.length;
    return count;
}

/// As `torch.chunk` cuts, so the last pieces can be shorter or empty.
Indices pieceOf(const Indices& indices, std::int64_t piece, std::int64_t pieces) {
    const std::int64_t total = countOf(indices);
    const std::int64_t size = total / pieces + (total % pieces != 0 ? 1 : 0);
    std::int64_t skipped = std::min(total, size * piece);
    std::int64_t wanted = std::min(size, total - skipped);
    Indices result;
    for (const Stretch& stretch : indices) {
        const std::int64_t start = std::min(skipped, stretch.length);
        const std::int64_t length = std::min(wanted, stretch.length - start);
        if (length > 0)
            result.push_back({stretch.first + start, length});
        skipped -= start;
        wanted -= length;
    }
    return result;
}

/// A strided shard takes its piece of each of several groups, as FSDP2 does of what tensor parallelism has split.
Indices shardOf(const Indices& indices, std::int64_t groups, std::int64_t piece, std::int64_t pieces) {
    if (groups < 1 || groups > std::int64_t{mostChunks} / std::max<std::int64_t>(1, std::ssize(indices)))
        refuse("its shards are cut into too many pieces");
    Indices result;
    for (std::int64_t group = 0; group < groups; ++group)
        std::ranges::copy(pieceOf(pieceOf(indices, group, groups), piece, pieces), std::back_inserter(result));
    return result;
}

Reduction reductionOf(Value partial) {
    using enum Reduction;
    const std::string_view name = partial["reduce_op"].string();
    for (const auto& [known, reduction] :
         {std::pair{"sum", Sum}, {"avg", Mean}, {"product", Product}, {"min", Minimum}, {"max", Maximum}}) {
        if (name == known)
            return reduction;
    }
    refuse("its ranks hold terms of an unknown reduction");
}

/// The axes of the mesh, in the order in which they cut the tensor.
std::vector<std::size_t> cuttingOrder(Value spec, std::size_t axes) {
    std::vector<std::size_t> order;
    const auto add = [&](std::size_t axis) {
        if (axis < axes && std::ranges::count(order, axis) == 0)
            order.push_back(axis);
    };
    for (const Value& entry : spec["shard_order"].items()) {
        const Value fields = entry.object() != nullptr ? entry.object()->arguments : entry;
        for (const std::int64_t axis : toDims(fields.at(1)))
            add(static_cast<std::size_t>(axis));
    }
    for (std::size_t axis = 0; axis < axes; ++axis)
        add(axis);
    return order;
}

/// One chunk for each combination of the dimensions' stretches.
std::vector<Chunk> chunksOf(const Tensor& local, const std::vector<Indices>& held, Arena& arena) {
    std::vector<std::int64_t> shape(held.size());
    std::ranges::transform(held, shape.begin(), countOf);
    if (local.elementCount == 0 && elementCount(shape) == 0)
        return {};
    if (!std::ranges::equal(shape, local.shape))
        refuse("a rank holds " + formatShape(local.shape) + " of it, where its placement gives " + formatShape(shape));
    struct Box {
        std::vector<std::int64_t> origin;
        std::vector<std::int64_t> sizes;
        std::int64_t offset;
    };
    std::vector<Box> boxes{{{}, {}, local.offset}};
    for (std::size_t dimension = 0; dimension < held.size(); ++dimension) {
        if (boxes.size() * held[dimension].size() > mostChunks)
            refuse("its shards are cut into too many pieces");
        std::vector<Box> grown;
        for (const Box& box : boxes) {
            std::int64_t passed = 0;
            for (const Stretch& stretch : held[dimension]) {
                Box& next = grown.emplace_back(box);
                next.origin.push_back(stretch.first);
                next.sizes.push_back(stretch.length);
                next.offset += passed * local.strides[dimension];
                passed += stretch.length;
            }
        }
        boxes = std::move(grown);
    }
    std::vector<Chunk> chunks;
    chunks.reserve(boxes.size());
    for (const Box& box : boxes) {
        Tensor* view = makeView(arena, local.dtype, box.sizes, local.strides, box.offset, local.storage);
        view->bigEndian = local.bigEndian;
        chunks.push_back({.origin = arena.copyOf<std::int64_t>(box.origin), .sizes = view->shape, .stored = view});
    }
    return chunks;
}

void addTerm(Value partial, std::int64_t position, RankPlacement& result) {
    const Reduction reduction = reductionOf(partial);
    if (result.reduction != Reduction::None && result.reduction != reduction)
        refuse("its ranks hold terms of two different reductions");
    result.reduction = reduction;
    result.term.push_back(position);
}

RankPlacement placeDTensor(const RankTensor& tensor, Arena& arena) {
    const Value mesh = tensor.placement["mesh"];
    const std::vector<std::int64_t> extents = shapeOfMesh(mesh);
    const std::span<const Value> placements = tensor.placement["placements"].items();
    // A rank outside the mesh has no coordinate, and holds nothing.
    if (mesh["_coordinate_on_dim"].isNone())
        return {};
    RankPlacement result{.coordinate = toDims(mesh["_coordinate_on_dim"])};
    if (placements.size() != extents.size() || result.coordinate.size() != extents.size())
        refuse("its placements do not fit its mesh");
    std::vector<Indices> held;
    for (const std::int64_t extent : tensor.wholeShape)
        held.push_back({{0, extent}});
    for (const std::size_t axis : cuttingOrder(tensor.placement, extents.size())) {
        const std::int64_t position = result.coordinate[axis];
        const std::string_view type = className(placements[axis]);
        const std::string_view kind = type.substr(type.rfind('.') + 1);
        const std::int64_t stated = placements[axis]["dim"].integer().value_or(INT64_MAX);
        const auto dimension = static_cast<std::size_t>(stated < 0 ? stated + std::ssize(held) : stated);
        if (position < 0 || position >= extents[axis] || extents[axis] > mostRanks)
            refuse("its rank lies outside its mesh");
        if (kind == "Replicate")
            result.isReplica = result.isReplica || position > 0;
        else if (isOneOf(kind, {"Partial", "_Partial"}))
            addTerm(placements[axis], position, result);
        else if (isOneOf(kind, {"Shard", "_StridedShard"}) && dimension < held.size())
            held[dimension] = shardOf(held[dimension], placements[axis]["split_factor"].integer().value_or(1), position,
                                      extents[axis]);
        else
            refuse("its placement, " + shortened(type, 200) + ", is not one that Cairn knows");
    }
    result.chunks = chunksOf(*tensor.local, held, arena);
    return result;
}

/// FSDP's first version saves a ShardedTensor, whose pieces state their own offsets.
RankPlacement placeShard(const RankTensor& tensor, Arena& arena) {
    RankPlacement result{.coordinate = toDims(tensor.placement["shard_offsets"])};
    const Dims sizes = tensor.local->shape;
    if (tensor.local->elementCount == 0)
        return {};
    if (result.coordinate.size() != sizes.size() || sizes.size() != tensor.wholeShape.size())
        refuse("a shard has other dimensions than the whole");
    std::vector<Indices> held;
    for (std::size_t i = 0; i < sizes.size(); ++i) {
        if (result.coordinate[i] < 0 || result.coordinate[i] > tensor.wholeShape[i] - sizes[i])
            refuse("a shard lies outside the whole");
        held.push_back({{result.coordinate[i], sizes[i]}});
    }
    result.chunks = chunksOf(*tensor.local, held, arena);
    return result;
}

} // namespace

RankPlacement placementOf(const RankTensor& tensor, Arena& arena) {
    const Tensor& local = *tensor.local;
    if (local.storage == nullptr || local.quantization != nullptr || local.negated || local.conjugated ||
        local.bigEndian || info(local.dtype).bits < 8)
        refuse("its shards are not plain tensors");
    if (static_cast<std::uint64_t>(elementCount(tensor.wholeShape)) > limits::outputBytes)
        refuse("it is larger than any file can be");
    return tensor.placement["mesh"].isNone() ? placeShard(tensor, arena) : placeDTensor(tensor, arena);
}

std::int64_t rankCountOf(const RankTensor& tensor) {
    const Value mesh = tensor.placement["mesh"];
    // A slice of a mesh knows the whole one.
    return std::max(elementCount(shapeOfMesh(mesh)), elementCount(shapeOfMesh(mesh["_root_mesh"])));
}

} // namespace cairn
