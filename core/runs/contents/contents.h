/// The opened files of one checkpoint.
#pragma once

#include "core/base/context.h"
#include "core/runs/contents/sections.h"

#include <set>

namespace cairn {

/// What a file's weights are to the model of a checkpoint that has several such files.
enum class Use : std::uint8_t {
    Model,
    Trained, ///< They count as its parameters, but an average ships in their place.
    Average, ///< The average that ships.
    Aside,   ///< A second copy, or another model such as a critic. It is checked, but taken only by name.
};

/// One opened document of a checkpoint.
struct Part {
    FileRole role;
    DocumentPtr document;
    Dialect dialect;
    std::vector<Section> sections; ///< Of each of its tensors.
    bool isJoined = false;         ///< Put together from other parts' bytes, and not a file of its own.
    std::string name;              ///< Its path within the checkpoint.
    std::string indexName;         ///< Of a shard that an index lists: that index's name, without ".index.json".
    /// The tensors of a shard that its index does not place there, by their positions. Their section is `Other`.
    std::set<std::size_t> leftovers;
    Use use = Use::Model;
    bool isSlice = false;     ///< It has one rank's slices of the tensors, which Cairn does not join.
    std::string exportPrefix; ///< Goes before its weights' names where they are exported with those of other files.

    bool holds(Section section) const { return std::ranges::find(sections, section) != sections.end(); }
    /// What describes its values is damaged, so none of them can be trusted.
    bool failsChecksum() const { return document->fault && document->fault->kind == FaultKind::Checksum; }
};

/// Sorts the document's tensors into sections. `family` names the framework of its checkpoint.
Part makePart(FileRole role, DocumentPtr document, const Frameworks& frameworks, std::string_view family = {});

/// A file of a checkpoint that may hold tensors, but that Cairn does not read.
struct UnreadFile {
    std::string name; ///< Its path within the checkpoint.
    std::string cause;
};

struct LocatedProblem {
    std::string path;
    Problem problem;
};

/// Everything in a checkpoint that can be learnt without reading tensors.
struct Contents {
    std::vector<Part> parts;
    std::vector<Part> rankFiles;          ///< Those for which a joined part stands in.
    std::vector<LocatedProblem> problems; ///< Unreadable and damaged files, missing shards and missing ranks.
    std::vector<UnreadFile> unread;
    std::vector<std::string> lackedToResume; ///< The names of files that only resuming needs, and that are not there.
    bool isUnknownFormat = false;            ///< Of its first file.

    /// Each file that was opened, whether or not a joined part stands in for it.
    std::vector<const Part*> files() const;
};

/// Never throws for a bad file: that becomes a problem. `cache` keeps the last files open.
Contents openContents(const Checkpoint& checkpoint, const Frameworks& frameworks, SourceCache& cache,
                      const Context& context);
Contents openContents(const Checkpoint& checkpoint, const Frameworks& frameworks, const Context& context);

} // namespace cairn
