#include "core/analysis/integrity.h"

#include "core/analysis/element_stream.h"
#include "core/analysis/kernels.h"
#include "core/analysis/statistics.h"
#include "core/base/checksum.h"
#include "core/base/crc32c.h"
#include "core/base/threads/parallel.h"
#include "core/formats/registry.h"

#include <atomic>
#include <mutex>

namespace cairn {
namespace {

/// A bad sector loses one record, but a broken connection says nothing about any.
const std::string& causeOfDamage(const Error& error, const Context& context) {
    if (capabilitiesOf(error.path(), context).isSlow)
        throw Error(error);
    return error.cause();
}

constexpr std::uint64_t chunkBytes = 8 * limits::mebibyte;

/// A storage to read from end to end.
struct Unit {
    std::string_view name;
    const Storage* bytes = nullptr;
    std::vector<std::size_t> tensors;
    std::optional<DType> dtype;   ///< Where its bytes can be searched for NaN as they are.
    bool needsStatistics = false; ///< Its bytes alone do not prove that its tensors are finite.
    std::size_t firstChunk = 0;
    std::string failure;
    std::uint32_t crc = 0;
    std::optional<std::uint32_t> recordedCrc32c; ///< Where it is set, `crc` is of that kind.

    bool failsChecksum() const {
        // Bytes that are missing have been reported as such.
        if (recordedCrc32c)
            return bytes->available() == bytes->size() && *recordedCrc32c != crc;
        return bytes->checksum().value_or(crc) != crc;
    }
};

/// Continues a file's CRC over bytes that belong to no unit, such as a header.
std::uint32_t continueCrc(std::uint32_t crc, ByteSource& file, std::uint64_t from, std::uint64_t to,
                          const Context& context) {
    const std::span<char> buffer = readingBuffer();
    for (std::uint64_t at = from; at < to; at += buffer.size()) {
        context.throwIfStopped();
        const std::span<char> piece = buffer.first(std::min(buffer.size(), to - at));
        file.read(at, piece);
        crc = crc32Of({piece.data(), piece.size()}, crc);
    }
    return crc;
}

class Verifier {
public:
    Verifier(const Document& document, const Context& context) : document_(document), context_(context) {}

    Integrity run(Digesting digesting) {
        for (const Record& record : document_.checksummed) {
            Unit& unit = unitOf(*record.bytes);
            unit.name = record.name;
            unit.recordedCrc32c = record.crc32c;
        }
        for (std::size_t index = 0; index < document_.tensors.size(); ++index)
            addTensor(index);
        openEmbeddedFiles();
        result_.hasChecksums = !document_.checksummed.empty() || !embedded_.checksummed.empty();
        digests_ = digesting == Digesting::WithoutChecksums && !result_.hasChecksums;
        readUnits();
        blameOwnersOfPieces();
        if (digests_ && result_.badRecords.empty())
            digestFiles();
        countNonFinite();
        return std::move(result_);
    }

private:
    Unit& unitOf(const Storage& storage) {
        const auto [found, isNew] = indexOf_.try_emplace(&storage.resolved(), units_.size());
        if (isNew)
            units_.emplace_back().bytes = found->first;
        return units_[found->second];
    }

    void addTensor(std::size_t index) {
        const Tensor& tensor = *document_.tensors[index].tensor;
        if (!tensor.isIntact())
            return;
        for (const Tensor* part : tensor.denseParts()) {
            Unit& unit = unitOf(*part->storage);
            const bool isPlain = part == &tensor && !tensor.bigEndian && tensor.quantization == nullptr;
            unit.needsStatistics =
                unit.needsStatistics || !isPlain || unit.dtype.value_or(tensor.dtype) != tensor.dtype;
            unit.dtype = tensor.dtype;
            unit.tensors.push_back(index);
        }
    }

    void openEmbeddedFiles() {
        std::unordered_map<std::string_view, std::size_t> named;
        for (std::size_t index = 0; index < document_.tensors.size() && !document_.embedded.empty(); ++index)
            named[document_.tensors[index].name] = index;
        SourceCache cache(context_);
        for (const Record& file : document_.embedded) {
            context_.throwIfStopped();
            const auto owner = named.find(file.name);
            if (owner == named.end())
                continue;
            const std::size_t known = embedded_.checksummed.size();
            try {
                formatOf(document_).checksums.readEmbedded({embedded_, *file.bytes, cache, 1});
            } catch (const Error& error) {
                result_.badRecords.push_back({std::string(file.name), causeOfDamage(error, context_), {owner->second}});
            }
            for (const Record& record : std::span(embedded_.checksummed).subspan(known))
                unitOf(*record.bytes) = {file.name, record.bytes, {owner->second}, std::nullopt, false, 0, {},
                                         0,         record.crc32c};
        }
    }

