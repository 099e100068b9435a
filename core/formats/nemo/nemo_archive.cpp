#include "core/formats/nemo/nemo_archive.h"

#include "core/base/text.h"
#include "core/containers/gzip.h"
#include "core/containers/tar.h"
#include "core/formats/pickle/pickle_python.h"
#include "core/formats/python_snippet.h"
#include "core/formats/torch/torch_containers.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <map>

namespace cairn {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view suffix = ".nemo";
constexpr std::string_view configurationName = "model_config.yaml";
constexpr std::string_view weightsName = "model_weights.ckpt";

class GzipStorage final : public Storage {
public:
    GzipStorage(const Storage& compressed, const GzipIndex& index) : compressed_(compressed), index_(index) {}
    std::uint64_t size() const override { return index_.size; }

private:
    SourcePtr open(SourceCache& cache) const override { return gzipSource(cache.open(compressed_), index_); }

    const Storage& compressed_;
    GzipIndex index_;
};

bool recognises(const Sample& sample) {
    const bool isNamed = fileSuffix(sample.name) == suffix;
    if (startsLikeGzip(sample.head))
        return isNamed || nameInGzip(sample.head).ends_with(suffix);
    // The zero is the end of the header before, so this is a whole path and not the end of one.
    return startsLikeTar(sample.head) && (isNamed || contains(sample.head, "\0./model_config.yaml\0"sv));
}

const Storage& tarIn(const FormatInput& input) {
    const SourcePtr source = input.open();
    if (!startsLikeGzip(source->readString(0, 3)))
        return input.bytes;
    const GzipIndex index = indexGzip(*source, input.arena(), input.context());
    if (index.isTruncated)
        input.noteFault(FaultKind::Truncated, "truncated");
    if (index.isDamaged)
        input.noteFault(FaultKind::Checksum, "its compressed data fails its check");
    return *input.arena().make<GzipStorage>(input.bytes, index);
}

/// Where the weights of this member go in the root, or "" for any other member.
std::string_view keyOf(std::string_view path) {
    if (path == weightsName)
        return nemoWeightsKey;
    const std::string_view folder = path.substr(0, path.find('/'));
    const bool isOfRank = folder.starts_with("mp_rank_") || folder.starts_with("tp_rank_");
    return isOfRank && path == joinPath(folder, weightsName) ? folder : "";
}

/// Only the bytes that are there, since the zip reader recovers from an early end.
const Storage& bytesOf(const FormatInput& tar, const TarMember& member) {
    return *tar.range(member.offset, std::min(member.size, tar.bytes.size() - member.offset));
}

Value readWeights(const FormatInput& input) {
    constexpr std::uint64_t signatureBytes = 32;
    const std::string head = input.open()->readString(0, signatureBytes);
    if (startsLikeZip(head))
        return readTorchZip(input);
    if (!startsLikeLegacyTorch(head))
        throwCorrupt(fmt::format("its {} is not a PyTorch file", weightsName));
    return readLegacyTorch(input);
}

[[noreturn]] void refuseWithoutWeights(const Document& document, const TarListing& listing) {
    if (const auto& fault = document.fault)
        throw Error(fault->kind == FaultKind::Truncated ? ErrorCode::Truncated : ErrorCode::Corrupt,
                    fault->message + "; no tensors survive");
    const auto isDistributed = [](const TarMember& member) { return member.path.starts_with("model_weights/"); };
    if (std::ranges::any_of(listing.files, isDistributed))
        throw Error(ErrorCode::Unsupported,
                    "its weights are a distributed checkpoint in model_weights/; unpack it first");
    throw Error(ErrorCode::Unsupported, fmt::format("the archive holds no {}; unpack it first", weightsName));
}

Value read(const FormatInput& file) {
    const FormatInput tar = file.inner(tarIn(file));
    const TarListing listing = listTar(*tar.open());
    if (listing.hasBadHeader)
        file.noteFault(FaultKind::Checksum, "a tar header fails its checksum");
    if (listing.isTruncated)
        file.noteFault(FaultKind::Truncated, "truncated");

    // Of two members with one name, extracting leaves the later.
    std::map<std::string_view, const TarMember*> weights;
    const TarMember* configuration = nullptr;
    for (const TarMember& member : listing.files) {
        if (member.path == configurationName)
            configuration = &member;
        else if (const std::string_view key = keyOf(member.path); !key.empty())
            weights[key] = &member;
    }
    if (weights.empty())
        refuseWithoutWeights(file.document, listing);

    Arena& arena = file.arena();
    const Value root = makeContainer(arena, Kind::Dict);
    if (configuration == nullptr) {
        file.noteFault(FaultKind::MissingFile, fmt::format("{} is missing from the archive", configurationName));
    } else if (configuration->size <= limits::yamlBytes) {
        const Storage& bytes = bytesOf(tar, *configuration);
        const std::string_view text = arena.copy(file.cache.open(bytes)->readString(0, bytes.size()));
        const Storage* inMemory = arena.make<MemoryStorage>(text);
        addEntry(arena, root, nemoConfigurationKey, Value(inMemory));
    }
    // The weights count as the file itself, so that their pickle's protocol and byte order are the document's.
    for (const auto& [key, member] : weights)
        addEntry(arena, root, key, readWeights({file.document, bytesOf(tar, *member), file.cache, file.embedding}));
    file.document.format = nemoArchiveFormat.name;
    return root;
}

std::string python(const PythonLoad& load) {
    const std::string_view name = load.tensor.named.name;
    const std::string_view key = name.substr(0, name.find('.'));
    const std::string member = key == nemoWeightsKey ? std::string(weightsName) : joinPath(key, weightsName);
    const std::string call = fmt::format(
        "{{{}: torch.load(archive.extractfile(member), map_location=\"cpu\", weights_only=True)}}", pythonLiteral(key));
    return fmt::format("import tarfile\narchive = tarfile.open({})\n"
                       "member = [m for m in archive if m.name.removeprefix(\"./\") == {}][-1]\n{}",
                       load.path, pythonLiteral(member), pythonForPickle(load.tensor, "torch", call, true));
}

} // namespace

extern constexpr Format nemoArchiveFormat{
    .name = "nemo",
    .suffixes = {suffix},
    .recognises = recognises,
    .read = read,
    .structure = Structure::Objects,
    .keepsModelOrder = true,
    .checksums = {.isDispensable = isDispensableTorchRecord},
    .python = python,
};

} // namespace cairn
