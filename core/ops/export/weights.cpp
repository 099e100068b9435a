#include "core/ops/export/weights.h"

#include "core/base/display.h"
#include "core/base/text.h"
#include "core/formats/registry.h"
#include "core/frameworks/registry.h"
#include "core/ops/export/choice_reason.h"
#include "core/ops/export/editing.h"
#include "core/ops/export/weight_selection.h"
#include "core/runs/contents/models.h"
#include "core/storage/path.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

namespace cairn {
namespace {

constexpr std::size_t mostNamesInMessage = 12;

std::string listOf(std::span<const std::string> names) {
    const auto first = names.first(std::min(names.size(), mostNamesInMessage));
    return fmt::format("{}{}", fmt::join(first, ", "), first.size() < names.size() ? ", …" : "");
}

/// Where a key, with its dot, first starts a dotted name or follows a dot in it.
std::optional<std::size_t> findKey(std::string_view name, std::string_view key) {
    for (std::size_t at = name.find(key); at != std::string_view::npos; at = name.find(key, at + 1)) {
        if (at == 0 || name[at - 1] == '.')
            return at;
    }
    return std::nullopt;
}

/// `torch.compile` and `DistributedDataParallel` wrap a model, and their names are not its own.
void unwrap(WeightList& weights, OutputPlan& plan) {
    constexpr std::string_view compiled = "_orig_mod.";
    constexpr std::string_view parallel = "module.";
    bool wasCompiled = false;
    for (Weight& weight : weights) {
        while (const auto at = findKey(weight.name, compiled)) {
            weight.name.erase(*at, compiled.size());
            wasCompiled = true;
        }
    }
    if (wasCompiled)
        plan.lines.push_back({Effect::Rename, std::string(compiled), "removed from every name"});
    const auto isCounter = [](const Weight& weight) { return isOneOf(weight.name, {"n_averaged", "steps"}); };
    const auto isWrapped = [&](const Weight& weight) { return weight.name.starts_with(parallel) || isCounter(weight); };
    while (std::ranges::all_of(weights, isWrapped) && !std::ranges::all_of(weights, isCounter)) {
        std::erase_if(weights, isCounter);
        for (Weight& weight : weights)
            weight.name.erase(0, parallel.size());
        plan.lines.push_back({Effect::Rename, std::string(parallel), "removed from the start of every name"});
    }
}

void refuseDamage(const Checkpoint& checkpoint, const Contents& contents, const std::set<const Part*>& taken,
                  bool salvages) {
    std::set<std::string_view> joinedFrom;
    for (const Part* part : taken) {
        for (const DocumentPtr& rank : part->document->borrowed)
            joinedFrom.insert(rank->path);
    }
    for (const LocatedProblem& found : contents.problems) {
        const auto isAtFault = [&](const Part& part) { return part.document->path == found.path; };
        const auto part = std::ranges::find_if(contents.parts, isAtFault);
        const bool isOpen = part != contents.parts.end();
        const auto file = std::ranges::find(checkpoint.files, found.path, &CheckpointFile::path);
        const bool isBeside = file != checkpoint.files.end() && !joinedFrom.contains(found.path) &&
                              !(isOpen && taken.contains(&*part)) &&
                              (file->role == FileRole::Optimizer || file->role == FileRole::State);
        const bool isSalvageable =
            isOpen && (found.problem.kind == ProblemKind::Truncated || found.problem.kind == ProblemKind::Corrupt);
        if (!isBeside && !(salvages && isSalvageable))
            throw Error(ErrorCode::Corrupt, found.problem.message, found.path,
                        {isSalvageable ? Remedy::Salvage : Remedy::None});
    }
}

bool takesAny(const StoredModel& model, const std::string& section) {
    return std::ranges::any_of(model.parts, [&](const Part* part) {
        return std::ranges::any_of(selectWeights(*part, section).members,
                                   [](Membership member) { return member != Membership::None; });
    });
}

bool isStateFile(const StoredModel& model) {
    const FileRole role = model.parts.front()->role;
    return role == FileRole::Optimizer || role == FileRole::State;
}

bool holds(const StoredModel& model, Section section) {
    return model.parts.front()->holds(section);
}

/// The files to take weights from, and what to take in each.
struct Source {
    std::vector<StoredModel> models;
    std::string section;
};

/// In a checkpoint of several files, a section may also name a file or a subfolder.
std::optional<Source> sourceNamed(const Contents& contents, std::span<const StoredModel> models,
                                  const std::string& name) {
    const std::string folder = joinPath(name, "");
    const auto isNamed = [&](const StoredModel& model) { return model.name == name || model.name.starts_with(folder); };
    Source source;
    std::ranges::copy_if(models, std::back_inserter(source.models), isNamed);
    if (source.models.empty())
        std::ranges::copy_if(groupParts(contents), std::back_inserter(source.models), isNamed);
    if (source.models.empty())
        return std::nullopt;
    const auto isBookkeeping = [](const StoredModel& model) {
        return isStateFile(model) && !holds(model, Section::Weights) && !holds(model, Section::Ema);
    };
    if (!std::ranges::all_of(source.models, isBookkeeping))
        std::erase_if(source.models, isBookkeeping);
    if (const Part& first = *source.models.front().parts.front();
        first.holds(Section::Ema) && !first.holds(Section::Weights))
        source.section = nameOf(Section::Ema);
    return source;
}

Source chooseSource(const Contents& contents, const WeightChoice& choice) {
    Source source{choice.section.empty() ? findShippedModels(contents) : findModels(contents), choice.section};
    if (choice.takesModelAlone)
        std::erase_if(source.models, [](const StoredModel& model) { return model.isSideFile; });
    if (!choice.section.empty() && contents.parts.size() > 1) {
        if (auto named = sourceNamed(contents, source.models, choice.section))
            return std::move(*named);
    }
    const auto lacksSection = [&](const StoredModel& model) { return !takesAny(model, choice.section); };
    if (!choice.section.empty())
        std::erase_if(source.models, lacksSection);
    if (source.models.empty()) {
        source.models = groupParts(contents);
        std::erase_if(source.models,
                      [&](const StoredModel& model) { return isStateFile(model) && !holds(model, Section::Ema); });
    }
    return source;
}

/// Gathers the weights of the chosen files, and gives everything else a line in the plan.
class WeightFinder {
public:
    WeightFinder(const Checkpoint& checkpoint, const WeightChoice& choice, OutputPlan& plan, const Context& context)
        : checkpoint_(checkpoint), choice_(choice), plan_(plan), context_(context),
          contents_(openContents(checkpoint, allFrameworks(), context)), source_(chooseSource(contents_, choice)) {}

