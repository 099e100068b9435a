#include "core/formats/format.h"

#include "core/base/checksum.h"
#include "core/document/tensor_reader.h"
#include "core/storage/local/file_changes.h"

#include <fmt/format.h>

#include <cstring>

namespace cairn {
namespace {

template <class Number>
void appendAs(std::string& text, const char* element) {
    Number number;
    std::memcpy(&number, element, sizeof number);
    fmt::format_to(std::back_inserter(text), "{}", number);
}

void appendElement(std::string& text, DType dtype, const char* element) {
    if (dtype == DType::Int64)
        return appendAs<std::int64_t>(text, element);
    if (dtype == DType::UInt64)
        return appendAs<std::uint64_t>(text, element);
    double value = 0;
    decode(dtype, element, {&value, 1});
    if (info(dtype).kind == DTypeKind::Float && dtype != DType::Float64)
        fmt::format_to(std::back_inserter(text), "{}", static_cast<float>(value));
    else
        fmt::format_to(std::back_inserter(text), "{}", value);
}

void writeCsv(const std::string& path, const Tensor& tensor, std::uint64_t estimate, const Context& context) {
    constexpr std::int64_t batch = 65536;
    SourceCache cache(context);
    TensorReader reader(tensor, ElementLayout::rowMajor(tensor), cache);
    const ElementLayout& layout = reader.layout();
    const std::int64_t columns = layout.shape.size() < 2 ? 1 : layout.shape.back();
    const std::size_t width = elementBytes(layout.dtype);
    const NewFile file(path);
    std::vector<char> elements(batch * width);
    std::uint64_t size = 0;
    std::uint32_t crc = 0;
    for (std::int64_t first = 0; first < layout.count; first += batch) {
        context.throwIfStopped();
        const std::int64_t count = std::min(batch, layout.count - first);
        reader.read(first, count, elements.data());
        std::string text;
        for (std::int64_t i = 0; i < count; ++i) {
            appendElement(text, layout.dtype, &elements[static_cast<std::size_t>(i) * width]);
            text += (first + i + 1) % columns == 0 ? '\n' : ',';
        }
        file.write(size, text);
        size += text.size();
        crc = crc32Of(text, crc);
        context.report(std::min(size, estimate), estimate);
    }
    file.sync();
    requireReadsBack(path, size, crc, context);
}

/// A line for each row of the last dimension, and for each element of a vector, in the fewest digits that read back
/// exactly.
UnwrittenFile write(std::span<const NamedTensor> tensors) {
    const Tensor& tensor = *tensors.front().tensor;
    const DTypeKind kind = info(tensor.dtype).kind;
    if (kind == DTypeKind::Complex)
        throw Error(ErrorCode::Unsupported, "CSV cannot hold complex numbers; use .npy");
    const std::uint64_t usualCharacters = kind == DTypeKind::Float ? 12 : 4;
    const std::uint64_t estimate = static_cast<std::uint64_t>(tensor.elementCount) * usualCharacters;
    if (estimate > limits::outputBytes)
        throw Error(ErrorCode::Limit, "the result would be larger than the limit of 4 TiB in one file");
    return {estimate, [&tensor, estimate](const std::string& path, const Context& context) {
                writeCsv(path, tensor, estimate, context);
            }};
}

} // namespace

extern constexpr Format csvFormat{
    .name = "csv",
    .writing =
        {.label = "CSV", .suffixes = {".csv"}, .usualFile = "tensor.csv", .holdsOneTensor = true, .write = write},
};

} // namespace cairn
