/// The storages and dtypes that PyTorch's pickles name.
#pragma once

#include "core/formats/pickle/pickle.h"

#include <unordered_map>

namespace cairn {

/// Of a global such as `torch.float32`.
std::optional<DType> torchDType(Value global);
/// Of a class such as `torch.FloatStorage` or `torch.cuda.HalfStorage`. Throws on others.
DType storageDType(std::string_view className);
/// Empty for the newer dtypes, whose tensors view a storage of bytes.
std::string_view storageClassOf(DType dtype);
/// Packed quantized storages count bytes; the others count elements.
std::uint64_t storageBytes(DType dtype, std::int64_t count);

/// The storages that one `torch.save` pickle names, by key. Their container binds them to bytes afterwards.
class TorchStorages {
public:
    explicit TorchStorages(Arena& arena) : arena_(arena), numbered_(&arena), byKey_(&arena) {}

    Value readPickle(Cursor& cursor, const FormatInput& input, bool bigEndian = false);
    /// Null for a key that the pickle did not name.
    TypedStorage* find(std::string_view key) const;

private:
    Value load(Value id);
    void add(std::string_view key, TypedStorage* storage);
    DType dtypeOf(std::string_view className);

    Arena& arena_;
    std::optional<std::pair<std::string_view, DType>> lastClass_; ///< Neighbours are mostly of one class.
    /// PyTorch numbers its storages from 0 in the order of their first use, which spares those a hash.
    std::pmr::vector<TypedStorage*> numbered_;
    std::pmr::unordered_map<std::string_view, TypedStorage*> byKey_;
};

} // namespace cairn