    WeightList run() {
        std::set<const Part*> taken;
        for (const StoredModel& model : source_.models)
            taken.insert(model.parts.begin(), model.parts.end());
        if (std::ranges::any_of(taken, &Part::isSlice))
            refuseRanks();
        refuseDamage(checkpoint_, contents_, taken, choice_.salvages);
        for (const std::vector<Part>* parts : {&contents_.parts, &contents_.rankFiles}) {
            for (const Part& part : *parts)
                plan_.addInput(part.document, context_);
        }
        for (const StoredModel& model : source_.models)
            takeModel(model);
        noteOtherFiles(taken);
        noteGroupsLeftOut();
        if (weights_.empty())
            refuseNothing();
        explainChoice(checkpoint_, contents_, source_.models, choice_.section, takenKey_, plan_);
        if (contributors_.size() > 1 && !choice_.keepsFolders)
            plan_.note("The weights of " + listOf(contributors_) + " are taken together.", Remedy::ChooseSection);
        return std::move(weights_);
    }

private:
    void leaveOut(std::string name, std::string detail) {
        plan_.lines.push_back({Effect::LeftOut, std::move(name), std::move(detail)});
    }

    void takeModel(const StoredModel& model) {
        WeightList own;
        WeightList beside;
        for (const Part* part : model.parts)
            takePart(*part, own, beside);
        unwrap(own, plan_);
        unwrap(beside, plan_);
        own.insert(own.end(), beside.begin(), beside.end());
        if (own.empty())
            return;
        const bool isAlone = choice_.keepsFolders || !choice_.section.empty();
        const std::string prefix = isAlone ? "" : model.parts.front()->exportPrefix;
        const std::string folder = choice_.keepsFolders ? parentPath(model.name) + '/' : "";
        if (!prefix.empty())
            plan_.lines.push_back({Effect::Rename, model.name, "its names get the prefix " + prefix});
        for (Weight& weight : own) {
            weight.name.insert(0, prefix);
            if (owners_.try_emplace(folder + weight.name, &model).first->second != &model)
                refuseSeveralModels();
        }
        contributors_.push_back(model.name);
        weights_.insert(weights_.end(), own.begin(), own.end());
    }

