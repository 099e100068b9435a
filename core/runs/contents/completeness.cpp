#include "core/runs/contents/completeness.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/document/json_value.h"
#include "core/formats/registry.h"
#include "core/runs/frameworks.h"
#include "core/runs/scan/folder_files.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <unordered_set>

namespace cairn {
namespace {

constexpr std::string_view indexSuffix = ".index.json";

class FolderCheck {
public:
    FolderCheck(const Checkpoint& checkpoint, const Frameworks& frameworks, Contents& contents, const Context& context)
        : checkpoint_(checkpoint), frameworks_(frameworks), contents_(contents), save_(checkpoint, contents, context) {
        for (const CheckpointFile& file : checkpoint.files) {

            if (folderFileNamed(fileName(file.path)).part == FolderPart::RankIndex)
                foldersWithRankIndexes_.insert(parentPath(file.path));
        }
        for (std::size_t i = 0; i < contents.parts.size(); ++i)
            partsByPath_[contents.parts[i].document->path] = i;
    }

    void run(const Context& context) {
        if (checkpoint_.files.empty())
            return contents_.problems.push_back({checkpoint_.path, {ProblemKind::Empty, "the folder is empty"}});
        if (isUnfinishedSaveName(fileName(checkpoint_.name)))
            contents_.problems.push_back(
                {checkpoint_.path,
                 {ProblemKind::Missing, "the save never finished: its folder still has a temporary name"}});
        for (const CheckpointFile& file : checkpoint_.files) {
            if (file.path.ends_with(indexSuffix))
                checkIndex(file.path, context);
        }
        for (const CheckpointFile& file : checkpoint_.files) {
            if (const FolderFile known = folderFileNamed(fileName(file.path)); known.part == FolderPart::Data)
                checkDataFile(file.path, *known.format);
            else if (file.role == FileRole::Weights)
                checkWeightsFile(file.path);
        }
        for (const Framework* framework : frameworks_.conventionsFor(checkpoint_.family)) {
            if (framework->checkSave != nullptr)
                framework->checkSave(save_);
        }
        const auto holdsWeights = [&](const CheckpointFile& file) {
            return file.role == FileRole::Weights ||
                   (file.role == FileRole::Whole &&
                    !frameworks_.hasFlag(file.path, &FileRule::lacksWeights, checkpoint_.family));
        };
        if (save_.missingCount() == 0 && !frameworks_.named(checkpoint_.family).savesAnyFiles &&
            std::ranges::none_of(checkpoint_.files, holdsWeights))
            contents_.problems.push_back({checkpoint_.path, {ProblemKind::Missing, "the model's weights are missing"}});
    }

private:
    Part* partAt(const std::string& path) const {
        const auto found = partsByPath_.find(path);
        return found == partsByPath_.end() ? nullptr : &contents_.parts[found->second];
    }

    void checkDataFile(const std::string& path, const Format& format) {
        const std::string folder = parentPath(path);
        if (save_.has(joinPath(folder, format.folder.indexFor(fileName(path), false))))
            return;
        const bool hasRankIndexes = foldersWithRankIndexes_.contains(folder);
        const std::string index = joinPath(folder, format.folder.indexFor(fileName(path), hasRankIndexes));
        if (!save_.has(index))
            save_.noteMissing(index, "the save never finished");
    }

    void checkWeightsFile(const std::string& path) {
        if (const Adapter* adapter = frameworks_.adapterOf(fileName(path))) {
            if (const std::string settings = joinPath(parentPath(path), adapter->settingsFile); !save_.has(settings))
                save_.noteMissing(settings, "an adapter cannot be loaded without it");
        }
        Part* part = partAt(path);
        if (part != nullptr && !part->indexName.empty())
            return;
        if (!indexedNames_.contains(withoutShardNumbers(path)))
            return checkNumberedShard(path);
        // An earlier save with another number of shards left it behind.
        if (part != nullptr && isShardName(fileName(path)))
            markLeftovers(*part, {});
    }

    void checkIndex(const std::string& path, const Context& context) {
        std::map<std::string, std::vector<std::string_view>> tensorsByShard;
        DocumentPtr index;
        try {
            index = readJsonFile(path, context);
        } catch (const Error& error) {
            return contents_.problems.push_back({path, Problem::from(error)});
        }
        for (const Entry& entry : index->root["weight_map"].entries())
            tensorsByShard[std::string(fileName(portablePath(entry.value.string())))].push_back(entry.key.string());
        const std::string indexedName = path.substr(0, path.size() - indexSuffix.size());
        if (!tensorsByShard.empty())
            indexedNames_.insert(indexedName);
        for (const auto& [shard, names] : tensorsByShard) {
            const std::string shardPath = joinPath(parentPath(path), shard);
            if (!save_.has(shardPath)) {
                save_.noteMissing(shardPath, "it is the shard with " + formatCount(names.size(), "tensor"));
            } else if (Part* part = partAt(shardPath)) {
                adoptShard(*part, indexedName);
                checkShard(*part, names);
            }
        }
    }

