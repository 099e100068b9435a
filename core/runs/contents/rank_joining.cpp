#include "core/runs/contents/rank_joining.h"

#include "core/base/text.h"
#include "core/formats/distributed/rank_files.h"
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

class RankSet {
public:
    RankSet(const Checkpoint& checkpoint, Contents& contents, std::string name, std::vector<std::size_t> members)
        : checkpoint_(checkpoint), contents_(contents), name_(std::move(name)), members_(std::move(members)) {
        for (const std::size_t member : members_)
            ranks_.push_back(contents.parts[member].document);
    }

    /// Nothing where a rank is missing.
    std::optional<Part> join(const Frameworks& frameworks, const Context& context) {
        const Part& first = contents_.parts[members_.front()];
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
        forgetUngathered();
        for (const std::size_t member : members_)
            contents_.parts[member].isSlice = true;
        if (contents_.problems.empty())
            contents_.problems.push_back(
                {checkpoint_.path,
                 {ProblemKind::Missing,
                  fmt::format("a rank is missing: {} has the files of {} of {} ranks", name_, ranks_.size(), count)}});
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
        return word.ends_with("rank") || isOneOf(word, {"dp", "tp", "pp"}) ||
               (!namesRank && isOneOf(word, {"shard", "proc", "worker"}));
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