    void readUnits() {
        std::size_t chunks = 0;
        std::uint64_t total = 0;
        for (Unit& unit : units_) {
            unit.firstChunk = chunks;
            chunks += unit.bytes->available() / chunkBytes + 1;
            total += unit.bytes->available();
        }
        std::vector<std::uint32_t> crcs(chunks);
        std::vector<SourceCache> caches(loopWidth(chunks), SourceCache(context_));
        std::atomic<std::uint64_t> done = 0;
        parallelFor(chunks, [&](std::size_t chunk, std::size_t worker) {
            Unit& unit = *std::prev(std::ranges::upper_bound(units_, chunk, {}, &Unit::firstChunk));
            const std::uint64_t begin = (chunk - unit.firstChunk) * chunkBytes;
            const std::uint64_t end = std::min(unit.bytes->available(), begin + chunkBytes);
            crcs[chunk] = readChunk(unit, begin, end, caches[worker]);
            context_.report(done += end - begin, total);
        });
        for (Unit& unit : units_) {
            std::uint32_t& crc = unit.crc;
            crc = crcs[unit.firstChunk];
            const std::uint64_t size = unit.bytes->available();
            const auto join = unit.recordedCrc32c ? joinCrc32c : joinCrc32;
            for (std::uint64_t begin = chunkBytes; begin < size; begin += chunkBytes)
                crc = join(crc, crcs[unit.firstChunk + begin / chunkBytes], std::min(chunkBytes, size - begin));
            if (!unit.failure.empty() || unit.failsChecksum())
                result_.badRecords.push_back({std::string(unit.name), unit.failure, unit.tensors});
        }
    }

    /// A piece of a tensor that has a checksum of its own is recorded under that tensor's name.
    void blameOwnersOfPieces() {
        if (result_.badRecords.empty())
            return;
        std::unordered_map<std::string_view, std::size_t> owners;
        for (std::size_t index = 0; index < document_.tensors.size(); ++index)
            owners[document_.tensors[index].name] = index;
        for (Integrity::BadRecord& bad : result_.badRecords) {
            if (const auto owner = owners.find(bad.name); owner != owners.end() && bad.tensors.empty())
                bad.tensors.push_back(owner->second);
        }
    }

    std::uint32_t readChunk(Unit& unit, std::uint64_t begin, std::uint64_t end, SourceCache& cache) {
        std::uint32_t crc = 0;
        bool sawNonFinite = false;
        std::string failure;
        try {
            const SourcePtr source = cache.open(*unit.bytes);
            const std::span<char> buffer = readingBuffer();
            for (std::uint64_t at = begin; at < end; at += buffer.size()) {
                context_.throwIfStopped();
                const std::span<char> piece = buffer.first(std::min(buffer.size(), end - at));
                source->read(at, piece);
                if (unit.recordedCrc32c)
                    crc = continueCrc32c(crc, {piece.data(), piece.size()});
                else if (digests_ || unit.bytes->checksum())
                    crc = crc32Of({piece.data(), piece.size()}, crc);
                if (unit.dtype && !sawNonFinite)
                    sawNonFinite = anyNonFinite(*unit.dtype, piece.data(), piece.size() / elementBytes(*unit.dtype));
            }
        } catch (const Error& error) {
            failure = causeOfDamage(error, context_);
        }
        const std::lock_guard lock(mutex_);
        unit.needsStatistics = unit.needsStatistics || sawNonFinite;
        if (!failure.empty())
            unit.failure = failure;
        return crc;
    }

    /// Joins the units' CRCs with those of the bytes between them, so that the tensors are read only once.
    void digestFiles() {
        std::map<std::string_view, std::map<std::uint64_t, const Unit*>> byFile;
        if (document_.file.type == FileType::Regular)
            byFile[document_.path];
        for (const Unit& unit : units_) {
            if (const auto position = unit.bytes->position(); position && unit.bytes->available() > 0)
                byFile[position->path][position->offset] = &unit;
        }
        for (const auto& [path, units] : byFile) {
            const OpenFile file = openFile(std::string(path), context_);
            std::uint32_t crc = 0;
            std::uint64_t done = 0;
            for (const auto& [offset, unit] : units) {
                if (offset < done)
                    continue;
                crc = continueCrc(crc, *file.source, done, offset, context_);
                crc = joinCrc32(crc, unit->crc, unit->bytes->available());
                done = offset + unit->bytes->available();
            }
            result_.fileCrcs[std::string(path)] = continueCrc(crc, *file.source, done, file.info.size, context_);
        }
    }

    /// A storage can hold NaN outside its views, so only a tensor's own statistics show whether it has any.
    void countNonFinite() {
        std::vector<std::size_t> indices;
        for (const Unit& unit : units_) {
            if (unit.needsStatistics && unit.failure.empty())
                indices.insert(indices.end(), unit.tensors.begin(), unit.tensors.end());
        }
        std::ranges::sort(indices);
        indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
        std::vector<const Tensor*> tensors(indices.size());
        std::ranges::transform(indices, tensors.begin(), [&](std::size_t i) { return document_.tensors[i].tensor; });

        std::vector<StatisticsResult> results(indices.size());
        computeStatistics(tensors, context_.silent(),
                          [&](std::size_t i, StatisticsResult result) { results[i] = std::move(result); });
        for (std::size_t i = 0; i < indices.size(); ++i) {
            const auto& statistics = results[i].statistics;
            if (!statistics)
                result_.badRecords.push_back({{}, results[i].problem, {indices[i]}});
            else if (statistics->nan + statistics->inf > 0)
                result_.nonFinite.push_back({indices[i], statistics->nan, statistics->inf});
        }
    }

    const Document& document_;
    const Context& context_;
    Document embedded_;
    std::vector<Unit> units_;
    std::unordered_map<const Storage*, std::size_t> indexOf_;
    std::mutex mutex_;
    bool digests_ = false;
    Integrity result_;
};

} // namespace

Integrity verify(const Document& document, const Context& context, Digesting digesting) {
    return Verifier(document, context).run(digesting);
}

std::uint32_t crcOfFile(const std::string& path, const Context& context) {
    const OpenFile file = openFile(path, context);
    return continueCrc(0, *file.source, 0, file.info.size, context);
}

} // namespace cairn
