#include "core/formats/gguf/gguf.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/format.h"
#include "core/formats/gguf/header.h"
#include "core/formats/python_snippet.h"
#include "core/storage/path.h"

#include <fmt/format.h>

#include <unordered_set>

namespace cairn {
namespace {

constexpr std::string_view formatName = "gguf";
constexpr std::string_view signature = "GGUF";
constexpr std::string_view metadataKey = "__metadata__";
constexpr std::size_t versionEnd = 8;

bool recognises(const Sample& sample) {
    const bool endsInVersion = sample.head.starts_with(signature) && sample.head.size() < versionEnd;
    return endsInVersion || gguf::hasReadableVersion(sample.head);
}

std::string_view describeUnread(std::string_view head) {
    if (!head.starts_with(signature) || head.size() < versionEnd || gguf::hasReadableVersion(head))
        return "";
    if (head[signature.size()] == 0 && head[versionEnd - 1] != 0)
        return "a big-endian GGUF file, which Cairn does not read";
    return "a GGUF file of a version other than 2 and 3, which Cairn does not read";
}

/// Gathers the tensors of one file, or of all the splits of a model, under one root.
class ModelReader {
public:
    explicit ModelReader(const FormatInput& input) : input_(input), root_(makeContainer(input.arena(), Kind::Dict)) {}

    Value read() {
        const gguf::Header own = gguf::readHeader(input_.bytes, input_.arena(), input_.cache);
        const std::int64_t count = own.metadata["split.count"].integer().value_or(1);
        const auto name = SplitName::of(fileName(input_.document.path));
        if (count > 1 && name && isSplit(own, name->number, name->count)) {
            addSplits(own, *name);
            return root_;
        }
        if (count > 1)
            input_.noteFault(FaultKind::MissingFile,
                             fmt::format("it is one of {} splits, and its name does not lead to the others", count));
        add(own, "truncated");
        return root_;
    }

private:
    static bool isSplit(const gguf::Header& header, std::int64_t number, std::int64_t count) {
        return header.metadata["split.no"].integer() == number - 1 && header.metadata["split.count"].integer() == count;
    }

    void addSplits(const gguf::Header& own, const SplitName& name) {
        for (std::int64_t number = 1; number <= name.count; ++number) {
            input_.context().throwIfStopped();
            if (number == name.number)
                add(own, "truncated");
            else if (const auto other = readSibling(name, number))
                add(*other, name.sibling(number) + " is truncated");
        }
        const std::int64_t found = std::ssize(names_);
        if (const auto stated = own.metadata["split.tensors.count"].integer(); stated && *stated != found)
            input_.noteFault(FaultKind::MissingData,
                             fmt::format("its splits hold {} tensors, and should hold {}", found, *stated));
    }

    /// Notes a fault where it gives nothing.
    std::optional<gguf::Header> readSibling(const SplitName& name, std::int64_t number) const {
        const std::string sibling = name.sibling(number);
        try {
            // A missing file has been noted by now, and only the first fault is kept.
            gguf::Header header = gguf::readHeader(*input_.sideFile(sibling), input_.arena(), input_.cache);
            if (!isSplit(header, number, name.count))
                throwCorrupt(fmt::format("it is not split {} of {}", number, name.count));
            return header;
        } catch (const Error& error) {
            if (error.code() == ErrorCode::Truncated)
                input_.noteFault(FaultKind::Truncated, sibling + " is truncated");
            else if (error.code() == ErrorCode::Corrupt)
                input_.noteFault(FaultKind::MissingData, sibling + ": " + error.cause());
            else
                throw error.at(joinPath(parentPath(input_.document.path), sibling));
            return std::nullopt;
        }
    }

    /// Only the first split has the model's metadata.
    void add(const gguf::Header& header, const std::string& ifTruncated) {
        if (root_.entries().empty())
            addEntry(input_.arena(), root_, metadataKey, header.metadata);
        for (const NamedTensor& named : header.tensors) {
            if (named.name == metadataKey || !names_.insert(named.name).second)
                throwCorrupt("it uses the name " + shortened(named.name, 200) + " twice");
            if (!named.tensor->isIntact())
                input_.noteFault(FaultKind::Truncated, ifTruncated);
            addEntry(input_.arena(), root_, named.name, Value(named.tensor));
        }
    }

    const FormatInput& input_;
    Value root_;
    std::unordered_set<std::string_view> names_;
};

Value read(const FormatInput& input) {
    return ModelReader(input).read();
}

std::string python(const PythonLoad& load) {
    const Tensor& tensor = *load.tensor;
    std::string path = load.path;
    const Storage& bytes = tensor.packing != nullptr ? *tensor.packing->stored.front() : *tensor.storage;
    // Another split may have it.
    if (const auto position = bytes.position(); position && position->path != load.tensor.document->path)
        path = pythonLiteral(canonicalPath(std::string(position->path), localOnly));
    const bool isDecoded = tensor.packing != nullptr || tensor.dtype == DType::BFloat16;
    return fmt::format("import gguf\nstored = next(t for t in gguf.GGUFReader({}).tensors if t.name == {})\n"
                       "tensor = {}\n",
                       path, load.name, isDecoded ? "gguf.dequantize(stored.data, stored.tensor_type)" : "stored.data");
}

} // namespace

extern constexpr Format ggufFormat{
    .name = formatName,
    .suffixes = {".gguf"},
    .recognises = recognises,
    .read = read,
    .describeUnread = describeUnread,
    .isMadeForWeights = true,
    .python = python,
};

Value ggufMetadata(const Document& document) {
    return document.format == formatName ? document.root[metadataKey] : Value();
}

std::optional<SplitName> SplitName::of(std::string_view path) {
    constexpr std::string_view pattern = "-#####-of-#####.gguf";
    const auto fits = [](char wanted, char found) { return wanted == '#' ? isDigit(found) : wanted == found; };
    const std::string_view ending = path.substr(path.size() - std::min(path.size(), pattern.size()));
    if (!std::ranges::equal(pattern, ending, fits))
        return std::nullopt;
    const std::int64_t number = parseInteger(ending.substr(1, 5)).value_or(0);
    const std::int64_t count = parseInteger(ending.substr(10, 5)).value_or(0);
    if (number < 1 || number > count)
        return std::nullopt;
    return SplitName{std::string(path.substr(0, path.size() - ending.size())), number, count};
}

std::string SplitName::sibling(std::int64_t otherNumber) const {
    return fmt::format("{}-{:05}-of-{:05}.gguf", stem, otherNumber, count);
}

} // namespace cairn
