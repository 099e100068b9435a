/// What Cairn can do with one kind of file or folder. docs/adding-a-format.md is the guide to writing one.
#pragma once

#include "core/document/blueprint.h"

#include <array>

namespace cairn {

struct GraphFile;
struct GraphRefill;

/// For a size or an offset that a file does not give as an integer. Whatever takes one refuses it, or finds no bytes
/// there.
constexpr std::int64_t invalidSize = -1;

/// What a format's reader works with.
struct FormatInput {
    Document& document;
    const Storage& bytes;
    SourceCache& cache;
    int embedding = 0; ///< How many files this one lies inside.

    Arena& arena() const { return document.arena; }
    const Context& context() const { return cache.context(); }
    SourcePtr open() const { return cache.open(bytes); }
    const Storage* range(std::uint64_t offset, std::uint64_t size) const {
        return document.arena.make<RangeStorage>(bytes, offset, size);
    }
    /// The input for a file that lies inside this one.
    FormatInput inner(const Storage& innerBytes) const;
    /// Keeps only the first fault, which is the cause of the later ones.
    void noteFault(FaultKind kind, std::string message) const;
    /// Bytes of a file that this one names, relative to its own folder. They count as missing where that file does.
    const Storage* sideFile(std::string_view relativePath) const;
};

/// The start of a file, from which its format is told.
struct Sample {
    std::string_view head;
    std::uint64_t size;
    std::string_view name;
};

/// What lies at the root of a format's documents.
enum class Structure : std::uint8_t {
    Tensors, ///< Tensors under names, perhaps with a few plain values.
    Objects, ///< Whatever Python objects were pickled.
    Module,  ///< One model with its code, all of whose tensors are the model's.
    Graph,   ///< The weights of a graph, whose nodes are not read. They may lie in data files beside it.
};

/// What a file is to a checkpoint that is a folder.
enum class FolderPart : std::uint8_t {
    None,
    Index,     ///< Reading it gives the whole folder's document.
    RankIndex, ///< One rank's index. Where there is no `Index`, reading the first of these brings in the rest.
    Data,      ///< It is only ever read by way of an index.
};

/// A tensor to be loaded in Python. The path and the name are Python literals, quotes included.
struct PythonLoad {
    const TensorHandle& tensor;
    std::string path;
    std::string name;
};

/// A file that is yet to be written. The tensors that it is made of must outlive it.
struct UnwrittenFile {
    std::uint64_t bytes = 0; ///< Exact, unless the format is text.
    std::function<void(const std::string& path, const Context&)> write;
};

/// A short list that is a constant, so that no format needs code to run when the program starts.
class WordList {
public:
    constexpr WordList() = default;
    constexpr WordList(std::initializer_list<std::string_view> words) {
        for (const std::string_view word : words)
            words_.at(size_++) = word;
    }

    const std::string_view* begin() const { return words_.data(); }
    const std::string_view* end() const { return words_.data() + size_; }
    /// Empty where there is none.
    std::string_view first() const { return words_.front(); }
    bool contains(std::string_view word) const { return std::find(begin(), end(), word) != end(); }

private:
    std::array<std::string_view, 8> words_{};
    std::size_t size_ = 0;
};

/// A table of capabilities. Only the name is required, and a null function means that the format lacks that one.
struct Format {
    /// For a format that is a folder. Its files are told by their names, and its index is read like any file.
    struct Folder {
        FolderPart (*partOf)(std::string_view fileName) = nullptr;
        /// The name of the index without which a data file cannot be read.
        std::string (*indexFor)(std::string_view dataFileName, bool hasRankIndexes) = nullptr;
    };

    /// The reader lists what has a checksum in `Document::checksummed`. These cover the rest.
    struct Checksums {
        /// Reads one of `Document::embedded`, for the checksums that it has of its own.
        Value (*readEmbedded)(const FormatInput& input) = nullptr;
        /// Whether the tensors can be trusted though the record of this name fails its checksum.
        bool (*isDispensable)(std::string_view record) = nullptr;
    };

    /// For a format that an export can be asked for. It has one of `write`, `refill` and `refusal`.
    struct Writing {
        std::string_view label;     ///< For menus and messages.
        WordList suffixes;          ///< Those of an output that ask for this format. The first is the usual one.
        WordList aliases;           ///< Further names by which it can be asked for.
        std::string_view usualFile; ///< Its name where the output is a folder.
        bool holdsOneTensor = false;
        bool canShard = false;
        bool dropsEmptyTensors = false;
        /// The tensors are row-major and little-endian, each with a storage of exactly its size. Throws where the
        /// format cannot hold one.
        UnwrittenFile (*write)(std::span<const NamedTensor> tensors) = nullptr;
        /// For a format that needs a graph: a copy of an existing file in which only the weights differ.
        std::vector<GraphFile> (*refill)(const GraphRefill& refill, const Context& context) = nullptr;
        std::string_view refusal; ///< Why no file of it can be made, though one of another format can be refilled.
    };

    /// For a format whose documents can be changed and written again, with everything else as it was.
    struct Rewriting {
        /// The document must outlive the result. `onCpu` replaces device tags, where the format has any.
        Blueprint (*blueprint)(const Document& document, bool onCpu, const Context& context) = nullptr;
        std::string_view conversion; ///< Where the result is of another format, the sentence that says so.
    };

    std::string_view name;   ///< As `Document::format` and `--json` give it.
    WordList suffixes;       ///< A scan lists a file that ends in one of these, even if it cannot be read.
    WordList likelySuffixes; ///< Other data ends in these too, so a scan lists such a file for what it holds.

    bool (*recognises)(const Sample& sample) = nullptr;
    /// It would also take the files of other formats, as any zip passes for PyTorch's, so those are asked first.
    bool hasWeakSignature = false;
    /// Gives the root, and reads no tensor. Throws where nothing can be read, and notes a fault where some can.
    Value (*read)(const FormatInput& input) = nullptr;
    /// What to say of a file that is this format's but cannot be read, given at least 16 bytes. Empty for any other.
    std::string_view (*describeUnread)(std::string_view head) = nullptr;
    Folder folder;
    /// For a format whose index has its data in files beside it: the name of the index that a file of this name would
    /// belong to, or "". Where that index exists, the file is part of its checkpoint.
    std::string (*indexBeside)(std::string_view fileName) = nullptr;

    Structure structure = Structure::Tensors;
    bool isMadeForWeights = false;    ///< It is a sign of a model, and preferred among several forms of one.
    bool isGeneralPurpose = false;    ///< A file without any tensor is nothing unusual.
    bool keepsModelOrder = false;     ///< Its tensors come in the order of the model's parameters.
    bool mixesOptimizerState = false; ///< An optimizer's tensors lie beside the model's, and not in a dict apart.

    Checksums checksums;
    /// Python that loads one tensor into the variable `tensor`, with the format's own library.
    std::string (*python)(const PythonLoad& load) = nullptr;
    Writing writing;
    Rewriting rewriting;

    bool isPickled() const { return structure == Structure::Objects; }
    bool holdsGraph() const { return structure == Structure::Module || structure == Structure::Graph; }
    bool rewritesAsItself() const { return rewriting.blueprint != nullptr && rewriting.conversion.empty(); }
};

UnwrittenFile unwrittenFile(Blueprint blueprint);
/// The tensors as the entries of one dict.
Value makeFlatDict(Arena& arena, std::span<const NamedTensor> tensors);
/// For a writer whose format lacks the dtype of the tensor called `name`.
[[noreturn]] void throwCannotHold(std::string_view label, std::string_view name, DType dtype);

} // namespace cairn
