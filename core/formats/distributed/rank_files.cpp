#include "core/formats/distributed/rank_files.h"

#include "core/document/computed.h"
#include "core/document/tensor_reader.h"
#include "core/document/value_editing.h"
#include "core/formats/distributed/rank_placement.h"
#include "core/formats/format.h"
#include "core/formats/read_document.h"

#include <map>
#include <unordered_map>

namespace cairn {

/// Its files are PyTorch's. Only the document that is joined from them has this format.
extern constexpr Format dtensorFormat{.name = "dtensor", .structure = Structure::Objects, .keepsModelOrder = true};

namespace {

/// What one rank has under a name.
struct Share {
    const Tensor* local;
    const RankTensor* spread; ///< Null for a plain tensor.
};
using Shares = std::vector<Share>;

[[noreturn]] void refuse(const std::string& cause) {
    throw Error(ErrorCode::Unsupported, cause);
}

/// Goes by the checksums that the files record, so that nothing is read.
bool areKnownToDiffer(const Tensor& a, const Tensor& b) {
    const auto checksumOf = [](const Tensor& tensor) -> std::optional<std::uint32_t> {
        const bool fillsStorage =
            tensor.storage != nullptr && tensor.storage->size() == bytesFor(tensor.dtype, tensor.elementCount);
        return fillsStorage ? tensor.storage->resolved().checksum() : std::nullopt;
    };
    return !std::ranges::equal(a.shape, b.shape) || (checksumOf(a) && checksumOf(b) && checksumOf(a) != checksumOf(b));
}

double combine(Reduction reduction, double a, double b) {
    switch (reduction) {
    case Reduction::Product:
        return a * b;
    case Reduction::Minimum:
        return std::min(a, b);
    case Reduction::Maximum:
        return std::max(a, b);
    default:
        return a + b;
    }
}

ElementReader reducingReader(std::span<const Tensor* const> terms, Reduction reduction, SourceCache& cache) {
    return [terms, reduction, &cache](std::int64_t first, std::int64_t count, char* out) {
        std::vector<double> results(static_cast<std::size_t>(count));
        std::vector<double> values(results.size());
        for (std::size_t term = 0; term < terms.size(); ++term) {
            TensorReader(*terms[term], ElementLayout::rowMajor(*terms[term]), cache).read(first, values);
            for (std::size_t i = 0; i < values.size(); ++i)
                results[i] = term == 0 ? values[i] : combine(reduction, results[i], values[i]);
        }
        for (double& result : results)
            result /= reduction == Reduction::Mean ? static_cast<double>(terms.size()) : 1;
        encode(terms.front()->dtype, results, out);
    };
}

const Tensor* assemble(const RankTensor& like, std::span<const Chunk> chunks, Arena& arena) {
    const std::int64_t wanted = elementCount(like.wholeShape);
    std::int64_t covered = 0;
    bool isIntact = true;
    for (const Chunk& chunk : chunks) {
        covered = std::min(covered + chunk.stored->elementCount, wanted + 1);
        isIntact = isIntact && chunk.stored->isIntact();
    }
    if (covered != wanted)
        refuse("the ranks' shards do not make up the whole of it");
    const DType dtype = like.local->dtype;
    Tensor* whole =
        makeRowMajor(arena, dtype, like.wholeShape, joinChunks(arena, dtype, like.wholeShape, chunks, isIntact));
    whole->device = like.local->device;
    return whole;
}

const Tensor* joinShares(const Shares& shares, Arena& arena) {
    const RankTensor& first = *shares.front().spread;
    std::map<std::vector<std::int64_t>, const Tensor*> taken;
    std::map<std::vector<std::int64_t>, std::vector<Chunk>> chunksByTerm;
    Reduction reduction = Reduction::None;
    for (const Share& share : shares) {
        if (share.spread == nullptr || share.local->dtype != first.local->dtype ||
            !std::ranges::equal(share.spread->wholeShape, first.wholeShape))
            refuse("the ranks disagree on its shape or its dtype");
        const RankPlacement placement = placementOf(*share.spread, arena);
        if (placement.isReplica || placement.chunks.empty())
            continue;
        // Ranks meet in one place where the tensor lies on only a slice of the mesh.
        const auto [earlier, isNew] = taken.try_emplace(placement.coordinate, share.local);
        if (isNew)
            std::ranges::copy(placement.chunks, std::back_inserter(chunksByTerm[placement.term]));
        else if (areKnownToDiffer(*earlier->second, *share.local))
            refuse("two ranks hold different values for the same part of it");
        reduction = placement.reduction;
    }
    std::vector<const Tensor*> terms;
    terms.reserve(chunksByTerm.size());
    for (const auto& term : chunksByTerm)
        terms.push_back(assemble(first, term.second, arena));
    if (terms.size() < 2)
        return terms.empty() ? assemble(first, {}, arena) : terms.front();
    encode(first.local->dtype, {}, nullptr);
    return makeComputed(arena, first.local->dtype, *terms.front(),
                        [all = arena.copyOf<const Tensor*>(terms), reduction](SourceCache& cache) {
                            return reducingReader(all, reduction, cache);
                        });
}

/// Puts a value into the innermost dict that its dotted name leads to.
void addUnder(Value dict, std::string_view name, const Tensor* tensor, Arena& arena) {
    const std::size_t dot = name.find('.');
    if (const Value inner = dict[name.substr(0, dot)]; dot != std::string_view::npos && inner.kind() == Kind::Dict)
        return addUnder(inner, name.substr(dot + 1), tensor, arena);
    Container* entries = storedContainer(dict);
    if (entries == nullptr)
        throwCorrupt("its ranks hold different values");
    entries->entries.push_back({makeString(arena, name), Value(tensor)});
}

class Joiner {
public:
    Joiner(Document& copy, std::span<const DocumentPtr> ranks) : copy_(copy) {
        for (const DocumentPtr& rank : ranks) {
            std::unordered_map<const Tensor*, const RankTensor*> spread;
            for (const RankTensor& tensor : rank->rankTensors)
                spread[tensor.local] = &tensor;
            for (const NamedTensor& named : rank->tensors)
                shares_[named.name].push_back({named.tensor, spread[named.tensor]});
        }
    }

