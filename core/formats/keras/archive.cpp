/// The `.keras` zip, whose weights are read in place.
#include "core/base/cursor.h"
#include "core/base/text.h"
#include "core/formats/keras/keras.h"
#include "core/formats/keras/weight_files.h"

#include <map>

namespace cairn::keras {
namespace {

constexpr std::string_view weightsMember = "model.weights.h5";
constexpr std::string_view configMember = "config.json";
constexpr std::string_view metadataMember = "metadata.json";
constexpr std::size_t localHeaderBytes = 30;

std::string_view memberName(std::string_view header) {
    return header.substr(localHeaderBytes, loadLittle<std::uint16_t>(header, 26));
}

/// Where the bytes of the member with this local header begin.
std::uint64_t dataOffset(ByteSource& archive, std::uint64_t headerOffset) {
    const std::string header = archive.readString(headerOffset, localHeaderBytes);
    if (!startsLikeZip(header))
        throwCorrupt("a zip record's header is corrupt");
    return headerOffset + localHeaderBytes + loadLittle<std::uint16_t>(header, 26) +
           loadLittle<std::uint16_t>(header, 28);
}

class ArchiveReader {
public:
    explicit ArchiveReader(const FormatInput& input) : input_(input), source_(input.open()) {}

    Value read() {
        const auto directory = readZipDirectory(*source_);
        for (const ZipEntry& member : directory ? *directory : std::vector<ZipEntry>()) {
            members_[member.name] = bytesOf(member);
            input_.document.checksummed.push_back({input_.arena().copy(member.name), members_[member.name]});
        }
        if (!directory)
            salvage();
        const auto weights = members_.find(weightsMember);
        if (weights == members_.end())
            refuse(directory.has_value());
        const WeightFile file{weights->second, std::string(weightsMember)};
        const Value root = readWeightFiles(input_, {&file, 1}, true);
        addSettings(root, configKey, textOf(configMember), input_.arena());
        if (const Value compile = root[configKey]["compile_config"]; !compile.isNone())
            addEntry(input_.arena(), root, compileKey, compile);
        const Value saved = makeContainer(input_.arena(), Kind::Dict);
        addSettings(saved, metadataMember, textOf(metadataMember), input_.arena());
        for (const Entry& entry : saved[metadataMember].entries())
            addEntry(input_.arena(), root[metadataKey], entry.key.string(), entry.value);
        return root;
    }

private:
    const Storage* bytesOf(const ZipEntry& member) const {
        return input_.arena().make<ZipMemberStorage>(input_.bytes, member.location, true);
    }

    /// The weights come last, so a cut nearly always falls within them.
    void salvage() {
        input_.noteFault(FaultKind::Truncated, "truncated");
        std::uint64_t next = 0;
        ZipWalker walker(*source_);
        // The header of a member that is still being written gives its size as 0.
        for (auto member = walker.next(); member && member->location.size > 0; member = walker.next()) {
            members_[member->name] = bytesOf(*member);
            next = dataOffset(*source_, member->location.headerOffset) + member->location.storedSize;
        }
        if (!rangeFits(next, localHeaderBytes + weightsMember.size(), source_->size()))
            return;
        const std::string header = source_->readString(next, localHeaderBytes + weightsMember.size());
        const bool isStored = loadLittle<std::uint16_t>(header, 8) == 0;
        if (!startsLikeZip(header) || memberName(header) != weightsMember || !isStored)
            return;
        const std::uint64_t start = std::min(dataOffset(*source_, next), source_->size());
        members_[std::string(weightsMember)] = input_.range(start, source_->size() - start);
    }

    [[noreturn]] void refuse(bool isWhole) const {
        if (!isWhole)
            throw Error(ErrorCode::Truncated, "truncated before its weights; no tensors survive");
        if (members_.contains("model.weights.npz"))
            throw Error(ErrorCode::Unsupported, "its weights are in model.weights.npz; unzip that, and open it");
        throwCorrupt("it lacks model.weights.h5");
    }

    std::string textOf(std::string_view name) const {
        const auto member = members_.find(name);
        if (member == members_.end())
            return {};
        if (member->second->size() > limits::jsonBytes)
            throw Error(ErrorCode::Limit, std::string(name) + " is larger than the limit of 256 MiB");
        return input_.cache.open(*member->second)->readString(0, member->second->size());
    }

    const FormatInput& input_;
    SourcePtr source_;
    std::map<std::string, const Storage*, std::less<>> members_;
};

} // namespace

bool startsLikeArchive(const Sample& sample) {
    if (!startsLikeZip(sample.head) || sample.head.size() <= localHeaderBytes)
        return false;
    const std::string_view first = memberName(sample.head);
    if (first == weightsMember || (first == metadataMember && contains(sample.head.substr(0, 200), "keras_version")))
        return true;
    // A zip that was packed again by hand may start with any of its members, and have them compressed.
    return sample.name.ends_with(".keras") &&
           (isOneOf(first, {configMember, metadataMember}) || first.starts_with("assets/"));
}

Value readArchive(const FormatInput& input) {
    return ArchiveReader(input).read();
}

} // namespace cairn::keras
