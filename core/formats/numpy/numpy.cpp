#include "core/formats/format.h"

#include "core/base/text.h"
#include "core/formats/numpy/numpy_dtype.h"
#include "core/formats/numpy/numpy_writer.h"
#include "core/formats/pickle/pickle.h"
#include "core/formats/pickle/pickle_python.h"

#include <fmt/format.h>

namespace cairn {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// The header is a Python dict literal. Returns the text from one key's value onwards.
std::string_view valueAfter(std::string_view header, std::string_view key) {
    const std::size_t colon = header.find(':', header.rfind(key));
    if (colon == std::string_view::npos)
        throwCorrupt("its NumPy header lacks " + std::string(key));
    return trimmed(header.substr(colon + 1));
}

std::vector<std::int64_t> parseShape(std::string_view text) {
    if (!text.starts_with('('))
        throwCorrupt("its NumPy header has a malformed shape");
    std::vector<std::int64_t> shape;
    for (std::string_view size : split(text.substr(1, text.find(')') - 1), ',')) {
        size = trimmed(size.substr(0, size.find('L')));
        if (!size.empty())
            shape.push_back(parseInteger(size).value_or(invalidSize));
    }
    return shape;
}

/// Of strings, dates and records: the sum of the widths in type codes such as '<U5'. 0 where objects make it a pickle.
std::uint64_t leastItemBytes(std::string_view description) {
    std::uint64_t bytes = 0;
    for (const std::string_view code : split(description, '\'')) {
        if (code == "|O")
            return 0;
        const bool isTypeCode = code.size() > 2 && contains("<>|", code.substr(0, 1));
        if (!isTypeCode)
            continue;
        const std::int64_t width = parseInteger(code.substr(2, code.find('[') - 2)).value_or(0);
        const std::uint64_t unitBytes = code[1] == 'U' ? 4 : 1;
        bytes += static_cast<std::uint64_t>(std::clamp<std::int64_t>(width, 0, INT32_MAX)) * unitBytes;
    }
    return bytes;
}

bool isNpy(const Sample& sample) {
    return sample.head.starts_with(magic);
}

Value readNpy(const FormatInput& input) {
    const SourcePtr source = input.open();
    Cursor cursor(*source, 0, 256);
    if (cursor.take(magic.size()) != magic)
        throwCorrupt("an array lacks NumPy's signature");
    const bool wideLength = cursor.take(2)[0] != 1;
    const std::uint64_t length = wideLength ? cursor.read<std::uint32_t>() : cursor.read<std::uint16_t>();
    if (length > limits::mebibyte)
        throw Error(ErrorCode::Limit, "its NumPy header is larger than the limit of 1 MiB");
    const std::string header(cursor.take(length));

    const std::string_view description = valueAfter(header, "descr");
    const bool isQuoted = description.starts_with('\'') || description.starts_with('"');
    const std::string_view code = isQuoted ? description.substr(1, description.find(description[0], 1) - 1) : "";
    if (code == "|O")
        return readPickle(cursor, input);
    const auto type = parseNumpyType(code);
    const auto shape = parseShape(valueAfter(header, "shape"));
    if (!type) {
        if (const std::uint64_t least = leastItemBytes(description);
            least > 0 && static_cast<std::uint64_t>(elementCount(shape)) > cursor.remaining() / least)
            input.noteFault(FaultKind::Truncated, "truncated");
        return makeString(input.arena(), trimmed(header));
    }

    const std::uint64_t size = bytesFor(type->dtype, elementCount(shape));
    if (size > cursor.remaining())
        input.noteFault(FaultKind::Truncated, "truncated");
    return Value(makeNumpyArray(input.arena(), *type, shape, valueAfter(header, "fortran_order").starts_with("True"),
                                input.range(cursor.position(), size)));
}

bool isNpz(const Sample& sample) {
    constexpr std::size_t nameOffset = 30;
    return startsLikeZip(sample.head) && sample.head.size() > nameOffset &&
           sample.head.substr(nameOffset, loadLittle<std::uint16_t>(sample.head, 26)).ends_with(".npy");
}

Value readNpz(const FormatInput& input) {
    const SourcePtr source = input.open();
    auto entries = readZipDirectory(*source);
    if (!entries) {
        input.noteFault(FaultKind::Truncated, "truncated");
        entries.emplace();
        ZipWalker walker(*source);
        while (auto entry = walker.next())
            entries->push_back(std::move(*entry));
    }
    const Value root = makeContainer(input.arena(), Kind::Dict);
    for (const ZipEntry& entry : *entries) {
        if (!entry.name.ends_with(".npy"))
            continue;
        const std::string_view name = input.arena().copy(entry.name.substr(0, entry.name.size() - 4));
        const auto* bytes = input.arena().make<ZipMemberStorage>(input.bytes, entry.location, true);
        input.document.checksummed.push_back({name, bytes});
        addEntry(input.arena(), root, name, readNpy(input.inner(*bytes)));
    }
    return root;
}

std::string pythonForNpy(const PythonLoad& load) {
    const bool isPickled = load.tensor.document->root.tensor() == nullptr;
    if (isPickled)
        return pythonForPickle(load.tensor, "numpy", "numpy.load(" + load.path + ", allow_pickle=True)[()]", false);
    return fmt::format("import numpy\ntensor = numpy.load({})\n", load.path);
}

std::string pythonForNpz(const PythonLoad& load) {
    return fmt::format("import numpy\ntensor = numpy.load({})[{}]\n", load.path, load.name);
}

} // namespace

extern constexpr Format npyFormat{
    .name = "npy",
    .likelySuffixes = {".npy"},
    .recognises = isNpy,
    .read = readNpy,
    .python = pythonForNpy,
    .writing = {.label = "NumPy array",
                .suffixes = {".npy"},
                .usualFile = "tensor.npy",
                .holdsOneTensor = true,
                .write = writeNpy},
};

extern constexpr Format npzFormat{
    .name = "npz",
    .likelySuffixes = {".npz"},
    .recognises = isNpz,
    .read = readNpz,
    .python = pythonForNpz,
    .writing = {.label = "NumPy archive", .suffixes = {".npz"}, .usualFile = "model.npz", .write = writeNpz},
    .rewriting = {rewriteNpz},
};

} // namespace cairn