    void takePart(const Part& part, WeightList& own, WeightList& beside) {
        const Document& document = *part.document;
        const auto lost = choice_.salvages ? lostTensors(document, context_) : std::set<const Tensor*>();
        // A bad checksum in a rank's file cannot be traced to the joined tensors that it spoils.
        if (!choice_.salvages || part.isJoined)
            plan_.preparations.emplace_back(
                [kept = part.document](const Context& context) { requireChecksums(*kept, context); });
        const bool takesAverage = part.use == Use::Average && choice_.section.empty();
        const Selection selection =
            selectWeights(part, takesAverage ? std::string(nameOf(Section::Ema)) : source_.section);
        takenKey_ = selection.prefix.substr(0, selection.prefix.rfind('.'));
        std::set<std::string> groupsBeside;
        for (std::size_t i = 0; i < part.sections.size(); ++i) {
            const NamedTensor& named = document.tensors[i];
            const std::string name(named.name);
            const std::string group = name.substr(0, name.find('.'));
            const Membership member = selection.members[i];
            if (part.leftovers.contains(i)) {
                leaveOut(name, "a leftover in " + part.name + ", where the index does not place it");
            } else if (member == Membership::None ||
                       (member == Membership::Beside && choice_.takesModelAlone && source_.section.empty())) {
                ++groupsLeftOut_[group];
            } else if (lost.contains(named.tensor)) {
                plan_.lines.push_back({Effect::Lost, name, "its data is damaged or missing"});
            } else if (member == Membership::Model) {
                own.push_back({name.substr(selection.prefix.size()), name, named.tensor, &document});
            } else {
                beside.push_back({name, name, named.tensor, &document});
                groupsBeside.insert(group);
            }
        }
        if (!groupsBeside.empty() && source_.section.empty())
            plan_.note("What may be trained weights beside the model comes along under its own keys: " +
                           listOf(std::vector(groupsBeside.begin(), groupsBeside.end())) + ".",
                       Remedy::TakeWeightsAlone);
        noteUnread(document, selection);
        notePlainValues(document, selection);
    }

    /// A model that lacks a weight is no export of it, unless the user settles for that.
    void noteUnread(const Document& document, const Selection& selection) {
        for (const UnreadTensor& unread : document.unread) {
            const bool isWanted = unread.name.starts_with(selection.prefix) || unread.name == source_.section;
            if (isWanted && !choice_.salvages)
                throw Error(ErrorCode::Unsupported,
                            fmt::format("{} cannot be exported: {}", shortened(unread.name, 200), unread.cause),
                            document.path, {Remedy::SkipUnreadable});
            plan_.lines.push_back({isWanted ? Effect::Lost : Effect::LeftOut, unread.name, unread.cause});
        }
        if (formatOf(document).structure == Structure::Graph)
            leaveOut("the graph", "its nodes, and any constants in them");
    }

    /// An export holds only tensors. A module's extra state gets a line of its own, since loading will ask for it.
    void notePlainValues(const Document& document, const Selection& selection) {
        std::vector<std::string_view> tensorNames;
        std::ranges::transform(document.tensors, std::back_inserter(tensorNames), &NamedTensor::name);
        std::ranges::sort(tensorNames);
        std::set<std::string_view> unread;
        for (const UnreadTensor& tensor : document.unread)
            unread.insert(tensor.name);
        const auto hasOwnLine = [&](const std::string& name) {
            const auto next = std::ranges::lower_bound(tensorNames, name + ".");
            return (next != tensorNames.end() && next->starts_with(name + ".")) || unread.contains(name);
        };
        Value dict = document.structure();
        std::string prefix;
        // The prefix ends with a dot, so the last of these keys is empty and stands for the model itself.
        for (const std::string_view key : split(selection.prefix, '.')) {
            for (const Entry& entry : dict.entries()) {
                if (entry.value.tensor() != nullptr || entry.key.string().starts_with("__"))
                    continue;
                const std::string name = prefix + keyText(entry.key);
                if (name.ends_with("_extra_state"))
                    leaveOut(name, "not a tensor, so the module needs it set again after loading");
                else if (!hasOwnLine(name))
                    plainValues_.push_back(name);
            }
            prefix += std::string(key) + ".";
            dict = prefix == selection.prefix ? selection.model : dict[key];
        }
    }

