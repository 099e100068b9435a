#include "core/formats/torch/torch_containers.h"

#include "core/base/checksum.h"
#include "core/base/text.h"
#include "core/formats/torch/torch_storages.h"

namespace cairn {
namespace {

/// Records lie under one root folder, whose name is arbitrary.
std::string_view recordName(std::string_view entry) {
    return entry.substr(entry.find('/') + 1);
}

class TorchArchive {
public:
    explicit TorchArchive(const FormatInput& input)
        : input_(input), source_(input.open()), walker_(*source_), storages_(input.arena()), constants_(input.arena()) {
    }

    Value read() {
        const bool hasDirectory = visitZipDirectory(*source_, std::bind_front(&TorchArchive::addRecord, this));
        if (!hasDirectory)
            recoverUpToFirstStorage();
        // With checksums switched off, PyTorch writes zeros.
        hasChecksums_ = std::ranges::any_of(entries_, [](const Member& entry) { return entry.location.crc != 0; });

        const Storage* pickle = record("data.pkl");
        if (pickle == nullptr && !hasDirectory)
            throw Error(ErrorCode::Truncated, "truncated before the end of its index; no tensors survive");
        if (pickle == nullptr)
            throw Error(ErrorCode::UnknownFormat, "a zip archive that holds no checkpoint of its own; unpack it first");
        const Storage* byteOrder = record("byteorder");
        bigEndian_ =
            byteOrder != nullptr && byteOrder->size() == 3 && input_.cache.open(*byteOrder)->readString(0, 3) == "big";

        if (input_.embedding == 0)
            input_.document.isBigEndian = bigEndian_;
        const Value root = unpickle(*pickle, storages_);
        if (!hasDirectory)
            recoverStorages();
        if (const Storage* constants = record("constants.pkl"))
            attachConstants(root, unpickle(*constants, constants_));
        bindRecords();
        return root;
    }

private:
    struct Member {
        std::string_view name; ///< Without the root folder. It lies in the arena.
        ZipLocation location;
    };

    void addRecord(std::string_view entry, const ZipLocation& location) {
        entries_.push_back({input_.arena().copy(recordName(entry)), location});
    }

    const Storage* member(const Member& entry) const {
        return input_.arena().make<ZipMemberStorage>(input_.bytes, entry.location, hasChecksums_);
    }

    const Storage* record(std::string_view name) const {
        const auto found = std::ranges::find(entries_, name, &Member::name);
        return found == entries_.end() ? nullptr : member(*found);
    }

    TypedStorage* storageOf(std::string_view name) const {
        if (constexpr std::string_view data = "data/"; name.starts_with(data))
            return storages_.find(name.substr(data.size()));
        return name.starts_with("constants/") ? constants_.find(recordName(name)) : nullptr;
    }

    void recoverUpToFirstStorage() {
        input_.noteFault(FaultKind::Truncated, "truncated");
        // A storage's size is unknown until the pickle has been read, and no size can match this one.
        const auto stopAtStorage = [](std::string_view entry) {
            return recordName(entry).starts_with("data/") ? std::optional(UINT64_MAX) : std::nullopt;
        };
        while (const auto entry = walker_.next(stopAtStorage))
            addRecord(entry->name, entry->location);
    }

    void recoverStorages() {
        const auto knownSize = [this](std::string_view entry) {
            const TypedStorage* storage = storageOf(recordName(entry));
            return storage != nullptr ? std::optional(storage->size()) : std::nullopt;
        };
        while (const auto entry = walker_.next(knownSize))
            addRecord(entry->name, entry->location);
    }

    /// The pickle is read whole, so its checksum costs next to nothing, and a flipped bit cannot pass for a metric.
    Value unpickle(const Storage& pickle, TorchStorages& storages) const {
        const FormatInput input{input_.document, pickle, input_.cache, input_.embedding};
        SourcePtr source = input.open();
        if (pickle.checksum() && pickle.size() <= 64 * limits::mebibyte) {
            std::string bytes = source->readString(0, pickle.size());
            if (crc32Of(bytes) != pickle.checksum())
                input_.noteFault(FaultKind::Checksum, "its index fails its checksum");
            source = owningSource(std::move(bytes));
        }
        Cursor cursor(*source);
        return storages.readPickle(cursor, input, bigEndian_);
    }

    /// Freezing a TorchScript module turns its weights into constants, which its code calls `CONSTANTS.c0` and so on.
    void attachConstants(Value root, Value constants) const {
        if (input_.embedding == 0) {
            input_.document.format = torchScriptName;
            input_.document.refusedForm = "TorchScript archives";
        }
        if (root.object() == nullptr || constants.items().empty())
            return;
        Arena& arena = input_.arena();
        const Value named = makeContainer(arena, Kind::Dict);
        for (std::size_t i = 0; i < constants.items().size(); ++i)
            addEntry(arena, named, "c" + std::to_string(i), constants.at(i));
        root.object()->entries.push_back({makeString(arena, "CONSTANTS"), named});
    }

    void bindRecords() const {
        std::vector<Record>& checksummed = input_.document.checksummed;
        if (checksummed.empty())
            checksummed.reserve(entries_.size());
        for (const Member& entry : entries_) {
            const Storage* bytes = member(entry);
            if (TypedStorage* storage = storageOf(entry.name))
                storage->bind(*bytes);
            if (hasChecksums_)
                checksummed.push_back({entry.name, bytes});
        }
    }

    const FormatInput& input_;
    SourcePtr source_;
    ZipWalker walker_;
    TorchStorages storages_;
    TorchStorages constants_;
    std::vector<Member> entries_;
    bool hasChecksums_ = false;
    bool bigEndian_ = false;
};

} // namespace

Value readTorchZip(const FormatInput& input) {
    return TorchArchive(input).read();
}

bool isDispensableTorchRecord(std::string_view name) {
    return name.starts_with('.') || isOneOf(name, {"version", "byteorder"});
}

} // namespace cairn
