#include "core/formats/torch/torch_writer.h"

#include "core/formats/pickle/pickle_writer.h"
#include "core/formats/torch/torch_storages.h"
#include "core/formats/zip_writer.h"

#include <map>

namespace cairn {
namespace {

Value globalNamed(Arena& arena, const std::string& name) {
    return {Kind::Global, arena.copy(name)};
}

Value tupleOf(Arena& arena, Dims numbers) {
    const Value tuple = makeContainer(arena, Kind::Tuple);
    for (const std::int64_t number : numbers)
        tuple.container()->items.emplace_back(number);
    return tuple;
}

/// Gives each run of bytes one record, however many tensors view it.
class StorageRecords {
public:
    StorageRecords(const Blueprint& file, bool onCpu) : arena_(file.arena()), onCpu_(onCpu) {}

    Value persistentId(const TypedStorage& storage) {
        const std::string key = std::to_string(keys_.size());
        const auto [found, isNew] = keys_.try_emplace({&storage.resolved(), storage.dtype, storage.size()}, key);
        if (isNew)
            records.push_back(
                {arena_.copy("archive/data/" + key), arena_.make<RangeStorage>(storage, 0U, storage.size())});
        const std::array id{makeString(arena_, "storage"),
                            globalNamed(arena_, "torch." + std::string(storageClassOf(storage.dtype))),
                            makeString(arena_, found->second),
                            makeString(arena_, onCpu_ || storage.device.empty() ? "cpu" : storage.device),
                            Value(static_cast<std::int64_t>(storage.size() / elementBytes(storage.dtype)))};
        return makeContainer(arena_, Kind::Tuple, id);
    }

    std::vector<Record> records;

private:
    Arena& arena_;
    bool onCpu_;
    std::map<std::tuple<const Storage*, DType, std::uint64_t>, std::string> keys_;
};

} // namespace

Value makeCall(Arena& arena, std::string_view function, std::initializer_list<Value> arguments) {
    auto* call = arena.make<Object>(arena);
    call->callable = globalNamed(arena, std::string(function));
    call->arguments = makeContainer(arena, Kind::Tuple, {arguments.begin(), arguments.size()});
    return Value(call);
}

Value makeTensorCall(Arena& arena, const Tensor& tensor, bool requiresGrad) {
    const std::string dtype(info(tensor.dtype).name);
    if (tensor.storage == nullptr || tensor.quantization != nullptr || info(tensor.dtype).bits < 8)
        throw Error(ErrorCode::Unsupported, "a " + dtype + " tensor of this kind cannot be written for PyTorch");
    const bool hasOwnClass = !storageClassOf(tensor.dtype).empty();
    auto* storage =
        arena.make<TypedStorage>(hasOwnClass ? tensor.dtype : DType::UInt8, tensor.storage->size(), tensor.device);
    storage->bind(*tensor.storage);
    const Value call =
        makeCall(arena, hasOwnClass ? "torch._utils._rebuild_tensor_v2" : "torch._utils._rebuild_tensor_v3",
                 {Value(storage), Value(tensor.offset), tupleOf(arena, tensor.shape), tupleOf(arena, tensor.strides),
                  Value(requiresGrad), makeCall(arena, "collections.OrderedDict", {})});
    if (!hasOwnClass)
        call.object()->arguments.container()->items.push_back(globalNamed(arena, "torch." + dtype));
    return call;
}

Blueprint torchBlueprint(Value root, const TorchWriting& options) {
    Blueprint file;
    StorageRecords storages(file, options.onCpu);
    const auto reduce = [&](Value value) {
        return value.storage() != nullptr ? storages.persistentId(*value.storage())
                                          : makeTensorCall(file.arena(), *value.tensor(), false);
    };
    // `.format_version` is left out: it promises PyTorch's own layout, from which offsets are then calculated.
    std::vector<Record> members{{"archive/data.pkl", pickleValue(root, options.protocol, reduce, file)},
                                {"archive/byteorder", file.keep(options.bigEndian ? "big" : "little")}};
    members.insert(members.end(), storages.records.begin(), storages.records.end());
    members.push_back({"archive/version", file.keep("3\n")});
    addZip(file, members);
    return file;
}

Blueprint rewriteAsTorch(const Document& document, bool onCpu, const Context& /*context*/) {
    return torchBlueprint(document.root, {std::max(document.pickleProtocol, 2), document.isBigEndian, onCpu});
}

} // namespace cairn
