/// The frameworks that a scan knows of, and the questions that are put to all of them at once.
#pragma once

#include "core/runs/framework.h"

#include <span>

namespace cairn {

/// A `family` is the name of the framework that a checkpoint belongs to, or "".
class Frameworks {
public:
    /// In order of precedence. The one that takes any folder comes last, wherever it is given.
    explicit Frameworks(std::vector<Framework> frameworks);
    Frameworks(const Frameworks&) = delete;
    Frameworks& operator=(const Frameworks&) = delete;

    std::span<const Framework> all() const { return all_; }
    /// The one that takes any folder.
    const Framework& fallback() const { return all_.back(); }
    /// The fallback, for a name that none has.
    const Framework& named(std::string_view name) const;
    /// Null where none knows the document for its own.
    const Framework* writerOf(const Document& document) const;
    /// Those whose conventions hold for a checkpoint: its own, and those that are borrowed from.
    std::span<const Framework* const> conventionsFor(std::string_view family) const;

    /// Nothing for a name that is not known as part of a checkpoint.
    std::optional<FileRole> roleOf(std::string_view fileName, std::string_view family = {}) const;
    /// Whether a rule that fits the file has the flag.
    bool hasFlag(std::string_view path, bool FileRule::*flag, std::string_view family) const;
    /// Whether the file is one rank's share of a save, in which weights and optimizer state are mixed.
    bool isRankShare(std::string_view path, std::string_view family) const;
    bool isModelParallel(std::string_view path, std::string_view family) const;

    /// The kind of adapter whose weights, whole or as a shard, have this name; or null.
    const Adapter* adapterOf(std::string_view fileName) const;
    /// The kind of adapter whose settings have this name, or null.
    const Adapter* adapterSetUpBy(std::string_view fileName) const;
    /// The files that resuming from a folder checkpoint needs from the folder above it.
    Names runFilesOf(const Checkpoint& checkpoint) const;
    /// Whether any framework has the name in that list, such as `&Framework::logFolders`.
    bool anyLists(Names Framework::*list, std::string_view name) const;

private:
    std::vector<Framework> all_;
    std::vector<std::vector<const Framework*>> conventions_; ///< For each of `all_`.
};

} // namespace cairn
