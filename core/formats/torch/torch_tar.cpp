#include "core/formats/torch/torch_containers.h"

#include "core/base/text.h"
#include "core/formats/torch/torch_storages.h"

#include <charconv>
#include <map>

namespace cairn {
namespace {

constexpr std::size_t blockBytes = 512;

/// Octal text, or big-endian binary for members of 8 GiB and more.
std::uint64_t memberSize(std::string_view field) {
    if (field[0] == '\x80')
        return __builtin_bswap64(loadLittle<std::uint64_t>(field, 4));
    field = trimmed(field.substr(0, field.find('\0')));
    std::uint64_t size = 0;
    if (std::from_chars(field.data(), field.data() + field.size(), size, 8).ec != std::errc())
        throwCorrupt("a tar header is corrupt");
    return size;
}

/// The container of the first PyTorch releases: `storages`, `tensors` and `pickle`, which refer to each other by key.
class TarCheckpoint {
public:
    explicit TarCheckpoint(const FormatInput& input) : input_(input), source_(input.open()) {}

    Value read() {
        findMembers();
        readStorages(member("storages"));
        readTensors(member("tensors"));
        Cursor cursor(*source_, member("pickle"));
        return readPickle(cursor, input_, {[this](Value id) { return load(id); }});
    }

private:
    void findMembers() {
        // The format has four members, each perhaps with an extended header.
        std::uint64_t offset = 0;
        for (int seen = 0; seen < 16 && rangeFits(offset, blockBytes, source_->size()); ++seen) {
            const std::string header = source_->readString(offset, blockBytes);
            if (header[0] == '\0')
                return;
            const std::uint64_t size = std::min(memberSize(std::string_view(header).substr(124, 12)), source_->size());
            members_[header.substr(0, header.find('\0'))] = offset + blockBytes;
            offset += blockBytes + (size + blockBytes - 1) / blockBytes * blockBytes;
        }
        if (offset > source_->size())
            input_.noteFault(FaultKind::Truncated, "truncated");
    }

    std::uint64_t member(const std::string& name) const {
        if (const auto found = members_.find(name); found != members_.end())
            return found->second;
        if (!members_.contains("sys_info") && !members_.contains("pickle"))
            throw Error(ErrorCode::UnknownFormat, "a tar archive that is not a checkpoint itself; unpack it first");
        throwTruncated();
    }

    std::int64_t readCount(Cursor& cursor) const { return readPickle(cursor, input_).integer().value_or(0); }

    const TypedStorage& storage(Value key) const {
        const auto found = objects_.find(keyText(key));
        if (found == objects_.end() || found->second.storage() == nullptr)
            throwCorrupt("a tensor has no storage");
        return *found->second.storage();
    }

    void addStorage(Value key, DType dtype, std::string_view device, const Storage& bytes) {
        auto* typed = input_.arena().make<TypedStorage>(dtype, bytes.size(), device);
        typed->bind(bytes);
        objects_[keyText(key)] = Value(typed);
    }

    void readStorages(std::uint64_t offset) {
        Cursor cursor(*source_, offset, blockBytes);
        for (std::int64_t left = readCount(cursor); left > 0; --left) {
            const Value header = readPickle(cursor, input_);
            const DType dtype = storageDType(header.at(2).global());
            const std::uint64_t size = storageBytes(dtype, cursor.read<std::int64_t>());
            addStorage(header.at(0), dtype, header.at(1).string(), *input_.range(cursor.position(), size));
            cursor.skip(size);
        }
        const auto roots = objects_;
        for (const Value& view : readPickle(cursor, input_).items()) {
            if (!roots.contains(keyText(view.at(1))) || roots.contains(keyText(view.at(0))))
                throwCorrupt("a storage view has no root");
            const TypedStorage& root = storage(view.at(1));
            const auto bytes = [&](std::size_t i) {
                return storageBytes(root.dtype, view.at(i).integer().value_or(invalidSize));
            };
            addStorage(view.at(0), root.dtype, root.device,
                       *input_.arena().make<RangeStorage>(root, bytes(2), bytes(3)));
        }
    }

    void readTensors(std::uint64_t offset) {
        Cursor cursor(*source_, offset);
        for (std::int64_t left = readCount(cursor); left > 0; --left) {
            const Value header = readPickle(cursor, input_);
            const TypedStorage& data = storage(header.at(1));
            const auto rank = cursor.read<std::uint32_t>();
            cursor.skip(sizeof(std::uint32_t));
            if (rank > limits::dimensions)
                throwCorrupt("a tensor has an impossible number of dimensions");
            std::vector<std::int64_t> dims(2 * std::size_t{rank});
            std::ranges::generate(dims, [&] { return cursor.read<std::int64_t>(); });
            Tensor* tensor = makeView(input_.arena(), data.dtype, Dims(dims).first(rank), Dims(dims).last(rank),
                                      cursor.read<std::int64_t>(), &data);
            tensor->device = data.device;
            objects_[keyText(header.at(0))] = Value(tensor);
        }
    }

    Value load(Value id) const {
        if (id.kind() == Kind::Tuple)
            return id.at(0);
        const auto found = objects_.find(keyText(id));
        if (found == objects_.end())
            throwCorrupt("it refers to a tensor that it does not hold");
        return found->second;
    }

    const FormatInput& input_;
    SourcePtr source_;
    std::map<std::string, std::uint64_t> members_;
    std::map<std::string, Value> objects_;
};

} // namespace

bool startsLikeTar(std::string_view head) {
    return head.size() >= blockBytes && head.substr(257, 5) == "ustar";
}

Value readTorchTar(const FormatInput& input) {
    input.document.refusedForm = "the tar container";
    return TarCheckpoint(input).read();
}

} // namespace cairn