    /// Where a shard is a nested tree, its index joins the keys with slashes.
    void checkShard(Part& shard, const std::vector<std::string_view>& listed) {
        const Document& document = *shard.document;
        const auto isNested = [&](std::string_view name) {
            return contains(name, "/") && !document.root[name.substr(0, name.find('/'))].entries().empty();
        };
        std::vector<std::string> dotted;
        if (isNested(listed.front())) {
            dotted.assign(listed.begin(), listed.end());
            for (std::string& name : dotted)
                std::ranges::replace(name, '/', '.');
        }
        const auto names = dotted.empty() ? listed : std::vector<std::string_view>(dotted.begin(), dotted.end());
        markLeftovers(shard, {names.begin(), names.end()});
        if (!document.fault)
            checkShardHolds(document, names);
    }

    /// Whatever an index names is weights, however the file is called.
    void adoptShard(Part& shard, const std::string& indexedName) const {
        shard.indexName = relativePath(indexedName, checkpoint_.path);
        if (shard.role == FileRole::State) {
            shard.role = FileRole::Weights;
            shard.sections = classifyTensors(*shard.document, shard.role, shard.dialect);
        }
    }

    static void markLeftovers(Part& shard, const std::unordered_set<std::string_view>& assigned) {
        for (std::size_t i = 0; i < shard.sections.size(); ++i) {
            const std::string_view name = shard.document->tensors[i].name;
            // The tensors of a module's extra state lie below the one name that the index has for it.
            if (!assigned.contains(name) && !contains(name, "_extra_state.")) {
                shard.sections[i] = Section::Other;
                shard.leftovers.insert(i);
            }
        }
    }

    void checkShardHolds(const Document& shard, const std::vector<std::string_view>& names) {
        std::unordered_set<std::string_view> held;
        for (const Entry& entry : shard.root.entries())
            held.insert(entry.key.string());
        for (const NamedTensor& named : shard.tensors)
            held.insert(named.name);
        const auto absent = std::ranges::find_if(names, [&](std::string_view name) { return !held.contains(name); });
        if (absent != names.end())
            contents_.problems.push_back(
                {shard.path,
                 {ProblemKind::Missing, "it lacks " + shortened(*absent, 200) + ", which the index places in it"}});
    }

    /// "model-00001-of-00003" tells of its siblings even where the index is gone.
    void checkNumberedShard(const std::string& path) {
        constexpr std::size_t digits = 5;
        const std::size_t of = path.rfind("-of-");
        if (of == std::string::npos || of < digits || contains(std::string_view(path).substr(of), "/") ||
            !parseInteger(path.substr(of - digits, digits)) ||
            !shardSets_.insert(path.substr(0, of - digits) + path.substr(of)).second)
            return;
        const std::string prefix = path.substr(0, of - digits);
        const std::int64_t total = parseInteger(path.substr(of + 4, digits)).value_or(0);
        for (std::int64_t shard = 1; shard <= total; ++shard) {
            const std::string sibling = fmt::format("{}{:05}{}", prefix, shard, path.substr(of));
            if (!save_.has(sibling))
                return save_.noteMissing(sibling, fmt::format("it is shard {} of {}", shard, total));
        }
    }

    const Checkpoint& checkpoint_;
    const Frameworks& frameworks_;
    Contents& contents_;
    SaveCheck save_;
    std::map<std::string, std::size_t> partsByPath_; ///< Out of date once a framework has added a part.
    std::set<std::string> foldersWithRankIndexes_;
    std::set<std::string> indexedNames_; ///< The paths of the indexes, without their suffix.

    std::set<std::string> shardSets_;
};

} // namespace

SaveCheck::SaveCheck(const Checkpoint& checkpoint, Contents& contents, const Context& context)
    : checkpoint_(checkpoint), contents_(contents), context_(context) {
    for (const CheckpointFile& file : checkpoint.files)
        paths_.insert(file.path);
}

void SaveCheck::noteMissing(const std::string& path, std::string_view detail) {
    if (!missing_.insert(path).second)
        return;
    const std::string name = shortened(relativePath(path, checkpoint_.path), 200);
    contents_.problems.push_back(
        {checkpoint_.path, {ProblemKind::Missing, fmt::format("{} is missing: {}", name, detail)}});
}

void completeFolder(const Checkpoint& checkpoint, const Frameworks& frameworks, Contents& contents,
                    const Context& context) {
    FolderCheck(checkpoint, frameworks, contents, context).run(context);
}

std::string describeLackToResume(const Checkpoint& checkpoint, const Contents& contents, const Frameworks& frameworks) {
    if (checkpoint.holds != Holding::Model || !contents.problems.empty())
        return {};
    std::vector<std::string> names = contents.lackedToResume;
    for (const std::string_view pattern : frameworks.named(checkpoint.family).neededToResume) {
        const auto fits = [&](const CheckpointFile& file) { return fitsPattern(fileName(file.path), pattern); };
        if (std::ranges::none_of(checkpoint.files, fits))
            names.emplace_back(pattern);
    }
    if (names.empty())
        return {};
    return fmt::format("{} {} missing, so it cannot resume training", fmt::join(names, " and "),
                       names.size() == 1 ? "is" : "are");
}

} // namespace cairn
