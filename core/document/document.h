/// What reading a file gives, whatever its format.
#pragma once

#include "core/document/value_tree.h"

#include <memory>

namespace cairn {

/// A named run of bytes in a file, such as a member of a zip.
struct Record {
    std::string_view name;
    const Storage* bytes;
    std::optional<std::uint32_t> crc32c; ///< For a format that records this, and not the CRC-32 of `Storage`.
};

enum class FaultKind : std::uint8_t { Truncated, MissingData, MissingFile, Checksum };

/// Damage that still leaves part of a file readable.
struct Fault {
    FaultKind kind;
    std::string message;
};

/// A tensor that a file names, but whose values Cairn cannot read.
struct UnreadTensor {
    std::string name;
    std::string cause;
};

/// What one rank holds of a tensor that is spread over several.
struct RankTensor {
    const Tensor* local;
    Dims wholeShape;
    Value placement;     ///< The record that says which part it is, as it was pickled.
    bool isWhole = true; ///< The ranks replicate it.
};

/// One file's tree of values. Immutable once read, and then safe to share between threads. Holds no open file.
struct Document {
    std::string path;
    std::string_view format; ///< Its name, which is for showing. `formatOf` says what the format can do.
    FileInfo file;
    Value root;
    Value nesting; ///< Where `root` was flattened into dotted keys for saving: the same values as they were nested.
    std::vector<NamedTensor> tensors;
    std::vector<UnreadTensor> unread;
    std::vector<RankTensor> rankTensors;
    std::optional<Fault> fault;
    std::vector<Record> checksummed; ///< Bytes whose CRC the file records.
    std::vector<Record> embedded;    ///< Inner files that hold a tensor's chunks, and have checksums of their own.
    std::vector<std::string_view> globals; ///< Every class and function that its pickles name.
    int pickleProtocol = -1;               ///< Negative where no pickle states one.
    bool isBigEndian = false;              ///< Of the storages in a torch archive.
    std::string_view refusedForm; ///< What `torch.load(weights_only=True)` refuses here, besides classes and protocol.
    /// Something in its pickle that `root` does not hold, so that a rewrite would lose it.
    std::string_view unrecorded;
    Arena arena;
    std::vector<std::shared_ptr<const Document>> borrowed; ///< Documents whose storages this one points into.

    /// The values as the program that saved them had them. Tensors have the same names here as under `root`.
    Value structure() const { return nesting.isNone() ? root : nesting; }
};

using DocumentPtr = std::shared_ptr<const Document>;

/// One tensor, with the document that keeps it alive.
struct TensorHandle {
    DocumentPtr document;
    NamedTensor named{};

    explicit operator bool() const { return document != nullptr; }
    const Tensor& operator*() const { return *named.tensor; }
};

/// A handle to a view or a computed tensor that `make` builds from others. It takes the first one's name.
TensorHandle deriveTensor(std::initializer_list<TensorHandle> sources,
                          const std::function<const Tensor*(Arena&)>& make);

/// Names the tensors under `root` and notes those whose bytes are gone. The last step of making a document.
void indexTensors(Document& document);

} // namespace cairn