    void run(const std::function<bool(std::size_t)>& mustAgree) {
        std::unordered_map<const Tensor*, const Tensor*> wholes;
        for (std::size_t i = 0; i < copy_.tensors.size(); ++i) {
            const NamedTensor& named = copy_.tensors[i];
            if (const auto shares = shares_.extract(named.name))
                wholes[named.tensor] = wholeOf(named.name, shares.mapped(), mustAgree(i));
        }
        forEachSlot(copy_.root, [&](Value& slot) {
            if (const auto whole = wholes.find(slot.tensor()); whole != wholes.end())
                slot = whole->second != nullptr ? Value(whole->second) : Value();
        });
        // The stages of a pipeline have tensors that the first rank lacks.
        for (const auto& [name, shares] : shares_) {
            if (const Tensor* whole = wholeOf(name, shares, true))
                addUnder(copy_.root, name, whole, copy_.arena);
        }
    }

private:
    using View = std::tuple<const Storage*, std::int64_t, std::int64_t, const Container*>;

    /// Null for one that cannot be joined.
    const Tensor* wholeOf(std::string_view name, const Shares& shares, bool mustAgree) try {
        const Tensor& first = *shares.front().local;
        if (shares.front().spread != nullptr)
            return joinOnce(shares);
        const auto differs = [&](const Share& share) { return areKnownToDiffer(first, *share.local); };
        if (mustAgree && std::ranges::any_of(shares, differs))
            refuse("it differs between the ranks, and nothing says how to join it");
        return &first;
    } catch (const Error& error) {
        copy_.unread.push_back({std::string(name), error.cause()});
        return nullptr;
    }

    /// Tied weights stay one tensor.
    const Tensor* joinOnce(const Shares& shares) {
        const Tensor& first = *shares.front().local;
        if (first.storage == nullptr || first.elementCount == 0)
            return joinShares(shares, copy_.arena);
        const Container* placements = identityOf(shares.front().spread->placement["placements"]);
        const Tensor*& whole = joined_[{&first.storage->resolved(), first.offset, first.elementCount, placements}];
        if (whole == nullptr || !std::ranges::equal(whole->shape, shares.front().spread->wholeShape))
            whole = joinShares(shares, copy_.arena);
        return whole;
    }

    Document& copy_;
    std::map<std::string_view, Shares> shares_;
    std::map<View, const Tensor*> joined_;
};

} // namespace

std::int64_t rankCountOf(const Document& rank) {
    std::int64_t count = 1;
    for (const RankTensor& tensor : rank.rankTensors)
        count = std::max(count, rankCountOf(tensor));
    return count;
}

DocumentPtr joinRankFiles(const std::string& path, std::span<const DocumentPtr> ranks,
                          const std::function<bool(std::size_t)>& mustAgree, const Context& context) {
    // The rank's own document has to stay as it is, for checking its bytes.
    const std::shared_ptr<Document> copy = readEditableDocument(ranks.front()->path, context);
    if (copy->file.modifiedNs != ranks.front()->file.modifiedNs ||
        copy->tensors.size() != ranks.front()->tensors.size())
        throw Error(ErrorCode::Changed, "it changed while it was read", copy->path);
    Joiner(*copy, ranks).run(mustAgree);
    copy->checksummed.clear();
    copy->embedded.clear();
    indexTensors(*copy);

    auto joined = std::make_shared<Document>();
    joined->path = path;
    joined->format = dtensorFormat.name;
    joined->root = copy->root;
    joined->tensors = copy->tensors;
    joined->unread = copy->unread;
    joined->borrowed.assign(ranks.begin(), ranks.end());
    joined->borrowed.push_back(copy);
    return joined;
}

} // namespace cairn
