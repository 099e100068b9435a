#include "core/runs/contents/rank_joining.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/distributed/rank_files.h"
#include "core/runs/naming/file_words.h"
#include "core/runs/naming/key_names.h"
#include "core/storage/path.h"

#include <fmt/format.h>

namespace cairn {
namespace {

/// The word that a text ends with, in lower case.
std::string labelAtEnd(std::string_view text) {
    if (text.ends_with('_') || text.ends_with('-') || text.ends_with('='))
        text.remove_suffix(1);
    std::size_t start = text.size();
    while (start > 0 && isLetter(text[start - 1]))
        --start;
    return lowercase(text.substr(start));
}

/// Why two files cannot be ranks of one save, or "". A save that is cut short leaves the ranks of an older one.
std::string findDisagreement(const Document& first, const Document& other) {
    if (other.rankTensors.empty() || rankCountOf(first) != rankCountOf(other))
        return "it was saved by another set of ranks";
    for (const Entry& entry : first.root.entries()) {
        const std::string_view key = entry.key.string();
        const auto isCounter = [](const std::string& word) { return meansStep(word) || meansEpoch(word); };
        const std::optional<double> number = entry.value.number();
        if (number && std::ranges::any_of(words(key), isCounter) && !contains(key, "loss") && !contains(key, "time") &&
            other.root[key].number().value_or(*number) != *number)
            return fmt::format("its {} is {}, and that of {} is {}", shortened(key, 100),
                               other.root[key].number().value_or(0), fileName(first.path), *number);
    }
    return {};
}

class RankSet {
public:
    RankSet(const Checkpoint& checkpoint, Contents& contents, std::string name, std::vector<std::size_t> members)
        : checkpoint_(checkpoint), contents_(contents), name_(std::move(name)), members_(std::move(members)) {
        for (const std::size_t member : members_)
            ranks_.push_back(contents.parts[member].document);
    }

    /// Nothing where a rank is missing, or is of another save.
    std::optional<Part> join(const Frameworks& frameworks, const Context& context) {
        const Part& first = contents_.parts[members_.front()];
        for (const DocumentPtr& rank : ranks_) {
            if (const std::string cause = findDisagreement(*first.document, *rank); !cause.empty()) {
                keepApart();
                contents_.problems.push_back(
                    {rank->path, {ProblemKind::Missing, "the ranks are of different saves: " + cause}});
                return std::nullopt;
            }
        }
        if (const std::int64_t count = rankCountOf(*first.document); std::ssize(ranks_) < count) {
            noteMissing(first.role, count);
            return std::nullopt;
        }
        const auto mustAgree = [&](std::size_t index) {
            const NamedTensor& named = first.document->tensors[index];
            const bool isModel = first.sections[index] == Section::Weights || first.sections[index] == Section::Ema;
            return isModel && !isBuffer(named.name, *named.tensor);
        };
        const std::string folder = checkpoint_.isFolder ? checkpoint_.path : parentPath(checkpoint_.path);
        const DocumentPtr document = joinRankFiles(joinPath(folder, name_), ranks_, mustAgree, context);
        // A ShardedTensor does not say how many ranks there are, so only a gap shows that one is missing.
        if (!document->unread.empty() && rankCountOf(*first.document) == 1)
            return std::nullopt;
        Part joined = makePart(first.role, document, frameworks, checkpoint_.family);
        joined.isJoined = true;
        joined.name = name_;
        forgetUngathered();
        return joined;
    }

private:
    void noteMissing(FileRole role, std::int64_t count) {
        if (role == FileRole::Optimizer || role == FileRole::State) {
            if (contents_.lackedToResume.empty())
                contents_.lackedToResume.push_back("a rank of " + name_);
            return;
        }
        // A lone file keeps the problem by which a scan knows to look for its siblings.
        if (checkpoint_.files.size() == 1)
            return;
        keepApart();
        if (contents_.problems.empty())
            contents_.problems.push_back(
                {checkpoint_.path,
                 {ProblemKind::Missing,
                  fmt::format("a rank is missing: {} has the files of {} of {} ranks", name_, ranks_.size(), count)}});
    }

    void keepApart() {
        forgetUngathered();
        for (const std::size_t member : members_)
            contents_.parts[member].isSlice = true;
    }

    void forgetUngathered() {
        std::set<std::string_view> paths;
        for (const DocumentPtr& rank : ranks_)
            paths.insert(rank->path);
        std::erase_if(contents_.problems, [&](const LocatedProblem& found) {
            return found.problem.kind == ProblemKind::Ungathered && paths.contains(found.path);
        });
    }

    const Checkpoint& checkpoint_;
    Contents& contents_;
    std::string name_;
    std::vector<std::size_t> members_; ///< Their positions among the parts.
    std::vector<DocumentPtr> ranks_;
};

} // namespace

std::string withoutRank(std::string_view name) {
    // The other labels can mean anything, so they count only where nothing is called a rank.
    const bool namesRank = contains(lowercase(name), "rank");
    const auto isLabel = [&](const std::string& word) {
        return namesRank ? word.ends_with("rank") : isOneOf(word, {"dp", "tp", "pp", "shard", "proc", "worker"});
    };
    std::string result;
    for (std::size_t at = 0; at < name.size();) {
        if (isDigit(name[at]) && isLabel(labelAtEnd(result))) {
            result += '*';
            at = name.find_first_not_of("0123456789", at);
        } else {
            result += name[at++];
        }
    }
    return result;
}

void joinRanks(const Checkpoint& checkpoint, const Frameworks& frameworks, Contents& contents, const Context& context) {
    const auto isSpread = [](const Part& part) { return !part.document->rankTensors.empty(); };
    if (std::ranges::none_of(contents.parts, isSpread))
        return;
    std::map<std::string, std::vector<std::size_t>> sets;
    for (std::size_t i = 0; i < contents.parts.size(); ++i) {
        if (std::string name = withoutRank(contents.parts[i].name); name != contents.parts[i].name)
            sets[name].push_back(i);
    }
    std::set<const Document*> replaced;
    for (const auto& [name, members] : sets) {
        Part& first = contents.parts[members.front()];
        if (!isSpread(first))
            continue;
        try {
            std::optional<Part> joined = RankSet(checkpoint, contents, name, members).join(frameworks, context);
            if (!joined)
                continue;
            for (const std::size_t member : members) {
                contents.rankFiles.push_back(contents.parts[member]);
                replaced.insert(contents.parts[member].document.get());
            }
            first = std::move(*joined);
        } catch (const Error& error) {
            contents.problems.push_back({first.document->path, Problem::from(error)});
        }
    }
    std::erase_if(contents.parts, [&](const Part& part) { return replaced.contains(part.document.get()); });
}

} // namespace cairn