    void noteOtherFiles(const std::set<const Part*>& taken) {
        const bool isJoined = std::ranges::any_of(taken, &Part::isJoined);
        if (isJoined)
            leaveOut("the ranks' files", "all but the weights that are joined from them");
        for (const Part& part : contents_.parts) {
            const bool isRanksFile =
                isJoined && allFrameworks().hasFlag(part.name, &FileRule::isOfOneRank, checkpoint_.family);
            if (!taken.contains(&part) && !isRanksFile && !part.document->tensors.empty())
                groupsLeftOut_[part.name] = part.document->tensors.size();
        }
        for (const UnreadFile& file : contents_.unread)
            leaveOut(file.name, file.cause);
        for (const LocatedProblem& found : contents_.problems) {
            const auto isAtFault = [&](const Part& part) { return part.document->path == found.path; };
            if (std::ranges::none_of(contents_.parts, isAtFault))
                leaveOut(std::string(relativePath(found.path, checkpoint_.path)), found.problem.message);
        }
    }

    void noteGroupsLeftOut() {
        for (const auto& [group, count] : groupsLeftOut_)
            leaveOut(group, formatCount(count, "tensor"));
        if (!plainValues_.empty())
            leaveOut(formatCount(plainValues_.size(), "value") + " without tensors", listOf(plainValues_));
    }

    [[noreturn]] void refuseNothing() const {
        std::vector<std::string> groups;
        groups.reserve(groupsLeftOut_.size());
        for (const auto& [group, count] : groupsLeftOut_)
            groups.push_back(group);
        const std::string cause =
            choice_.section.empty() ? "it holds no weights" : "it holds no tensors under " + choice_.section;
        throw Error(ErrorCode::NotFound, cause, checkpoint_.path,
                    {groups.empty() ? Remedy::None : Remedy::ChooseSection, listOf(groups)});
    }

    std::vector<std::string> sourceNames() const {
        std::vector<std::string> names;
        std::ranges::transform(source_.models, std::back_inserter(names), &StoredModel::name);
        return names;
    }

    [[noreturn]] void refuseRanks() const {
        throw Error(ErrorCode::Unsupported,
                    "its weights are split among ranks in a way that Cairn cannot join: " + listOf(sourceNames()),
                    checkpoint_.path);
    }

    [[noreturn]] void refuseSeveralModels() const {
        const std::vector<std::string> names = sourceNames();
        const auto isOneRank = [&](const std::string& name) {
            return allFrameworks().isModelParallel(name, checkpoint_.family);
        };
        if (std::ranges::all_of(names, isOneRank))
            refuseRanks();
        throw Error(ErrorCode::Usage, "it holds " + formatCount(names.size(), "model"), checkpoint_.path,
                    {Remedy::ChooseSection, listOf(names)});
    }

    const Checkpoint& checkpoint_;
    const WeightChoice& choice_;
    OutputPlan& plan_;
    const Context& context_;
    Contents contents_;
    Source source_;
    WeightList weights_;
    std::unordered_map<std::string, const StoredModel*> owners_; ///< Of the names in `weights_`.
    std::vector<std::string> contributors_;
    std::string takenKey_;                             ///< The dotted path of the dict that holds the weights.
    std::map<std::string, std::size_t> groupsLeftOut_; ///< How many tensors, by first key or by file.
    std::vector<std::string> plainValues_;
};

} // namespace

WeightList findWeights(const Checkpoint& checkpoint, const WeightChoice& choice, OutputPlan& plan,
                       const Context& context) {
    return WeightFinder(checkpoint, choice, plan, context).run();
}

} // namespace cairn
