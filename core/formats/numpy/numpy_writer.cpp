#include "core/formats/numpy/numpy_writer.h"

#include "core/formats/numpy/numpy_dtype.h"
#include "core/formats/zip_writer.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace cairn {
namespace {

const Storage* npyBytes(std::string_view name, const Tensor& tensor, const Blueprint& file) {
    constexpr std::string_view signature{"\x93NUMPY\1\0", 8};
    constexpr std::size_t alignment = 64;
    const std::string_view code = numpyCodeOf(tensor.dtype);
    if (code.empty())
        throwCannotHold("NumPy", name, tensor.dtype);
    std::string description = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", code,
                                          fmt::join(tensor.shape, ", "), tensor.shape.size() == 1 ? "," : "");
    description.append(alignment - 1 - (signature.size() + 2 + description.size()) % alignment, ' ');
    description += '\n';
    std::string header(signature);
    appendLittle(header, static_cast<std::uint16_t>(description.size()));
    return file.join(std::array{file.keep(header + description), tensor.storage});
}

Blueprint npzBlueprint(std::span<const NamedTensor> tensors) {
    Blueprint file;
    std::vector<Record> members;
    for (const NamedTensor& named : tensors)
        members.push_back(
            {file.arena().copy(std::string(named.name) + ".npy"), npyBytes(named.name, *named.tensor, file)});
    addZip(file, members);
    return file;
}

} // namespace

UnwrittenFile writeNpy(std::span<const NamedTensor> tensors) {
    Blueprint file;
    file.add(*npyBytes("the tensor", *tensors.front().tensor, file));
    return unwrittenFile(std::move(file));
}

UnwrittenFile writeNpz(std::span<const NamedTensor> tensors) {
    return unwrittenFile(npzBlueprint(tensors));
}

Blueprint rewriteNpz(const Document& document, bool /*onCpu*/, const Context& /*context*/) {
    std::vector<NamedTensor> tensors;
    for (const Entry& entry : document.root.entries()) {
        if (entry.value.tensor() == nullptr)
            throw Error(ErrorCode::Unsupported, "it holds arrays of text or objects, which Cairn cannot write");
        tensors.push_back({entry.key.string(), entry.value.tensor()});
    }
    return npzBlueprint(tensors);
}

} // namespace cairn
